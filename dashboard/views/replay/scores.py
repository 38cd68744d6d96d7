"""Scores of the candidate, against the current policy's."""

import html

import pandas as pd
import streamlit as st

from core.base.wording import number, with_difference
from core.scaling.score_words import SCORE_WORDS, digits_of, measured
from core.scaling.scores import Scores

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
    label, say = SCORE_WORDS[name]
    was, now = getattr(before, name), getattr(after, name)
    earlier, value, amount = map(html.escape, with_difference(say, was, now, digits_of(name)))
    change = "<dd>as today</dd>" if differs else ""
    if value != earlier:
        verdict, arrow = ("worse", "▲") if now > was else ("better", "▼")
        change = f'<dd><b class="{verdict}">{arrow} {amount}</b> from {earlier}</dd>'
    about = html.escape(Scores.model_fields[name].description or "")
    return f'<div title="{about}"><dt>{label}</dt><dd>{value}</dd>{change}</div>'


def all_scores(before: Scores, after: Scores) -> None:
    rows = []
    for name, about in Scores.model_fields.items():
        was, now = getattr(before, name), getattr(after, name)
        if was is None or now is None:
            rows.append((name, "–", "–", "", about.description))
            continue
        earlier, value, amount = with_difference(number, was, now, 4)
        change = "" if value == earlier else ("+" if now > was else "-") + amount
        rows.append((name, earlier, value, change, about.description))
    table = pd.DataFrame(rows, columns=["Score", "Current", "Candidate", "Difference", "Meaning"])
    st.dataframe(table, hide_index=True, height="content", alt="Every score of both policies")
