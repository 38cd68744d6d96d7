"""What the dashboard knows of Streamlit's internals is in a few files, and is still true."""

import re
from importlib.resources import files

from tests.support import ROOT

PACKAGE = ROOT / "dashboard"
MARKUP = r'data-testid\^?="(\w+)"|\.(st[A-Z]\w+)|\[(data-(?:stale|tag|test-script-state))\b'
INTERNALS = r"streamlit\.(?!delta_generator |typing )\w+|_validate=|go\.Figure\b|" + MARKUP


def test_every_name_that_the_assets_look_for_is_in_streamlits_scripts():
    scripts = (files("streamlit") / "static/static/js").iterdir()
    known = b"".join(script.read_bytes() for script in scripts if script.name.endswith(".js"))
    assets = "".join(
        (PACKAGE / "assets" / name).read_text("utf-8") for name in ("clicks.js", "layout.css")
    )
    names = {"".join(groups) for groups in re.findall(MARKUP, assets)}
    assert {"stApp", "stPlotlyChart", "data-stale"} <= names
    assert [name for name in names if name.encode() not in known] == []


def test_no_other_module_reaches_into_streamlit_or_plotly():
    reaching = {
        path.relative_to(PACKAGE).as_posix()
        for path in PACKAGE.rglob("*.py")
        if re.search(INTERNALS, path.read_text("utf-8"))
    }
    assert reaching == {"charts/theme.py", "session/uploads.py"}
