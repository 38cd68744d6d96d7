"""Loading a cluster, fit, the Cluster page, and the memory of `setpoint fit`."""

import io
import math
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import pandas as pd

from core.formats.cluster.files import parse, read_cluster
from core.resources.demand import JobDefinition, Limit, Size
from core.resources.fit import fit
from core.resources.scalar import EPSILON, RESOURCES
from tests.benchmarks.clusters import JOB, SIZES, tables, write_tables
from tests.benchmarks.harness import benchmark, run_command, time_ratio
from tests.benchmarks.redraw import floor_ms, redraw_ms
from tests.browser import driver
from tests.browser.steps import choose, unfold

RACK_LIMIT = 40
NEED = (2, 4096, 1024, 0)


def load(hosts, allocations):
    cluster = read_cluster([parse(hosts, "hosts.csv")], [parse(allocations, "allocations.csv")])
    # Each host's totals and the rack index are made once per cluster, so they count as loading.
    assert len(cluster.ledger.free) == len(cluster.hosts.attribute("rack").present)
    return cluster


def read_with_pandas(*contents):
    return [pd.read_csv(io.BytesIO(content)) for content in contents]


@benchmark("cluster-load", "× read_csv")
def cluster_load(seed):
    figures = {}
    for size in SIZES:
        files = tables(size, seed)
        figures[size] = time_ratio(partial(load, *files), partial(read_with_pandas, *files), 9)
    return figures


def plain_fit(hosts, job_hosts):
    """What `fit` gives, from the same start: each host's free resources, summed already."""
    in_rack = Counter(hosts[host]["rack"] for host in job_hosts)
    results = []
    for host in hosts:
        if host["has_gpu"]:
            results.append((0, "gpu"))
            continue
        fits, reason = math.inf, None
        for name, free, need in zip(RESOURCES, host["free"], NEED, strict=True):
            if free - need <= -EPSILON:
                copies = 0
            else:
                copies = math.ceil((free + EPSILON) / need) - 1 if need else math.inf
            if copies < fits:
                fits, reason = copies, name
        left = max(RACK_LIMIT - in_rack[host["rack"]], 0)
        if left < fits:
            fits, reason = left, "limit:rack"
        in_rack[host["rack"]] += fits
        results.append((fits, reason))
    return sum(fits for fits, _ in results), Counter(reason for _, reason in results), results


@benchmark("fit", "× faster", worst=min)
def fit_speed(seed):
    size = Size(**dict(zip(RESOURCES, NEED, strict=True)))
    demand = JobDefinition(job=JOB, size=size, limits=[Limit(name="rack", limit=RACK_LIMIT)])
    figures = {}
    for hosts in SIZES:
        cluster = load(*tables(hosts, seed))
        racks, gpus = cluster.hosts.attribute("rack").texts, cluster.hosts.has_gpu.tolist()
        rows = [
            {"free": free, "rack": rack, "has_gpu": has_gpu}
            for free, rack, has_gpu in zip(cluster.ledger.free.tolist(), racks, gpus, strict=True)
        ]
        plain = partial(plain_fit, rows, cluster.ledger.hosts_by_job[JOB].tolist())
        ours = partial(fit, cluster, demand)
        assert list(zip(ours().host_fits, ours().table()["limited_by"], strict=True)) == plain()[2]
        figures[hosts] = time_ratio(plain, ours, 100)
    return figures


@benchmark("cluster-page", "× floor")
def cluster_page(seed):
    figures = {}
    with driver.chromium() as browser, driver.dashboard(*driver.SHARED) as url:
        floor = floor_ms(browser)
        for size in SIZES:
            page = driver.open_page(browser, f"{url}/cluster")
            with tempfile.TemporaryDirectory() as directory:
                unfold(page, "Use your own")
                for slot, path in enumerate(write_tables(Path(directory), size, seed)):
                    page.locator("input[type=file]").nth(slot).set_input_files(path)
                    page.get_by_text(f"from {path.name}").wait_for()
                    driver.settle(page)
            unfold(page, "Use your own")
            for label, option in (("Job", JOB), ("Limit instances per", "rack")):
                driver.settle(page)
                choose(page, label, option)
            limit = page.get_by_label("Most per rack", exact=True)
            limit.fill(str(RACK_LIMIT))
            limit.press("Enter")
            driver.settle(page)
            figures[size] = redraw_ms(page, limit, "spread", "ArrowDown") / floor
            page.context.close()
    return figures


@benchmark("fit-memory", "MiB")
def fit_memory(seed):
    figures = {}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as directory:
            hosts, allocations = write_tables(Path(directory), size, seed)
            files = ("--hosts", hosts, "--allocations", allocations)
            limit = f"rack={RACK_LIMIT}"
            _, figures[size] = run_command("fit", *files, "--job", JOB, "--limit", limit, "--json")
    return figures
