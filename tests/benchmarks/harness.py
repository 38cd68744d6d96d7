"""Register benchmarks, and measure time and memory."""

import pkgutil
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple


class Benchmark(NamedTuple):
    run: Callable
    unit: str
    worst: Callable


BENCHMARKS = {}
_is_tiny = False


def load_benchmarks(tiny=False):
    """Import every benchmark, once the size is known: their constants depend on it."""
    global _is_tiny
    _is_tiny = tiny
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if module.name.startswith("bench_"):
            import_module(f"tests.benchmarks.{module.name}")
    return BENCHMARKS


def sized(full, *, tiny):
    """A size or a count, with what stands in for it under `--tiny`."""
    return tiny if _is_tiny else full


def benchmark(name, unit, worst=max):
    """Register a function from a seed to {size: figure}."""

    def register(run):
        BENCHMARKS[name] = Benchmark(run, unit, worst)
        return run

    return register


def seconds_of(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_time(work, repeats=5):
    """The shortest of several warm runs, in seconds: noise only ever adds time."""
    work()
    return min(seconds_of(work) for _ in range(sized(repeats, tiny=1)))


def time_ratio(work, baseline, repeats=5):
    """One best time over the other. They take turns, so that a slow spell meets both."""
    work(), baseline()
    turns = [(seconds_of(work), seconds_of(baseline)) for _ in range(sized(repeats, tiny=1))]
    best, best_baseline = map(min, zip(*turns, strict=True))
    return best / best_baseline


_MEASURE_CHILD = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_command(*arguments):
    """Run `setpoint` in a new process; return its seconds and its peak memory in MiB."""
    return run_python("-m", "dashboard", *arguments)


def run_python(*arguments):
    # A child inherits its parent's peak, so a small process stands between it and this one.
    command = [sys.executable, *map(str, arguments)]
    output = subprocess.check_output([sys.executable, "-c", _MEASURE_CHILD, *command])
    seconds, peak = map(float, output.split())
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)
