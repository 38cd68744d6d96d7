import pytest

from core.controllers.nomad.policy import NomadCheck, NomadPolicy
from core.controllers.nomad.settings import OF_STRATEGY, STRATEGY
from core.controllers.nomad.strategies import STRATEGIES, TargetValue, setting_names
from core.controllers.nomad.versions import oldest_autoscaler
from core.errors import InputError
from core.scaling.changes import Change, all_settings, apply_settings, differences, settings_of

POLICY = NomadPolicy(
    name="web", max=9, checks=(NomadCheck(name="cpu.avg", strategy=TargetValue(target=70)),)
)
CPU = "check.cpu.avg."


def test_differences_use_the_names_that_set_takes():
    changed = apply_settings(POLICY, {"max": "20", CPU + "target": "65.0", "cooldown": "90s"})
    assert differences(POLICY, changed) == (
        Change(name="max", old="9", new="20"),
        Change(name="cooldown", old="5m", new="1m30s"),
        Change(name=CPU + "target", old="70", new="65"),
    )
    assert apply_settings(POLICY, settings_of(changed)) == changed


@pytest.mark.parametrize(
    ("changes", "version"),
    [
        ({"min": "20", "max": "30", "enabled": "false"}, "0.2.0"),
        ({CPU + "strategy": "threshold", CPU + "lower_bound": "80", CPU + "delta": "1"}, "0.3.4"),
        ({CPU + "group": "load"}, "0.3.6"),
        ({CPU + "max_scale_down": "0"}, "0.4.2"),
        ({CPU + "query_window_offset": "30s"}, "0.4.2"),
        ({"check.queue.strategy": "pass-through", "check.queue.max_scale_up": "2"}, "0.4.4"),
        ({"cooldown_on_scale_up": "1m", CPU + "max_scale_up": "2"}, "0.4.7"),
        ({CPU + "query_window": "instant"}, "0.5.0"),
        ({"schedule.start": "0 8 * * *", "schedule.end": "0 9 * * *"}, "0.5.0"),
        ({CPU + "schedule.start": "0 8 * * *", CPU + "schedule.duration": "1h"}, "0.5.0"),
    ],
)
def test_a_change_can_be_undone_and_has_an_oldest_autoscaler(changes, version):
    changed = apply_settings(POLICY, changes)
    assert changes.items() <= settings_of(changed).items()
    assert apply_settings(changed, {c.name: c.new for c in differences(changed, POLICY)}) == POLICY
    assert oldest_autoscaler(changed).version == version


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"mx": "3"}, 'Did you mean "max"?'),
        ({"target": "3"}, f'Did you mean "{CPU}target"?'),
        ({CPU + "taget": "3"}, f'Did you mean "{CPU}target"?'),
        ({CPU + "target": "lots"}, "not a number"),
        ({CPU + "target": ""}, "target is missing"),
        ({CPU + "strategy": ""}, "at least one check"),
        ({CPU + "strategy": "treshold"}, 'Did you mean "threshold"'),
        ({"check.mem.target": "3"}, 'no check named "mem"'),
        ({"min": "10"}, "min (10) is above max (9)"),
        ({"max": "2.5"}, "max must be a whole number"),
        ({"cooldown": "1d"}, "24h"),
        ({"schedule.start": "0 8 * * *"}, "either end or duration"),
    ],
)
def test_refusals(changes, cause):
    with pytest.raises(InputError) as refusal:
        apply_settings(POLICY, changes)
    assert cause in str(refusal.value)


def test_every_fault_is_reported_at_once():
    with pytest.raises(InputError) as refusal:
        apply_settings(POLICY, {"mx": "3", "cooldown": "5", CPU + "target": "x", "min": "-1"})
    assert len(refusal.value.problems) == 4


@pytest.mark.parametrize("kind", STRATEGIES)
def test_every_field_of_a_strategy_is_a_declared_setting(kind):
    assert {setting.key for setting in OF_STRATEGY[kind]} == set(setting_names(STRATEGIES[kind]))
    started = {CPU + key: text for key, text in STRATEGY.options[kind].items()}
    changed = apply_settings(POLICY, started | {CPU + "strategy": kind})
    assert all(setting.meaning and setting.help for setting in all_settings(changed).values())
