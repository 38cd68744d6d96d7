"""Cached machine code is found again while nothing changes, and never after an edit."""

import importlib
import subprocess
import sys

import pytest
from numba.core.caching import NullCache
from numba.extending import is_jitted

from core.base.compiled import _OPTIONS, digest
from tests.support import ROOT

RULES = """
import enum
from typing import NamedTuple
import numpy as np
from core.base.compiled import inlined

LIMIT = 1.0
TOLERANCE = 2.0
TABLE = np.zeros(5000)
TABLE[2500] = 3.0
NARROW = np.float32(4.0)
ONLY_NESTED = 5.0

class Level(enum.IntEnum):
    HIGH = 6

class Pair(NamedTuple):
    low: float
    high: float

def scaled_by(factor):
    return inlined(lambda amount: amount * factor)

scaled = scaled_by(7.0)

@inlined
def rule(amount, margin=8.0):
    nested = lambda: ONLY_NESTED
    parts = TOLERANCE + TABLE[2500] + NARROW + Level.HIGH.value + Pair(0.0, 100.0).high
    return scaled(amount) + parts + nested() + margin + 9.0
"""
KERNEL = """
import rules
from core.base.compiled import allocating_kernel

@allocating_kernel
def total(amount):
    return rules.rule(amount) + rules.LIMIT
"""
EDITS = [
    *((f"{number}.0", "50.0") for number in (1, 2, 3, 4, 5, 7, 8, 9)),
    ("HIGH = 6", "HIGH = 50"),
    ("low: float\n    high: float", "high: float\n    low: float"),
]


@pytest.fixture
def name_with(tmp_path, monkeypatch):
    """The name that the kernel is cached under, given the text of the module that it uses."""
    (tmp_path / "summing.py").write_text(KERNEL)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def name(rules):
        (tmp_path / "rules.py").write_text(rules)
        importlib.invalidate_caches()
        kernel = importlib.import_module("summing").total
        del sys.modules["summing"], sys.modules["rules"]
        return kernel.py_func.__qualname__

    return name


@pytest.mark.parametrize(("old", "new"), EDITS)
def test_any_edit_to_what_a_kernel_uses_renames_its_cache(name_with, old, new):
    assert name_with(RULES) == name_with(f"# A comment.\n{RULES}")
    assert name_with(RULES) != name_with(RULES.replace(old, new))


def test_an_edited_constant_takes_effect_in_the_next_process(tmp_path):
    (tmp_path / "summing.py").write_text(KERNEL)
    script = "from summing import total; print(total(1.0), len(total.stats.cache_hits))"

    def run(rules):
        (tmp_path / "rules.py").write_text(rules)
        return subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path, text=True)

    assert [run(RULES), run(RULES)] == ["145.0 0\n", "145.0 1\n"]
    assert run(RULES.replace("TOLERANCE = 2.0", "TOLERANCE = 3.0")) == "146.0 0\n"


def test_every_cached_kernel_is_named_after_all_that_it_uses():
    """This fails for Numba's own `cache=True`, and for a kernel above something that it uses."""
    paths = (path.relative_to(ROOT).with_suffix("") for path in (ROOT / "core").rglob("[!_]*.py"))
    modules = [importlib.import_module(".".join(path.parts)) for path in paths]
    compiled = {value for module in modules for value in vars(module).values() if is_jitted(value)}
    kernels = [function for function in compiled if not isinstance(function._cache, NullCache)]
    assert len(kernels) > 10
    for kernel in kernels:
        options = {name: kernel.targetoptions.get(name) for name in _OPTIONS}
        assert kernel.py_func.__qualname__.endswith(digest(kernel.py_func, options))
