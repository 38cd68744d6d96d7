"""Tables as command-line tools print them."""

import pytest

from tests.core.formats.reader_support import FILES, rows_of, series_of, table_of


def test_headers_that_hold_spaces():
    table = table_of(FILES / "nodes.txt")
    assert table.names == ("ID", "Node Pool", "DC", "Name", "CPU", "Memory", "Status")
    assert rows_of(table)[1] == ["5d2ba53b", "default", "dc1", "n2", "8", "16GB", "ready"]


def test_cells_that_hold_spaces():
    table = table_of(FILES / "allocs2.txt")
    assert table.names[1:3] == ("Node ID", "Task Group")
    assert rows_of(table)[0][-3:] == ["running", "2m10s ago", "1m5s ago"]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("NAME  RACK  CPU\nn1          8\nn2    r2    4\n", [["n1", None, "8"], ["n2", "r2", "4"]]),
        (
            "NAME  ROLES  CPU\nn1    a,b    8\nn2    a,c    4\n",
            [["n1", "a,b", "8"], ["n2", "a,c", "4"]],
        ),
        ("$ nodes\nNAME  Mem GB\nn1        16\nn2         8\n", [["n1", "16"], ["n2", "8"]]),
        ("host cpu  mem\nweb1 8    16\nweb2 4    8\n", [["web1", "8", "16"], ["web2", "4", "8"]]),
        ("host  cpu mem\na     16 32\nb     8 4\n", [["a", "16", "32"], ["b", "8", "4"]]),
    ],
)
def test_each_cell_stays_in_its_column(text, rows):
    assert rows_of(table_of(text)) == rows


def test_metrics():
    text = "Time              CPU used\n2024-03-04 10:00  5\n2024-03-04 10:01  6\n"
    assert [(one.name, one.values.tolist()) for one in series_of(text)] == [("CPU used", [5, 6])]
