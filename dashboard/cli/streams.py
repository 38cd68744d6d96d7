"""Standard output that fails loudly, and an exit code that no one can take for a failed gate."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

UNUSABLE_INPUT = 2
INTERRUPTED = 130
_FAILED_WRITES = (errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF, errno.EIO)


def prepare_output() -> None:
    if sys.stdout is None:
        # It was closed. Python would drop what is printed; a read-only descriptor refuses it.
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    elif isinstance(getattr(sys.stdout, "buffer", None), io.FileIO):
        # With PYTHONUNBUFFERED, a write that is cut short raises nothing.
        sys.stdout = os.fdopen(
            sys.stdout.fileno(), "w", encoding=sys.stdout.encoding, closefd=False
        )
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output on Windows is in a code page that has no arrows.
        sys.stdout.reconfigure(errors="replace")


@contextmanager
def clear_exits() -> Iterator[None]:
    """Left to itself, Click exits with 1 for a closed pipe, a full disk and Ctrl+C."""
    try:
        yield
    except KeyboardInterrupt:
        _say("\nInterrupted.")
        sys.exit(INTERRUPTED)
    except OSError as error:
        is_output = error.errno in _FAILED_WRITES and error.filename is None
        cause = f"the output cannot be written: {error.strerror}" if is_output else error
        _say(f"Error: {cause}")
        sys.exit(UNUSABLE_INPUT)
    finally:
        _drop_unwritten()


def _say(text: str) -> None:
    with suppress(OSError):
        click.echo(text, err=True)


def _drop_unwritten() -> None:
    """Python tries again as it exits, and would print a traceback and change the exit code."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
