import numpy as np
import pytest

from core.scaling.tuning import picks
from core.scaling.tuning.marking import MARKS

CALM_REVERSALS = 100


def marks(*wastes_and_reversals, floor_hours=2000):
    marked = np.zeros(len(wastes_and_reversals), MARKS)
    marked["waste"], marked["reversals"] = np.transpose(wastes_and_reversals)
    marked["hours"] = floor_hours + marked["waste"]
    marked["flaps_more"] = marked["reversals"] > CALM_REVERSALS
    return marked


@pytest.mark.parametrize(
    ("others", "chosen"),
    [
        pytest.param([(209, 700)], 1, id="a close tie goes to fewer reversals"),
        pytest.param([(245, 90)], 1, id="calm is worth a little of the saving"),
        pytest.param([(250, 0)], 0, id="but no more"),
        pytest.param([(220, 90), (245, 0)], 1, id="calm enough is enough"),
        pytest.param([(230, 700), (245, 400)], 2, id="half the flapping will do"),
        pytest.param([(230, 700)], 0, id="a little less will not"),
    ],
)
def test_flapping_breaks_ties(others, chosen):
    (today,) = marks((1000, 10))
    assert picks.recommended(marks((200, 900), *others), today)[0] == chosen


def test_no_waste_is_spent_on_a_policy_that_is_calm_already():
    (today,) = marks((1000, 10))
    assert picks.recommended(marks((200, 90), (220, 0)), today)[0] == 0


def test_calm_adds_little_to_the_bill_however_large_the_saving():
    (today,) = marks((1000, 10))
    assert picks.recommended(marks((200, 900), (245, 90), floor_hours=500), today)[0] == 0
