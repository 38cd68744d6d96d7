"""Names that the autoscaler ignores. Some are harmless, and some were meant to do something."""

from collections.abc import Collection
from difflib import get_close_matches

from core.controllers.nomad.strategies import STRATEGIES, setting_names
from core.formats.policies.nomad.tree import Section
from core.scaling.finding import Severity

SCALING = ("enabled", "type", "min", "max")
POLICY = ("cooldown", "cooldown_on_scale_up", "evaluation_interval", "on_check_error")
CHECK = ("source", "query", "query_window", "query_window_offset", "group", "on_error")
SCHEDULE = ("start", "end", "duration")

_HOMES = {
    "the scaling block": ("enabled", "min", "max"),
    "the policy block": (*POLICY, "check"),
    "a check": (*CHECK, "strategy"),
    "a schedule block": SCHEDULE,
    **{f"a {name} strategy": setting_names(model) for name, model in STRATEGIES.items()},
}


def judge_stray(name: str, section: Section, known: Collection[str]) -> tuple[Severity, str]:
    """An error if it is a real setting, misspelt or misplaced. The second result is the fix."""
    unset = [one for one in known if one not in section.settings]
    if homes := [home for home, names in _HOMES.items() if name in names]:
        return "error", f"It belongs in {' or '.join(homes)}: move it, or remove it."
    if meant := get_close_matches(name.lower(), unset, n=1, cutoff=0.65):
        return "error", f'Did you mean "{meant[0]}"?'
    return "warning", "It does no harm, and can be removed."
