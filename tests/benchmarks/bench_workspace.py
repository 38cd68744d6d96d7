import os
import tempfile
from functools import partial
from unittest import mock

from core.formats.cluster.files import parse, read_cluster
from core.formats.workspace import read_workspace, write_workspace
from dashboard.server.autosave import Autosave
from dashboard.server.storage import Store
from sample_data.company import load_workspace
from tests.benchmarks import clusters, traffic
from tests.benchmarks.harness import benchmark, time_ratio
from tests.workspaces import changed


def large_workspace(hosts, seed):
    """Thirty days of 10-second samples and a cluster, with a function that reads that from CSV."""
    tables, series = clusters.tables(hosts, seed), traffic.demand(seed, 10)

    def read():
        return read_cluster(*([parse(table, "table.csv")] for table in tables))

    workspace = load_workspace().with_series((series,)).replace(cluster=read(), events=None)
    return workspace.with_service(workload=traffic.workload(series)), read


@benchmark("workspace-open", "× the time to read its cluster from CSV")
def workspace_open(seed):
    figures = {}
    for hosts in clusters.SIZES:
        workspace, from_csv = large_workspace(hosts, seed)
        content = write_workspace(workspace)
        figures[f"{hosts:,} hosts"] = time_ratio(
            partial(read_workspace, content, "large"), from_csv
        )
    return figures


@benchmark("workspace-save", "× the time to save it whole, for a changed setting")
def workspace_save(seed):
    return {f"{n:,} hosts": saving_share(large_workspace(n, seed)[0]) for n in clusters.SIZES}


def saving_share(workspace):
    def save(saver):
        saver.offer(changed(workspace, {"max": str(100 + saver.turn)}), saver.turn)
        saver.flush()
        assert saver.is_saved
        return saver

    def save_whole():
        with mock.patch.dict(os.environ, SETPOINT_DATA_DIR=tempfile.mkdtemp(dir=folder)):
            return save(Autosave(Store()))

    with tempfile.TemporaryDirectory() as folder:
        saver = save_whole()
        return time_ratio(lambda: save(saver), save_whole)
