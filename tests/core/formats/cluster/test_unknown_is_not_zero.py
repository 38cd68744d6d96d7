"""A size, a unit or a state that a table leaves open is read right or asked about."""

import pytest

from core.errors import InputError, Question
from core.formats.cluster.files import ClusterOptions, parse, read_cluster
from core.formats.tabular.mapping import Match
from core.resources.usage import host_table, usage
from tests.allocations import read_allocations
from tests.core.resources.clusters import by_host, cluster_of, fit_of
from tests.support import ROOT, setpoint, setpoint_json

DATA = ROOT / "tests" / "data" / "cluster"
TWO = "host,cpu,mem_mb\nn1,8,16384\nn2,8,16384\n"


def read(name):
    return (DATA / name).read_text()


def hosts(text, *columns, **answers):
    options = ClusterOptions(host_columns=tuple(map(Match.parse, columns)), **answers)
    return read_cluster([parse(text.encode(), "hosts.csv")], options=options)


def asked(action):
    with pytest.raises(InputError) as caught:
        action()
    assert not any("--" in problem.message for problem in caught.value.problems)
    return [p.option for p in caught.value.problems if isinstance(p, Question)]


@pytest.mark.parametrize(
    ("machines", "tasks", "options"),
    [
        (TWO, read("req2.csv"), ["cpu", "mem_mb"]),
        (TWO, "id,host,Bedarf,Speicher\na,n1,8,4096\n", ["cpu", "mem_mb"]),
        (TWO, "id,host,cpu\na,n1,8\n", ["mem_mb"]),
        (TWO, "id,host,cpu,mem_mb\na,n1,,1\n", ["cpu"]),
        (TWO, "id,host,cpu_used,mem_mb\na,n1,1,1\n", ["cpu"]),
        (TWO, "id,host,cpu,mem_mb,allocatedDiskGB\na,n1,1,1,1\n", ["disk_mb"]),
        (TWO, "id,placed at,cpu,mem_mb\na,n1,8,1\n", ["host"]),
        (TWO, "id,host,cpu,mem_mb,status\na,n1,8,1,OOMKilled\n", ["meaning of OOMKilled"]),
        (read("nodes.txt"), read("allocs2.txt"), ["cpu", "mem_mb"]),
        (read("ab.csv"), read("svc.csv"), ["job"]),
        (read("top.txt"), None, ["cpu", "mem_mb"]),
        (read("allhosts.csv"), None, ["skip_totals"]),
        (read("de.csv"), None, ["cpu", "mem_mb"]),
        (read("inst.csv"), None, ["mem_mb"]),
        ("host,Free cores,mem_mb\nn1,2,1\n", None, ["cpu"]),
        ("host,cpu\nn1,2\n", None, ["mem_mb"]),
        ("host,cpu,mem_mb\nn1,2,\nn2,2,1\n", None, ["mem_mb"]),
        (
            "host,cpu,mem_mb,status\nn1,2,1,busy\nn2,2,1,\n",
            None,
            ["meaning of busy", "meaning of "],
        ),
    ],
)
def test_fit_asks(machines, tasks, options):
    assert asked(lambda: fit_of(cluster_of(machines, tasks), cpu=1, mem=1)) == options


def test_a_size_is_asked_about_only_where_the_answer_needs_it():
    tasks = "id,job,host,cpu\na,web,n1,6\n"
    assert asked(lambda: fit_of(cluster_of(TWO, tasks), cpu=1)) == ["mem_mb"]
    cluster = cluster_of("host,cpu\nn1,16\n", tasks)
    assert fit_of(cluster, cpu=1).fits == 10
    assert [total.resource for total in usage(cluster)] == ["cpu"]
    assert asked(lambda: fit_of(cluster, job="web")) == ["mem_mb"]
    ended = cluster_of(TWO, "id,host,cpu,mem_mb,status\na,n1,,,FINISHED\n")
    assert fit_of(ended, cpu=1, mem=1).fits == 16
    assert len(read_allocations(b"id,job\na,web\n", "for-sla.csv").frame) == 1


