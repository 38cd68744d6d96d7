"""Start the server and open a browser on it."""

import socket
import threading
import time
import webbrowser
from collections.abc import Sequence

from core.errors import InputError
from dashboard.server import serve

_START_TIMEOUT_S = 60


def launch(host: str, port: int, host_names: Sequence[str], open_browser: bool) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another with --port or --host."
        ) from error
    local = "localhost" if host in ("0.0.0.0", "::") else host
    threading.Thread(target=_announce, args=(local, port, open_browser), daemon=True).start()
    serve(host, port, host_names)


def _announce(host: str, port: int, open_browser: bool) -> None:
    deadline = time.monotonic() + _START_TIMEOUT_S
    while time.monotonic() < deadline:
        try:
            socket.create_connection((host, port), timeout=1).close()
        except OSError:
            time.sleep(0.05)
            continue
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        print(f"Setpoint is running at {url} (Ctrl+C stops it)", flush=True)
        if open_browser:
            webbrowser.open(url)
        return
