"""Faults in what a policy's checks ask their sources."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from core.base.durations import format_duration
from core.controllers.nomad.policy import BUILT_IN_SOURCES, NomadCheck, NomadPolicy, Target
from core.controllers.nomad.settings import NOMAD_APM, PROMETHEUS
from core.controllers.nomad.strategies import FixedValue, Unusable
from core.scaling.finding import Finding

# The plugin asks for a point a second, and Prometheus refuses more steps than this.
_LONGEST_PROMETHEUS_WINDOW_S = 11_000
_OF_A_GROUP = [
    f"{operation}_{metric}"
    for operation in ("avg", "sum", "min", "max")
    for metric in ("cpu-allocated", "memory-allocated", "cpu", "memory")
]
_OF_A_POOL = ["percentage-allocated_cpu", "percentage-allocated_memory"]


def query_findings(check: NomadCheck, target: Target | None) -> Iterator[Finding]:
    if isinstance(check.strategy, FixedValue | Unusable):
        return
    if not check.query:
        yield Finding(
            rule="no-query",
            severity="error",
            message=f'"{check.name}" has no query, so the real autoscaler never acts on it.',
            fix="Set query to the one that gives this metric.",
            setting="query",
        )
    elif check.source == NOMAD_APM and (fix := _nomad_query_fix(check.query, target)):
        cause = "the Nomad APM does not know this query"
        yield _always_fails(check, "query", cause, fix)
    # An agent may run the Prometheus plugin under several names.
    if check.instant and PROMETHEUS not in check.source:
        cause = f"only Prometheus takes an instant query, and its source is {check.source}"
        yield _always_fails(
            check, "query_window", cause, 'Give query_window a duration, like "1m".'
        )
    elif PROMETHEUS in check.source and check.query_window_s > _LONGEST_PROMETHEUS_WINDOW_S:
        window = format_duration(check.query_window_s)
        cause = f"a window of {window} has a point a second, and Prometheus refuses over 11,000"
        fix = "Keep query_window to 3h or less, and average in the query, as with avg_over_time."
        yield _always_fails(check, "query_window", cause, fix)
    yield from _misspelt_source(check)


def error_lets_it_shrink(policy: NomadPolicy) -> Iterator[Finding]:
    asking = [check for check in policy.checks if check.reads_signal]
    lenient = [check for check in asking if check.on_error != "fail"]
    queries = {(check.source, check.query) if check in asking else None for check in policy.checks}
    if len(queries) > 1 and lenient and policy.on_check_error != "fail":
        yield Finding(
            rule="error-lets-it-shrink",
            message=f'If a query fails, such as that of "{lenient[0].name}", the other checks '
            "decide alone, and may scale in under load.",
            fix='Set on_check_error = "fail", so that a failed query holds the count.',
            setting="on_check_error",
        )


def _nomad_query_fix(query: str, target: Target | None) -> str:
    """Empty if the Nomad APM takes the query, or if it is yet to be filled in."""
    is_group, is_pool = (target.is_group, target.is_node_pool) if target else (False, False)
    short = _OF_A_GROUP if is_group else _OF_A_POOL if is_pool else _OF_A_GROUP + _OF_A_POOL
    long = f"taskgroup_({'|'.join(_OF_A_GROUP)})/[^/]+/.+|node_({'|'.join(_OF_A_POOL)})/.+"
    if query in short or re.fullmatch(long, query) or "{{" in query:
        return ""
    if not re.search(r"[({\[]", query) and (meant := get_close_matches(query, short, n=1)):
        return f'Did you mean "{meant[0]}"?'
    return f'If it is PromQL, set source = "prometheus". Otherwise write one like "{short[0]}".'


def _always_fails(check: NomadCheck, setting: str, cause: str, fix: str) -> Finding:
    return Finding(
        rule="query-always-fails",
        severity="error",
        message=f'Every query of "{check.name}" fails, so it never acts: {cause}.',
        fix=fix,
        setting=setting,
    )


def _misspelt_source(check: NomadCheck) -> Iterator[Finding]:
    if any(source in check.source for source in BUILT_IN_SOURCES):
        return
    for meant in get_close_matches(check.source.lower(), BUILT_IN_SOURCES, n=1, cutoff=0.7):
        yield Finding(
            rule="unknown-source",
            message=f'"{check.name}" never acts unless the agent has an apm block named '
            f'"{check.source}".',
            fix=f'Did you mean "{meant}"?',
            setting="source",
        )
