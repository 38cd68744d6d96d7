"""Register benchmarks, and measure time and memory."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple


class Benchmark(NamedTuple):
    run: Callable
    unit: str
    worst: Callable


BENCHMARKS = {}


def benchmark(name, unit, worst=max):
    """Register a function from a seed to {size: figure}."""

    def register(run):
        BENCHMARKS[name] = Benchmark(run, unit, worst)
        return run

    return register


def best_time(work, repeats=5):
    """The shortest of several warm runs, in seconds: noise only ever adds time."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


_MEASURE_CHILD = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_command(*arguments):
    """Run `setpoint` in a new process; return its seconds and its peak memory in MiB."""
    # A child inherits its parent's peak, so a small process stands between it and this one.
    command = [sys.executable, "-m", "dashboard", *map(str, arguments)]
    output = subprocess.check_output([sys.executable, "-c", _MEASURE_CHILD, *command])
    seconds, peak = map(float, output.split())
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)
