"""Seeded synthetic clusters: 20 allocations a host, in racks of 40."""

import numpy as np
import pandas as pd

from tests.benchmarks.harness import sized

SIZES = sized((1_000, 10_000), tiny=(120,))
JOB = "job-0"


def tables(hosts, seed):
    """The hosts and allocations tables, as CSV."""
    rng = np.random.default_rng(seed)
    rows, tasks = np.arange(hosts), 20 * hosts
    names = np.array([f"host-{row:05}" for row in rows])
    cpu = rng.choice([32, 48, 64], hosts)
    host_table = {
        "host": names,
        "cpu": cpu,
        "mem_mb": cpu * rng.choice([2048, 4096], hosts),
        "disk_mb": 1_000_000,
        "gpu": rng.choice([0, 4], hosts, p=[0.9, 0.1]),
        "rack": [f"rack-{row // 40}" for row in rows],
        "zone": [f"zone-{row // 40 % 3}" for row in rows],
    }
    jobs = rng.integers(0, 400, tasks)
    allocation_table = {
        "id": [f"task-{task:07}" for task in range(tasks)],
        "job": [f"job-{job}" for job in jobs],
        "host": names[rng.permutation(tasks) % hosts],
        "status": "RUNNING",
        "cpu": rng.choice([0.25, 0.5, 1, 2, 3], 400)[jobs],
        "mem_mb": rng.choice([512, 1024, 2048, 8192], 400)[jobs],
        "disk_mb": rng.choice([300, 2048, 20480], 400)[jobs],
        "gpu": 0,
    }
    return [
        pd.DataFrame(table).to_csv(index=False).encode() for table in (host_table, allocation_table)
    ]


def write_tables(directory, hosts, seed):
    paths = [directory / "hosts.csv", directory / "allocations.csv"]
    for path, content in zip(paths, tables(hosts, seed), strict=True):
        path.write_bytes(content)
    return paths
