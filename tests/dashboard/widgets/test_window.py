import pytest

from dashboard.widgets.window import window_scale

START_MS = 1_770_000_000_123


@pytest.mark.parametrize("relative", [True, False])
@pytest.mark.parametrize("length_s", [40, 86_400, 150 * 86_400, 900 * 86_400])
def test_a_sliders_ends_take_in_everything_and_its_steps_come_back(relative, length_s):
    scale = window_scale(START_MS, START_MS + 1000 * length_s, relative)
    assert scale.first_ms <= START_MS < START_MS + 1000 * length_s <= scale.last_ms
    assert scale.ends(scale.positions()) == scale.ends(scale.positions(0, 2**62)) == (None, None)
    inside = (scale.first_ms + scale.step_ms, scale.last_ms - scale.step_ms)
    assert scale.ends(scale.positions(*inside)) == inside


def test_a_slider_that_shows_only_dates_moves_by_days():
    assert window_scale(START_MS, START_MS + 900 * 86_400_000, False).step_ms == 86_400_000
