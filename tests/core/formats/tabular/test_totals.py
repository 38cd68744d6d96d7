"""Sum rows are left out, and names that only look like them are kept."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.formats.cells.numbers import parse_numbers
from core.formats.tabular.csv_export import write_csv
from tests.core.formats.reader_support import FILES, question_from, rows_of, table_of

FOUR = "n1,8\nn2,8\nn3,4\nn4,4\n"
NAMES = [
    *("total", "Sum", "x total", "Total (2)", "(2 rows)", "mean", "max", "all", "All teams", "web"),
    *("N/A", "-", "null", "<none>", "\\N", "bucket", "# a", "---", "last one", 'a, "b"', "a,"),
    *("'total", "'a", "=1", "007", "0,5", "1.5", "Gesamt", "a;b", "a|b", "```", "sep=;"),
]


def test_a_row_that_is_the_sum_of_the_others_is_asked_about():
    content = FILES / "allhosts.csv"
    question = question_from(table_of, content)
    assert (question.line, question.option) == (4, "skip_totals")
    assert [len(table_of(content, skip_totals=answer)) for answer in (True, False)] == [2, 3]


@pytest.mark.parametrize(
    "text",
    [
        f"host,cpu\n{FOUR}Cluster,24\n",
        f"host,cpu\nΣ,24\n{FOUR}",
        "host,cpu\nn1,8\nn2,8\ncluster,16\n",
        "host,cpu\nn1,8\nn2,8\nn3,8\nFleet,24\n",
        "host,cpu\nn1,8\nn2,8\nΣ,16\n",
        "host,mem\nn1,512MiB\nn2,512MiB\nBoth racks,1GiB\n",
        "id,job,cpu\na,web,1\nb,api,2\n,,3\n",
        "host,cpu,rack\nn1,8,r1\nn2,8,r2\nTotal,16,both\n",
        "host,cpu\nn1,8\nn2,8\nAll r1,16\nn3,4\nn4,4\nAll r2,8\n",
        "tier,bucket,cpu\n0,a,1\n0,b,2\n0,All,3\n",
        "tier,bucket,cpu\n0,a,1\n0,b,2\n0,total,5\n",
        "tier,bucket,cpu\n0,a,1\n1,b,2\n1,total,5\n",
        "bucket,cpu\na,1\nb,2\ntotal,5\n",
        "bucket,cpu\na,5\nsum,5\n",
    ],
)
def test_label_or_figures_alone_decide_nothing(text):
    assert question_from(table_of, text).cause == "total_unclear"
    assert len(table_of(text, skip_totals=False)) == text.count("\n") - 1


@pytest.mark.parametrize(
    "text",
    [
        f"host,cpu\n{FOUR}n5,24\n",
        "host,cpu\nsmall,8\nother,8\nbig,16\n",
        f"host,cpu\n{FOUR}all in one,16\n",
        "tier,bucket,cpu,owner\n0,,3,\n0,a,1,ann\n0,b,2,bob\n",
        "id,job,cpu\na,web,1\nb,web,2\ntotal,web,7\n",
    ],
)
def test_ordinary_rows_are_not_asked_about(text):
    assert len(table_of(text)) == text.count("\n") - 1


def test_a_doubtful_total_beside_a_plain_one():
    text = "host,cpu\nn1,8\nn2,8\nAll hosts,16\nAverage,8\n"
    assert question_from(table_of, text).line == 4
    assert len(table_of(text, skip_totals=True)) == 2


def test_an_answer_leaves_a_plain_total_alone():
    assert len(table_of(f"host,cpu\n{FOUR}Total,24\n", skip_totals=False)) == 4


@given(
    st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from([0, 1, 2, 1.125])), min_size=1),
    st.booleans(),
)
def test_written_names_come_back_as_names(rows, name_first):
    frame = pd.DataFrame(rows, columns=["bucket", "cpu"]).assign(tier=0)
    table = table_of(write_csv(frame if name_first else frame[["tier", "bucket", "cpu"]]))
    assert table.require("bucket").as_names().text().tolist() == frame["bucket"].tolist()
    assert parse_numbers(table.require("cpu")).values.tolist() == frame["cpu"].tolist()


def test_a_blank_before_a_quote_goes_only_outside_quotes():
    assert rows_of(table_of('id, job\n"a, ""b""", "c, d"\n')) == [['a, "b"', "c, d"]]
