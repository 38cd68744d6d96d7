import errno
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from core.formats.workspace.manifest import pack
from core.workspace.undo import History
from dashboard.server import autosave, storage
from dashboard.server.autosave import Autosave, autosave_of, flush_all
from dashboard.server.storage import NOTHING_SAVED, Store, data_directory
from sample_data.company import load_workspace
from tests.support import ROOT
from tests.workspaces import with_max, with_secret


@pytest.fixture(autouse=True)
def only_flushes_write(monkeypatch):
    monkeypatch.setattr(autosave, "DELAY_S", 3600)


def save(workspace, visitor=None):
    store = Store(visitor)
    store.save(pack(workspace), store.revision())
    return store


def files_of(folder):
    return {path.name: (path.stat().st_ino, path.read_bytes()) for path in folder.iterdir()}


def offer(saver, workspace):
    saver.offer(workspace, saver.turn)
    saver.flush()


def test_the_whole_job_file_is_kept_where_only_its_owner_can_read():
    for visitor in (None, "a visitor"):
        assert save(with_secret(), visitor).load().workspace == with_secret()
    paths = [data_directory(), *data_directory().rglob("*")]
    modes = {(path.is_dir(), path.stat().st_mode & 0o777) for path in paths}
    assert modes == {(True, 0o700), (False, 0o600)}
    assert not any("a visitor" in str(path) for path in paths)


def test_only_what_changed_is_written_and_nothing_is_left_over():
    folder = save(with_max(70)).folder
    before = files_of(folder)
    after = files_of(save(with_max(71)).folder)
    assert [name for name in after if after[name] != before[name]] == ["workspace.json"]
    smaller = with_max(71).replace(cluster=None)
    assert set(files_of(save(smaller).folder)) == {"workspace.json", *pack(smaller).members}


KILLED_SAVE = """
import os, signal, sys
from core.formats.workspace.manifest import pack
from dashboard.server.storage import Store
from tests.dashboard.server.test_storage import with_other_data

store, packed, steps = Store(), pack(with_other_data()), int(sys.argv[1])

def die_at_a_step(event, arguments):
    global steps
    is_write = event == "open" and str(arguments[0]).endswith("unfinished")
    if (is_write or event in ("os.rename", "os.remove")) and (steps := steps - 1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die_at_a_step)
store.save(packed, store.revision())
"""


def with_other_data():
    series = load_workspace().service.series[0]
    return with_max(71).with_series((series.replace(values=2 * series.values),))


@pytest.mark.parametrize(("steps", "is_new"), [(1, False), (3, False), (8, True)])
def test_a_save_that_is_killed_leaves_the_old_or_the_new_whole(steps, is_new):
    store = save(with_max(70))
    killed = subprocess.run([sys.executable, "-c", KILLED_SAVE, str(steps)], cwd=ROOT, check=False)
    assert killed.returncode == -signal.SIGKILL
    assert store.load().workspace == (with_other_data() if is_new else with_max(70))
    assert set(files_of(save(with_max(72)).folder)) == {
        "workspace.json",
        *pack(with_max(72)).members,
    }


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:100], "damaged"),
        (lambda text: text.replace('"version": ', '"version": 9'), "a newer Setpoint"),
    ],
)
def test_what_cannot_be_read_is_set_aside_untouched(damage, cause):
    manifest = save(with_max(70)).folder / "workspace.json"
    manifest.write_text(damage(manifest.read_text()))
    before, saver = files_of(manifest.parent), Autosave(Store())
    assert saver.open()[0] is None
    offer(saver, with_max(71))
    (aside,) = data_directory().glob("workspace-set-aside-*")
    assert files_of(aside) == before
    assert cause in saver.set_aside
    assert str(aside) in saver.set_aside
    assert Store().load().workspace == with_max(71)


def test_a_tab_that_is_behind_saves_nothing_until_it_overwrites():
    saver = Autosave(Store())
    _, turn, _ = saver.open()
    saver.offer(with_max(70), turn)
    assert saver.offer(with_max(71), turn) == turn != saver.turn
    saver.flush()
    assert Store().load().workspace == with_max(70)
    assert saver.overwrite(with_max(71)) == saver.turn
    saver.flush()
    assert Store().load().workspace == with_max(71)


def test_two_servers_never_overwrite_each_other_unasked():
    first, second = Autosave(Store()), Autosave(Store())
    offer(first, with_max(70))
    offer(second, with_max(71))
    assert second.changed_elsewhere
    assert Store().load().workspace == with_max(70)
    second.overwrite(with_max(71))
    second.flush()
    offer(first, with_max(72))
    assert (first.changed_elsewhere, second.changed_elsewhere) == (True, False)
    first.give_way()
    assert first.open()[0] == with_max(71)


def test_overwriting_sets_a_newer_servers_work_aside():
    saver = Autosave(Store())
    offer(saver, with_max(70))
    (saver.store.folder / "workspace.json").write_text(
        '{"format": "setpoint-workspace", "version": 99}'
    )
    saver.overwrite(with_max(71))
    saver.flush()
    assert "a newer Setpoint" in saver.set_aside
    assert Store().load().workspace == with_max(71)


def test_a_full_disk_gives_a_message_and_keeps_what_was_saved(monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    saver = Autosave(Store())
    offer(saver, with_max(70))
    before = files_of(saver.store.folder)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        offer(saver, with_other_data())
    assert saver.failure == "Your latest changes are not saved: No space left on device."
    assert files_of(saver.store.folder) == before
    assert saver.open()[0] == with_other_data()
    saver.flush()
    assert (saver.failure, Store().load().workspace) == ("", with_other_data())


def test_changes_do_not_wait_for_a_slow_disk_and_the_last_is_saved(monkeypatch):
    writing, may_finish = threading.Event(), threading.Event()
    monkeypatch.setattr(os, "fsync", lambda descriptor: (writing.set(), may_finish.wait(60)))
    saver = autosave_of(None)
    turn = saver.offer(with_max(70), saver.turn)
    (slow := threading.Thread(target=saver.flush)).start()
    assert writing.wait(60)
    for most in (71, 72):
        turn = saver.offer(with_max(most), turn)
    assert saver.open() == (with_max(72), turn, History())
    assert Store().revision() == NOTHING_SAVED
    may_finish.set()
    slow.join()
    flush_all()
    assert Store().load().workspace == with_max(72)


def test_visitors_space_is_limited_and_freed_when_they_stay_away(monkeypatch):
    away = save(with_max(70), "away")
    size = sum(path.stat().st_size for path in away.folder.iterdir())
    monkeypatch.setattr(storage, "MOST_VISITOR_BYTES", 1.5 * size)
    saver = Autosave(Store("new"))
    offer(saver, with_max(71))
    assert "used up" in saver.failure
    assert save(with_max(72), "away").load().workspace == with_max(72)
    long_ago = time.time() - storage.VISITORS_KEPT_S - 1
    for path in (away.home, *away.home.iterdir()):
        os.utime(path, (long_ago, long_ago))
    saver.flush()
    assert (saver.failure, away.home.exists()) == ("", False)
