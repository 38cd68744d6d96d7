"""Bind checks to series as a workspace has them, but for what the user now says."""

from collections.abc import Sequence

from core.formats.binding import SignalChoices, bind
from core.scaling.policy import Policy
from core.scaling.series import Series
from core.scaling.world import Signal, Workload


def rebind(
    policy: Policy, series: Sequence[Series], given: SignalChoices, kept: Workload | None
) -> Workload:
    if kept is None:
        return bind(policy, series, given)
    if given == SignalChoices() and (same := kept.refreshed(tuple(series))):
        return same
    bound = bind(policy, series, _filled_in(given, kept, policy, {one.name for one in series}))
    signals = {signal.name: signal for signal in kept.signals}
    return bound.replace(signals=tuple(_limited(s, signals.get(s.name)) for s in bound.signals))


def _filled_in(
    given: SignalChoices, kept: Workload, policy: Policy, names: set[str]
) -> SignalChoices:
    """What was said of one series is never carried over to another."""
    kinds = {signal.name: signal.kind for signal in kept.signals if signal.name in names}
    if len(kept.signals) == 1 or given.column:
        column = given.column or next(iter(kinds), None)
        given = given.replace(column=column, kind=given.kind or kinds.get(column or ""))
    else:
        open_checks = {check.name for check in policy.checks} - {own[0] for own in given.signal}
        others = (
            (check, name, given.kind or kinds[name])
            for check, name in kept.bindings
            if check in open_checks and name in kinds
        )
        given = given.replace(signal=(*given.signal, *others))
    if given.count_column is not None or given.recorded_count is not None:
        return given
    if isinstance(count := kept.recorded_count, Series):
        return given.replace(count_column=count.name if count.name in names else None)
    return given.replace(recorded_count=count)


def _limited(signal: Signal, kept: Signal | None) -> Signal:
    if kept is None:
        return signal
    return signal.replace(
        capacity=signal.capacity or kept.capacity, ceiling=signal.ceiling or kept.ceiling
    )
