"""Candidates as rows of small integers: for each knob, the place of its value."""

import math
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from core.base.model import Bools, Floats
from core.controllers.nomad.program import assemble, initial_count, signal_index
from core.errors import InputError
from core.scaling.changes import apply_settings
from core.scaling.kernel.layout import UNLIMITED, Records
from core.scaling.policy import Policy
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.knobs import BOUNDS, UNSET, knobs_of
from core.scaling.tuning.split import Training
from core.scaling.world import World

Rows = NDArray[np.int16]

_FIELDS = {
    "cooldown_on_scale_up": "cooldown_up",
    "max_scale_up": "max_up",
    "max_scale_down": "max_down",
    "lower_bound": "lower",
    "upper_bound": "upper",
    "delta": "step",
    "percentage": "step",
    "value": "step",
}


class Space:
    """Every policy that the search may offer."""

    def __init__(
        self, current: Policy, training: Training, world: World, choices: TuningChoices
    ) -> None:
        self.base = _within_room(current, world) if choices.within_room else current
        self._timeline, self._world = training.timeline, world
        self.program = assemble(self.base, self._timeline, world)
        self.knobs = knobs_of(self.base, training, choices)
        self.sizes = np.array([len(knob.values) for knob in self.knobs])
        self.home: Rows = np.array([knob.home for knob in self.knobs], np.int16)
        self._ladders = [np.array(knob.values, float) for knob in self.knobs]
        self._column = {(knob.check, knob.setting): at for at, knob in enumerate(self.knobs)}
        self._dead_bands = [
            (column, self._column[check, "threshold"])
            for (check, setting), column in self._column.items()
            if setting == "target"
        ]
        self._starts = self._initial_counts()
        self._ordered_bounds = self._bounds_on_one_signal()

    @property
    def size(self) -> int:
        return math.prod(self.sizes.tolist())

    def values(self, rows: Rows, column: int) -> Floats:
        return self._ladders[column][rows[:, column]]

    def settings(self, row: Rows) -> dict[str, str]:
        """What differs from the base policy, as `apply_settings` takes it."""
        chosen = ((knob, knob.values[place]) for knob, place in zip(self.knobs, row, strict=True))
        return {knob.name: knob.text(value) for knob, value in chosen if value != knob.current}

    def policy(self, row: Rows) -> Policy:
        return apply_settings(self.base, self.settings(row))

    def row_of(self, settings: dict[str, str]) -> Rows:
        """The row with these settings, each at home if its value is not on offer."""
        row = self.home.copy()
        for column, knob in enumerate(self.knobs):
            texts = [knob.text(value) for value in knob.values]
            if (text := settings.get(knob.name)) in texts:
                row[column] = texts.index(text)
        return row

    def mended(self, rows: Rows) -> Rows:
        """Make rows sound where that is simple. With many checks, hardly any is so by chance."""
        for target, band in self._dead_bands:
            highest = self._highest_targets(rows, target, band)
            places = np.searchsorted(self._ladders[target], highest, side="right") - 1
            rows[:, target] = np.minimum(rows[:, target], np.maximum(places, 0))
        # Bands that meet today move together, so that no gap opens between them.
        for one, other in self._ordered_bounds:
            if self.knobs[one].current == self.knobs[other].current:
                if self.sizes[other] < self.sizes[one]:
                    one, other = other, one
                places = np.searchsorted(self._ladders[other], self.values(rows, one))
                rows[:, other] = np.minimum(places, self.sizes[other] - 1)
        return rows

    def is_sound(self, rows: Rows) -> Bools:
        """Rule out what would be unsafe on other load, however well it does on this one."""
        sound = np.ones(len(rows), bool)
        for target, band in self._dead_bands:
            sound &= self.values(rows, target) <= self._highest_targets(rows, target, band)
        for one, other in self._ordered_bounds:
            order = np.sign(self.knobs[one].current - self.knobs[other].current)
            sound &= np.sign(self.values(rows, one) - self.values(rows, other)) == order
        return sound

    def programs(self, rows: Rows) -> tuple[Records, Records]:
        """A `PLAN` and a row of `RULE`s for each candidate."""
        plans = np.repeat(self.program.plans, len(rows))
        rules = np.repeat(self.program.rules[np.newaxis], len(rows), axis=0)
        for column, knob in enumerate(self.knobs):
            values = self.values(rows, column)
            unset = plans["cooldown"] if knob.is_duration else UNLIMITED
            records = plans if knob.check is None else rules[:, knob.check]
            records[_FIELDS.get(knob.setting, knob.setting)] = np.where(
                values == UNSET, unset, values
            )
        if self._world.initial is None:
            target = self._column.get((0, "target"))
            starts = self._starts[0 if target is None else rows[:, target]]
            plans["initial"] = np.minimum(np.maximum(starts, plans["min"]), plans["room"])
        return plans, rules

    def _highest_targets(self, rows: Rows, target: int, band: int) -> Floats:
        """The dead band stays within the target's own limit, unless both are as they are today."""
        bands = self.values(rows, band)
        as_today = self.values(rows, target) == self.knobs[target].current
        as_today &= bands == self.knobs[band].current
        highest = self.knobs[target].most * (1 + 1e-9) / (1 + np.maximum(bands, 0))
        return np.where(as_today, np.inf, highest)

    def _initial_counts(self) -> NDArray[np.int64]:
        """The default initial count before `min`, for each target of the first check."""
        policies = [self.base.replace(min=0)]
        if (column := self._column.get((0, "target"))) is not None:
            first = self.base.checks[0]
            strategies = (first.strategy.replace(target=v) for v in self.knobs[column].values)
            policies = [policies[0].with_check(0, first.replace(strategy=s)) for s in strategies]
        return np.array([initial_count(one, self._timeline, self._world) for one in policies])

    def _bounds_on_one_signal(self) -> list[tuple[int, int]]:
        signals = {
            column: signal_index(self.base.checks[check], self._timeline.workload)
            for (check, setting), column in self._column.items()
            if check is not None and setting in BOUNDS
        }
        return [(a, b) for a, b in combinations(signals, 2) if signals[a] == signals[b]]


def _within_room(policy: Policy, world: World) -> Policy:
    if world.room is None:
        raise InputError("staying within the room needs a room: the most instances that can run")
    if world.room < policy.min:
        raise InputError(f"min is {policy.min:,}, so no policy fits in a room of {world.room:,}")
    return policy.replace(max=min(policy.max, world.room))
