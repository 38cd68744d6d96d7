"""The evidence behind a recommendation: scores, a heat map and a stress table."""

from functools import lru_cache

import streamlit as st

from core.scaling.policy import Policy
from core.scaling.score_words import label_of, measured, side_by_side
from core.scaling.scores import Scores
from core.scaling.tuning.heatmap import heat_map
from core.scaling.tuning.kept import starting_policy
from core.scaling.tuning.knobs import knobs_of
from core.scaling.tuning.result import Tuning
from core.scaling.tuning.split import Training
from core.scaling.tuning.stress import Stress, stress
from core.scaling.world import Workload, World
from dashboard.caches import timeline_of
from dashboard.charts.heatmap import MEASURES, plot_heat_map
from dashboard.views.tune.controls import setting_label
from dashboard.views.tune.frontier import pick_from_frontier
from dashboard.widgets import page

_heat_map = lru_cache(maxsize=8)(heat_map)


def show_detail(tuning: Tuning, workload: Workload, training: Training) -> None:
    views = {
        "Training and held-out scores": lambda: _show_scores(tuning),
        "Pick from the frontier": lambda: pick_from_frontier(tuning, workload),
        "Heat map": lambda: _show_heat_map(tuning, workload, training),
        "Stress": lambda: _show_stress(tuning, workload),
    }
    page.tabs("tune-tab", views)
    for note in tuning.notes:
        st.caption(page.escape(note))


def _show_scores(tuning: Tuning) -> None:
    trials = {"current": tuning.baseline}
    if tuning.improved:
        trials["recommended"] = tuning.recommended
    columns = {f"Training: {name}": trial.train for name, trial in trials.items()}
    columns |= {f"Held out: {name}": t.holdout for name, t in trials.items() if t.holdout}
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


@lru_cache(maxsize=8)
def _stress(policies: tuple[Policy, ...], workload: Workload, world: World) -> list[Stress]:
    return stress(policies, timeline_of(workload, world.hold_s), world)


def _show_stress(tuning: Tuning, workload: Workload) -> None:
    policies = tuple(dict.fromkeys([tuning.baseline.policy, tuning.recommended.policy]))
    rows = []
    for case in _stress(policies, workload, tuning.world):
        row = {"What if": f"**{case.name}**" + f" :gray[{case.detail}]" * bool(case.detail)}
        for name in ("unserved_fraction", "overload_seconds", "instance_hours"):
            row[label_of(name)] = " → ".join(side_by_side(name, *case.scores))
        if tuning.improved:
            row["Recommended is"] = _riskier_or_safer(*case.scores)
        rows.append(row)
    st.table(rows, border="horizontal")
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
