"""Answer the doubts about a workload's signals, from names as a user writes them."""

from fractions import Fraction

from core.base.model import Frozen
from core.errors import InputError
from core.formats.metrics.series_names import pick_series
from core.scaling.doubts import Doubt, confirmed, doubts
from core.scaling.mending import Mend, mended
from core.scaling.policy import Policy
from core.scaling.series import Series
from core.scaling.world import Workload

_BY_COLUMN = {
    "--rate ": "--rate-column NAME ",
    "--scale FACTOR": "--scale NAME=FACTOR",
    "--capacity V": "--capacity NAME=V",
    "--as-is ": "--as-is-column NAME ",
}


class Answers(Frozen):
    """One that names no column is for the only signal, or else for those that are in doubt."""

    rate: bool = False
    rate_column: tuple[str, ...] = ()
    scale: tuple[tuple[str, Fraction], ...] = ()
    """Column, or "", and factor."""
    as_is: bool = False
    as_is_column: tuple[str, ...] = ()


def settled(policy: Policy, workload: Workload, answers: Answers) -> Workload:
    """The workload with its series mended. Raises the questions that are still open."""
    for series in _counters(policy, workload, answers):
        workload = workload.with_series(mended(series, Mend(rate=True)))
    for series, factor in _factors(policy, workload, answers).items():
        workload = workload.with_series(mended(series, Mend(scale=factor)))
    right = {_named(workload, name, "--as-is-column NAME").name for name in answers.as_is_column}
    while found := doubts(policy, workload):
        if unanswered := [d for d in found if not (answers.as_is or d.signal in right)]:
            raise InputError(*map(_by_column, unanswered) if workload.signals[1:] else unanswered)
        for doubt in found:
            workload = workload.with_series(confirmed(_named(workload, doubt.signal), doubt))
    return workload


def _counters(policy: Policy, workload: Workload, answers: Answers) -> set[Series]:
    named = {_named(workload, name, "--rate-column NAME") for name in answers.rate_column}
    if answers.rate:
        named.update(_in_doubt(policy, workload, "counter", "--rate-column NAME"))
    return named


def _factors(policy: Policy, workload: Workload, answers: Answers) -> dict[Series, Fraction]:
    flag, factors = "--scale NAME=FACTOR", dict[Series, Fraction]()
    for name, factor in sorted(answers.scale, key=lambda given: bool(given[0])):
        meant = (
            [_named(workload, name, flag)] if name else _in_doubt(policy, workload, "scale", flag)
        )
        factors |= dict.fromkeys(meant, factor)
    return factors


def _in_doubt(policy: Policy, workload: Workload, cause: str, flag: str) -> list[Series]:
    if len(workload.signals) == 1:
        return [workload.signals[0].series]
    if names := [doubt.signal for doubt in doubts(policy, workload) if doubt.cause == cause]:
        return [_named(workload, name) for name in names]
    raise InputError(f"there are several signals, so say which one is meant: {flag}")


def _named(workload: Workload, name: str, flag: str = "") -> Series:
    return pick_series([signal.series for signal in workload.signals], name, flag)


def _by_column(doubt: Doubt) -> Doubt:
    flag = doubt.flag.replace("such as --scale ", f"such as --scale {doubt.signal}=")
    for bare, named in _BY_COLUMN.items():
        flag = flag.replace(bare, named)
    return doubt.replace(flag=flag)
