"""Workspaces that hold a manifest, with a signal for each of its metrics."""

import numpy as np

from core.formats.policies import read_policy
from core.scaling.doubts import converted
from core.scaling.policy import PolicyOptions, PolicySource
from core.scaling.series import Series
from core.scaling.world import Signal, Workload
from core.workspace.services import with_metrics, with_policy_file, with_workload
from sample_data import START_S
from sample_data.company import load_workspace
from tests.core.formats.manifest_support import MANIFESTS

SAMPLE = load_workspace()
WEB, WORKER = ((MANIFESTS / name).read_text() for name in ("web.yaml", "worker.yaml"))
_TIMES = START_S + 60 * np.arange(900)
_PODS = 6 + 4 * np.sin(np.arange(900) / 40)


def source_of(text, **config):
    options = PolicyOptions(config=tuple(config.items()))
    return PolicySource(file_name="app.yaml", content=text.encode(), options=options)


def with_manifest(workspace, text, **config):
    source = source_of(text, **config)
    return with_policy_file(workspace, source, [read_policy(source)], SAMPLE)


def loaded(text, **config):
    """CPU is in cores, where the request is known."""
    workspace = with_manifest(SAMPLE, text, **config)
    policy = workspace.service.current
    signals = []
    for metric in policy.querying_checks:
        series = Series(name=metric.name, times=_TIMES, values=_PODS * metric.target)
        if metric.resource == "cpu" and metric.request:
            series = series.replace(values=series.values * metric.request / 100, unit="cores")
        signals.append(Signal(series=series, kind="total", capacity=1.3 * metric.target))
    workload = Workload(signals=tuple(signals), bindings=tuple((s.name, s.name) for s in signals))
    workspace = with_metrics(workspace, [signal.series for signal in signals], SAMPLE)
    return with_workload(workspace, converted(policy, workload))