def test_each_question_has_a_flag_that_answers_it(tmp_path):
    (machines := tmp_path / "h.csv").write_text("host,cpu,mem_mb,state\nn1,8,9,busy\nn2,8,9,up\n")
    (tasks := tmp_path / "a.csv").write_text("host,cpu,status\nn1,,running\nn2,3,Error\n")
    command = ["fit", "--hosts", machines, "--allocations", tasks, "--cpu", 1, "--mem", 1]
    for named, answer in (
        ("--status 'busy=MEANING'", ["--status", "busy=up"]),
        ("--status 'Error=MEANING'", ["--status", "Error=running"]),
        ("--empty-as-zero", ["--empty-as-zero"]),
        ("mem_mb= to leave it out", ["--allocation-column", "mem_mb="]),
    ):
        result = setpoint(*command)
        assert (result.exit_code, named in result.stderr) == (2, True)
        command += answer
    assert setpoint_json(*command)["fits"] == 13


@pytest.mark.parametrize(
    ("header", "cell", "megabytes"),
    [
        ("Installed RAM (GB)", "64", 65536),
        ("Arbeitsspeicher [GiB]", "2", 2048),
        ("installedMemoryGB", "2", 2048),
        ("allocated_memory_mb", "2", 2),
        ("Speicher", "2Gi", 2048),
    ],
)
def test_a_chosen_column_keeps_the_unit_that_it_states(header, cell, megabytes):
    found = hosts(f"host,cpu,{header}\na,1,{cell}\n", f"mem_mb={header}")
    assert found.hosts.frame["mem_mb"].tolist() == [megabytes]


def test_a_chosen_column_that_states_no_unit_is_asked_about():
    assert asked(lambda: hosts("host,cpu,Speicher\na,1,64\n", "mem_mb=Speicher")) == ["mem_mb"]
    found = hosts(read("de.csv"), "cpu=Kerne:cores", "mem_mb=Arbeitsspeicher (GB)")
    assert found.hosts.frame["mem_mb"].tolist() == [64000, 65536]


def test_a_host_that_is_down_has_no_room_and_nothing_free():
    cluster = cluster_of(read("down.csv"))
    assert by_host(fit_of(cluster, cpu=1)) == {"n1": (8, "cpu"), "n2": (0, "ineligible")}
    assert (usage(cluster)[0].free, usage(cluster)[0].unavailable) == (8, 8)
    assert host_table(cluster)["free_cpu"].tolist() == [8, 0]
    assert cluster.hosts.attribute("status").values == ("down", "ready")


@pytest.mark.parametrize(
    ("header", "up", "down"),
    [
        ("STATUS", "Ready", "NotReady"),
        ("STATUS", "Ready", '"Ready,SchedulingDisabled"'),
        ("Power state", "running", "stopped"),
        ("Power State", "poweredOn", "poweredOff"),
        ("Zustand", "up", "down"),
        ("drain", "false", "true"),
        ("In maintenance", "", "yes"),
        ("unschedulable", "0", "1"),
        ("is_active", "TRUE", "FALSE"),
        ("Eligibility", "eligible", "ineligible"),
    ],
)
def test_other_ways_to_say_that_a_host_is_down(header, up, down):
    cluster = hosts(f"host,cpu,mem_mb,{header}\na,1,1,{up}\nb,1,1,{down}\n")
    assert cluster.hosts.eligible.tolist() == [True, False]


def test_columns_that_only_resemble_states_close_no_host():
    text = "host,cpu,mem_mb,hyperthreading,spot\na,1,1,enabled,true\nb,1,1,disabled,false\n"
    assert hosts(text).hosts.eligible.all()
    assert hosts("host,cpu,mem_mb,state\na,1,1,CA\n", "status=").hosts.eligible.all()


def test_a_pod_that_keeps_crashing_holds_its_place():
    assert fit_of(cluster_of(TWO, read("crash.csv")), cpu=1).fits == 14


def test_tasks_in_mhz_follow_the_speed_of_their_hosts():
    machines = hosts("host,cpu_mhz,mem_mb\na,8000,9\n", mhz_per_core=2000)
    tasks = [parse(b"host,cpu_mhz,mem_mb\na,4000,1\n", "tasks.csv")]
    cluster = read_cluster(allocations=tasks, held=machines)
    assert fit_of(cluster, cpu=1).fits == 2
    slower = hosts("host,cpu_mhz,mem_mb\na,8000,9\n", mhz_per_core=1000)
    cluster = read_cluster(held=slower.replace(allocations=cluster.allocations))
    assert (fit_of(cluster, cpu=1).fits, usage(cluster)[0].used) == (4, 4)
