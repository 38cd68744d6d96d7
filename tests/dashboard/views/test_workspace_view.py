import subprocess
import sys

import pytest
from streamlit.testing.v1 import AppTest

from core.formats import workspace as workspace_file
from core.formats.limits import MIB
from dashboard.widgets.page import script_of
from tests.support import ROOT

FIRST_PAGE = """
import sys
from streamlit.testing.v1 import AppTest
page = AppTest.from_file(sys.argv[1], default_timeout=120).run()
assert page.button("tour-begin") and not page.exception
print(*sys.modules)
"""


def test_the_first_page_offers_the_tour_without_loading_the_report():
    command = [sys.executable, "-c", FIRST_PAGE, ROOT / "dashboard" / "app.py"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert {"dashboard.report", "core.decision"}.isdisjoint(done.stdout.split())


@pytest.mark.parametrize(("limit", "refusals", "downloads"), [(1000, 1, 0), (33 * MIB, 0, 1)])
def test_a_large_workspace_is_written_before_it_is_offered(monkeypatch, limit, refusals, downloads):
    monkeypatch.setattr(workspace_file, "MOST_FILE_BYTES", limit)
    page = AppTest.from_file(ROOT / "dashboard" / script_of("workspace"), default_timeout=60)
    assert not page.run().get("download_button")
    next(own for own in page.button if own.label == "Prepare the download").click().run()
    assert ["Remove a service" in error.value for error in page.error] == [True] * refusals
    assert len(page.get("download_button")) == downloads
