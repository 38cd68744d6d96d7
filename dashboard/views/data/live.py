"""What the forms for live sources share: where to connect, and a progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import streamlit as st

from dashboard.server.visitors import is_shared
from dashboard.sources.connection import Connection, Progress
from dashboard.sources.endpoints import (
    TENANT_HEADER,
    Endpoint,
    Service,
    configured_address,
    endpoint,
)
from dashboard.widgets.page import refusals

_OPERATORS = "This dashboard is shared, so only its operator can change this."


def endpoint_fields(service: Service, has_tenants: bool = False) -> Callable[[], Endpoint] | None:
    """Ask where to connect. None if this dashboard may connect nowhere."""
    shared = is_shared()
    variable, token_variable = service.address_variable, service.variable("TOKEN")
    configured = None
    with refusals():
        configured = configured_address(service)
    if shared and not configured:
        st.info(
            "This dashboard is shared, so it connects only where its operator allows: to the "
            f"address in `{variable}`, which is not set. You can still run `setpoint fetch` "
            "yourself, and upload the files.",
            icon=":material/lock:",
        )
        return None
    columns = st.columns([2, 1, 1] if has_tenants else [2, 1])
    address = columns[0].text_input(
        "Address",
        configured or service.usual_address,
        disabled=shared,
        key=f"{service.name}-address",
        persist_state="session",
        help=_OPERATORS
        if shared
        else f"Starts as `{variable}`. Parameters after a `?` go with every request. Setpoint only "
        "reads, and follows no redirect.",
    )
    # The field leaves out the parameters of the environment's address, which may hold a key.
    typed = None if address.strip() in ("", configured) else address

    def inherited(suffix: str) -> str:
        is_inherited = configured and not typed and service.setting(suffix)
        return f"from {service.variable(suffix)}" if is_inherited else "none"

    token = columns[1].text_input(
        "Token",
        type="password",
        autocomplete="off",
        placeholder=inherited("TOKEN"),
        key=f"{service.name}-token",
        help=f"Never saved. `{token_variable}` goes only to the address in `{variable}`.",
    )
    tenant = ""
    if has_tenants:
        tenant = columns[2].text_input(
            "Tenant",
            placeholder=inherited("TENANT"),
            disabled=shared,
            key=f"{service.name}-tenant",
            persist_state="session",
            help=_OPERATORS if shared else f"For Mimir and Cortex. Sent as `{TENANT_HEADER}`.",
        )
    return lambda: endpoint(service, typed, token, tenant, configured_only=shared)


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
