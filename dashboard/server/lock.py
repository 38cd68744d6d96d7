"""Let in only the browsers that have opened the link which Setpoint prints.

Browsers send a cookie to every port of a host, so another user's server can collect it. The cookie
is therefore only a digest of the token, and opens the empty page, its assets, and the uploads and
downloads whose addresses a session gives out. A session, which is a WebSocket, needs the token
itself. A browser keeps that in its local storage, which no other port can read.
"""

import hashlib
import re
import secrets
from importlib.resources import files

import jinja2
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_HEALTH_CHECK = "/_stcore/health"
_PAGE_PATH = re.compile(r"/[\w-]*")
_LONGEST_COOKIE_S = 400 * 86400
_PAGE_HEADERS = {"cache-control": "no-store", "content-security-policy": "frame-ancestors 'self'"}
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("dashboard", "assets"), autoescape=True)


class Lock:
    def __init__(self, app: ASGIApp, token: str, host: str) -> None:
        self._app, self._token = app, token
        self._cookie = _digest(f"cookie {token}")
        # Two Setpoints on one host must not overwrite each other's cookie.
        self._name = f"setpoint_{_digest(f'name {token}')[:8]}"
        self._locked_page = _TEMPLATES.get_template("locked.html").render(host=host)
        self._app_page = files("streamlit").joinpath("static/index.html").read_text("utf-8")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app if scope["type"] == "lifespan" else self._answer(HTTPConnection(scope))
        await answer(scope, receive, send)

    def _answer(self, request: HTTPConnection) -> ASGIApp:
        has_token = _matches(request.query_params.get("token", ""), self._token)
        if request.scope["type"] == "websocket":
            return self._app if has_token else WebSocketClose()
        path = request.scope["path"]
        if path == _HEALTH_CHECK:
            return self._app
        if not has_token and not _matches(request.cookies.get(self._name, ""), self._cookie):
            return HTMLResponse(self._locked_page, 403, _PAGE_HEADERS)
        return self._page(has_token) if _PAGE_PATH.fullmatch(path) else self._app

    def _page(self, has_token: bool) -> Response:
        """Streamlit's page, with a script that runs before Streamlit's own."""
        script = _TEMPLATES.get_template("unlock.html").render(
            name=self._name, token=self._token if has_token else None, locked_page=self._locked_page
        )
        page = self._app_page.replace("<script", script + "<script", 1)
        response = HTMLResponse(page, headers=_PAGE_HEADERS)
        response.set_cookie(self._name, self._cookie, _LONGEST_COOKIE_S, httponly=True)
        return response


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _matches(given: str, expected: str) -> bool:
    return secrets.compare_digest(given.encode(), expected.encode())
