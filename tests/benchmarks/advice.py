"""Tune on the first 70% of a public trace, ship the file, and see what happens on the rest."""

from typing import NamedTuple

import numpy as np

from core.formats.export import export_policy
from core.formats.metrics import read_metrics
from core.formats.metrics.series_names import pick_series
from core.formats.policies import read_policy
from core.scaling.pair import Pair
from core.scaling.policy import PolicySource
from core.scaling.replay import replay
from core.scaling.series import Series
from core.scaling.timeline import prepare
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.tuner import tune
from core.scaling.world import Signal, Workload, World
from dashboard.cores import usable_cores
from tests.support import public_data

TRACES = {
    "traces/worldcup98_invocation_count.csv": "count",
    "traces/nyc_taxi.csv": "value",
    "traces/azure_vm_cpu_readings_month_aggregated_cpu_mem.csv": "cpu_usage",
    "traces/Twitter_volume_AAPL.csv": "value",
    "traces/elb_request_count_8c0756.csv": "value",
    "advice/Twitter_volume_KO.csv": "value",
    "advice/grok_asg_anomaly.csv": "value",
    "advice/rds_cpu_utilization_cc0c53.csv": "value",
    **{f"advice/ingress-0{n}.csv": "Value" for n in (1, 4, 5)},
    **{f"advice/mongo-0{n}.csv": "Value" for n in (1, 2, 3, 4)},
    "advice/machine-01.csv": "Value",
}
NOMAD = PolicySource(
    file_name="web.hcl",
    content=b"""scaling "web" {
  enabled = true
  min     = 1
  max     = 5000
  policy {
    target "nomad-target" {
      Job   = "web"
      Group = "web"
    }
    check "load" {
      source = "prometheus"
      query  = "load"
      strategy "target-value" {
        target = 70
      }
    }
  }
}
""",
)
HPA = PolicySource(
    file_name="web.yaml",
    content=b"""apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: web
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 5000
  metrics:
  - type: Resource
    resource:
      name: cpu
      target: {type: Utilization, averageUtilization: 70}
""",
)
USUAL = 1400


class Shipped(NamedTuple):
    is_harmed: bool
    is_slower: bool
    waste_cut: float


def trace(name):
    """Cut to 90 days, and scaled to the usual median."""
    series = pick_series(read_metrics(public_data(name).read_bytes(), name), TRACES[name])
    kept = series.times < series.times[0] + 90 * 86400
    values = series.values[kept]
    return series.times[kept], values * USUAL / np.nanmedian(values)


def workload(times, values):
    series = Series(name="load", times=times, values=values)
    return Workload(signals=(Signal(series=series, kind="total", capacity=100),))


def is_harmed(was, now):
    return (
        now.under_timeshare > 1.25 * was.under_timeshare + 0.001
        or now.unserved_fraction > 1.1 * was.unserved_fraction + 0.0005
    )


def shipped(source, times, values, **choices):
    today = read_policy(source)
    cut = np.searchsorted(times, times[0] + 0.7 * (times[-1] - times[0]))
    seen, choices = workload(times[:cut], values[:cut]), TuningChoices(**choices)
    advice = tune(today, seen, World(), choices, threads=usable_cores()).recommended.policy
    new = read_policy(source.replace(content=export_policy(source, advice).content))

    rest = prepare(workload(times[cut:], values[cut:]))
    before = replay(today, rest, World())
    after = replay(new, rest, World(initial=int(before.history["running"][0])))
    pair = Pair(before.scores, after.scores)

    minutes = np.repeat([USUAL, 600.0, 6 * USUAL], [120, 1, 181])
    surge = prepare(workload(60 * np.arange(len(minutes)), minutes))
    quick, tuned = (replay(one, surge, World(initial=20)).scores for one in (today, new))
    later_s = tuned.longest_overload_seconds - quick.longest_overload_seconds
    return Shipped(is_harmed(*pair), later_s > before.interval_s, pair.waste_cut)
