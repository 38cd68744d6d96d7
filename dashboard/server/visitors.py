"""Whether other people can open this dashboard, and which of them a browser is."""

import re
import secrets
from collections.abc import Mapping

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dashboard.server.storage import VISITORS_KEPT_S
from dashboard.sources.endpoints import is_loopback

COOKIE = "setpoint_visitor"
BEHIND_A_PROXY = "proxy.invalid"
"""Among the allowed hosts, this marks a proxy even if that passes requests on to `localhost`."""
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


def is_shared() -> bool:
    """Whether other machines can open this dashboard, directly or through a proxy."""
    names = [st.get_option("server.address") or "", *(st.get_option("server.allowedHosts") or ())]
    is_forwarded = any(header in st.context.headers for header in _PROXY_HEADERS)
    return is_forwarded or not all(map(is_loopback, names))


def visitor() -> str | None:
    """This browser's secret, unless it refuses cookies."""
    return _secret_in(st.context.cookies)


def _secret_in(cookies: Mapping[str, str]) -> str | None:
    secret = cookies.get(COOKIE, "")
    return secret if re.fullmatch(r"[0-9a-f]{64}", secret) else None


class VisitorCookie:
    """Give each browser a secret with its first page, and renew it with every later one."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                # Never with an asset, which a proxy might cache and hand to everyone.
                if headers.get("content-type", "").startswith("text/html"):
                    headers["cache-control"] = "no-store"
                    headers.append("set-cookie", _cookie(HTTPConnection(scope)))
            await send(message)

        await self.app(scope, receive, send_with_cookie)


def _cookie(request: HTTPConnection) -> str:
    secret = _secret_in(request.cookies) or secrets.token_hex(32)
    is_secure = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
    attributes = f"Path=/; Max-Age={VISITORS_KEPT_S}; HttpOnly; SameSite=Lax"
    return f"{COOKIE}={secret}; {attributes}{'; Secure' * is_secure}"
