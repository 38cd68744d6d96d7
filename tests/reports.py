"""Workspaces to report on, and a report's text."""

import html
import re
from functools import cache

import numpy as np

from core.decision.judge import with_recommendation
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.tuner import tune
from core.workspace import Workspace
from dashboard.report.case import Case
from dashboard.report.document import write_report
from sample_data.company import load_workspace


@cache
def tuned_sample():
    service = load_workspace().service
    tuning = tune(service.current, service.workload, service.world, TuningChoices(candidates=400))
    return load_workspace().with_service(tuning=tuning, candidate=tuning.recommended.policy)


@cache
def tuned_for_a_sale():
    held = load_workspace().replace(cluster=None)
    choices = TuningChoices(candidates=100, traffic=2)
    return with_recommendation(held.with_service(tuning_choices=choices))


@cache
def belied_search():
    """Flat while the search looks, then bursts that only today's spare capacity absorbs."""
    service = load_workspace().service
    (signal,) = service.workload.signals
    minutes = np.arange(3 * 1440)
    values = np.where((minutes > 3300) & (minutes % 120 < 5), 1700.0, 1000.0)
    series = signal.series.replace(times=signal.series.times[: len(minutes)], values=values)
    load = service.workload.replace(signals=(signal.replace(series=series),), recorded_count=None)
    service = service.replace(workload=load, tuning_choices=TuningChoices(candidates=100))
    return with_recommendation(Workspace(services=(service,)))


def report_of(workspace):
    return write_report(Case.of(workspace)).decode()


def text_of(report):
    body = re.sub(r"<(script|style).*?</\1>", "", report, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())
