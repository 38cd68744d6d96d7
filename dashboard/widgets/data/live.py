"""What the forms for live sources share: where to connect, and a progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import streamlit as st

from core.errors import InputError
from dashboard.sources.connection import Connection, Progress
from dashboard.sources.endpoints import Endpoint, Service, configured_address, endpoint
from dashboard.visitors import is_shared
from dashboard.widgets.page import show_refusal


def endpoint_fields(service: Service) -> Callable[[], Endpoint] | None:
    """Ask where to connect. None if this dashboard may connect nowhere."""
    shared = is_shared()
    variable, token_variable = service.address_variable, service.variable("TOKEN")
    try:
        configured = configured_address(service)
    except InputError as error:
        show_refusal(error)
        return None
    if shared and not configured:
        st.info(
            "This dashboard is shared, so it connects only where its operator allows: to the "
            f"address in `{variable}`, which is not set. You can still run `setpoint fetch` "
            "yourself, and upload the files.",
            icon=":material/lock:",
        )
        return None
    left, right = st.columns([2, 1])
    address = left.text_input(
        "Address",
        configured or service.usual_address,
        disabled=shared,
        key=f"{service.name}-address",
        persist_state="session",
        help="This dashboard is shared, so only its operator can change this."
        if shared
        else f"Starts as `{variable}`. Setpoint only reads, and follows no redirect.",
    )
    inherited = address == configured and service.setting("TOKEN")
    token = right.text_input(
        "Token",
        type="password",
        autocomplete="off",
        placeholder=f"from {token_variable}" if inherited else "none",
        key=f"{service.name}-token",
        help=f"Never saved. `{token_variable}` goes only to the address in `{variable}`.",
    )
    return lambda: endpoint(service, address, token, configured_only=shared)


@contextmanager
def connected(where: Endpoint) -> Iterator[tuple[Connection, Progress]]:
    bar = st.progress(0, "Connecting")
    shown = (0.0, "")

    def progress(fraction: float, doing: str) -> None:
        nonlocal shown
        if (now := (round(fraction, 2), doing)) != shown:
            shown = now
            bar.progress(*now)

    try:
        with Connection(where) as connection:
            yield connection, progress
    finally:
        bar.empty()
