"""`python -m tests.benchmarks [NAME...] [--json]`: every figure is the worst over its sizes."""

import json
import os
import pkgutil
from importlib import import_module
from pathlib import Path

import click

from tests.benchmarks.harness import BENCHMARKS

for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
    if module.name.startswith("bench_"):
        import_module(f"tests.benchmarks.{module.name}")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
@click.option("--json", "as_json", is_flag=True)
@click.option("--seed", default=1, show_default=True)
def main(names, as_json, seed):
    # Users' processes start from cached bytecode, so those that are timed here do too.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    worst = {}
    for name in names or BENCHMARKS:
        benchmark = BENCHMARKS[name]
        figures = benchmark.run(seed)
        worst[name] = benchmark.worst(figures.values())
        sizes = ", ".join(f"{size}: {figure:.4g}" for size, figure in figures.items())
        click.echo(f"{name:20} {worst[name]:8.4g} {benchmark.unit}  ({sizes})", err=as_json)
    if as_json:
        click.echo(json.dumps(worst))


main()
