"""Reading metric exports, against `pandas.read_csv` of the same file."""

import io
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from core.formats.metrics import read_metrics
from tests.benchmarks.harness import benchmark, run_command, sized, time_ratio

SIZES = sized({"260k": 260_000, "2.6M": 2_600_000}, tiny={"2k": 2_000})
START = 1_767_225_600


def _samples(seed, rows):
    seconds = START + 10 * np.arange(rows)
    noise = np.random.default_rng(seed).normal(1, 0.05, rows)
    return seconds, 900 * (1 + 0.6 * np.sin(2 * np.pi * seconds / 86400)) * noise


def _iso(seconds):
    return seconds.astype("datetime64[s]").astype(str).tolist()


@cache
def plain_iso(seed, rows):
    seconds, values = _samples(seed, rows)
    lines = map("{}Z,{:.3f}\n".format, _iso(seconds), values.tolist())
    return ("timestamp,value\n" + "".join(lines)).encode()


@cache
def plain_epoch(seed, rows):
    """The harder plain file: pandas reads these times as numbers, its quickest case."""
    seconds, values = _samples(seed, rows)
    lines = map("{},{:.3f}\n".format, seconds.tolist(), values.tolist())
    return ("timestamp,value\n" + "".join(lines)).encode()


@cache
def grafana(seed, rows):
    seconds, values = _samples(seed, rows)
    shown = (f"{v / 1000:.2f}K" if v >= 1000 else f"{v:.1f}" for v in values.tolist())
    lines = (f"{t[:10]} {t[11:]},{v} req/s" for t, v in zip(_iso(seconds), shown, strict=True))
    return ('"Time","requests"\r\n' + "\r\n".join(lines)).encode()


def _against_pandas(content, rows):
    assert len(read_metrics(content, "metrics.csv")[0].times) == rows
    return time_ratio(
        lambda: read_metrics(content, "metrics.csv"), lambda: pd.read_csv(io.BytesIO(content)), 3
    )


@benchmark("read-csv", "× pandas.read_csv")
def read_csv(seed):
    return {
        f"{size} {times}": _against_pandas(write(seed, rows), rows)
        for size, rows in SIZES.items()
        for times, write in (("ISO", plain_iso), ("epoch", plain_epoch))
    }


@benchmark("read-grafana", "× pandas.read_csv")
def read_grafana(seed):
    return {size: _against_pandas(grafana(seed, rows), rows) for size, rows in SIZES.items()}


@benchmark("read-memory", "MiB")
def read_memory(seed):
    peaks = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "metrics.csv"
        for size, rows in SIZES.items():
            for shape, write in (("plain", plain_iso), ("Grafana", grafana)):
                path.write_bytes(write(seed, rows))
                peaks[f"{size} {shape}"] = run_command("inspect", path, "--json")[1]
    return peaks
