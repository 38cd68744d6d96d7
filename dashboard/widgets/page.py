"""What every page has: a title, an answer, charts, and refusals that stay text."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import plotly.graph_objects as go
import streamlit as st
from pydantic import ValidationError

from core.errors import InputError, problems_in
from core.wording import listed
from core.workspace import Part
from dashboard import state
from dashboard.charts.style import PLOTLY_CONFIG
from dashboard.charts.theme import themed

_MOST_PROBLEMS_SHOWN = 20
_HEAD_START_S = 0.06


def escape(text: object) -> str:
    """Keep users' text literal wherever Streamlit renders Markdown."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))
    # Links and shortcodes are found after escapes are undone; a word joiner breaks them up.
    return re.sub(r"(\\[:@](?=\S)|www(?=\\\.))(?!\d\d\b)", "\\1\u2060", escaped)


def title(name: str, question: str, *parts: Part) -> None:
    """Head a page, and say plainly which of the parts it reads are still sample data."""
    sample = [part for part in parts if part in state.workspace().sample]
    what = "data" if len(sample) == len(parts) else listed(sample)
    badge = f" :orange-badge[:material/science: Synthetic sample {what}]" if sample else ""
    st.markdown(f"**{name}** :gray[· {question}]{badge}")


def answer(sentence: str, *more: str) -> None:
    """Lead with the page's answer in one sentence, and then any others, all in plain text."""
    st.header(escape(sentence), anchor=False)
    if more:
        st.markdown(escape(" ".join(more)))


def link(name: str, label: str) -> None:
    """Lead on to another page."""
    if st.button(f":primary[{label}]", type="tertiary", icon=":material/arrow_forward:"):
        st.switch_page(f"views/{name.lower()}.py")


def chart(figure: go.Figure, key: str, alt: str, tools: bool = True, **selecting: Any) -> Any:
    config = PLOTLY_CONFIG if tools else PLOTLY_CONFIG | {"displayModeBar": False}
    return st.plotly_chart(themed(figure), key=key, alt=alt, theme=None, config=config, **selecting)


def let_the_browser_draw() -> None:
    """Hold back the rest: the browser lays out all that has arrived before it draws a chart."""
    time.sleep(_HEAD_START_S)


def tabs(key: str, views: Mapping[str, Callable[[], None]]) -> None:
    """Draw only the open tab, so that a redraw does not pay for the others."""
    opened = st.tabs(list(views), key=key, on_change="rerun")
    for tab, show in zip(opened, views.values(), strict=True):
        if tab.open:
            with tab, refusals():
                show()


def show_refusal(error: InputError | ValidationError) -> None:
    problems = problems_in(error)
    lines = [escape(problem) for problem in problems[:_MOST_PROBLEMS_SHOWN]]
    if len(problems) > len(lines):
        lines.append(f"and {len(problems) - len(lines):,} more")
    st.error("  \n".join(lines), icon=":material/error:")


def show_kept_refusal(key: str) -> None:
    """Show what a callback left under this key, in a place that is there even without it.

    Controls that a message pushed down the page would be drawn anew, and lose the keyboard's focus.
    """
    with st.container():
        if error := st.session_state.pop(key, None):
            show_refusal(error)


@contextmanager
def answering(otherwise: str) -> Iterator[None]:
    """As `refusals`, around the page's answer, which this sentence then stands in for."""
    try:
        yield
    except (InputError, ValidationError) as error:
        answer(otherwise)
        show_refusal(error)


@contextmanager
def refusals() -> Iterator[None]:
    """Show unusable input as a message in place, and go on with the rest of the page."""
    try:
        yield
    except (InputError, ValidationError) as error:
        show_refusal(error)
