"""The evidence behind a recommendation: scores, a heat map and a stress table."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import pandas as pd
import streamlit as st

from core.scaling.policy import Policy
from core.scaling.scores import Scores
from core.scaling.tuning.heatmap import heat_map
from core.scaling.tuning.knobs import knobs_of
from core.scaling.tuning.result import Tuning
from core.scaling.tuning.split import Training
from core.scaling.tuning.stress import Stress, stress
from core.scaling.world import Workload, World
from core.wording import number, percent, span
from dashboard.charts.heatmap import MEASURES, plot_heat_map
from dashboard.replays import timeline_of
from dashboard.widgets import page

_ROWS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "Wasted instance-hours": ("waste_instance_hours", number),
    "Instance-hours": ("instance_hours", number),
    "Cost": ("cost", number),
    "Demand unserved": ("unserved_fraction", percent),
    "Overloaded": ("overload_seconds", span),
    "Longest overload": ("longest_overload_seconds", span),
    "Actions": ("actions", number),
    "Reversals": ("reversals", number),
    "Peak count": ("peak_count", number),
}
_heat_map = lru_cache(maxsize=8)(heat_map)


def show_detail(tuning: Tuning, workload: Workload, training: Training) -> None:
    views = {
        "Training and held-out scores": lambda: _show_scores(tuning),
        "Heat map": lambda: _show_heat_map(tuning, workload, training),
        "Stress": lambda: _show_stress(tuning, workload),
    }
    page.tabs("tune-tab", views)
    for note in tuning.notes:
        st.caption(page.escape(note))


def _cell(scores: Scores, row: str) -> str:
    field, worded = _ROWS[row]
    value = getattr(scores, field)
    return "–" if value is None else worded(value) if value else "none"


def _show_scores(tuning: Tuning) -> None:
    trials = {"current": tuning.baseline}
    if tuning.improved:
        trials["recommended"] = tuning.recommended
    columns = {f"Training: {name}": trial.train for name, trial in trials.items()}
    columns |= {f"Held out: {name}": t.holdout for name, t in trials.items() if t.holdout}
    rows = [row for row in _ROWS if row != "Cost" or tuning.world.price is not None]
    cells = {name: [_cell(scores, row) for row in rows] for name, scores in columns.items()}
    st.table(pd.DataFrame(cells, index=rows), border="horizontal")


def _show_heat_map(tuning: Tuning, workload: Workload, training: Training) -> None:
    current = tuning.baseline.policy
    names = [k.name for k in knobs_of(current, training, tuning.choices) if len(k.values) > 1]
    if len(names) < 2:
        st.info("A heat map needs two settings that the search may vary.")
        return
    left, middle, right = st.columns([3, 3, 4])
    across = left.selectbox("Across", names, help="The setting along the bottom.")
    down = middle.selectbox(
        "Against", [name for name in names if name != across], help="The setting up the side."
    )
    measure = right.segmented_control(
        "Colour", list(MEASURES), default="Waste", required=True, help="Stronger is worse."
    )
    around = tuning.recommended.policy
    heat = _heat_map(current, around, workload, tuning.world, tuning.choices, (across, down))
    page.chart(plot_heat_map(heat, measure), "heat_map", "A score over two settings")
    st.caption("On the training days, with every other setting as recommended.")


@lru_cache(maxsize=8)
def _stress(policies: tuple[Policy, ...], workload: Workload, world: World) -> list[Stress]:
    return stress(policies, timeline_of(workload, world.hold_s), world)


def _show_stress(tuning: Tuning, workload: Workload) -> None:
    policies = tuple(dict.fromkeys([tuning.baseline.policy, tuning.recommended.policy]))
    table = {}
    for case in _stress(policies, workload, tuning.world):
        cells = {
            row: " → ".join(_cell(scores, row) for scores in case.scores)
            for row in ("Demand unserved", "Overloaded", "Instance-hours")
        }
        if tuning.improved:
            cells["Recommended is"] = _riskier_or_safer(*case.scores)
        table[f"**{case.name}** :gray[{case.detail}]" if case.detail else f"**{case.name}**"] = (
            cells
        )
    st.table(pd.DataFrame(table).T, border="horizontal")
    order = "Current → recommended" if tuning.improved else "The current policy"
    st.caption(f"{order}, over the whole recording. None of these steered the choice.")


def _riskier_or_safer(current: Scores, recommended: Scores) -> str:
    signs = {
        (now > was) - (now < was)
        for field in ("unserved_fraction", "overload_seconds")
        for was, now in [(getattr(current, field) or 0, getattr(recommended, field) or 0)]
    }
    if 1 in signs:
        return ":orange[mixed]" if -1 in signs else ":red[riskier]"
    return ":green[safer]" if -1 in signs else "as safe"
