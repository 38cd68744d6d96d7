"""Data that a user has replaced is freed, although Streamlit keeps every callback it was given."""

import functools
import gc
import weakref

import numpy as np
from streamlit.testing.v1 import AppTest

from dashboard.widgets.page import script_of
from tests.dashboard.views.test_extreme_inputs import TABS, workspace_of
from tests.support import ROOT

REPLAY_TABS = ("Findings", "Why?", "Actions", "Calculator", "All scores")


def workspace_number(n):
    return workspace_of(
        name=f"app{n}",
        load=np.tile([100, 900 * n], 200 + n),
        hosts=f"h{n},{4 * n},1024,r",
        tasks=f"a,app{n},h{n},running,1,64,b{n},0,9\nb,app{n},,pending,{9 * n},64,b{n},0,",
        tiers=f"0,,4,512\n0,b{n},{n},64",
    )


def visit_every_tab(app, workspace):
    app.session_state["workspace"] = workspace
    for view, tabs in (TABS | {"replay": REPLAY_TABS}).items():
        app.switch_page(script_of(view))
        for tab in tabs:
            app.session_state["replay:tab" if view == "replay" else f"{view}-tab"] = tab
            assert not app.run().exception


def empty_the_caches():
    gc.unfreeze()  # A test of the launcher may have frozen them, which hides them from the list.
    for cache in gc.get_objects():
        is_cache = type(cache) is functools._lru_cache_wrapper
        if is_cache and cache.__module__.startswith(("core.", "dashboard.")):
            cache.cache_clear()
    gc.collect()


def test_no_page_holds_on_to_replaced_data():
    app = AppTest.from_file(ROOT / "dashboard" / "app.py", default_timeout=60)
    first = workspace_number(1)
    parts = (*first.service.series, first.cluster.hosts, first.cluster.allocations, first.events)
    held = {type(part).__name__: weakref.ref(part) for part in parts}
    visit_every_tab(app, first)
    del first, parts
    visit_every_tab(app, workspace_number(2))
    app.session_state["workspace:tab"].autosave.overwrite(app.session_state["workspace"])
    app.session_state["workspace:tab"].autosave.flush()
    empty_the_caches()
    assert [name for name, part in held.items() if part()] == []
