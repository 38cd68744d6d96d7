"""Scores over a grid of two settings, with all the others held still."""

from dataclasses import dataclass

import numpy as np

from core.base.model import Bools, Ints
from core.errors import InputError
from core.scaling.changes import differences
from core.scaling.kernel.layout import Records
from core.scaling.tuning.knobs import Knob
from core.scaling.tuning.marking import Marker
from core.scaling.tuning.result import Tuning
from core.scaling.tuning.split import training_of
from core.scaling.tuning.tuner import searched_load
from core.scaling.world import Workload

_MOST_VALUES = 18


@dataclass(frozen=True, eq=False)
class Axis:
    name: str
    labels: tuple[str, ...]
    chosen: str
    """The label of the value in the policy that the map is drawn around."""


@dataclass(frozen=True, eq=False)
class HeatMap:
    across: Axis
    down: Axis
    marks: Records
    """Training scores, by row and column."""
    passes: Bools
    """Where the search could have recommended the policy."""


def heat_map(tuning: Tuning, workload: Workload, names: tuple[str, str]) -> HeatMap:
    """Around the recommendation, or around the search's start if there is none."""
    current, start, choices = tuning.baseline.policy, tuning.base, tuning.choices
    around = tuning.recommended.policy if tuning.improved else start
    load, world = searched_load(current, workload, tuning.world, choices, tuning.room)
    marker = Marker(current, training_of(load, world), world, choices, start=start)
    space, known = marker.space, [knob.name for knob in marker.space.knobs]
    if names[0] == names[1] or not set(names) <= set(known):
        raise InputError(f"a heat map needs two different settings of {', '.join(known)}")
    centre = space.row_of({change.name: change.new for change in differences(start, around)})
    columns = [known.index(name) for name in names]
    places = [_spread(space.knobs[column], centre[column]) for column in columns]
    rows = np.tile(centre, (len(places[0]) * len(places[1]), 1))
    for column, grid in zip(columns, np.meshgrid(*places), strict=True):
        rows[:, column] = grid.ravel()
    marks, shape = marker.mark(rows), (len(places[1]), len(places[0]))
    across, down = (
        _axis(space.knobs[column], spread, centre[column])
        for column, spread in zip(columns, places, strict=True)
    )
    passes = (marks["excess_with_margin"] <= 0) & space.is_sound(rows)
    return HeatMap(across, down, marks.reshape(shape), passes.reshape(shape))


def _spread(knob: Knob, centre: int) -> Ints:
    """Evenly spaced values through the chosen one, with the current one and the last."""
    size = len(knob.values)
    stride = -(-size // _MOST_VALUES)
    return np.unique([*range(centre % stride, size, stride), knob.home, size - 1])


def _axis(knob: Knob, places: Ints, centre: int) -> Axis:
    labels = [knob.text(value) or "unset" for value in knob.values]
    return Axis(knob.name, tuple(labels[place] for place in places), labels[centre])
