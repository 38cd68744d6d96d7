"""Where test data lives, and how to run a command."""

import gzip
import json
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest
from click.testing import CliRunner

from dashboard.cli.main import main

ROOT = Path(__file__).parent.parent
INPUTS = ROOT / "tests" / "data" / "inputs"
PUBLIC_DATA = Path(os.environ.get("SETPOINT_PUBLIC_DATA", ROOT.parent / "shared" / "data"))


def vectors(name):
    with gzip.open(ROOT / "tests" / "data" / "vectors" / f"{name}.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


def give_up(reason):
    """Skip a test that this machine cannot run. CI has to run them all, so there it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def public_data(relative_path):
    """A public trace. They belong to others, so the project holds no copy."""
    path = PUBLIC_DATA / relative_path
    if not path.exists():
        give_up(f"public data is absent: set SETPOINT_PUBLIC_DATA to find {relative_path}")
    return path


def require_tool(*names):
    """The first of these programs on PATH."""
    found = next(filter(None, map(shutil.which, names)), None)
    return found or give_up(f"{names[0]} is not installed")


@cache
def require_network_namespace():
    trial = subprocess.run([require_tool("unshare"), "-n", "true"], capture_output=True, text=True)
    if trial.returncode:
        give_up(f"this server may only run in a network namespace: {trial.stderr.strip()}")


def setpoint(*arguments):
    return CliRunner().invoke(main, [str(part) for part in arguments], catch_exceptions=False)


def setpoint_json(*arguments):
    result = setpoint(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)
