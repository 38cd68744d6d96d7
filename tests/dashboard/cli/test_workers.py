"""A Dask cluster is used only if it has this very Setpoint."""

import shutil

import pytest

from core.errors import InputError
from dashboard.cli import workers
from tests.servers import dask_process, free_port
from tests.support import ROOT


def test_each_machine_that_lacks_this_setpoint_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_TIMEOUT_S", 60)
    without, edited = tmp_path / "without", tmp_path / "edited"
    without.mkdir()
    (without / "dashboard.py").write_text("raise ModuleNotFoundError('no such module')")
    shutil.copytree(ROOT / "core", edited / "core", ignore=shutil.ignore_patterns("__pycache__"))
    (edited / "core" / "__init__.py").write_text("")
    port = str(free_port())
    address = f"tcp://127.0.0.1:{port}"
    with (
        dask_process("scheduler", "--port", port, scratch=tmp_path, folder=without),
        dask_process("worker", address, "--no-nanny", scratch=tmp_path, folder=edited),
        pytest.raises(InputError) as refusal,
        workers.dask_workers(address),
    ):
        pass
    refusal.match("on the scheduler, Setpoint cannot be imported")
    refusal.match(r"on worker tcp://127.0.0.1:\d+, there is another version of Setpoint")


def test_a_worker_that_joins_later_with_another_version_runs_nothing():
    with pytest.raises(InputError, match="another version"):
        workers._run_on(workers.BUILD._replace(version="0.0.1"), pytest.fail, threads=1)
