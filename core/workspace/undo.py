"""The changes that led to a workspace, to undo and redo."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from core.workspace import Workspace
from core.workspace.effects import Effect, effects

MOST_STEPS = 200
MOST_KEPT_BYTES = 128 * 2**20
"""The most removed data that is kept for Undo. The last change can always be undone."""


class Step(NamedTuple):
    name: str
    """An imperative, such as "Load hosts.csv"."""
    effects: tuple[Effect, ...]
    removed_bytes: int
    other_side: Workspace
    """The workspace before the step or, once it is undone, after it."""


@dataclass(frozen=True)
class History:
    done: tuple[Step, ...] = ()
    undone: tuple[Step, ...] = ()
    """In both, the step nearest to the present is last."""
    just_undid: bool = False

    def with_step(self, name: str, before: Workspace, after: Workspace) -> "History":
        kept = {id(table) for table in after.tables}
        removed = sum(table.size_bytes for table in before.tables if id(table) not in kept)
        done = (*self.done, Step(name, effects(before, after), removed, before))[-MOST_STEPS:]
        totals = accumulate(step.removed_bytes for step in reversed(done))
        return History(done[-max(sum(total <= MOST_KEPT_BYTES for total in totals), 1) :])

    def undo(self, present: Workspace) -> tuple["History", Workspace]:
        if not self.done:
            return self, present
        step = self.done[-1]
        undone = (*self.undone, step._replace(other_side=present))
        return History(self.done[:-1], undone, just_undid=True), step.other_side

    def redo(self, present: Workspace) -> tuple["History", Workspace]:
        if not self.undone:
            return self, present
        step = self.undone[-1]
        done = (*self.done, step._replace(other_side=present))
        return History(done, self.undone[:-1]), step.other_side

    def throughout(self, amend: Callable[[Workspace], Workspace]) -> "History":
        """Write into every step what no Undo should take back, such as a finished search."""
        done, undone = (
            tuple(step._replace(other_side=amend(step.other_side)) for step in steps)
            for steps in (self.done, self.undone)
        )
        return History(done, undone, self.just_undid)
