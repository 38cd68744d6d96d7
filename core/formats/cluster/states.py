"""What a table's words say of the state of a task or a host."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from core.base.model import Ints
from core.base.wording import plural
from core.errors import Choice, InputError, Question
from core.formats.cells.raw_table import Column, header_key, quoted
from core.formats.cluster.mesos import MESOS_STATUSES
from core.formats.cluster.nomad import NOMAD_STATUSES
from core.formats.tabular.mapped_table import MappedTable
from core.formats.tabular.mapping import TRUTH
from core.resources.allocations import STATUSES

Meanings = Sequence[tuple[str, str]]
"""The user's answers: words, each with its meaning."""
MEANING_OF = "meaning of "
"""With the word after it, the option of a question about a word."""

_MOST_WORDS_ASKED = 8
_POD_STARTS = (
    *("CONTAINERCREATING", "PODINITIALIZING", "IMAGEPULLBACKOFF", "ERRIMAGEPULL"),
    "CREATECONTAINERCONFIGERROR",
)
_TASK_WORDS = (
    {word.upper(): status for word, status in NOMAD_STATUSES.items()}
    | MESOS_STATUSES
    | {status: status for status in STATUSES}
    | {"SUCCEEDED": "FINISHED", "COMPLETED": "FINISHED", "EVICTED": "FAILED"}
    # A pod that cannot start, or is being stopped, still holds its place.
    | dict.fromkeys(_POD_STARTS, "STARTING")
    | {"CRASHLOOPBACKOFF": "RESTARTING", "TERMINATING": "KILLING"}
)
_TASK_CHOICES = {
    "RUNNING": "It holds its place on a host.",
    "PENDING": "It waits for a place.",
    "FINISHED": "It has ended, and holds nothing.",
    "FAILED": "It has failed, and holds nothing.",
}
_HOST_CHOICES = {"down": "It takes no new tasks.", "up": "It takes new tasks."}
_UP = (
    "up ready active running online ok healthy eligible available enabled schedulable inservice "
    "poweredon"
)
_DOWN = (
    "down notready inactive stopped offline unhealthy ineligible unavailable disabled "
    "unschedulable schedulingdisabled cordoned drain draining drained maintenance disconnected "
    "initializing unreachable terminated terminating decommissioned retired failed dead lost "
    "outofservice poweredoff shutoff deallocated suspended"
)
_HOST_WORDS = dict.fromkeys(_UP.split(), "up") | dict.fromkeys(_DOWN.split(), "down")
_HOST_HEADERS = _HOST_WORDS | {"eligibility": "up", "schedulingeligibility": "up", "health": "up"}
"""Headers of a host's state, with what true means in such a column."""
_OPPOSITE = {"up": "down", "down": "up"}


def status_codes(column: Column, default: str = "", meanings: Meanings | None = None) -> Ints:
    """Read schedulers' statuses, in any letter case, as places in `STATUSES`.

    Another word is asked about or, where there is no way to give `meanings`, refused.
    """
    codes, texts = column.distinct()
    told = {word.upper(): _TASK_WORDS.get(meaning.upper()) for word, meaning in meanings or ()}
    words = _TASK_WORDS | told
    # A pod's `Init:0/2` or `Init:Error` is a step in its start.
    statuses = [words.get(text.upper() or default) for text in texts]
    statuses = [
        "STARTING" if t.startswith("Init:") else s for t, s in zip(texts, statuses, strict=True)
    ]
    found = np.array([STATUSES.index(status) if status else -1 for status in statuses])[codes]
    if unknown := [code for code, status in enumerate(statuses) if status is None]:
        if meanings is None or len(unknown) > _MOST_WORDS_ASKED:
            raise column.refusal(found < 0, "is not an Aurora or Nomad status, such as RUNNING")
        raise _asking(column, unknown, "is not an Aurora or Nomad status", _TASK_CHOICES)
    return np.asarray(found, dtype=np.int64)


def why_closed(mapped: MappedTable, attributes: Iterable[Column]) -> Any:
    """For each host, why it takes no new task, or "". Any column of states can close it."""
    status = mapped.column("status")
    # The user has chosen to leave the status out, so every host counts as up.
    if not (status or mapped.is_unanswered("status")):
        return ""
    columns = [status] * bool(status) + list(filter(_gives_states, attributes))
    reasons: Any = ""
    for column in [column for column in reversed(columns) if column and column.sample]:
        codes, texts = column.distinct()
        states = [_host_state(column.name, text, mapped.column_map.statuses) for text in texts]
        if unknown := [code for code, state in enumerate(states) if state is None]:
            if len(unknown) > _MOST_WORDS_ASKED:
                cause = f"{quoted(column.name)} does not say which hosts are up. Does another?"
                raise InputError(mapped.question("status", cause))
            raise _asking(column, unknown, "does not say whether the host is up", _HOST_CHOICES)
        closed = np.array([state == "down" for state in states])[codes]
        if closed.any():
            words = np.array([f"{column.name}: {text or 'empty'}" for text in texts], dtype=object)
            reasons = np.where(closed, words[codes], reasons)
    if count := np.count_nonzero(reasons):
        mapped.notes.append(f"By its state, there is no room on {plural(int(count), 'host')}.")
    return reasons


def _gives_states(column: Column) -> bool:
    """Whether a column says which hosts are up, going by its header and its words."""
    words = {header_key(cell) for cell in set(column.sample)}
    if _meaning_of_true(column.name):
        return bool(words & {*TRUTH, *_HOST_WORDS})
    # `enabled` or `active` may be about a feature, so those need a header such as "state".
    of_hosts = bool(words & {"up", "down", "ready", "notready", "online", "offline", "draining"})
    return of_hosts or bool(words & {*_HOST_WORDS} and re.search("(?i)stat(us|e)", column.name))


def _meaning_of_true(header: str) -> str | None:
    key = header_key(header)
    return _HOST_HEADERS.get(key) or _HOST_HEADERS.get(re.sub("^(is|in|under)|mode$", "", key))


def _host_state(header: str, text: str, meanings: Meanings) -> str | None:
    told = {word.casefold(): _HOST_WORDS.get(meaning.casefold()) for word, meaning in meanings}
    if state := told.get(text.casefold()):
        return state
    if_true = _meaning_of_true(header)
    if if_true and text.casefold() in TRUTH:
        return if_true if TRUTH[text.casefold()] else _OPPOSITE[if_true]
    if not text:
        # Only the hosts that are draining need a mark, but an empty status is not "ready".
        return "up" if if_true == "down" else None
    states = {_HOST_WORDS.get(header_key(part)) for part in re.split("[,|+/]", text)}
    return "down" if "down" in states else None if None in states else "up"


def _asking(
    column: Column, unknown: list[int], fault: str, choices: Mapping[str, str]
) -> InputError:
    codes, texts = column.distinct()
    questions = []
    for code in unknown:
        word = texts[code]
        cause = f"{quoted(word) if word else 'an empty cell'} in {quoted(column.name)} {fault}."
        questions.append(
            Question(
                **dict(column.table.problem(cause, int((codes == code).argmax()))),
                cause="status_unknown",
                option=MEANING_OF + word,
                flag=f"--status '{word}=MEANING', where MEANING is {' or '.join(choices)}",
                choices=tuple(Choice(value=v, explanation=text) for v, text in choices.items()),
            )
        )
    return InputError(*questions)
