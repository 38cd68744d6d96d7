"""The one `Workspace` that a tab's pages share, and how it stands to the saved one."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import streamlit as st

from core.errors import InputError
from core.scenarios import kept_aside
from core.workspace import Workspace
from dashboard import uploads
from dashboard.autosave import Autosave, autosave_of
from dashboard.visitors import is_shared, visitor
from sample_data.company import load_workspace

BEFORE_THE_LINK = "Before the link"

_arriving: ContextVar[Literal["in the tab", "on a page"] | None] = ContextVar("", default=None)


class Undo(NamedTuple):
    what: str
    workspace: Workspace


@dataclass
class Tab:
    autosave: Autosave | None
    """None for a visitor without a cookie, whose work lasts as long as the tab."""
    turn: int = 0
    page: str | None = None
    shows_link: bool = False
    """A link's settings are on show, and the saved work is still as it was."""
    undo: Undo | None = None
    """What the latest change took away."""
    replacements: int = 0
    uploads: set[str] = field(default_factory=set)

    @property
    def is_behind(self) -> bool:
        autosave = self.autosave
        return autosave is not None and (autosave.changed_elsewhere or autosave.turn != self.turn)


def tab() -> Tab:
    if "workspace:tab" not in st.session_state:
        if not is_shared():
            autosave: Autosave | None = autosave_of(None)
        else:
            autosave = autosave_of(secret) if (secret := visitor()) else None
        saved, turn = autosave.open() if autosave else (None, 0)
        st.session_state.setdefault("workspace", saved or load_workspace())
        st.session_state["workspace:tab"] = Tab(autosave, turn)
    own: Tab = st.session_state["workspace:tab"]
    return own


def workspace() -> Workspace:
    tab()
    held: Workspace = st.session_state["workspace"]
    return held


def keep(changed: Workspace, undoing: str = "") -> None:
    """Make this the tab's workspace, and save it. Build it whole first: a failure loses nothing.

    `undoing` says what happened, if the Workspace page should offer to undo it.
    """
    own, held = tab(), workspace()
    if changed == held:
        return
    arriving, same_services = _arriving.get(), changed.services == held.services
    has_saved_work = own.autosave is not None and own.autosave.latest is not None
    if arriving == "in the tab" and st.query_params and has_saved_work and not same_services:
        changed, own.shows_link = _with_way_back(changed, held), True
    elif not (arriving and same_services):
        own.undo = Undo(undoing, held) if undoing else None
        _save(own, changed)
    st.session_state["workspace"] = changed


def change(name: str, changed: Workspace) -> None:
    """Make a change that the user asked for. `name` is an imperative: "Load hosts.csv"."""
    keep(changed, name)


@contextmanager
def showing(page: str) -> Iterator[None]:
    """Run a page. The defaults that it fills in on opening are not changes by the user."""
    own = tab()
    own.uploads = uploads.release(own.uploads)
    before, own.page = own.page, page
    token = _arriving.set(None if before == page else "on a page" if before else "in the tab")
    try:
        yield
    finally:
        _arriving.reset(token)
    if own.shows_link and not before:
        st.rerun()  # The notices stand above the page, and were drawn before it followed the link.


def replace(other: Workspace, undoing: str = "") -> None:
    """Open another workspace, and forget what pages hold of this one. Call it from a callback."""
    own = tab()
    keep(other, undoing)
    own.replacements += 1
    own.uploads |= uploads.in_boxes()
    st.session_state.clear()
    st.session_state.update({"workspace": other, "workspace:tab": own})
    st.query_params.clear()


def start_again() -> None:
    replace(load_workspace(), "The sample is back.")


def save_now() -> None:
    """Save what the tab shows although nothing in it has changed: a link, or after a failure."""
    _save(tab(), workspace())


def overwrite_saved() -> None:
    own = tab()
    if own.autosave:
        own.turn, own.shows_link = own.autosave.overwrite(workspace()), False


def _save(own: Tab, changed: Workspace) -> None:
    own.shows_link = False
    if own.autosave:
        own.turn = own.autosave.offer(changed, own.turn)


def _with_way_back(linked: Workspace, saved: Workspace) -> Workspace:
    """Keep the choices that a link displaces as a scenario, if there is room for one."""
    with suppress(InputError):
        return linked.replace(scenarios=kept_aside(saved, BEFORE_THE_LINK))
    return linked
