"""A policy with only what is known to be harmless, so that it can be shown to others."""

import re

from core.controllers.nomad.policy import BUILT_IN_SOURCES, NomadCheck, NomadPolicy, Target
from core.controllers.nomad.strategies import Unusable
from core.scaling.queries import with_plain_urls, without_secrets

_REMOVED = "removed"
_LEFT_OUT = ("not_shared", "Other settings of this target were left out.")
_TARGET_SETTINGS = {
    *("Namespace", "Job", "Group", "dry-run"),
    *("node_class", "node_pool", "datacenter", "node_selector_strategy"),
    *("node_drain_deadline", "node_drain_ignore_system_jobs", "node_purge"),
    *("aws_asg_name", "resource_group", "vm_scale_set", "mig_name", "project", "region", "zone"),
}
# A URL, a template's action, a function's arguments or several lines could hold anything.
_NO_PLAIN_NAME = re.compile(r"://|\{\{|^(?=.*\$\{).*\(|\n")


def harmless(policy: NomadPolicy) -> NomadPolicy:
    """It replays exactly as the policy does, and doing this again changes nothing."""
    queries: dict[str, str] = {}
    for check in policy.checks:
        if check.query not in queries:
            query = _query(check)
            # Checks with one query share its points, so those that differed must still differ.
            while query in queries.values():
                query += " "
            queries[check.query] = query
    checks = (
        _without_raw_strategy(check).replace(
            source=with_plain_urls(check.source), query=queries[check.query]
        )
        for check in policy.checks
    )
    target = policy.target and _target(policy.target, policy.name)
    return policy.replace(checks=tuple(checks), target=target)


def _query(check: NomadCheck) -> str:
    if not any(source in check.source for source in BUILT_IN_SOURCES):
        # Another plugin's query could be anything, such as a connection string.
        return check.query and _REMOVED
    return without_secrets(check.query)


def _without_raw_strategy(check: NomadCheck) -> NomadCheck:
    if not isinstance(check.strategy, Unusable):
        return check
    faults = (("", "its settings were not shared. Load the original file."),)
    return check.replace(strategy=check.strategy.replace(config=(), faults=faults))


def _target(target: Target, policy_name: str) -> Target:
    """The policy's name is shared anyway, and its group must keep it to be found again."""
    config = [
        (name, _REMOVED if value != policy_name and _NO_PLAIN_NAME.search(value) else value)
        for name, value in target.config
        if name in _TARGET_SETTINGS
    ]
    return target.replace(config=(*config, *[_LEFT_OUT] * (len(config) < len(target.config))))
