"""Workspaces that format 1 saved, as a file and by autosave, open whole.

The kept ones hold five services of one name, from files that are now read otherwise.
"""

import json
import zipfile

import pytest
from streamlit.testing.v1 import AppTest

from core.errors import InputError
from core.formats.export import export_policy
from core.formats.workspace import read_workspace, write_workspace
from core.formats.workspace.manifest import pack
from core.workspace.scenarios import restored, saved_as
from dashboard.server.storage import Store
from dashboard.widgets.page import script_of
from tests.support import ROOT
from tests.workspaces import edited, members_of

KEPT = ROOT / "tests" / "data" / "workspaces"
FILE = (KEPT / "version-1-namesakes.setpoint").read_bytes()


@pytest.fixture(params=["file", "autosave"])
def kept(request):
    """The opened workspace, and its manifest as it was stored."""
    if request.param == "file":
        return read_workspace(FILE, "kept"), json.loads(members_of(FILE)["workspace.json"])
    with zipfile.ZipFile(KEPT / "version-1-autosave.zip") as archive:
        archive.extractall(Store().folder)
        manifest = json.loads(archive.read("workspace.json"))
    loaded = Store().load()
    assert not loaded.set_aside
    return loaded.workspace, manifest


def missing(old, new, place=""):
    """The places of values that were stored and are no longer held."""
    if isinstance(old, dict):
        return [p for key in old for p in missing(old[key], new.get(key), f"{place}.{key}")]
    if isinstance(old, list) and len(old) == len(new):
        pairs = enumerate(zip(old, new, strict=True))
        return [p for n, (was, now) in pairs for p in missing(was, now, f"{place}.{n}")]
    return [] if old == new else [place]


def test_every_value_is_kept_but_a_check_that_never_ran(kept):
    workspace, manifest = kept
    assert manifest["version"] == 1
    for service in manifest["workspace"]["services"]:
        options = service["source"]["options"]
        # Defaults are no longer stored.
        assert options.pop("default_cooldown_s") == 300
        assert options.pop("default_evaluation_interval_s") == 10
    assert missing(manifest["workspace"], json.loads(pack(workspace).manifest)["workspace"]) == [
        ".services.1.current.checks",
        ".services.1.candidate.checks",
        ".scenarios.0.services.1.candidate.checks",
    ]
    assert [bool(service.fresh_tuning) for service in workspace.services[:2]] == [True, False]
    assert saved_as(workspace).name == "Higher max"


@pytest.mark.parametrize("version", [1, 2])
def test_an_agents_own_defaults_are_kept(version):
    def slow_agent(manifest):
        manifest["workspace"]["services"][0]["source"]["options"]["default_cooldown_s"] = 90

    saved = edited((KEPT / f"version-{version}.setpoint").read_bytes(), slow_agent)
    options = read_workspace(saved, "kept").service.source.options
    assert options.config == (("default_cooldown", "1m30s"),)


def test_a_policy_of_an_unknown_controller_is_refused_by_name():
    def unknown(manifest):
        manifest["workspace"]["services"][0]["current"]["kind"] = "mesos"

    with pytest.raises(InputError, match='no controller "mesos"'):
        read_workspace(edited((KEPT / "version-3.setpoint").read_bytes(), unknown), "kept")


def test_it_still_exports_restores_and_saves(kept):
    workspace, _ = kept
    for service in workspace.services[:2]:
        assert [c.name for c in export_policy(service.source, service.candidate).changes] == ["max"]
    reset = tuple(service.replace(candidate=service.current) for service in workspace.services)
    assert restored(workspace.replace(services=reset), workspace.scenarios[0]) == workspace
    assert len(read_workspace(write_workspace(workspace), "again").services) == 5


def test_a_search_that_would_now_replay_otherwise_is_no_longer_evidence():
    def miscount(manifest):
        manifest["workspace"]["services"][0]["tuning"]["baseline"]["train"]["actions"] += 1

    service = read_workspace(edited(FILE, miscount), "kept").service
    assert service.tuning
    assert not service.fresh_tuning


@pytest.mark.parametrize("selected", range(5))
def test_every_page_opens(selected):
    app = AppTest.from_file(ROOT / "dashboard" / "app.py", default_timeout=120)
    app.session_state["workspace"] = read_workspace(FILE, "kept").replace(selected=selected)
    for view in ("replay", "tune", "impact", "data", "export", "workspace"):
        assert not app.switch_page(script_of(view)).run().exception, view
