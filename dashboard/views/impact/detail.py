"""The tabs under the Impact chart."""

import pandas as pd
import streamlit as st

from core.impact import rows, words
from core.impact.assess import Impact
from core.impact.outcome import Outcome
from core.resources.explain import Rows
from core.tiers.config import RESOURCES
from core.tiers.reasons import reasons
from dashboard.charts.impact import plot_share, plot_together, plot_usage
from dashboard.views.impact.actions import startup_button
from dashboard.widgets.mirror import mirror
from dashboard.widgets.page import chart, escape, tabs
from dashboard.widgets.tables import WRAPPING_ROW_PX
from dashboard.widgets.tier_plan import RESOURCE_LABELS, change_plan, plan

_MOST_TASKS = 200


def show_detail(impact: Impact, side: Outcome) -> None:
    views = {
        "What would have happened": lambda: _replays(impact),
        "Tier": lambda: _tier(impact, side),
        "SLA": lambda: _sla(impact),
        "Several services": lambda: _together(impact),
    }
    tabs("impact-tab", views)


def say(sentences: list[str]) -> None:
    """As one element, since each extra one slows every edit."""
    said = [escape(sentence) for sentence in sentences if sentence]
    st.markdown("\n".join(f"- {one}" for one in said) if len(said) > 1 else "".join(said))


def _table(rows: Rows, alt: str) -> None:
    # Two services may share a name, which two columns may not.
    names = [name + "\u2060" * rows[0][:at].count(name) for at, name in enumerate(rows[0])]
    st.dataframe(pd.DataFrame(rows[1], columns=names), hide_index=True, height="content", alt=alt)


def _replays(impact: Impact) -> None:
    _table(rows.score_rows(impact), "Scores with and without the limits")
    if any(side.binds for side in impact.sides.values()):
        st.caption(
            "Nomad accepts a count that has no room. Its deployment then sticks, and blocks all "
            "scaling until the progress deadline."
        )


def _tier(impact: Impact, side: Outcome) -> None:
    if side.displaced is None:
        st.caption("This needs tiers, and allocations of the job.")
        return
    say(words.tier_sentences(side))
    resource = st.segmented_control(
        "Resource",
        RESOURCES,
        format_func=RESOURCE_LABELS.__getitem__,
        required=True,
        **mirror("impact-resource", plan().resource, lambda new: change_plan(resource=new)),
        label_visibility="collapsed",
    )
    chart(plot_usage(impact, resource or "cpu"), "impact-usage", "The bucket's usage over time")
    chart(plot_share(impact), "impact-share", "The bucket's dominant share over time")
    st.caption(
        "Both follow the instances that have room, whether or not the tier admits them. "
        "Fenzo serves the bucket with the lowest dominant share first."
    )
    if len(lost := side.displaced.head(_MOST_TASKS)):
        table = {"Loses its place": lost["id"], "Bucket": lost["bucket"], "Cores": lost["cpu"]}
        st.dataframe(
            pd.DataFrame(table | {"Reason": reasons(lost)}),
            hide_index=True,
            column_config={"Reason": st.column_config.TextColumn(width=480)},
            row_height=WRAPPING_ROW_PX,
            alt="Queued tasks that lose their place at the peak",
        )
    if len(lost) < len(side.displaced):
        st.caption(f"The first {len(lost)} of {len(side.displaced):,}.")


def _sla(impact: Impact) -> None:
    if not impact.sizes:
        st.caption("This needs allocations, and a job.")
        return
    say(words.sla_sentences(impact))
    startup_button(impact)
    _table(rows.size_rows(impact), "Tasks in the job's size buckets, today and at the peak")


def _together(impact: Impact) -> None:
    candidates = True
    if any(service.candidate != service.current for service in impact.workspace.services):
        options = ("Candidate policies", "Current policies")
        chosen = st.segmented_control(
            "Policies",
            options,
            default=options[0],
            required=True,
            key="impact-policies",
            label_visibility="collapsed",
        )
        candidates = chosen == options[0]
    found, left_out = impact.together(candidates)
    if found:
        say(words.together_sentences(found))
        if found.shared:
            chart(plot_together(found), "impact-together", "Every service's count over time")
        _table(rows.together_rows(found), "Instances that each service gets at each moment")
    else:
        st.caption("This needs hosts, and two services or more, each tied to a job.")
    st.caption("  \n".join(map(escape, left_out)))
