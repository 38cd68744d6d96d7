"""How functions are compiled. No fastmath: results match the real systems to the last bit."""

import hashlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

# Callers own every array, so nothing here allocates and Numba's reference counting can go.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}


def inlined(function: Function) -> Function:
    """Compile a rule into each kernel that calls it."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


@inlined
def at(index: int) -> Any:
    """Promise Numba that an index or a dividend is not negative, so that it need not test."""
    return np.uint64(index)


def kernel(function: Function) -> Function:
    """Compile an entry point once per installation. Define it after all that it calls."""
    # Numba's cache watches only this function's file; the name makes it notice the callees too.
    function.__qualname__ += "_" + hashlib.sha256(_code_of(function)).hexdigest()[:12]
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def _code_of(function: Callable[..., Any]) -> bytes:
    code = function.__code__
    parts = [code.co_code, repr((code.co_consts, code.co_names)).encode()]
    for name in code.co_names:
        used: Any = function.__globals__.get(name)
        if is_jitted(used):
            parts.append(_code_of(used.py_func))
        elif isinstance(used, int | float | tuple | np.dtype):
            parts.append(repr(used).encode())
    return b"".join(parts)
