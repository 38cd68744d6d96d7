"""What the HPA remembers: wishes for its stabilization windows, and actions for its policies.

A direction's ring keeps only the wishes that may yet be the highest, so they fall from head to
tail. The way up needs the lowest, and so keeps them negated.
"""

import numpy as np

from core.base.compiled import at, inlined
from core.controllers.kubernetes.kernel.layout import ACTIONS, DISABLED, DOWN, MAX, NEVER, UP
from core.scaling.kernel.layout import Record, Records


@inlined
def note_wish(side: Record, notes: Records, way: int, second: int, count: int) -> None:
    mask, tail = notes.shape[1] - 1, side.tail
    while tail > side.head and notes[at(way), at((tail - 1) & mask)].count <= count:
        tail -= 1
    note = notes[at(way), at(tail & mask)]
    note.second, note.count, side.tail = second, count, tail + 1


@inlined
def forget(side: Record, notes: Records, way: int, now: int) -> None:
    mask, head = notes.shape[1] - 1, side.head
    while head < side.tail and now - notes[at(way), at(head & mask)].second >= side.window:
        head += 1
    side.head = head


@inlined
def highest_with(side: Record, notes: Records, way: int, now: int, wish: int) -> int:
    """Note this second's wish, and give the highest within the window."""
    forget(side, notes, way, now)
    note_wish(side, notes, way, now, wish)
    return int(notes[at(way), at(side.head & (notes.shape[1] - 1))].count)


@inlined
def last_wished(side: Record, notes: Records, way: int, least: int) -> tuple[int, int]:
    """The second and the count of the newest wish for at least this many."""
    mask, second, count, place = notes.shape[1] - 1, NEVER, 0, side.head
    while place < side.tail and notes[at(way), at(place & mask)].count >= least:
        note, place = notes[at(way), at(place & mask)], place + 1
        second, count = note.second, note.count
    return second, count


@inlined
def note_action(sides: Records, notes: Records, now: int, change: int) -> None:
    """It takes the place of an old one, which the other direction's policies then miss too."""
    way = UP if change > 0 else DOWN
    side = sides[at(way)]
    place = side.actions - 1
    while place >= 0 and now - notes[at(ACTIONS + way), at(place)].second < side.longest_period:
        place -= 1
    if place < 0:
        place, side.actions = side.actions, side.actions + 1
    note = notes[at(ACTIONS + way), at(place)]
    note.second, note.count = now, change


@inlined
def rate_limit(
    sides: Records, notes: Records, rates: Records, way: int, now: int, count: int
) -> tuple[int, int]:
    """The farthest count that the policies allow, and the policy that says so, or -1."""
    select, sign = sides[at(way)].select, 1 if way == UP else -1
    if select == DISABLED:
        return count, -1
    step, chosen = 0, -1
    for index in range(len(rates)):
        rate, base = rates[index], count
        if rate.side != way:
            continue
        for listed in range(2):
            for place in range(sides[listed].actions):
                note = notes[ACTIONS + listed, at(place)]
                base -= note.count * (now - note.second < rate.period)
        allowed = base + sign * rate.value
        if rate.is_percent:
            scaled = base * (1 + sign * rate.value / 100)
            allowed = int(np.ceil(scaled) if way == UP else scaled)
        its_step = sign * (allowed - count)
        if chosen < 0 or (its_step > step if select == MAX else its_step < step):
            step, chosen = its_step, index
    return count + sign * max(step, 0), chosen
