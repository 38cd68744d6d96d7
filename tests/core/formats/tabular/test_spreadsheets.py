"""What spreadsheets, databases and scripts add to a table, or leave out of it."""

import json

import pandas as pd
import pytest

from core.errors import InputError
from core.formats.cluster.files import parse, read_cluster
from core.formats.events import read_events_file
from core.formats.metrics import read_metrics
from core.formats.syntax.text import decode
from core.formats.tabular import read_table
from core.formats.tiers import read_tiers
from tests.allocations import read_allocations

START = 1710410400
MOMENTS = pd.date_range("2024-03-14 10:00", periods=4, freq="h")
HOSTS = "h1,16,65536\nh2,8,32768\n"


def hosts(text):
    return read_cluster([parse(text.encode(), "h.csv")]).hosts


def tiers(rows):
    table = read_table(f"tier,bucket,cpu\n{rows}".encode(), "t.csv")
    return [(row.tier, row.bucket, row.cpu) for row in read_tiers(table).current.rows]


def rows(spelling="%Y-%m-%d %H:%M"):
    return "".join(f"{moment:{spelling}},{at}\n" for at, moment in enumerate(MOMENTS))


@pytest.mark.parametrize(
    "body",
    [
        *(
            f"{HOSTS}{label},24,98304\n"
            for label in ("Sum", "Summe", "Total (2 hosts)", "Subtotal")
        ),
        f"{HOSTS}Total,24,98304\nAverage,12,49152\nMax,16,65536\n",
        f"Total,24,98304\n{HOSTS}",
        "h1,16,65536\nr1 Total,16,65536\nh2,8,32768\nr2 Total,8,32768\nGrand Total,24,98304\n",
    ],
)
def test_totals_are_not_hosts(body):
    found = hosts(f"host,cpu,mem_mb\n{body}")
    assert found.frame["host"].tolist() == ["h1", "h2"]
    assert "Skipped" in " ".join(found.notes)


def test_a_total_in_another_column():
    assert len(hosts("rack,host,cpu\nr,h1,16\nr,h2,8\n,Total,24\n").frame) == 2
    assert tiers("0,a,1\n0,b,2\n0,Total,3\n1,a,4\n1,Total,4\n") == [
        (0, "a", 1),
        (0, "b", 2),
        (1, "a", 4),
    ]


def test_names_that_only_look_like_totals():
    assert tiers("0,ann,1\n0,max,2\n") == [(0, "ann", 1), (0, "max", 2)]
    assert len(read_allocations(b"id,job,cpu\na,web,1\nb,sum,1\n", "a.csv").frame) == 2
    long = "".join(
        f"{name},{START + 60 * at},{at}\n" for name in ("web", "total") for at in range(20)
    )
    series = read_metrics(f"series,time,value\n{long}".encode(), "m.csv")
    assert [(one.name, len(one.times)) for one in series] == [("web", 20), ("total", 20)]


def test_a_row_of_units_gives_the_units():
    found = hosts("host,cpu,mem,disk_mb\n,millicores,[GB],GB\nh1,500,64,1\nh2,8000,32,2\n").frame
    assert found[["cpu", "mem_mb", "disk_mb"]].values.tolist() == [[0.5, 65536, 1], [8, 32768, 2]]


@pytest.mark.parametrize(
    "header", ["Processors,Memory in GB", "ncpu,GB RAM", "Number of CPUs,physical_memory_gb"]
)
def test_usual_headers(header):
    assert hosts(f"host,{header}\nh1,16,2\n").frame[["cpu", "mem_mb"]].values.tolist() == [
        [16, 2048]
    ]


def test_a_percentage_is_not_a_size():
    assert hosts("NAME,CPU%,CPU cores\nh1,5%,250m\n").frame["cpu"].tolist() == [0.25]
    assert "No column was found for cpu" in " ".join(hosts("host,cpu %,mem_mb\nh1,5,2\n").notes)


@pytest.mark.parametrize("cell", ["<none>", "-", "NULL", "N/A", "\\N"])
def test_words_for_no_name(cell):
    text = f"id,host,bucket,status\na,{cell},{cell},Pending\nb,h1,,Pending\nc,,na,Pending\n"
    assert read_allocations(text.encode(), "a.csv").frame[
        ["host", "bucket", "status"]
    ].values.tolist() == [
        ["", "default", "PENDING"],
        ["h1", "default", "STARTING"],
        ["", "na", "PENDING"],
    ]
    assert tiers(f"0,{cell},9\n0,a,1\n") == [(0, "", 9), (0, "a", 1)]
    assert hosts(f"host,cpu,rack\nh1,1,{cell}\nh2,1,r\n").attribute("rack").values == ("r",)


