"""Every command as a whole process, on a month of 1-minute samples with 1,000 hosts and 20,000
tasks, and on ten times as much."""

import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from core.formats.policies.nomad.standalone import write_standalone
from tests.benchmarks import bench_sla_tiers, clusters, traffic
from tests.benchmarks.harness import benchmark, best_time, run_command

SIZES = {"small": 1, "large": 10}
SIGNAL = ("--kind", "total", "--capacity", 100)


def command_lines(folder, scale, seed, allocations, events, tiers):
    policy, metrics = folder / "policy.hcl", folder / "load.csv"
    policy.write_text(write_standalone(traffic.plain_policy()))
    traffic.write_csv(traffic.demand(seed, 60, days=30 * scale), metrics)
    hosts, placed = clusters.write_tables(folder, 1_000 * scale, seed)
    cluster = (
        "--hosts",
        hosts,
        "--allocations",
        placed,
        "--job",
        clusters.JOB,
        "--limit",
        "rack=9",
    )
    service = 'policy = "policy.hcl"\nmetrics = "load.csv"\nkind = "total"\ncapacity = 100\n'
    manifest = folder / "fleet.toml"
    manifest.write_text("".join(f'[[service]]\nname = "s{n}"\n{service}' for n in range(4)))
    scenario = (policy, metrics, *SIGNAL)
    return {
        "inspect": (metrics, "--json"),
        "lint": (policy,),
        "export": (policy, "--set", "max=90"),
        "replay": (*scenario, "--json"),
        "tune": (*scenario, "--json"),
        "fleet": (manifest, "--json"),
        "fit": (*cluster, "--json"),
        "sla": (allocations, "--events", events, "--json"),
        "tiers": (tiers, "--allocations", allocations, "--json"),
        "impact": (*scenario, *cluster, "--json"),
        "report": (*scenario, *cluster, "--set", "max=90", "--out", folder / "report.html"),
    }


@cache
def measured(seed):
    """Seconds and MiB of each command's second run, since its first may compile."""
    figures = {}
    for size, scale in SIZES.items():
        with (
            tempfile.TemporaryDirectory() as folder,
            bench_sla_tiers.files(20_000 * scale, seed) as tables,
        ):
            for name, arguments in command_lines(Path(folder), scale, seed, *tables).items():
                runs = [run_command(name, *arguments) for _ in range(2 if scale == 1 else 1)]
                figures[f"{name} {size}"] = runs[-1]
    return figures


@benchmark("commands", "× the time to import pandas and Numba")
def commands(seed):
    floor = best_time(lambda: subprocess.check_call([sys.executable, "-c", "import pandas, numba"]))
    return {name: seconds / floor for name, (seconds, _) in measured(seed).items()}


@benchmark("commands-memory", "MiB")
def commands_memory(seed):
    return {name: peak for name, (_, peak) in measured(seed).items()}
