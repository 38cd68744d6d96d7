"""Searches in the background, so that a page stays alive and can stop its own."""

import logging
import threading

from core.errors import InputError
from core.scaling.tuning.result import Tuning
from core.workspace import Workspace
from dashboard.cores import usable_cores

# Searches take turns by the generation and leave a core free, so other visitors' pages still draw.
_TURN = threading.Lock()


class Search:
    def __init__(self, workspace: Workspace) -> None:
        """For the selected service."""
        self.policy = workspace.service.current
        self.done, self.total = 0, workspace.service.tuning_choices.candidates
        self.result: Tuning | None = None
        self.error: InputError | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=(workspace,), name="tune", daemon=True
        )
        self._thread.start()

    @property
    def has_ended(self) -> bool:
        return not self._thread.is_alive()

    def stop(self) -> None:
        """End after this generation, with the best so far."""
        self._stopping.set()

    def _run(self, workspace: Workspace) -> None:
        from core.decision.judge import search_for  # The first page need not wait for it to load.

        threads = max(usable_cores() - 1, 1)
        try:
            with _TURN:
                self.result = search_for(workspace, threads, self._advance)
        except InputError as error:
            self.error = error
        except Exception as error:
            logging.getLogger(__name__).exception("A search failed")
            self.error = InputError(f"The search failed: {error}")

    def _advance(self, done: int, total: int) -> bool:
        self.done, self.total = done, total
        _TURN.release()
        try:
            return self._stopping.wait(0.001)
        finally:
            _TURN.acquire()
