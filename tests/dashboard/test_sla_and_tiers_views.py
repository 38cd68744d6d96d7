"""The two pages on inputs that lack something. The browser tests cover the usual path."""

import pytest
from streamlit.testing.v1 import AppTest

from core.formats.cluster.adopt import with_cluster
from core.formats.cluster.files import parse, read_cluster
from core.formats.events import events_in
from core.sla.inputs import SlaChoices
from sample_data.company import load_workspace
from tests.support import INPUTS, ROOT

FILES = {
    "nothing": b"",
    "no allocations": b"[]",
    "batch only": b"id,cpu,service,creation_time\na,0,false,0\n",
    "a trace": b"id,cpu,status,creation_time,scheduled_time\na,1,Running,0,9\nb,2,Pending,4,\n",
    "nomad": (INPUTS / "nomad" / "allocations.json").read_bytes(),
}
VIEWS = [
    ("sla", "Waits and uptime", SlaChoices()),
    ("sla", "Size buckets", SlaChoices(grouping="JOB", target="ASSIGNED")),
    ("sla", "Waits and uptime", SlaChoices(grouping="CLUSTER", production=False)),
    *(("tiers", tab, SlaChoices()) for tab in ("Queue", "Idle guarantees", "Suggest a guarantee")),
]


@pytest.mark.parametrize("name", FILES)
def test_the_pages_still_give_an_answer(name):
    cluster = events = None
    if FILES[name]:
        documents = [parse(FILES[name], name)]
        cluster = read_cluster((), documents)
        events = events_in(documents, cluster.tasks)
    workspace = with_cluster(load_workspace(), cluster, events)
    for view, tab, choices in VIEWS:
        app = AppTest.from_file(ROOT / "dashboard" / "views" / f"{view}.py", default_timeout=60)
        app.session_state["workspace"] = workspace.replace(sla_choices=choices)
        app.session_state[f"{view}-tab"] = tab
        app.run()
        assert not app.exception, (view, tab)
        assert app.header[0].value
