"""An installed Setpoint works from any folder, with nothing of the checkout around it."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from sample_data import FILES
from tests.browser import driver
from tests.support import ROOT, give_up, require_tool

NO_BYTECODE = {"UV_COMPILE_BYTECODE": "0"}
THEME_BACKGROUND = "rgb(252, 252, 251)"


def run(*command, **options):
    return subprocess.check_output([str(part) for part in command], text=True, **options)


def wheel(folder):
    run(require_tool("uv"), "build", "--quiet", "--out-dir", folder / "dist", ROOT)
    return next((folder / "dist").glob("*.whl"))


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


def read_only(folder):
    """A prefix for commands that cannot write to the folder. Permissions would not stop root."""
    if os.geteuid() != 0:
        run("chmod", "-R", "a-w", folder)
        return []
    script = 'mount --bind -o ro "$0" "$0" && exec "$@"'
    prefix = [require_tool("unshare"), "--mount", "sh", "-c", script, folder]
    if subprocess.run([*prefix, "true"]).returncode:
        give_up("root may not mount a folder read-only here")
    return prefix


@pytest.mark.parametrize("source", [wheel, git_url])
def test_a_read_only_installation_replays_and_serves(source, browser, tmp_path):
    uv, venv, folder = require_tool("uv"), tmp_path / "venv", tmp_path / "empty"
    run(uv, "venv", "--quiet", "--python", sys.executable, venv)
    install = "pip", "install", "--quiet", "--link-mode=copy"
    run(uv, *install, "--python", venv, source(tmp_path), env=os.environ | NO_BYTECODE)
    folder.mkdir()
    for decoy in ("core.py", "dashboard.py"):
        (folder / decoy).write_text("raise SystemExit('a file of the user was imported')")
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    options = {"cwd": folder, "env": env | {"XDG_CACHE_HOME": str(tmp_path / "cache")}}
    setpoint = [*read_only(venv), venv / "bin" / "setpoint"]

    port = driver.free_port()
    with driver.running([*setpoint, "--no-browser", "--port", port], port, **options) as (url, _):
        page = browser.new_page(color_scheme="light")
        page.goto(driver.with_token(url))
        page.get_by_text("Compiling the kernel").wait_for(timeout=driver.TIMEOUT_MS)
        page.get_by_text("storefront is overloaded").wait_for(timeout=driver.TIMEOUT_MS)
        background = "app => getComputedStyle(app).backgroundColor"
        assert page.get_by_test_id("stApp").evaluate(background) == THEME_BACKGROUND
        page.close()

    files = FILES / "storefront.nomad", FILES / "storefront.csv"
    signal = "--kind", "total", "--count-column", "instances"
    assert json.loads(run(*setpoint, "replay", *files, *signal, "--json", **options))["events"]
    assert list((tmp_path / "cache").rglob("step.control*.nbi")), "the kernel was not kept"
    run("chmod", "-R", "u+w", venv)
    shutil.rmtree(venv)
