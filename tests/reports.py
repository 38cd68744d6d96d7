"""Workspaces to report on, and a report's text."""

import html
import re
from functools import cache

from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.tuner import tune
from dashboard.report.case import Case
from dashboard.report.document import write_report
from sample_data.company import load_workspace


@cache
def tuned_sample():
    service = load_workspace().service
    tuning = tune(service.current, service.workload, service.world, TuningChoices(candidates=400))
    return load_workspace().with_service(tuning=tuning, candidate=tuning.recommended.policy)


def report_of(workspace):
    return write_report(Case.of(workspace)).decode()


def text_of(report):
    body = re.sub(r"<(script|style).*?</\1>", "", report, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())
