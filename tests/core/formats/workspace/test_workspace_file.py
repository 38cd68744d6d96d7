import hashlib
import io
import json
import math
import random
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from core.errors import InputError
from core.formats.cluster.files import parse, read_cluster
from core.formats.events import events_in
from core.formats.metrics import read_metrics
from core.formats.workspace import manifest as workspace_manifest
from core.formats.workspace import read_workspace, write_workspace
from core.formats.workspace.manifest import pack
from core.resources.fit import fit_job
from core.scaling.replay import replay
from core.scaling.timeline import prepare
from core.workspace.scenarios import with_scenario
from core.workspace.sharing import shareable
from sample_data.company import load_workspace
from tests.support import INPUTS
from tests.workspaces import changed, edited, members_of, zipped

SAMPLE = load_workspace()
SMALL = SAMPLE.replace(services=SAMPLE.services[:1])
FILE = write_workspace(SMALL)


def round_trip(workspace):
    return read_workspace(write_workspace(workspace), "work.setpoint")


def refusal(content):
    with pytest.raises(InputError) as caught:
        read_workspace(content, "work.setpoint")
    assert str(caught.value).startswith("work.setpoint: ")
    return str(caught.value)


def test_everything_comes_back_and_writes_the_same_bytes_again():
    workspace = changed(SAMPLE.replace(selected=2), {"max": "33", "signal.1.ceiling": "inf"})
    workspace = with_scenario(workspace, "=1+1 <b>é</b>")
    back = round_trip(workspace)
    assert back == shareable(workspace)
    assert back.service.workload.signals[0].ceiling == math.inf
    assert write_workspace(back) == write_workspace(workspace)
    pd.testing.assert_frame_equal(back.cluster.tasks.frame, SAMPLE.cluster.tasks.frame)
    pd.testing.assert_frame_equal(back.cluster.hosts.attributes, SAMPLE.cluster.hosts.attributes)


def test_members_are_plain_npy_files_named_by_their_checksum():
    members = members_of(FILE)
    series = json.loads(members.pop("workspace.json"))["workspace"]["services"][0]["series"][0]
    assert all(name == f"{hashlib.sha256(own).hexdigest()}.npy" for name, own in members.items())
    values = np.load(io.BytesIO(members[series["values"]["$array"]]), allow_pickle=False)
    np.testing.assert_array_equal(values, SAMPLE.service.series[0].values)


@pytest.mark.parametrize(
    ("hosts", "allocations"),
    [
        (["nodes"], ["allocations"]),
        (["node-1", "node-2", "node-3"], ["allocations-page1", "allocations-page2"]),
        (["nodes-one-drained", "node-1"], ["allocations-after-drain"]),
        (["nodes"], []),
        ([], ["allocations"]),
    ],
)
def test_nomads_replies_come_back(hosts, allocations):
    nodes, tasks, jobs = (
        [parse((INPUTS / "nomad" / f"{name}.json").read_bytes(), name) for name in names]
        for names in (hosts, allocations, ["job-web"])
    )
    cluster = read_cluster(nodes, tasks, jobs)
    workspace = SMALL.replace(cluster=cluster, events=events_in(tasks, cluster.tasks))
    assert round_trip(workspace) == shareable(workspace)


def test_every_metric_export_comes_back():
    series = []
    for path in sorted((INPUTS / "exports").iterdir()):
        with suppress(InputError):
            series += read_metrics(path.read_bytes(), path.name)
    assert len(series) > 15
    assert round_trip(SMALL.with_series(tuple(series))).service.series == tuple(series)


def test_packing_again_reads_only_the_tables_that_changed():
    first = pack(SAMPLE)
    second = pack(changed(SAMPLE, {"max": "33"}), first)
    assert second.manifest != first.manifest
    assert all(second.members[name] is member for name, member in first.members.items())


def test_a_newer_file_says_so():
    newer = edited(FILE, lambda manifest: manifest.update(version=99, workspace="unheard of"))
    assert "a newer Setpoint wrote this workspace, in format 99" in refusal(newer)


@pytest.mark.parametrize("content", [b"", b"time,load\n1,2\n", zipped({"book.xml": b""})])
def test_another_kind_of_file_says_so(content):
    assert "this is not a workspace" in refusal(content)


