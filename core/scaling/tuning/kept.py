"""What a search keeps of the candidate: every setting that it does not vary."""

from core.scaling.changes import Change, all_settings, apply_settings, differences, settings_of
from core.scaling.policy import Policy
from core.scaling.settings import UNSET
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.knobs import knobs_of
from core.scaling.tuning.split import Training


def starting_policy(
    current: Policy, candidate: Policy, training: Training, choices: TuningChoices
) -> Policy:
    """The candidate with today's values for all that is varied, so that searches do not ratchet."""
    if candidate == current:
        return current
    today = settings_of(current)
    redefined = {
        setting.check
        for name, setting in all_settings(candidate).items()
        if setting.defines_check and today.get(name) != setting.text
    }
    restored = {}
    for knob in knobs_of(candidate, training, choices):
        is_varied = knob.values != (knob.current,)
        is_comparable = knob.name in today and knob.setting.check not in redefined
        # A bound or a step that is unset today is a different rule, not a value.
        if is_varied and is_comparable and (today[knob.name] or UNSET in knob.values):
            restored[knob.name] = today[knob.name]
    if current.min > candidate.max:
        restored.pop("min", None)
    return apply_settings(candidate, restored)


def kept_settings(
    current: Policy, candidate: Policy, training: Training, choices: TuningChoices
) -> tuple[Change, ...]:
    return differences(current, starting_policy(current, candidate, training, choices))
