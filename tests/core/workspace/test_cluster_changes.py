"""Files are added to a cluster, and taken out of it, without a silent loss."""

import pytest

from core.errors import InputError
from core.formats.cluster.files import UNMAPPED, parse
from core.formats.workspace import read_workspace, write_workspace
from core.resources.cluster import ClusterChoices
from core.resources.demand import FitRules, Size
from core.workspace import cluster_changes
from core.workspace.cluster_changes import without_cluster
from core.workspace.sheets import SheetAnswers, recalled, remembering
from sample_data.company import load_workspace
from tests.core.resources.clusters import fit_of
from tests.support import INPUTS

HOSTS = "host,cpu,mem_mb,Rack\na,4,9,r1\nb,4,9,r1\n"


def load(held, kind, *files, replacing=False):
    documents = [
        parse(file[1].encode(), file[0])
        if isinstance(file, tuple)
        else parse((INPUTS / "nomad" / file).read_bytes(), file)
        for file in files
    ]
    return cluster_changes.with_files(
        held, cluster_changes.Files().reading(kind, documents, UNMAPPED, held), replacing
    )


@pytest.fixture
def held():
    return load(load_workspace(), "hosts", ("hosts.csv", HOSTS))[0]


def cores(workspace):
    return dict(workspace.cluster.hosts.frame[["host", "cpu"]].values.tolist())


def test_more_hosts_are_added_and_a_namesake_gives_way_until_the_file_is_removed(held):
    more, replaced = load(
        held, "hosts", ("extra.csv", "host,cpu,mem_mb,rack\nb,8,9,r2\nc,2,9,r3\n")
    )
    assert (cores(more), replaced) == ({"a": 4, "b": 8, "c": 2}, "1 host (b)")
    assert more.cluster.hosts.attribute("Rack").texts == ["r1", "r2", "r3"]
    assert read_workspace(write_workspace(more), "file").cluster == more.cluster
    assert cluster_changes.without_hosts(more, "extra.csv").cluster == held.cluster


def test_a_file_replaces_its_earlier_self_or_on_request_all_others(held):
    newer = "host,cpu,mem_mb\nc,1,9\n"
    again, replaced = load(held, "hosts", ("hosts.csv", newer))
    assert (cores(again), replaced) == ({"c": 1}, "the earlier hosts.csv")
    other, replaced = load(held, "hosts", ("other.csv", newer), replacing=True)
    assert (cores(other), replaced) == ({"c": 1}, "the hosts of hosts.csv")


def test_tasks_with_no_ids_are_all_kept_with_their_times(held):
    text = "job,host,cpu,mem_mb,created,started\nweb,a,1,1,0,{}\n"
    for name, start in (("one.csv", 10), ("two.csv", 20)):
        held, replaced = load(held, "allocations", (name, text.format(start)))
    assert (replaced, held.cluster.tasks.frame["instance"].tolist()) == ("", [0, 1])
    assert held.events.frame["time_ms"].tolist() == [0, 10_000, 0, 20_000]
    assert fit_of(held.cluster, job="web").room == 8
    assert cluster_changes.without_allocations(held, "one.csv").events.frame[
        "time_ms"
    ].tolist() == [
        0,
        20_000,
    ]
    with pytest.raises(InputError, match="unknown host 'a'"):
        load(held, "hosts", ("other.csv", "host,cpu,mem_mb\nz,1,1\n"), replacing=True)


def test_nomads_replies_complete_one_another_one_upload_at_a_time():
    held = load_workspace()
    for file in ("node-1.json", "node-2.json", "node-3.json", "nodes.json"):
        held, _ = load(held, "hosts", file)
    assert held.cluster.hosts.frame["attributes_known"].tolist() == [True] * 3
    for file in ("allocations-page1.json", "allocations-page2.json"):
        held, _ = load(held, "allocations", file)
    assert len(held.cluster.tasks.frame) == held.events.frame["id"].nunique() == 6
    for file in ("job-api.json", "job-web.json", "cli-job-inspect-web.json"):
        held, replaced = load(held, "job definitions", file)
    assert [job.job for job in held.cluster.jobs] == ["payments/api/api", "default/web/frontend"]
    assert replaced == "the definition of default/web/frontend"
    assert len(cluster_changes.without_definition(held, "default/web/frontend").cluster.jobs) == 1


def test_removing_the_cluster_leaves_nothing_of_it_behind(held):
    sheet = SheetAnswers(kind="hosts", source="h", digest="1", columns=(("host", "Box", ""),))
    held = held.with_service(job="web").replace(
        cluster_choices=ClusterChoices(rules=FitRules(task_overhead=Size(cpu=1))),
        events=load_workspace().events,
        sla_choices=held.sla_choices.replace(start_ms=5),
        sheets=(sheet.answering({"mhz_per_core": "2000"}),),
    )
    left = without_cluster(held)
    assert (left.cluster, left.events, left.service.job, left.sla_choices.start_ms) == (None,) * 4
    assert (left.cluster_choices, left.sheets) == (ClusterChoices(), (sheet,))


def test_answers_pass_to_a_file_with_the_same_header_unless_they_were_about_its_rows():
    said = SheetAnswers(kind="hosts", source="a.csv", digest="1", header=("Box",))
    said = said.replace(columns=(("host", "Box", ""),))
    sheets = remembering((), [said.answering({"decimal_comma": "true", "skip_totals": "true"})])
    assert recalled(sheets, SheetAnswers(kind="hosts", source="a.csv", digest="1")) == sheets[0]
    other = SheetAnswers(kind="hosts", source="b.csv", digest="2", header=("Box",))
    found = recalled(sheets, other)
    assert (found.columns, found.answers) == (said.columns, (("decimal_comma", "true"),))
    assert not recalled(sheets, other.replace(kind="tiers")).columns