def test_a_cut_file_a_lost_member_and_a_changed_one_are_refused():
    members = members_of(FILE)
    name = max(members, key=lambda name: len(members[name]))
    assert "cut short" in refusal(FILE[:-100])
    assert "is missing" in refusal(zipped({n: own for n, own in members.items() if n != name}))
    assert "checksum" in refusal(zipped(members | {name: members[name][:-1] + b"\x01"}))


def test_a_pickle_is_refused_even_with_a_right_checksum():
    np.save(file := io.BytesIO(), np.array([{}], object), allow_pickle=True)
    name = f"{hashlib.sha256(file.getvalue()).hexdigest()}.npy"

    def point_at_it(manifest):
        manifest["workspace"]["services"][0]["series"][0]["values"] = {"$array": name}

    content = zipped(members_of(edited(FILE, point_at_it)) | {name: file.getvalue()})
    assert "not an array of numbers" in refusal(content)


def test_what_unpacks_past_the_limit_is_neither_read_nor_written(monkeypatch):
    assert "stored or deflated" in refusal(zipped(members_of(FILE), zipfile.ZIP_BZIP2))
    assert "holds more" in refusal(zipped({"workspace.json": b" " * 2**26}, zipfile.ZIP_DEFLATED))
    monkeypatch.setattr(workspace_manifest, "MOST_DATA_BYTES", 500_000)
    assert "holds more" in refusal(FILE)
    with pytest.raises(InputError, match="holds more"):
        write_workspace(SMALL)


def with_table(part, field, edit):
    table = getattr(SMALL.cluster, part)
    table = table.replace(**{field: edit(getattr(table, field))})
    return SMALL.replace(cluster=SMALL.cluster.replace(**{part: table}))


def with_times(edit):
    series = SMALL.service.series[0]
    return SMALL.with_series((series.replace(times=edit(series.times)),))


@pytest.mark.parametrize(
    ("workspace", "cause"),
    [
        (with_table("hosts", "attributes", lambda f: f.assign(host=f["host"] + 1)), "out of range"),
        (with_table("hosts", "frame", lambda f: f.assign(host="same")), "name of its own"),
        (with_table("hosts", "frame", lambda f: f.assign(host=f["host"] + "x")), "unknown host"),
        (with_table("hosts", "frame", lambda f: f.drop(columns="gpu")), "the column gpu"),
        (with_table("allocations", "frame", lambda f: f.assign(cpu=-1.0)), "out of range"),
        (with_table("allocations", "frame", lambda f: f.assign(cpu=np.nan)), "empty value"),
        (with_table("allocations", "frame", lambda f: f.assign(tier=0.5)), "must be int64"),
        (with_times(lambda times: times.astype(float)), "whole seconds"),
        (with_times(lambda times: times * 10**9), "out of range"),
    ],
)
def test_tables_that_no_reader_would_give_are_refused(workspace, cause):
    assert cause in refusal(write_workspace(workspace))


def test_a_wrong_setting_is_named():
    def edit(manifest):
        manifest["workspace"]["services"][0]["candidate"]["max"] = -1

    assert "services.0.candidate.max" in refusal(edited(FILE, edit))


def places(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from places(node[key])


def test_random_damage_is_refused_or_harmless():
    chance, names = random.Random(7), sorted(members_of(FILE))
    values = [None, -1, 0, 10**30, 0.5, "", "../x", True, [], {}, [[]], *names[:12]]

    def edit(manifest):
        node, key = chance.choice(list(places(manifest)))
        node[key] = chance.choice(values)

    def flipped():
        content = bytearray(FILE)
        content[-chance.randrange(1, 9000)] ^= 1 << chance.randrange(8)
        return bytes(content)

    opened = 0
    for content in (edited(FILE, edit) if turn % 3 else flipped() for turn in range(150)):
        with suppress(InputError):
            workspace = read_workspace(content, "work.setpoint")
            opened += 1
            if (service := workspace.service).workload:
                replay(service.candidate, prepare(service.workload), service.world)
            fit_job(workspace.cluster or SMALL.cluster, workspace.cluster_choices)
    assert 0 < opened < 75
