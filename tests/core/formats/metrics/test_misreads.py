"""Ordinary files that are easy to read wrongly, with the values that they hold."""

import pytest

from core.errors import InputError
from core.formats.cluster.files import ClusterOptions, parse, read_cluster
from core.formats.events import events_in, read_events_file
from core.formats.metrics import read_metrics
from core.formats.tabular import read_table
from core.formats.tabular.mapping import Match
from tests.allocations import read_allocations


def table(text):
    return read_table(text.encode(), "t.csv")


def hosts(text):
    return read_cluster([parse(text.encode(), "h.csv")]).hosts.frame


@pytest.mark.parametrize(
    ("text", "firsts", "note"),
    [
        ("id,job\na,x\n#7,y\nb,z\n", ["a", "#7", "b"], "Read 1 line with # in front, from line 3"),
        ("id;job\na;x\n#7 b;y\nc;z\n", ["a", "#7 b", "c"], "as data"),
        ("id,job\n//a,x\n#b,y\nc,z\n", ["//a", "#b", "c"], "as data"),
        ("id,job\na,x\n# b,y\nc,z\n", ["a", "c"], "from line 3, as commented out"),
        ("id,job\na,x\n#see below, later\n#note\nc,z\n", ["a", "c"], ""),
        ("v,time\n1,0\n#DIV/0!,60\n3,120\n", ["1", "#DIV/0!", "3"], ""),
        ("v\n1\n#VALUE!\n#later\n3\n", ["1", "#VALUE!", "3"], ""),
        ("#,job\n1,x\n2,y\n", ["1", "2"], ""),
        ("# host,cpu\na,1\nb,2\n", ["a", "b"], ""),
        ("#host,cpu\na,1\nb,2\n", ["a", "b"], ""),
        ("# made, today\nhost,cpu\na,1\n", ["a"], ""),
    ],
)
def test_a_row_that_starts_like_a_comment(text, firsts, note):
    found = table(text)
    assert found.columns[0].text().tolist() == firsts
    assert note in " ".join(found.notes)


def test_a_failed_formula_is_a_gap_in_a_series():
    (series,) = read_metrics(b"v,time\n1,0\n#DIV/0!,60\n#REF!,120\n3,180\n", "m.csv")
    assert str(series.values.tolist()) == "[1.0, nan, nan, 3.0]"


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "inf"])
def test_a_failed_formula_is_not_a_size_of_zero(cell):
    with pytest.raises(InputError, match=r"line 3: .* is not a size"):
        hosts(f"cpu,host\n4,a\n{cell},b\n8,c\n")


@pytest.mark.parametrize(
    ("text", "memory"),
    [
        ("host,mem_mb,disk_mb\na,45.000,2.752.512\nb,8.000,9\n", [45000, 8000]),
        ("host\tmem_mb\tcpu\na\t45.000\t0,5\nb\t8.000\t2\n", [45000, 8000]),
        ('host,mem_mb,cpu\na,45.000,"0,5"\nb,8.000,2\n', [45000, 8000]),
        ("host;mem_mb;cpu\na;45.000;0.5\nb;8.000;2\n", [45, 8]),
        ("host,mem_mb,ip\na,45.000,10.100.200.101\nb,8.000,\n", [45, 8]),
        ("host;mem_mb;disk_mb\na;45,000;2,752,512\nb;8,000;9\n", [45000, 8000]),
    ],
)
def test_other_columns_settle_the_decimal_mark(text, memory):
    assert hosts(text)["mem_mb"].tolist() == memory
    assert read_allocations(text.encode(), "a.csv").frame["mem_mb"].tolist() == memory


@pytest.mark.parametrize(
    "text",
    ["host;mem_mb\na;45.000\nb;8.000\n", "host,mem_mb,disk_mb,os\na,45.000,2.752.512,5.15\n"],
)
def test_a_decimal_mark_that_nothing_settles_is_asked(text):
    with pytest.raises(InputError, match=r"can be 45000 or 45\.000"):
        hosts(text)


def test_one_pointed_thousand_among_many_rows():
    rows = "".join(f"h{n};0,5;{'4.096' if n == 1001 else 512}\n" for n in range(2000))
    assert hosts("host;cpu;mem_mb\n" + rows)["mem_mb"].max() == 4096


@pytest.mark.parametrize("first", ["7f9484e5", "12"])
def test_a_last_id_that_starts_with_a_letter_is_not_a_remark(first):
    rows = "".join(f"{own},RUNNING,2024-03-04T10:00:00Z\n" for own in (first, "e3a1c2d4"))
    assert len(read_events_file(f"id,status,time\n{rows}".encode(), "e.csv").frame) == 2


def test_a_header_alone():
    header = parse(b"Tasks\n\nID,Mem (MB),created_at\n", "a.csv")
    allocations = read_cluster(allocations=[header]).allocations
    assert (len(allocations.frame), allocations.notes) == (0, ("There are no allocations.",))
    assert events_in([header], allocations) is None
    with pytest.raises(InputError, match="a header but no data rows"):
        read_events_file(b"id,status,time\n", "e.csv")
    with pytest.raises(InputError, match="there are no hosts"):
        hosts("host,cpu\n")


def test_json_below_a_comment_is_named():
    with pytest.raises(InputError, match="JSON below a comment"):
        table('// nodes\n[{"host": "a", "cpu": 1},\n{"host": "b", "cpu": 2}]')


def test_gaps_at_the_top_are_not_the_header():
    assert table("load\nnull\n1\n2\n3\n").names == ("load",)


@pytest.mark.parametrize("first", ["10.0.0.1", "1"])
def test_a_last_host_named_like_a_total(first):
    assert hosts(f"host,cpu\n{first},4\ntotal-1,4\n")["host"].tolist() == [first, "total-1"]


def test_lists_and_objects_in_json_rows():
    text = b'[{"host": "a", "resources": {"cpu": 4}, "attributes": {"rack": [1, 2]}}]'
    found = read_cluster([parse(text, "h.json")]).hosts
    assert (found.frame["cpu"].tolist(), found.attribute("rack").values) == ([4], ("1", "2"))


def test_half_a_character_in_json():
    found = table(r'[{"id": "\ud800 \ud83d\ude00 \\ud800"}]')
    assert found.columns[0].text().tolist() == ["\ufffd \U0001f600 \\ud800"]


@pytest.mark.parametrize(("counts", "ids"), [("0,2", ["b#1", "b#2"]), ("1,2", ["a", "b#1", "b#2"])])
def test_each_task_that_a_row_stands_for_has_the_rows_times(counts, ids):
    first, second = counts.split(",")
    rows = f"id,replicas,created_at\na,{first},2026-01-01 00:00\nb,{second},2026-01-02 00:00\n"
    documents = [parse(rows.encode(), "a.csv")]
    options = ClusterOptions(allocation_columns=(Match.parse("Count=replicas"),))
    tasks = read_cluster(allocations=documents, options=options).tasks
    events = events_in(documents, tasks, options).frame
    assert events["id"].tolist() == ids
    assert events["time_ms"].tolist()[-2:] == [1_767_312_000_000] * 2
