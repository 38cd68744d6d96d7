"""Say so while Numba compiles, which would otherwise look like a hang."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st
from numba.core import event


class _Notice(event.Listener):
    def __init__(self) -> None:
        self.place, self.thread, self.shown = st.empty(), threading.current_thread(), False

    def on_start(self, event: event.Event) -> None:
        if threading.current_thread() is self.thread and not self.shown:
            self.shown = True
            self.place.info(
                "Compiling the kernel. This takes a few seconds, once per installation.",
                icon="spinner",
            )

    def on_end(self, event: event.Event) -> None:
        """The notice stays until the page is drawn, since more kernels may follow."""


@contextmanager
def compile_notice() -> Iterator[None]:
    notice = _Notice()
    with event.install_listener("numba:compile", notice):
        yield
    if notice.shown:
        notice.place.empty()
