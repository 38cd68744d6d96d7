"""Scores of the candidate, against the current policy's."""

import html

import pandas as pd
import streamlit as st

from core.scaling.score_words import SCORE_WORDS, measured
from core.scaling.scores import Scores
from core.wording import number

_LEADING = [name for name in SCORE_WORDS if name != "longest_overload_seconds"]
_MOST_LEADING = 6


def leading_scores(before: Scores, after: Scores, differs: bool) -> None:
    names = measured([after], _LEADING)
    if "cost" in names:
        names.remove("instance_hours")
    # One element: six of Streamlit's metrics take as long to redraw as half of the chart.
    cards = "".join(_card(name, before, after, differs) for name in names[:_MOST_LEADING])
    st.html(f'<dl class="scores">{cards}</dl>')


def _card(name: str, before: Scores, after: Scores, differs: bool) -> str:
    label, written = SCORE_WORDS[name]
    was, now = getattr(before, name), getattr(after, name)
    change = "<dd>as today</dd>" if differs else ""
    if now != was:
        verdict, arrow = ("worse", "▲") if now > was else ("better", "▼")
        amount, earlier = html.escape(written(abs(now - was))), html.escape(written(was))
        change = f'<dd><b class="{verdict}">{arrow} {amount}</b> from {earlier}</dd>'
    about = html.escape(Scores.model_fields[name].description or "")
    value = html.escape(written(now))
    return f'<div title="{about}"><dt>{label}</dt><dd>{value}</dd>{change}</div>'


def all_scores(before: Scores, after: Scores) -> None:
    def cell(value: float | None) -> str:
        return "–" if value is None else number(value, 4)

    rows = []
    for name, about in Scores.model_fields.items():
        was, now = getattr(before, name), getattr(after, name)
        change = "" if now == was else ("+" if now > was else "") + cell(now - was)
        rows.append((name, cell(was), cell(now), change, about.description))
    table = pd.DataFrame(rows, columns=["Score", "Current", "Candidate", "Difference", "Meaning"])
    st.dataframe(table, hide_index=True, height="content", alt="Every score of both policies")