def test_events_with_date_and_time_apart():
    text = b"id,status,date,time\na,PENDING,2024-03-14,10:00:00\na,RUNNING,2024-03-15,10:00:05\n"
    times_ms = read_events_file(text, "e.csv").frame["time_ms"]
    assert (times_ms // 1000).tolist() == [START, START + 86405]


FRAME = pd.DataFrame({"value": range(4)}, MOMENTS.tz_localize("UTC").rename("time"))
STAMPS = [f"{moment:%Y-%m-%dT%H:%M}Z" for moment in MOMENTS]
SAME = {
    **{
        spelling: "time,value\n" + rows(spelling)
        for spelling in (
            *("%d.%m.%Y %H.%M.%S", "%d/%m/%Y %H.%M", "%d/%m/%Y %Hh%M", "%Y-%m-%d_%H-%M-%S"),
            *("%d.%m.%Y %H:%M Uhr", "%Y年%m月%d日 %H:%M", "%Y%m%dT%H%M%SZ", "%Y%m%d %H%M"),
        )
    },
    "date and hour": "date,hour,value\n" + rows("%Y-%m-%d,%H"),
    "a column for each part": "year,month,day,hour,minute,value\n" + rows("%Y,3,%d,%H,0"),
    "statistics below": f"time,value\n{rows()}Summe,6\n\nMaximum,3\nP95,3\nStd dev,1\n",
    "total on top": f"time,value\nTotal,6\n{rows()}",
    "joined on Windows": f"\ufefftime,value\n{rows()}" * 2 + "\x1a",
    **{
        f"pandas {orient}": FRAME.to_json(orient=orient, date_format="iso")
        for orient in ("columns", "index", "split")
    },
    "pandas with row numbers": FRAME.reset_index().to_json(date_format="iso"),
    "JSON by time": json.dumps({stamp: at for at, stamp in enumerate(STAMPS)}),
    "JSON rows under a header": json.dumps(
        [["time", "value"], *zip(STAMPS, range(4), strict=True)]
    ),
    "VictoriaMetrics": json.dumps(
        {
            "metric": {},
            "values": [0, 1, 2, 3],
            "timestamps": [1000 * (START + 3600 * at) for at in range(4)],
        }
    ),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_it_reads_as_the_plain_series(text):
    (series,) = read_metrics(text.encode(), "m")
    assert (series.name, series.values.tolist()) == ("value", [0, 1, 2, 3])
    assert series.times.tolist() == [START + 3600 * at for at in range(4)]


@pytest.mark.parametrize("header", ["time,CPU (%)", "time,cpu%", "time,cpu\nUTC,[%]"])
def test_a_percentage_is_one_wherever_it_is_said(header):
    assert read_metrics(f"{header}\n{rows()}".encode(), "m.csv")[0].unit == "%"


def test_hosts_by_name_in_json():
    assert hosts('{"h1": {"cpu": 4}, "h2": {"cpu": 8}}').frame["host"].tolist() == ["h1", "h2"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"metric,{','.join(STAMPS)}\ncpu,1,2,3,4\n", "Transpose"),
        ("time,value\n" + rows("%b %d %H:%M"), "line 2: .* has no year"),
    ],
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_metrics(text.encode(), "m.csv")


@pytest.mark.parametrize(
    ("cells", "values"), [("900M 1.2B", [9e8, 1.2e9]), ("900B 2K 1M", [900, 2e3, 1e6])]
)
def test_b_is_billions_or_bytes(cells, values):
    body = "".join(f"{60 * at},{cell}\n" for at, cell in enumerate(cells.split()))
    assert read_metrics(f"time,v\n{body}".encode(), "m.csv")[0].values.tolist() == values


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Coût €", "é", "1\u00a0234", "20 °C ™", "– ½"])
def test_text_is_read_back_wherever_its_accents_are(name, encoding):
    for text in (f"{name};time\n{rows()}", f"time;v\n{rows() * 500}{name}\n"):
        assert decode(text.encode(encoding), "m.csv") == text


def test_another_code_page_still_gives_its_numbers():
    (series,) = read_metrics(f"時刻,使用率、平均\n{rows()}".encode("cp932"), "m.csv")
    assert series.values.tolist() == [0, 1, 2, 3]
