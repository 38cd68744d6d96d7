"""A Dask cluster is used only if it has this very Setpoint."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

from core.errors import InputError
from dashboard.cli import workers
from tests.browser.driver import free_port
from tests.support import ROOT

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@contextmanager
def cluster(scheduler_folder, worker_folder, scratch):
    """Each process imports first from the folder that it runs in."""
    port = str(free_port())
    address = f"tcp://127.0.0.1:{port}"
    roles = [
        (scheduler_folder, "scheduler", "--port", port),
        (worker_folder, "worker", address, "--nthreads", "1", "--no-nanny"),
    ]
    options = {"env": os.environ | {"DASK_TEMPORARY_DIRECTORY": str(scratch)}}
    with ExitStack() as stack:
        for folder, role, *flags in roles:
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *flags, *LOOPBACK]
            process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL, **options)
            stack.callback(stack.enter_context(process).kill)
        yield address


def test_each_machine_that_lacks_this_setpoint_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_TIMEOUT_S", 60)
    without, edited = tmp_path / "without", tmp_path / "edited"
    without.mkdir()
    (without / "dashboard.py").write_text("raise ModuleNotFoundError('no such module')")
    shutil.copytree(ROOT / "core", edited / "core", ignore=shutil.ignore_patterns("__pycache__"))
    (edited / "core" / "__init__.py").write_text("")
    with (
        cluster(without, edited, tmp_path) as address,
        pytest.raises(InputError) as refusal,
        workers.dask_workers(address),
    ):
        pass
    refusal.match("on the scheduler, Setpoint cannot be imported")
    refusal.match(r"on worker tcp://127.0.0.1:\d+, there is another version of Setpoint")


def test_a_worker_that_joins_later_with_another_version_runs_nothing():
    with pytest.raises(InputError, match="another version"):
        workers._run_on(workers.BUILD._replace(version="0.0.1"), pytest.fail, threads=1)
