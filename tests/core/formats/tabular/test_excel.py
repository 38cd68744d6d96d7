"""Excel workbooks, as metrics and as other tables."""

import io
import zipfile
from datetime import date, datetime, time, timedelta

import pytest

from core.errors import InputError
from core.formats.cluster.files import parse, read_cluster
from core.formats.events import read_events_file
from core.formats.tiers import read_tiers
from tests.core.formats.reader_support import (
    FILES,
    question_from,
    rows_of,
    series_of,
    table_of,
    workbook,
)

START = 1709546400
MOMENTS = [datetime.fromisoformat("2024-03-04 10:00") + timedelta(minutes=at) for at in range(3)]
HOSTS = [["host", "cpu", "mem_mb"], ["a", 8, 1024], ["b", 4, 512]]
TASKS = [["id", "host", "cpu", "mem_mb"], ["t", "a", 1, 64]]


def metrics(*values):
    return [["time", "v"], *zip(MOMENTS, values, strict=True)]


def with_part(content, name, edit):
    saved = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for part in old.namelist():
            new.writestr(part, edit(old.read(part)) if name in part else old.read(part))
    return saved.getvalue()


def test_hosts_below_a_title():
    hosts = read_cluster([parse((FILES / "hosts.xlsx").read_bytes(), "hosts.xlsx")]).hosts
    assert hosts.frame[["host", "cpu", "mem_mb"]].values.tolist() == [
        ["n1", 8, 16384],
        ["n2", 8, 16384],
    ]
    assert hosts.attribute("Rack").values == ("r1", "r2")


def test_date_cells_are_times_with_no_zone():
    (series,) = series_of(workbook(a=metrics(1, None, 3)))
    assert series.times.tolist() == [START, START + 60, START + 120]
    assert (str(series.values.tolist()), series.zone_assumed) == ("[1.0, nan, 3.0]", True)


def test_a_date_and_a_time_of_day_apart():
    rows = [["Date", "Time", "v"], *([date(2024, 3, 4), time(10, at), at] for at in range(2))]
    assert series_of(workbook(a=rows))[0].times.tolist() == [START, START + 60]


def test_events_and_tiers():
    rows = [["id", "status", "time"], ["t", "PENDING", MOMENTS[0]], ["t", "RUNNING", MOMENTS[1]]]
    times_ms = read_events_file(workbook(a=rows), "e.xlsx").frame["time_ms"]
    assert (times_ms // 1000).tolist() == [START, START + 60]
    table = table_of(workbook(a=[["tier", "bucket", "cpu"], [0, None, 9], [0, "web", 2.5]]))
    assert [(r.bucket, r.cpu) for r in read_tiers(table).current.rows] == [("", 9), ("web", 2.5)]


def test_a_percentage_is_read_as_it_shows():
    def as_percent(book):
        for cell in book["a"]["B"]:
            cell.number_format = "0%"

    (series,) = series_of(workbook(as_percent, a=metrics(0.07, 0.705, 1)))
    assert (series.values.tolist(), series.unit) == ([7, 70.5, 100], "%")


def test_a_number_cell_never_has_thousands_marks():
    rows = [["time", "v", "text"], *([moment, 1.995, "0,5"] for moment in MOMENTS)]
    assert [one.values[0] for one in series_of(workbook(a=rows))] == [1.995, 0.5]


def test_a_table_away_from_the_corner_keeps_its_row_numbers():
    rows = [[], [None, "Load"], [], *([None, *row] for row in metrics(1, "x\ny", 3))]
    with pytest.raises(InputError, match=r'line 6: "x y" in "v" is not a number'):
        series_of(workbook(a=rows))


def test_several_sheets_are_asked_about():
    content = workbook(Old=HOSTS[:2], Empty=[], New=HOSTS)
    question = question_from(table_of, content, "hosts")
    assert [choice.value for choice in question.choices] == ["hosts=Old", "hosts=New"]
    table = table_of(content, "hosts", sheets="hosts=new")
    assert (len(table), table.notes[0]) == (2, 'Excel, sheet "New". Not read: "Old".')


def test_a_sheet_named_after_its_table_needs_no_question():
    content = workbook(Allocations=TASKS, Hosts=HOSTS)
    assert [len(table_of(content, holding)) for holding in ("hosts", "allocations")] == [2, 1]


@pytest.mark.parametrize(
    ("names", "answers"),
    [
        (("Hosts", "Hosts2"), ()),
        (("Hosts", "Planned"), ("hosts=Planed",)),
        (("Hosts", "Planned"), ("Planned",)),
        (("One", "Two"), ("allocations=One",)),
    ],
)
def test_a_sheet_is_never_guessed(names, answers):
    content = workbook(**dict.fromkeys(names, HOSTS))
    assert question_from(table_of, content, "hosts", sheets=answers).flag == "--sheet hosts=NAME"


def test_a_sheet_of_notes_is_no_rival():
    table = table_of(workbook(About=[["Exported by Ann"], [], ["In March"]], Data=HOSTS))
    assert (len(table), table.notes[0]) == (2, 'Excel, sheet "Data". Not read: "About".')


def test_a_hidden_sheet_is_read_only_by_name():
    def hide(book):
        book["old"].sheet_state = "hidden"

    content = workbook(hide, old=HOSTS[:2], new=HOSTS)
    assert [len(table_of(content)), len(table_of(content, sheets="old"))] == [2, 1]


def test_metrics_from_every_sheet():
    content = workbook(cpu=metrics(1, 2, 3), count=metrics(4, 4, 4))
    assert question_from(series_of, content).choices[-1].value == "*"
    assert [one.name for one in series_of(content, sheets="*")] == ["cpu: v", "count: v"]
    assert series_of(content, sheets="count")[0].values.tolist() == [4, 4, 4]


def test_a_formula_gives_its_result_or_is_refused():
    content = workbook(a=[*HOSTS, ["c", "=B2*2", 1]])
    with pytest.raises(InputError, match="line 4: the formula in B4 has never been calculated"):
        table_of(content)
    content = with_part(content, "xl/workbook.xml", lambda x: x.replace(b'fullCalcOnLoad="1"', b""))
    content = with_part(content, "sheet1", lambda x: x.replace(b"<v />", b"<v>16</v>"))
    assert rows_of(table_of(content))[-1] == ["c", "16", "1"]


def test_a_wrongly_stated_size_cuts_nothing_off():
    content = with_part(workbook(a=HOSTS), "sheet1", lambda x: x.replace(b"A1:C3", b"A1:B2"))
    assert rows_of(table_of(content)) == [["a", "8", "1024"], ["b", "4", "512"]]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda xml: xml[:-60], "damaged"),
        (lambda xml: xml + b" " * 2**25, "for each of its bytes"),
        (
            lambda xml: xml.replace(b"</row>", b"<c/>" * 200_000 + b"</row>"),
            "for each of its bytes",
        ),
        (lambda xml: xml + b" " * 2**26, "limit of 64 MiB"),
        (lambda xml: xml.replace(b'r="C3"', b'r="XFD3"'), "columns are more than the limit"),
    ],
)
def test_a_workbook_that_cannot_be_read(edit, message):
    with pytest.raises(InputError, match=message):
        table_of(with_part(workbook(a=HOSTS), "sheet1", edit))


def test_an_empty_workbook_and_one_cut_short():
    with pytest.raises(InputError, match="the workbook is empty"):
        table_of(workbook(a=[]))
    with pytest.raises(InputError, match="cut short"):
        table_of(workbook(a=HOSTS)[:-50])
