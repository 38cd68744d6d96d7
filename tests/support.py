"""Where test data lives, and how to run a command."""

import gzip
import json
import os
import shutil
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


def public_data(relative_path):
    """A public trace. They belong to others, so the project holds no copy."""
    path = PUBLIC_DATA / relative_path
    if not path.exists():
        pytest.skip(f"public data is absent: set SETPOINT_PUBLIC_DATA to find {relative_path}")
    return path


def require_tool(*names):
    """The first of these programs on PATH. Its absence fails in CI, and skips elsewhere."""
    for name in names:
        if path := shutil.which(name):
            return path
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up(f"{names[0]} is not installed")


def setpoint(*arguments):
    return CliRunner().invoke(main, [str(part) for part in arguments], catch_exceptions=False)


def setpoint_json(*arguments):
    result = setpoint(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)
