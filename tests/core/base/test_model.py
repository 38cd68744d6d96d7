import numpy as np

from sample_data import cluster
from tests.core.scaling.scenarios import series


def test_values_are_equal_whatever_they_have_cached():
    one, other = cluster.load(), cluster.load()
    assert one.ledger is not other.ledger
    assert one == other
    assert hash(one) == hash(other)


def test_one_changed_sample_in_a_long_series_is_another_value():
    values = np.ones(600_000)
    changed = values.copy()
    changed[345_678] = 2
    assert series(values) == series(values.copy())
    assert series(values) != series(changed)
