"""Where a fleet's searches run: on this machine's cores, or on a Dask cluster."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

from core.errors import InputError
from dashboard.cores import usable_cores

_CONNECT_TIMEOUT_S = 10
_FIRST_WORKER_TIMEOUT_S = 60


class Workers(NamedTuple):
    executor: Executor
    slots: int
    """How many searches run at once."""
    threads: int
    """How many threads each search gets."""


@contextmanager
def local_workers(services: int) -> Iterator[Workers]:
    """Processes, since a search spends part of its time in Python."""
    cores = usable_cores()
    slots = min(cores, services)
    spawn = multiprocessing.get_context("spawn")
    executor = ProcessPoolExecutor(slots, spawn) if slots > 1 else ThreadPoolExecutor(1)
    try:
        yield Workers(executor, slots, cores // slots)
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def dask_workers(address: str) -> Iterator[Workers]:
    """The scheduler gives a lost worker's searches to another."""
    try:
        import distributed
    except ImportError as error:
        raise InputError("--scheduler needs Dask: install setpoint[dask]") from error
    connect: Any = distributed.Client
    try:
        client = connect(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_TIMEOUT_S)
        except TimeoutError as error:
            raise InputError(f"the Dask scheduler at {address} has no workers") from error
        yield Workers(client.get_executor(pure=False), max(sum(client.nthreads().values()), 1), 1)
