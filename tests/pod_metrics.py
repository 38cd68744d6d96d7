"""Stand in for the kubelets and metrics-server of a test cluster, inside its network namespace.

It makes every pod ready, and shares out among them the cores that the file `cores` holds.
"""

import json
import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

API = "/apis/metrics.k8s.io/v1beta1"
VERSION = "metrics.k8s.io/v1beta1"


def _ago(minutes):
    return (datetime.now(UTC) - timedelta(minutes=minutes)).strftime("%Y-%m-%dT%H:%M:%SZ")


def _make_ready(pod):
    # The HPA ignores the CPU of a pod that has only just started.
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": _ago(10)}
    status = {"phase": "Running", "startTime": _ago(10), "conditions": [ready]}
    patch = {"Content-Type": "application/strategic-merge-patch+json"}
    cluster.patch(f"pods/{pod['metadata']['name']}/status", json={"status": status}, headers=patch)


def _usage():
    pods = cluster.get("pods").json()["items"]
    for pod in pods:
        if pod["status"]["phase"] != "Running":
            _make_ready(pod)
    cpu = f"{round(1000 * float(Path('cores').read_text()) / max(len(pods), 1))}m"
    reading = {"timestamp": _ago(0), "window": "15s"}
    reading["containers"] = [{"name": "app", "usage": {"cpu": cpu}}]
    names = ({key: pod["metadata"][key] for key in ("name", "labels")} for pod in pods)
    items = [reading | {"metadata": name} for name in names]
    return {"kind": "PodMetricsList", "apiVersion": VERSION, "items": items}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, reply = self.path.partition("?")[0], None
        if path == API:
            pods = {"name": "pods", "namespaced": True, "kind": "PodMetrics", "verbs": ["list"]}
            reply = {"kind": "APIResourceList", "groupVersion": VERSION, "resources": [pods]}
        elif path == f"{API}/namespaces/default/pods":
            reply = _usage()
        with suppress(OSError):
            self.send_response(200 if reply else 404)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply or {}).encode())


if __name__ == "__main__":
    cluster = httpx.Client(
        base_url="https://127.0.0.1:6443/api/v1/namespaces/default/",
        headers={"Authorization": "Bearer admin-token"},
        verify=ssl.create_default_context(cafile="tls.crt"),
        trust_env=False,
        timeout=60,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("tls.crt", "tls.key")
    with ThreadingHTTPServer(("127.0.0.1", 9443), _Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        Path("serving").touch()
        server.serve_forever()
