"""Tables of any kind, their limits, and the CSV that Setpoint writes."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from core.errors import InputError
from core.formats import limits
from core.formats.cells.numbers import parse_numbers
from core.formats.cells.times import parse_times
from core.formats.metrics import read_metrics
from core.formats.syntax import text
from core.formats.tabular import read_table
from core.formats.tabular.csv_export import write_csv
from core.formats.typed import time_range


def table(content):
    return read_table(content.encode(), "t.csv")


def test_headers_match_whatever_their_case_and_spacing():
    found = table("Host Name, Mem (MB) ,CPU\na,1,2\n")
    assert found.require("mem_mb").name == "Mem (MB)"
    assert found.find("host", "host_name").name == "Host Name"
    with pytest.raises(InputError, match=r'no "gpu" column.*"Host Name"'):
        found.require("gpu")


def test_rows_keep_their_lines_through_titles_comments_and_quoted_breaks():
    found = table('sep=;\nTitle\n\nid;job\na;"x\n# kept\ny"\n\n# gone\nb\nc;z;;\n')
    assert found.lines.tolist() == [5, 10, 11]
    assert found.require("job").text().tolist() == ["x\n# kept\ny", "", "z"]


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("id,job,host\na,web,h1\nb,api,h2\n", ("id", "job", "host"), 2),
        ("Tasks,all\nid,job\na,web\nb,api\n", ("id", "job"), 2),
        ("name,owner\na,web\nb,api\n", ("name", "owner"), 2),
        ("host,cpu,tags\na,1,x|y;z\nb,2,x|z;y\n", ("host", "cpu", "tags"), 2),
        ("id,job\n#1,web\n#2,web\n", ("id", "job"), 2),
        ("host,cpu\na,many\nb,2\nc,3\n", ("host", "cpu"), 3),
        ("Time,200,500\n0,1,2\n60,3,4\n", ("Time", "200", "500"), 2),
        ("time,a,a\n0,1,2\n", ("time", "a", "a (3)"), 1),
        ("host\nweb 1\nweb 2\n", ("host",), 2),
        ("host,cpu\na,1\nb,2\nTotal,3\n", ("host", "cpu"), 2),
        ("host,cpu\na,1\nmax,2\n", ("host", "cpu"), 2),
    ],
)
def test_the_header_and_the_rows_are_found(content, names, rows):
    assert (table(content).names, len(table(content))) == (names, rows)


def test_times_keep_milliseconds_and_may_be_empty():
    for cell in ("2024-03-04T00:00:00.123Z", "1709510400.123", "4 Mar 2024 00:00:00.123"):
        times = parse_times(table(f"id,time\na,{cell}\nb,\n").columns[1], allow_empty=True)
        assert (times.ms[0], times.empty.tolist()) == (1709510400123, [False, True])


def test_a_caller_can_name_the_units():
    column = table("mem\n2 GB\n512\n1gb\n").columns[0]
    assert parse_numbers(column, units={"gb": 1024}).values.tolist() == [2048, 512, 1024]
    with pytest.raises(InputError, match=r"line 2: .* unknown unit"):
        parse_numbers(column, units={"mb": 1})


def test_a_typed_range():
    assert time_range(None, None, "1w2d12h", now=10**6) == (10**6 - 820_800, 10**6)
    for last in ("2 days", "2days", "48 h"):
        assert time_range(None, None, last, now=172_800) == (0, 172_800)
    assert time_range("2024-03-04", "2024-03-04 02:00+01:00", "", 0) == (1709510400, 1709514000)
    with pytest.raises(InputError, match="not a time"):
        time_range("yesterday", None, "", 0)


@given(st.lists(st.text(" \t\n\"',;|#=+-@aé1", min_size=1).map(lambda t: t + "x"), min_size=1))
def test_written_text_stays_text_and_comes_back(texts):
    frame = pd.DataFrame({"id": texts, "=cpu": -np.arange(len(texts)) / 3})
    written = write_csv(frame)
    cells = list(csv.reader(io.StringIO(written.decode("utf-8-sig"))))
    assert not any(cell.lstrip()[0] in "=+-@" for cell in [*cells[0], *(row[0] for row in cells)])
    found = read_table(written, "t.csv")
    assert found.names == ("id", "=cpu")
    assert found.columns[0].text().tolist() == texts
    assert parse_numbers(found.columns[1]).values.tolist() == frame["=cpu"].tolist()


def test_an_empty_written_cell_comes_back_empty():
    found = read_table(write_csv(pd.DataFrame({"id": ["a", None], "v": [np.nan, 1]})), "t.csv")
    assert [column.empty.tolist() for column in found.columns] == [[False, True], [True, False]]


def test_gzip_is_limited_after_unpacking(monkeypatch):
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 2 * limits.MIB)
    with pytest.raises(InputError, match="unpacked, the file is larger than the limit of 2 MiB"):
        read_table(gzip.compress(b"1,2\n" * limits.MIB), "t.csv.gz")


@pytest.mark.parametrize(("piece", "count"), [(b",", 2**25), (b"1\n", 10**6), (b"{},", 10**6)])
def test_a_small_gzip_file_cannot_fill_memory(piece, count):
    with pytest.raises(InputError, match="for each of its bytes"):
        read_table(gzip.compress(piece * count), "t.gz")


def test_a_week_of_many_idle_series_is_no_bomb():
    header = "time" + "".join(f",s{at}" for at in range(200))
    rows = "".join(f"\n{1709510400 + 60 * at}{',0.0' * 200}" for at in range(10_080))
    assert len(read_table(gzip.compress((header + rows).encode()), "t.gz")) == 10_080


def test_a_dull_series_is_no_bomb():
    rows = "".join(f"{1709510400 + 60 * at},web,0,0,0\n" for at in range(400_000))
    assert len(read_table(gzip.compress(f"time,job,a,b,c\n{rows}".encode(), 6), "t.gz")) == 400_000


@pytest.mark.parametrize("wide", [range(150, 151), range(150, 300)])
def test_the_first_row_that_is_too_wide_is_named(wide):
    rows = "".join(f"r{at},1{',2' * (at in wide)}\n" for at in range(300))
    with pytest.raises(InputError, match="line 152: this row has 3 cells"):
        table(f"id,v\n{rows}")


@pytest.mark.parametrize("every", [2, 90])
def test_short_rows_keep_their_places(every):
    rows = "".join(f"r{at},1{',2' * bool(at % every)}\n" for at in range(1, 900))
    found = table(f"id,a,b\n{rows}")
    assert found.columns[0].text().tolist() == [f"r{at}" for at in range(1, 900)]
    assert np.flatnonzero(found.columns[2].empty).tolist() == list(range(every - 1, 899, every))


def test_one_long_value_cannot_fill_memory_from_a_small_parquet_file():
    cells = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000])
    buffer = io.BytesIO()
    parquet.write_table(pa.table({"a": cells}), buffer, store_schema=False)
    with pytest.raises(InputError, match="larger than the limit"):
        read_table(buffer.getvalue(), "t.parquet")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: bytes(limits.MOST_FILE_BYTES + 1), "limit of 200 MiB"),
        (lambda: b"v\n" + b"1\n" * (limits.MOST_ROWS + 1), "rows are more than the limit"),
        (lambda: b"a," * 3000 + b"\n" + b"1," * 3000, "columns are more than the limit"),
        (lambda: b"v\n" + b"#\n" * (limits.MOST_ROWS + 1), "rows are more than the limit"),
        (lambda: b"[" + b"[]," * limits.MOST_ROWS, "lists are more than the limit"),
        (lambda: b"[" * 100_000, "nested more than 64"),
        (
            lambda: (
                b"time,host,v\n"
                + b"".join(b"%d,h%d,1\n" % (n // 3000, n % 3000) for n in range(6000))
            ),
            "series are more than the limit",
        ),
    ],
)
def test_limits(content, message):
    with pytest.raises(InputError, match=message):
        read_metrics(content(), "t.csv")


def test_brackets_inside_json_text_are_not_nesting():
    assert text.parse_json('["\\\\", "\\"' + "[" * 100 + '"]', "t") == ["\\", '"' + "[" * 100]
    assert text.parse_json('["' + "[" * 3 * limits.MIB + '"]', "t") == ["[" * 3 * limits.MIB]


def test_a_long_line_of_dashes_is_passed_in_linear_time():
    assert len(table("#\n" + "-" * 100_000 + "x\ntime,v\n0,1\n60,2\n")) == 2
