"""The answer, its figures, the chart and the tabs: all that a figure in the sidebar changes."""

import streamlit as st

from core.errors import InputError
from core.impact import rows, words
from core.impact.assess import Impact
from core.impact.outcome import Outcome
from core.scaling.summary import caveats
from dashboard.caches import impact_of
from dashboard.charts.impact import plot_counts
from dashboard.session import state
from dashboard.views.impact import detail
from dashboard.views.impact.actions import remedy_buttons
from dashboard.views.impact.controls import RESULTS
from dashboard.widgets import page
from dashboard.widgets.scores import changes

_HELP = {
    "Peak asked for": "The highest count, with no limit on room.",
    "Load needs": "The fewest instances that serve the highest load. The policy asks for fewer.",
    "Room": "The job's placed instances, and those that still fit.",
    "Without room": "Time in which more instances are wanted than have room.",
    "Hosts needed": "Hosts to add, so that the count in the headline has room.",
    "Tier admits": "The count at which Fenzo refuses the next instance.",
    "Over guarantee": "Time in which the bucket uses more than its guarantee of some resource.",
}
_SAME_FOR_BOTH = ("Load needs", "Room", "Tier admits")


@page.fragment(RESULTS)
def results() -> None:
    try:
        impact = impact_of(state.workspace())
    except InputError as error:
        page.answer("The impact cannot be worked out yet.")
        page.show_refusal(error)
        return
    lead, drawing = st.container(), st.container()
    if (side := impact.candidate) is None:
        with lead:
            page.answer(words.headline(impact))
            _gaps(impact)
        return
    has_cluster = impact.cluster.hosts or impact.cluster.allocations
    with drawing:
        alt = "Instances asked for over time, against the room and the tier's limits"
        page.chart(plot_counts(impact), "impact-counts", alt)
    with lead:
        page.answer(words.headline(impact))
        if not has_cluster:
            st.markdown("Load **hosts** and **allocations** above, to see whether they fit.")
        elif impact.cluster.hosts and impact.job is None:
            st.markdown("Choose its **Job** in the sidebar, to see whether they fit.")
        if impact.differs:
            changes(impact.service)
        if side.fit or side.standing:
            _figures(side, impact.current if impact.differs else None)
    with drawing:
        detail.say([" ".join(words.load_sentences(side)), *words.room_sentences(side)])
    with st.container(horizontal=True):
        remedy_buttons(impact)
    notes = [*words.notes(impact), *caveats(side.unconstrained.timeline)]
    st.caption("  \n".join(map(page.escape, notes)))
    with st.container():
        if has_cluster:
            _gaps(impact)
    detail.show_detail(impact, side)


def _figures(side: Outcome, current: Outcome | None) -> None:
    row, before = st.container(horizontal=True, border=True), current and rows.figures(current)
    for label, value in rows.figures(side).items():
        other = f"current: {before[label]}" if before and label not in _SAME_FOR_BOTH else None
        row.metric(label, value, other, delta_color="off", delta_arrow="off", help=_HELP[label])


def _gaps(impact: Impact) -> None:
    if gaps := [gap for gap in words.gaps(impact) if gap != words.headline(impact)]:
        st.info("  \n".join(map(page.escape, gaps)), icon=":material/info:")
