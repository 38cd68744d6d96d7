import tempfile
from pathlib import Path

from core.formats.policies.nomad.write import write_standalone
from tests.benchmarks import clusters, traffic
from tests.benchmarks.bench_impact import HOSTS, TIERS
from tests.benchmarks.harness import benchmark, run_command


@benchmark("report-size", "MB")
def report_size(seed):
    """30 days of 10-second samples, a candidate, 10,000 hosts, 200,000 allocations and tiers."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        policy, load, tiers, out = (folder / n for n in ("a.hcl", "a.csv", "tiers.csv", "a.html"))
        policy.write_text(write_standalone(traffic.plain_policy()))
        tiers.write_text(TIERS)
        traffic.write_csv(traffic.demand(seed, 10), load)
        hosts, allocations = clusters.write_tables(folder, HOSTS, seed)
        run_command(
            *("report", policy, load, "--kind", "total", "--capacity", 100, "--out", out),
            *("--set", "cooldown=10s", "--set", "check.load.target=90"),
            *("--hosts", hosts, "--allocations", allocations, "--tiers", tiers),
            *("--job", clusters.JOB),
        )
        return {"30 days, 10,000 hosts": out.stat().st_size / 1e6}
