"""Serve the dashboard, to its own host names only."""

import sys
import tomllib
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from dashboard.server.autosave import flush_all
from dashboard.server.lock import Lock
from dashboard.server.visitors import BEHIND_A_PROXY, VisitorCookie

_PACKAGE = Path(__file__).parent.parent


def serve(host: str, port: int, extra_host_names: Sequence[str], token: str | None) -> None:
    """Without a token, anyone who can reach the port is let in."""
    settings = dict(_flatten(tomllib.loads(_config_file().read_text(encoding="utf-8"))))
    host_names = [*settings["server.allowedHosts"], host, *extra_host_names]
    allowed = host_names + [BEHIND_A_PROXY] * bool(extra_host_names)
    settings |= {"server.address": host, "server.port": port, "server.allowedHosts": allowed}
    # Streamlit checks the Host header of its WebSocket only.
    guard = Middleware(TrustedHostMiddleware, allowed_hosts=host_names, www_redirect=False)
    # A page's script would hold back each message that it sends for the default 5 ms.
    sys.setswitchinterval(0.0002)
    middleware = [guard, Middleware(VisitorCookie)]
    if token:
        middleware.append(Middleware(Lock, token=token, host=host))
    st.App(_PACKAGE / "app.py", middleware=middleware, lifespan=_saving).run(config=settings)


@asynccontextmanager
async def _saving(app: st.App) -> AsyncIterator[None]:
    try:
        yield
    finally:
        flush_all()


def _config_file() -> Path:
    """The wheel carries the file inside the package; a checkout has it one level up."""
    packaged = _PACKAGE / ".streamlit" / "config.toml"
    return packaged if packaged.exists() else _PACKAGE.parent / ".streamlit" / "config.toml"


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
