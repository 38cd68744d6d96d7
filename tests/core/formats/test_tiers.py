import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from core.errors import InputError
from core.formats.cluster.files import parse
from core.formats.tabular import read_table
from core.formats.tiers import read_tiers, tiers_csv, tiers_json
from core.tiers.config import UNFILLED, Allotment, TierConfig, exactly, parse_amount, with_typed
from tests.support import ROOT

AWKWARD = (
    *("", "total", "Total", "sum", "N/A", "NA", "-", "null", "x total", "(2 rows)", "all", "max"),
    *("bucket", "# a", "=1+1", "007", "1", "a,b", "a;b", 'a"b', "ü", "'x", "last one", "1,5"),
)
NAMES = st.sampled_from(AWKWARD) | st.text("ab1 ,;.'\"#=-/(é", max_size=6).map(str.strip)
AMOUNT = st.sampled_from([0, 1, 2, 1.234, 0.1 + 0.2, 1e-7, 61000]) | st.floats(0, 1e12)
ROWS = st.dictionaries(
    st.tuples(st.integers(0, 2), NAMES), st.tuples(*[AMOUNT] * 4), min_size=1, max_size=5
)


def rows_in(text):
    plan = read_tiers(read_table(text.encode(), "t.csv"))
    return [(*row.key, *row.amounts[:2]) for row in plan.current.rows]


@pytest.mark.parametrize("export", [tiers_csv, tiers_json])
@settings(max_examples=80)
@given(rows=ROWS, start=st.sampled_from([TierConfig(), UNFILLED]))
@example(rows={(0, "a"): (1, 2, 0, 0), (0, "total"): (1, 2, 0, 0)}, start=TierConfig())
@example(rows={(0, name): (1, 0, 0, 0) for name in AWKWARD}, start=UNFILLED)
def test_exported_tiers_load_again_unchanged(export, rows, start):
    config = start.with_rows(*(Allotment.of(*key, amounts) for key, amounts in rows.items()))
    assert read_tiers(read_table(export(config), "tiers")).current == config


def test_the_download_of_the_pages_table_is_read():
    text = (
        "Tier,Bucket,CPU (cores),Memory (MB),Network (Mbps),Disk (MB),Share now\n"
        '0,(capacity),554,"2,752,512","45,000",0,\n0,N/A,1.25,"61,000",0,0,0.5\n'
        "0,web,,,,,0.001\n1,(capacity),,,,,\n"
    )
    assert rows_in(text) == [(0, "", 554, 2752512), (0, "N/A", 1.25, 61000)]


def test_a_capacity_with_an_empty_cell_is_not_taken_for_zero():
    with pytest.raises(InputError, match=r'line 2: an empty cell in "mem_mb" leaves the tier'):
        rows_in("bucket,cpu,mem_mb\n,10,\nweb,2,512\n")


def test_a_header_alone_is_refused_as_the_page_reads_it():
    document = parse((ROOT / "tests/data/sla/t_head.csv").read_bytes(), "t_head.csv")
    with pytest.raises(InputError, match="a header but no data rows"):
        read_tiers(document.content)


@given(st.floats(0, 1e18))
def test_an_amount_can_be_typed_as_it_is_shown(amount):
    assert parse_amount(exactly(amount)) == amount


@pytest.mark.parametrize("text", ["1,5", "0,500", "-1", "nan", "inf", "1e99", "4 GB", "1.000.000"])
def test_what_is_not_plainly_an_amount_is_refused(text):
    with pytest.raises(InputError, match="amount"):
        parse_amount(text)


WEB = TierConfig(rows=(Allotment(tier=0, bucket="web", cpu=2, mem_mb=512),))


def test_a_new_capacity_keeps_the_sums_that_were_not_typed_over():
    assert with_typed(WEB, 0, "", {"cpu": "1,000"}).find(0).amounts == (1000, 512, 0, 0)


def test_a_cleared_cell_is_refused_and_a_cleared_row_is_removed():
    with pytest.raises(InputError, match="An empty cell is no amount"):
        with_typed(WEB, 0, "web", {"cpu": None})
    assert with_typed(WEB, 0, "web", {"cpu": None, "mem_mb": ""}).rows == ()
    assert with_typed(WEB, 0, "other", {"cpu": None}) == WEB
