"""Scores on the command line: as a table, and as gates."""

from collections.abc import Mapping, Sequence

import click

from core.base.wording import number, told_apart
from core.scaling.gates import Gate, parse_gate
from core.scaling.scores import Scores
from dashboard.cli.terminal import print_aside, print_table

FAILED_GATE = 1

gates_option = click.option(
    "--fail-if",
    "gates",
    metavar="CONDITION",
    multiple=True,
    callback=lambda ctx, param, written: tuple(map(parse_gate, written)),
    help="Exit 1 if a score meets this, such as 'unserved_fraction>0.001'. Can be repeated.",
)


def print_scores(columns: Mapping[str, Scores]) -> None:
    def row(name: str) -> list[str]:
        values = [getattr(scores, name) for scores in columns.values()]
        known = iter(told_apart(number, *(v for v in values if v is not None), digits=4))
        return [name, *("-" if value is None else next(known) for value in values)]

    print_table("Scores", ["score", *columns], map(row, Scores.model_fields))


def failed_gates(gates: Sequence[Gate], scores: Scores) -> list[str]:
    """Call this before printing: a gate on a null score, or on no demand, is unusable input."""
    return [failure for gate in gates if (failure := gate.failure(scores))]


def exit_on(failures: Sequence[str]) -> None:
    for failure in failures:
        print_aside(f"Gate failed: {failure}")
    if failures:
        click.get_current_context().exit(FAILED_GATE)
