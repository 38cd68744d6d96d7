"""The evidence behind a recommendation: scores, a heat map and a stress table."""

from functools import lru_cache

import streamlit as st

from core.decision import advice
from core.decision.evidence import Pair
from core.decision.judge import Decision
from core.scaling.score_words import label_of, measured, side_by_side
from core.scaling.tuning.heatmap import heat_map
from core.scaling.tuning.knobs import knobs_of, starting_policy
from core.scaling.tuning.result import Tuning
from core.scaling.tuning.split import Training
from core.scaling.world import Workload
from dashboard.charts.heatmap import MEASURES, plot_heat_map
from dashboard.views.tune.controls import setting_label
from dashboard.views.tune.offers import pick_from_frontier
from dashboard.widgets import page

_heat_map = lru_cache(maxsize=8)(heat_map)
_SAFETY = {1: ":red[riskier]", 0: "as safe", -1: ":green[safer]"}


def show_detail(decision: Decision, workload: Workload, training: Training) -> None:
    tuning = advice.search_of(decision)
    views = {
        "Training and held-out scores": lambda: _show_scores(decision),
        "Pick from the frontier": lambda: pick_from_frontier(tuning, decision),
        "Heat map": lambda: _show_heat_map(tuning, workload, training),
        "Stress": lambda: _show_stress(decision),
        "Risks": lambda: _show_risks(decision),
    }
    page.tabs("tune-tab", views)
    for note in tuning.notes:
        st.caption(page.escape(note))


def _show_risks(decision: Decision) -> None:
    risks = "\n".join(f"- {page.escape(risk)}" for risk in decision.risks)
    st.markdown(risks or "The replay shows none.")


def _show_scores(decision: Decision) -> None:
    columns = {
        f"{days}: {name}": scores
        for days, pair in zip(
            ("Training", "Held out"), decision.parts or [decision.whole], strict=False
        )
        for name, scores in zip(("current", "recommended"), pair, strict=True)
        if decision.differs or name == "current"
    }
    rows = [
        {"Score": label_of(name)}
        | dict(zip(columns, side_by_side(name, *columns.values()), strict=True))
        for name in measured(columns.values())
    ]
    st.table(rows, border="horizontal")


def _show_heat_map(tuning: Tuning, workload: Workload, training: Training) -> None:
    current = tuning.baseline.policy
    start = starting_policy(current, tuning.recommended.policy, training, tuning.choices)
    names = [k.name for k in knobs_of(start, training, tuning.choices) if len(k.values) > 1]
    if len(names) < 2:
        st.info("A heat map needs two settings that the search may vary.")
        return
    left, middle, right = st.columns([3, 3, 4])
    across = left.selectbox(
        "Across", names, format_func=setting_label, help="The setting along the bottom."
    )
    down = middle.selectbox(
        "Against",
        [name for name in names if name != across],
        format_func=setting_label,
        help="The setting up the side.",
    )
    measure = right.segmented_control(
        "Colour", list(MEASURES), default="Waste", required=True, help="Stronger is worse."
    )
    centre = "Recommended" if tuning.improved else "Current"
    around = tuning.recommended.policy
    heat = _heat_map(current, around, workload, tuning.world, tuning.choices, (across, down))
    page.chart(plot_heat_map(heat, measure, centre), "heat_map", "A score over two settings")
    st.caption(f"On the training days, with every other setting as in the {centre.lower()} policy.")


def _show_stress(decision: Decision) -> None:
    rows = []
    for case in decision.stresses:
        pair = Pair(*case.scores)
        row = {"What if": f"**{case.name}**" + f" :gray[{case.detail}]" * bool(case.detail)}
        for name in ("unserved_fraction", "overload_seconds", "instance_hours"):
            was, now = pair.words(name)
            row[label_of(name)] = f"{was} → {now}" if decision.differs else was
        if decision.differs:
            row["Recommended is"] = _SAFETY[pair.risk]
        rows.append(row)
    st.table(rows, border="horizontal")
    order = "Current → recommended" if decision.differs else "The current policy"
    st.caption(f"{order}, over the whole recording. None of these steered the choice.")
