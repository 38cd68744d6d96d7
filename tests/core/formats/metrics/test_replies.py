"""Replies that lack data say so, and series that only look alike stay apart."""

import json

import pytest
from click.testing import CliRunner

from core.errors import InputError
from dashboard.cli.main import main
from sample_data import FILES as SAMPLE
from tests.core.formats.reader_support import FILES, series_of

START = 1709424000


def lines(*pages):
    return "\n".join(map(json.dumps, pages))


def prometheus(value=1, at=0, **more):
    result = [{"metric": {"__name__": "x"}, "values": [[START + at, str(value)]]}]
    return {"status": "success", "data": {"resultType": "matrix", "result": result}} | more


def cloudwatch(status, at=0, **more):
    result = {"Id": "m", "Timestamps": [START + at], "Values": [1], "StatusCode": status}
    return {"MetricDataResults": [result]} | more


def statement(number=0, rows=((START, 1),), columns=("time", "v"), **more):
    series = {"name": "cpu", "columns": columns, "values": rows} | more
    return {"statement_id": number, "series": [series]}


def frame(value=1, **schema):
    fields = [{"name": "Time", "type": "time"}, {"name": "Value", "type": "number"}]
    return {"schema": {"fields": fields} | schema, "data": {"values": [[START], [value]]}}


def firsts(content):
    return {one.name: one.values[0] for one in series_of(content)}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (FILES / "influx_partial.json", "InfluxDB cut its reply short"),
        (FILES / "cw_msgs.json", "Maximum number of allowed metrics"),
        (FILES / "prom_pages.json", "store down"),
        (lines(prometheus(isPartial=True), prometheus(at=60)), "VictoriaMetrics"),
        (lines(prometheus(), prometheus(data={"result": []}, warnings=["down"])), "down"),
        (lines(cloudwatch("PartialData")), "m as incomplete"),
        (lines(cloudwatch("Complete", NextToken="t")), "more pages"),
        (lines({"results": [statement() | {"partial": True}]}), "cut its reply short"),
        (lines({"results": [statement(), {"statement_id": 1, "error": "timeout"}]}), "timeout"),
        (lines({"results": {"A": {"frames": [frame()]}, "B": {"error": "denied"}}}), "denied"),
        (lines(frame(meta={"notices": [{"severity": "warning", "text": "limited"}]})), "limited"),
    ],
)
def test_partial_data_is_noted(content, cause):
    (warning,) = series_of(content)[0].warnings
    assert cause in warning
    assert warning.endswith("The data may be partial.")


@pytest.mark.parametrize(
    "pages",
    [
        [prometheus(isPartial=False)],
        [cloudwatch("PartialData", NextToken="t"), cloudwatch("Complete", at=60)],
        [{"results": [statement(partial=True)]}, {"results": [statement(rows=[[START + 60, 1]])]}],
        [prometheus(query="x"), prometheus(query="y", warnings=["down"])],
    ],
)
def test_whole_data_is_not(pages):
    assert series_of(lines(*pages))[0].warnings == ()


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (prometheus(data={"result": []}, warnings=["store down"]), "store down"),
        (prometheus(data={"result": [{"metric": {}, "histograms": []}]}), "Native histograms"),
    ],
)
def test_an_empty_reply_gives_its_reason(page, cause):
    with pytest.raises(InputError, match=cause):
        series_of(lines(page))


@pytest.mark.parametrize(
    "command", [["inspect"], ["replay", str(SAMPLE / "search.nomad"), "--kind", "total"]]
)
def test_a_command_warns_beside_its_json(command):
    result = CliRunner().invoke(main, [*command, str(FILES / "prom_pages.json"), "--json"])
    assert "Warning: prom_pages.json: Prometheus warned: store down" in result.stderr
    assert json.loads(result.stdout)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (FILES / "grafana_frames.json", {"cpu": 80, "count": 4}),
        (FILES / "influx_numtag.csv", {'v{port="80"}': 5, 'v{port="443"}': 6}),
        (
            lines(*(prometheus(v, name=q, query=q) for v, q in enumerate(["x", "x offset 1w"]))),
            {"x": 0, "x offset 1w": 1},
        ),
        (lines(frame(1, refId="A"), frame(2, refId="B")), {"Value (A)": 1, "Value (B)": 2}),
        (lines(frame(1, name="a"), frame(2, name="b")), {"Value (a)": 1, "Value (b)": 2}),
        (
            lines({"results": [statement(), statement(1, [[START, 2]])]}),
            {"cpu.v (statement 1)": 1, "cpu.v (statement 2)": 2},
        ),
        (
            lines(
                {"results": [statement(0, [[START, "a", 1], [START, "b", 2]], ["time", "h", "v"])]}
            ),
            {'cpu.v{h="a"}': 1, 'cpu.v{h="b"}': 2},
        ),
        (
            "time,port,v\n0,80,1\n0,443,2\n60,80,1\n60,443,2\n",
            {'v{port="80"}': 1, 'v{port="443"}': 2},
        ),
    ],
)
def test_series_that_share_their_times_stay_apart(content, expected):
    assert firsts(content) == expected


def test_influxdb_tags_that_are_numbers():
    annotated = (FILES / "influx_numtag.csv").read_text().replace("port", "rack")
    bare = annotated.split("\n", 3)[3]
    pivoted = annotated.replace("_value,_field", "load,kind")
    assert list(firsts(annotated)) == list(firsts(bare)) == ['v{rack="80"}', 'v{rack="443"}']
    assert list(firsts(pivoted)) == ['load{rack="80"}', 'load{rack="443"}']


def test_influxdb_breaking_off_is_refused():
    error = "\n#datatype,string,long\n,error,reference\n,out of memory,576\n"
    with pytest.raises(InputError, match="broke off its reply: out of memory"):
        series_of((FILES / "influx_numtag.csv").read_text() + error)
