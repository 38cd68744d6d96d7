"""Workspaces on disk: the manifest and its members, unzipped, in a folder of their own.

Members are named by content and the manifest is replaced last, so a save that is cut off at any
point leaves the earlier workspace whole.
"""

import errno
import hashlib
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from platformdirs import user_data_path

from core.errors import InputError
from core.formats.workspace.manifest import MANIFEST, MOST_MANIFEST_BYTES, Packed, unpack
from core.workspace import Workspace

NOTHING_SAVED = ""
MOST_VISITOR_BYTES = 10 * 2**30
"""For all visitors of a shared dashboard together."""
VISITORS_KEPT_S = 90 * 86400
_NOTICEABLE_BYTES = 2**16
_LOCK_TIMEOUT_S = 30


class ChangedElsewhereError(Exception):
    """Another process has saved since this one last looked."""


class Loaded(NamedTuple):
    workspace: Workspace | None
    revision: str
    set_aside: str = ""
    """Why a saved workspace could not be read, and where it now is."""


def data_directory() -> Path:
    chosen = os.environ.get("SETPOINT_DATA_DIR")
    return Path(chosen).expanduser() if chosen else user_data_path("setpoint", appauthor=False)


def lasting_token(name: str) -> str:
    """A secret that outlives the server, so that bookmarks do. On a full disk it lasts one run."""
    path = data_directory() / name
    with suppress(OSError):
        if _is_private(path) and re.fullmatch(rb"[0-9a-f]{48}", kept := path.read_bytes()):
            return kept.decode()
    token = secrets.token_hex(24)
    with suppress(OSError):
        keep_private(name, token.encode())
    return token


def keep_private(name: str, content: bytes) -> Path:
    """Write a file in the data directory that only this user can read."""
    data_directory().mkdir(mode=0o700, parents=True, exist_ok=True)
    _write(path := data_directory() / name, [content])
    return path


def _is_private(path: Path) -> bool:
    status = path.stat()
    return os.name != "posix" or (status.st_uid == os.geteuid() and not status.st_mode & 0o077)


class Store:
    """One owner's saved workspace: the OS user's, or that of the visitor with this secret."""

    def __init__(self, visitor: str | None = None) -> None:
        self.root = self.home = data_directory()
        if visitor:
            self.home = self.root / "visitors" / hashlib.sha256(visitor.encode()).hexdigest()
        self.folder = self.home / "workspace"

    @property
    def is_visitors(self) -> bool:
        return self.home != self.root

    def revision(self) -> str:
        try:
            return hashlib.sha256(self._read(MANIFEST, MOST_MANIFEST_BYTES)).hexdigest()
        except KeyError:
            return NOTHING_SAVED

    def load(self) -> Loaded:
        # Without the lock first, so that work on a full or read-only disk still opens.
        with suppress(InputError):
            return self._load()
        with self._lock():
            try:
                return self._load()
            except InputError as error:
                aside = self.home / f"workspace-set-aside-{time.time_ns()}"
                self.folder.rename(aside)
                where = aside.name if self.is_visitors else aside
                return Loaded(None, NOTHING_SAVED, f"{error} It was set aside, in {where}.")

    def save(self, packed: Packed, revision: str) -> str:
        """Replace the saved workspace, if it is still at this revision. Return the new one."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        new = {name: m for name, m in packed.members.items() if not (self.folder / name).exists()}
        if self.is_visitors:
            self.home.parent.mkdir(mode=0o700, exist_ok=True)
            self._make_room(sum(member.size for member in new.values()) + len(packed.manifest))
            self.home.mkdir(mode=0o700, exist_ok=True)
        with self._lock():
            if self.revision() not in (revision, NOTHING_SAVED):
                raise ChangedElsewhereError
            self.folder.mkdir(mode=0o700, exist_ok=True)
            self._replace_with(packed)
        return hashlib.sha256(packed.manifest).hexdigest()

    def mark_used(self) -> None:
        with suppress(OSError):
            os.utime(self.folder)

    def _load(self) -> Loaded:
        # The revision first: if another process saves in between, the next save here is refused.
        if (revision := self.revision()) == NOTHING_SAVED:
            return Loaded(None, revision)
        return Loaded(unpack(self._read, "The saved work"), revision)

    def _read(self, name: str, most: int) -> bytes:
        try:
            with (self.folder / name).open("rb") as file:
                return file.read(min(most, os.fstat(file.fileno()).st_size) + 1)
        except FileNotFoundError:
            raise KeyError(name) from None

    def _lock(self) -> FileLock:
        return FileLock(self.home / "workspace.lock", timeout=_LOCK_TIMEOUT_S, mode=0o600)

    def _replace_with(self, packed: Packed) -> None:
        kept = {path.name for path in self.folder.iterdir()}
        try:
            for name in packed.members.keys() - kept:
                _write(self.folder / name, packed.members[name])
            _sync(self.folder)
            _write(self.folder / MANIFEST, [packed.manifest])
            kept = {MANIFEST, *packed.members}
            _sync(self.folder)
        finally:
            for path in self.folder.iterdir():
                if path.name not in kept:
                    path.unlink()

    def _make_room(self, needed: int) -> None:
        """Delete the work of visitors who have not come back, and refuse to pass the limit."""
        with suppress(FileNotFoundError):
            if needed - (self.folder / MANIFEST).stat().st_size < _NOTICEABLE_BYTES:
                return
        for home in self.home.parent.iterdir():
            with suppress(FileNotFoundError):
                used = max(path.stat().st_mtime for path in (home, *home.iterdir()))
                if home != self.home and time.time() - used > VISITORS_KEPT_S:
                    shutil.rmtree(home)
                else:
                    needed += sum(path.stat().st_size for path in home.glob("*/*"))
        if needed > MOST_VISITOR_BYTES:
            raise OSError(errno.ENOSPC, "The space for visitors' work is used up")


def _write(path: Path, parts: Iterable[bytes | memoryview]) -> None:
    unfinished = path.with_name("unfinished")
    # A file that is already there would keep its owner and mode.
    unfinished.unlink(missing_ok=True)
    with open(unfinished, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.writelines(parts)
        file.flush()
        os.fsync(file.fileno())
    unfinished.replace(path)


def _sync(folder: Path) -> None:
    """Make renames survive a power cut. Windows cannot open a folder, and needs no such step."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
