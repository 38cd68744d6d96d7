import doctest
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import core
from core import InputError, export, judge, library, read, replay, tune
from sample_data import FILES
from tests.support import ROOT, setpoint_json

JOB, METRICS = ((FILES / f"storefront.{end}").read_bytes() for end in ("nomad", "csv"))
SIGNAL = {"column": "requests_per_second", "kind": "total"}


def csv(values, time=lambda minute: 1_780_000_000 + 60 * minute):
    rows = "".join(f"{time(minute)},{value}\n" for minute, value in enumerate(values))
    return f"time,load\n{rows}".encode()


@pytest.fixture(scope="module")
def service():
    return read(JOB, METRICS, **SIGNAL, capacity=100, price=0.12)


@pytest.fixture
def among_the_sample(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FILES, tmp_path / "files"))


@pytest.mark.usefixtures("among_the_sample")
@pytest.mark.parametrize("module", [core, library])
def test_the_docstrings_run(module, service):
    result = doctest.testmod(module, extraglobs={"Path": Path, "service": service})
    assert (result.failed, result.attempted > 5) == (0, True)


@pytest.mark.usefixtures("among_the_sample")
def test_the_examples_of_the_first_release_still_run(capsys):
    page = (ROOT / "tests" / "data" / "released-library.md").read_text("utf-8")
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)), {})
    assert "+++ " in capsys.readouterr().out


@pytest.mark.parametrize(
    "code",
    [
        "import core; assert 'tune' in dir(core)",
        "from dashboard.cli.main import main; main(['--help'], standalone_mode=False)",
    ],
)
def test_nothing_slow_is_imported_early(code):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "core" in done.stdout or "Commands" in done.stdout
    assert {"numba", "pandas", "numpy", "streamlit"}.isdisjoint(done.stdout.split())


def test_it_answers_as_the_command_does(service):
    flags = "--kind=total", "--column=requests_per_second", "--capacity=100", "--price=0.12"
    files = FILES / "storefront.nomad", FILES / "storefront.csv"
    command = setpoint_json("tune", *files, *flags, "--candidates=100")
    decision = tune(service, candidates=100)
    assert decision.saving.cost == command["monthly_saving"]["cost"]
    assert (decision.verdict.label, decision.risks) == (command["verdict"], command["risks"])
    assert judge(service, decision).verdict == decision.verdict
    assert judge(service, decision, max_unserved=0).verdict.label == "Outside your limits"
    shipped = read(export(service, decision).content, METRICS, **SIGNAL, capacity=100, price=0.12)
    assert replay(shipped).scores == decision.candidate.scores


def test_options_reach_the_policy_the_signal_and_the_world():
    job = re.sub(rb"\n *cooldown *=.*", b"", JOB)
    options = {"default_cooldown_s": "7m", "lag_s": 5, "capacity": {"requests_per_second": 90}}
    service = read(job, METRICS, **SIGNAL, **options)
    assert (service.current.cooldown_s, service.world.lag_s) == (420, 5)
    assert service.workload.signals[0].capacity == 90


LOAD = [1500 + minute % 7 for minute in range(300)]
COUNTER = csv([90_000 * minute + minute % 7 for minute in range(300)])
EITHER_ORDER = csv(LOAD[:50], lambda minute: f"04/03/2026 10:{minute:02}")


@pytest.mark.parametrize(
    ("metrics", "options", "said", "answer"),
    [
        (METRICS, {"kind": "total"}, "column=NAME", SIGNAL),
        (csv(LOAD), {}, "kind=KIND, or signal=[(CHECK, COLUMN, KIND)]", {"kind": "total"}),
        (COUNTER, {"kind": "total"}, "rate=True to take its rate", {"rate": True}),
        (csv([0.0015] * 300), {"kind": "total"}, "scale=FACTOR", {"scale": 1e6}),
        (csv([0.0015] * 300), {"kind": "total"}, "as_is=True if", {"as_is": True}),
        (csv([70] * 300), {"kind": "per-instance"}, "count_column=NAME", {"recorded_count": 9}),
        (EITHER_ORDER, {"kind": "total"}, "day_first=True or day_first=False", {"day_first": True}),
        (b"load\n" + b"1500\n" * 9, {"kind": "total"}, "step_s=DURATION", {"step_s": "5m"}),
        (METRICS, SIGNAL | {"capacity": -1}, "capacity must be above 0", {"capacity": 100}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_keyword_that_answers_it(metrics, options, said, answer):
    with pytest.raises(InputError, match=re.escape(said)) as refusal:
        read(JOB, metrics, **options)
    assert "--" not in str(refusal.value)
    assert replay(read(JOB, metrics, **options | answer)).scores.peak_count


@pytest.mark.parametrize(
    ("call", "error", "said"),
    [
        (lambda _: read("storefront.nomad", METRICS), TypeError, "read_bytes"),
        (lambda _: read(JOB, FILES / "storefront.csv"), TypeError, "read_bytes"),
        (lambda _: read(JOB), TypeError, "one file of metrics or more"),
        (lambda _: read(JOB, METRICS, startup=90), TypeError, 'Did you mean "startup_s"'),
        (lambda _: read(JOB, ("load.csv", b"")), InputError, "load.csv"),
        (lambda _: tune(read(JOB, METRICS, **SIGNAL)), InputError, r"read\(capacity="),
        (lambda service: tune(service, max_unserved=5), InputError, "at most 1"),
        (lambda service: judge(service, {}, max_unsreved=0), TypeError, "max_unserved"),
        (lambda service: judge(service, {}, seed=1), TypeError, "no option"),
        (lambda service: replay(service.current), TypeError, r"read\(\) returns"),
        (lambda service: replay(service, {"mxa": 3}), InputError, "mxa"),
        (lambda service: export(service, replay(service)), TypeError, "a candidate is"),
    ],
)
def test_a_mistake_is_explained(service, call, error, said):
    with pytest.raises(error, match=said):
        call(service)
