"""A policy as a file of its own, for the autoscaler's policy directory."""

from core.formats.scaling_blocks.tree import group_target
from core.formats.scaling_blocks.write import hcl_lines, section_of
from core.scaling.policy import Policy


def as_standalone(policy: Policy) -> Policy:
    """Without these a policy file never acts. A missing target is the group of the same name."""
    target = policy.target or group_target("", policy.name, policy.name)
    return policy.replace(enabled=True, target=target)


def write_standalone(policy: Policy) -> str:
    lines = hcl_lines(section_of(as_standalone(policy)))
    if not policy.target:
        lines.insert(0, "# The target is assumed from the policy's name. Check its Job and Group.")
    return "\n".join(lines) + "\n"
