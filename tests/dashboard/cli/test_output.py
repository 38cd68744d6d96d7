"""Files are written whole, failed output is never a failed gate, and terminals get no escapes."""

import os
import pty
import resource
import signal
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from core.errors import InputError
from dashboard.cli.terminal import write_whole
from sample_data import FILES
from tests.servers import scripted, wait_for
from tests.support import ROOT

ESCAPES = ROOT / "tests" / "data" / "terminal" / "esc.csv"
POLICY = FILES / "storefront.nomad"
PLAIN_TERMINAL = {"TERM": "dumb", "COLUMNS": "200", "LINES": "50"}
COMMANDS = {
    "a file": ["export", POLICY],
    "a table": ["lint", POLICY],
    "json": ["lint", POLICY, "--json"],
    "help": ["--help"],
}
needs_a_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="no /dev/full")


def command(*arguments):
    return [sys.executable, "-m", "dashboard", *map(str, arguments)]


def run(*arguments, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run(command(*arguments), cwd=ROOT, **streams | options)


def at_most(size, **variables):
    """Stand in for a full disk: no file of the process may grow past this."""
    return {
        "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        # Python would leave its bytecode files cut short, and every later import would fail.
        "env": os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | variables,
    }


def assert_refused(result, cause):
    assert (result.returncode, result.stderr.decode()) == (
        2,
        f"Error: the output cannot be written: {cause}\n",
    )


def test_a_file_keeps_its_mode_and_its_links(tmp_path):
    (file := tmp_path / "job.nomad").write_text("earlier")
    file.chmod(0o640)
    (link := tmp_path / "link").symlink_to(file.name)
    write_whole({link: b"later"})
    assert (link.is_symlink(), file.read_text()) == (True, "later")
    assert stat.S_IMODE(file.stat().st_mode) == 0o640
    assert set(tmp_path.iterdir()) == {file, link}


def test_files_that_belong_together_are_replaced_together(tmp_path):
    (file := tmp_path / "nodes.json").write_text("earlier")
    with pytest.raises(InputError, match=r"jobs\.json cannot be written: No such file"):
        write_whole({file: b"later", tmp_path / "missing" / "jobs.json": b"later"})
    assert (file.read_text(), list(tmp_path.iterdir())) == ("earlier", [file])


@pytest.fixture
def fetching():
    values = [[60 * minute, "1"] for minute in range(100)]
    reply = {"data": {"result": [{"metric": {}, "values": values}]}}
    with scripted(lambda _: (200, reply, {})) as (url, _):
        yield "fetch", "prometheus", "up", "--last", "1h", "--address", url


def test_a_full_disk_leaves_the_earlier_file(fetching, tmp_path):
    (out := tmp_path / "load.json").write_text("earlier")
    result = run(*fetching, "--out", out, **at_most(100))
    assert result.returncode == 2
    assert b"load.json cannot be written" in result.stderr
    assert (out.read_text(), list(tmp_path.iterdir())) == ("earlier", [out])


def test_a_file_sent_to_standard_output_is_alone_there(fetching, tmp_path):
    (log := tmp_path / "log").write_text("earlier\n")
    with log.open("ab") as appended:
        result = run(*fetching, "--out", "/dev/stdout", stdout=appended)
    assert [line[:7] for line in log.read_text().splitlines()] == ["earlier", '{"statu']
    assert b"Saved" in result.stderr


@needs_a_full_device
@pytest.mark.parametrize("arguments", COMMANDS.values(), ids=COMMANDS)
def test_output_to_a_full_disk(arguments):
    with Path("/dev/full").open("wb") as full:
        assert_refused(run(*arguments, stdout=full), "No space left on device")


@pytest.mark.parametrize("arguments", COMMANDS.values(), ids=COMMANDS)
def test_output_to_a_closed_pipe(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        assert_refused(run(*arguments, stdout=pipe), "Broken pipe")


def test_closed_output():
    assert_refused(run("export", POLICY, preexec_fn=lambda: os.close(1)), "Bad file descriptor")


def test_unbuffered_output_that_is_cut_short(tmp_path):
    options = at_most(100, PYTHONUNBUFFERED="1")
    with (tmp_path / "out").open("wb") as out:
        assert_refused(run("export", POLICY, stdout=out, **options), "File too large")


@needs_a_full_device
@pytest.mark.parametrize("arguments", [["lint", "no-such-file"], ["lint", ESCAPES]])
def test_an_error_that_cannot_be_shown_keeps_its_exit_code(arguments):
    with Path("/dev/full").open("wb") as full:
        assert run(*arguments, stderr=full).returncode == 2


def test_an_interruption_is_no_failed_gate(tmp_path):
    with scripted(lambda _: (503, b"", {"Retry-After": "10"})) as (url, requests):
        fetch = command("fetch", "nomad", "--address", url, "--out", tmp_path)
        with subprocess.Popen(
            fetch, cwd=ROOT, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        ) as process:
            wait_for(lambda: requests, "a request")
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130


def on_a_terminal(*arguments):
    """What a command shows. The terminal takes no colours, so no escape code is Setpoint's."""
    screen, terminal = pty.openpty()
    options = {"stdout": terminal, "stderr": terminal, "env": os.environ | PLAIN_TERMINAL}
    shown = b""
    with subprocess.Popen(command(*arguments), cwd=ROOT, **options):
        os.close(terminal)
        with suppress(OSError):
            while piece := os.read(screen, 4096):
                shown += piece
    os.close(screen)
    return shown.decode()


@pytest.mark.parametrize(
    "more", [["--export", "csv"], ["--export", "json"], ["--json"], [], [ESCAPES, "\x1b[2J"]]
)
def test_no_escape_code_in_a_table_or_an_argument_reaches_a_terminal(more):
    shown = on_a_terminal("tiers", "--allocations", ESCAPES, *more)
    assert "[31mred" in shown or "[2J" in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize("more", [[], ["--format", "diff"], ["--out", "/dev/stdout"]])
def test_no_escape_code_in_a_job_file_reaches_a_terminal(more, tmp_path):
    content = POLICY.read_text().replace("\n", " # \x1b]0;title\x07\x9b2J\n")
    (job := tmp_path / "job.nomad").write_text(content, "utf-8")
    assert "?]0;title??2J" in on_a_terminal("export", job, "--set", "max=70", *more)


def test_redirected_data_keeps_every_byte():
    assert b"\x1b[31mred" in run("tiers", "--allocations", ESCAPES, "--export", "csv").stdout
