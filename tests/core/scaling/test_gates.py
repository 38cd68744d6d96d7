import pytest

from core.errors import InputError
from core.scaling.gates import parse_gate
from tests.core.scaling.scenarios import replayed


@pytest.mark.parametrize(
    ("condition", "base", "head", "fails"),
    [
        (">+10%", 100, 110, False),
        (">+10%", 0.7, 0.77, False),
        (">=+10%", 0.7, 0.77, True),
        (">+10%", 100, 110.001, True),
        ("<-5%", 100, 94, True),
        ("<-5%", 100, 96, False),
        (">-5%", 100, 96, True),
        (">+1000%", 0, 0.001, True),
        (">=+10%", 0, 0, False),
        ("<-5%", 0, 0, False),
        (">+0.1", 0.2, 0.3, False),
        ("<-60", 100, 39, True),
        (">60", 100, 61, True),
    ],
)
def test_a_sign_makes_a_condition_relative_to_the_base(condition, base, head, fails):
    scores = replayed([100] * 10).scores
    gate = parse_gate(f"cost{condition}", has_base=True)
    assert bool(gate.failure(scores.replace(cost=head), scores.replace(cost=base))) == fails
    assert str(gate) == f"cost{condition}"


def test_with_no_base_a_signed_number_is_absolute_and_a_percentage_is_refused():
    assert parse_gate("overload_seconds>+60") == parse_gate("overload_seconds>60")
    with pytest.raises(InputError, match="only setpoint compare"):
        parse_gate("cost>+10%")
    with pytest.raises(InputError, match=r"unserved_fraction>0\.001"):
        parse_gate("unserved_fraction>0.1%")


def test_a_time_can_be_written_as_a_duration():
    assert str(parse_gate("overload_seconds > +1h30m", has_base=True)) == "overload_seconds>+5400"
    assert parse_gate("seconds_at_max>90s") == parse_gate("seconds_at_max>90")
    with pytest.raises(InputError, match="cost is not a time"):
        parse_gate("cost>5m")
