"""Candidates as rows of small integers: for each knob, the place of its value."""

import math
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from core.base.model import Bools, Floats
from core.errors import InputError
from core.scaling.changes import apply_settings, brakes
from core.scaling.kernel.layout import UNLIMITED, Program, Records, Seconds
from core.scaling.policy import Policy
from core.scaling.program import initial_count
from core.scaling.settings import UNSET
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.knobs import knobs_of
from core.scaling.tuning.split import Training
from core.scaling.world import World

Rows = NDArray[np.int16]


class Space:
    """Every policy that the search may offer."""

    def __init__(
        self, current: Policy, training: Training, world: World, choices: TuningChoices
    ) -> None:
        self.base = _within_room(current, world) if choices.within_room else current
        self._timeline, self._world = training.timeline, world
        self.program = self.base.controller.assemble(self.base, self._timeline, world)
        self.knobs = knobs_of(self.base, training, choices)
        self.sizes = np.array([len(knob.values) for knob in self.knobs])
        self.home: Rows = np.array([knob.home for knob in self.knobs], np.int16)
        self._ladders = [np.array(knob.values, float) for knob in self.knobs]
        by_role = {(knob.check, knob.setting.role): at for at, knob in enumerate(self.knobs)}
        self._first_target = by_role.get((0, "target"))
        # A tolerance is a check's own, or else the whole policy's.
        self._dead_bands = [
            (column, by_role[owner, "tolerance"])
            for (check, role), column in by_role.items()
            for owner in (check, None)
            if role == "target" and (owner, "tolerance") in by_role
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

    def must_brake(self, current: Policy) -> bool:
        """Whether the user's edits, locks or ranges slow a scale-up in every policy here."""
        quickest = self.home.copy()
        for column, knob in enumerate(self.knobs):
            if knob.setting.brake:
                quickest[column] = 0 if knob.setting.brake == "higher" else len(knob.values) - 1
        return any(change.name != "max" for change in brakes(current, self.policy(quickest)))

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

    def programs(
        self, rows: Rows, program: Program | None = None
    ) -> tuple[Records, Records, Seconds]:
        """A plan and a row of rules for each candidate. `program` is the base's on another load."""
        template = program or self.program
        plans = np.repeat(template.plans, len(rows))
        rules = np.repeat(template.rules[np.newaxis], len(rows), axis=0)
        for column, knob in enumerate(self.knobs):
            values = self.values(rows, column)
            records = plans if knob.check is None else rules[:, knob.check]
            field = knob.setting.field or knob.setting.key
            records[field] = np.where(values == UNSET, UNLIMITED, values)
        if program is None and self._world.initial is None:
            starts = self._starts[0 if self._first_target is None else rows[:, self._first_target]]
            plans["initial"] = np.minimum(np.maximum(starts, plans["min"]), plans["room"])
        return plans, rules, template.tables

    def _highest_targets(self, rows: Rows, target: int, band: int) -> Floats:
        """The dead band stays within the target's own limit, unless both are as they are today."""
        bands = self.values(rows, band)
        as_today = self.values(rows, target) == self.knobs[target].current
        as_today &= bands == self.knobs[band].current
        highest = self.knobs[target].most * (1 + 1e-9) / (1 + np.maximum(bands, 0))
        return np.where(as_today, np.inf, highest)

    def _initial_counts(self) -> NDArray[np.int64]:
        """The default initial count before `min`, for each target of the first check."""
        policy, column = self.base.replace(min=0), self._first_target
        targets = (None,) if column is None else self.knobs[column].values
        return np.array([initial_count(policy, self._timeline, self._world, t) for t in targets])

    def _bounds_on_one_signal(self) -> list[tuple[int, int]]:
        signals = {
            column: self._timeline.workload.index_for(self.base.checks[knob.check])
            for column, knob in enumerate(self.knobs)
            if knob.check is not None and knob.setting.role == "bound"
        }
        return [(a, b) for a, b in combinations(signals, 2) if signals[a] == signals[b]]


def _within_room(policy: Policy, world: World) -> Policy:
    if world.room is None:
        raise InputError("staying within the room needs a room: the most instances that can run")
    if world.room < policy.min:
        raise InputError(f"min is {policy.min:,}, so no policy fits in a room of {world.room:,}")
    return policy.replace(max=min(policy.max, world.room))
