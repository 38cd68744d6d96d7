"""The JSON replies of Prometheus, CloudWatch, Datadog, InfluxDB, Graphite and Grafana."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from core.errors import InputError, Problem
from core.formats.limits import MOST_ROWS, MOST_SERIES, check_count
from core.formats.numbers import parse_numbers
from core.formats.options import ReadOptions
from core.formats.samples import Samples, to_series
from core.formats.series_names import identity_notes, names_for
from core.formats.tabular import table_of_columns
from core.formats.times import parse_times
from core.scaling.series import Series

_STATISTICS = ("Average", "Sum", "Maximum", "Minimum", "SampleCount")
_UNITS = {"Percent": "%", "percent": "%", "None": "", "Count": ""}


@dataclass
class _Run:
    """One series of a reply, or one page of it."""

    origin: str
    metric: str
    times: list[Any]
    values: list[Any]
    labels: dict[str, str] = field(default_factory=dict)
    column: str = ""
    unit: str = ""
    notes: tuple[str, ...] = ()


def series_in_reply(document: Any, source: str, options: ReadOptions) -> list[Series] | None:
    """None if the document is no known reply. A list of replies is read as pages of one."""
    pages = document if isinstance(document, list) else [document]
    if not pages or not isinstance(pages[0], dict) or _runs(pages[0]) is None:
        return None
    try:
        runs = _joined([run for page in pages for run in _runs(page) or ()], source)
    except InputError as error:
        raise InputError(*(p.replace(source=source) for p in error.problems)) from error
    except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
        message = "this looks like a metrics reply, but parts of it are missing or malformed"
        raise InputError(Problem(message=message, source=source)) from error
    names = names_for([(run.metric, run.labels) for run in runs])
    parts = [_samples(run, name, source, options) for run, name in zip(runs, names, strict=True)]
    if not (parts := [part for part in parts if not np.isnan(part.values).all()]):
        message = "the reply holds no values. Check the query and its time range."
        raise InputError(Problem(message=message, source=source))
    return [to_series(part, options) for part in parts]


def _runs(page: dict[str, Any]) -> Iterator[_Run] | None:
    data = page.get("data")
    if "errorType" in page or "resultType" in page or (isinstance(data, dict) and "result" in data):
        return _prometheus(page)
    if "metric" in page and isinstance(page.get("values"), list):
        return _prometheus({"result": [page]})
    readers = {
        "MetricDataResults": _cloudwatch_data,
        "Datapoints": _cloudwatch_statistics,
        "datapoints": _graphite,
    }
    for key, reader in readers.items():
        if key in page:
            return reader(page)
    if isinstance(page.get("series"), list) and (
        "res_type" in page or _first_has(page["series"], "pointlist")
    ):
        return _datadog(page)
    if isinstance(data, dict) and data.get("type") == "timeseries_response":
        return _datadog_v2(data)
    if _first_has(page.get("results"), "statement_id"):
        return _influxdb(page)
    if isinstance(page.get("results"), dict) or ("schema" in page and isinstance(data, dict)):
        return _grafana(page)
    return None


def _first_has(items: object, key: str) -> bool:
    return isinstance(items, list) and any(isinstance(i, dict) and key in i for i in items[:1])


def _prometheus(page: dict[str, Any]) -> Iterator[_Run]:
    if page.get("status") == "error":
        raise InputError(f"this is an error from Prometheus, not data: {page.get('error')}")
    data = page.get("data", page)
    if data.get("resultType", "matrix") != "matrix":
        raise InputError("this is an instant query's reply. Use /api/v1/query_range for a series.")
    notes = tuple(f"Prometheus warned: {warning}" for warning in page.get("warnings", ()))
    for result in data["result"]:
        labels = dict(result["metric"])
        metric = labels.pop("__name__", "") or page.get("name", "value")
        if "timestamps" in result:  # VictoriaMetrics' export
            times, values = result["timestamps"], result["values"]
        else:
            times, values = _unzip(result.get("values", ()))
        yield _Run("Prometheus", metric, times, values, labels, notes=notes)


def _cloudwatch_data(page: dict[str, Any]) -> Iterator[_Run]:
    results = page["MetricDataResults"]
    for result in results:
        partial = result.get("StatusCode", "Complete") != "Complete"
        notes = ("CloudWatch marked this as incomplete; a page may be missing.",) * partial
        metric = result.get("Label") or result["Id"]
        labels = {"id": result["Id"]} if "Id" in result else {}
        yield _Run(
            "CloudWatch", metric, result["Timestamps"], result["Values"], labels, notes=notes
        )


def _cloudwatch_statistics(page: dict[str, Any]) -> Iterator[_Run]:
    points = [point | point.get("ExtendedStatistics", {}) for point in page["Datapoints"]]
    extended = [
        key for point in page["Datapoints"][:1] for key in point.get("ExtendedStatistics", ())
    ]
    present = [key for key in (*_STATISTICS, *extended) if any(key in point for point in points)]
    times = [point["Timestamp"] for point in points]
    for key in present:
        label = page.get("Label") or "value"
        metric = f"{label} {key}" if len(present) > 1 else label
        unit = "" if key == "SampleCount" else points[0].get("Unit", "")
        values = [point.get(key) for point in points]
        yield _Run("CloudWatch", metric, times, values, column=key, unit=unit)


def _datadog(page: dict[str, Any]) -> Iterator[_Run]:
    if page.get("status") == "error":
        raise InputError(f"this is an error from Datadog, not data: {page.get('error')}")
    for one in page["series"]:
        labels = _tags((one.get("scope") or "").split(","))
        labels |= {"aggr": one["aggr"]} if one.get("aggr") else {}
        times, values = _unzip(one["pointlist"])
        metric = one.get("metric") or one["expression"]
        yield _Run("Datadog", metric, times, values, labels, unit=_datadog_unit(one))


def _datadog_v2(data: dict[str, Any]) -> Iterator[_Run]:
    body = data["attributes"]
    for one, values in zip(body["series"], body["values"], strict=True):
        metric = f"query {one.get('query_index', 0) + 1}"
        labels = _tags(one.get("group_tags", ()))
        yield _Run("Datadog", metric, body["times"], values, labels, unit=_datadog_unit(one))


def _datadog_unit(series: dict[str, Any]) -> str:
    return "/".join(u.get("short_name") or u["name"] for u in series.get("unit") or () if u)


def _tags(tags: Sequence[str]) -> dict[str, str]:
    return {tag.partition(":")[0]: tag.partition(":")[2] for tag in tags if ":" in tag}


def _graphite(page: dict[str, Any]) -> Iterator[_Run]:
    values, times = _unzip(page["datapoints"])
    yield _Run("Graphite", page.get("target", "value"), times, values)


def _influxdb(page: dict[str, Any]) -> Iterator[_Run]:
    for one in (one for result in page["results"] for one in result.get("series", ())):
        columns = dict(
            zip(one["columns"], map(list, zip(*one["values"], strict=True)), strict=True)
        )
        times = columns.pop("time")
        for name, values in columns.items():
            if not any(isinstance(value, str | bool) for value in values):
                metric = f"{one['name']}.{name}"
                yield _Run("InfluxDB", metric, times, values, one.get("tags", {}), name)


def _grafana(page: dict[str, Any]) -> Iterator[_Run]:
    results = page.get("results", {"": {"frames": [page]}})
    for frame in (frame for result in results.values() for frame in result["frames"]):
        fields = list(zip(frame["schema"]["fields"], frame["data"]["values"], strict=True))
        times: list[Any] = next((values for about, values in fields if about["type"] == "time"), [])
        for about, values in fields:
            if about["type"] == "number":
                labels = dict(about.get("labels") or {})
                metric = labels.pop("__name__", about["name"])
                yield _Run("Grafana", metric, times, values, labels, about["name"])


def _unzip(pairs: Sequence[Sequence[Any]]) -> tuple[list[Any], list[Any]]:
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def _joined(pages: list[_Run], source: str) -> list[_Run]:
    """Put the pages of each series together. The last page knows whether it is complete."""
    runs: dict[str, _Run] = {}
    for page in pages:
        if len(page.times) != len(page.values):
            raise InputError(
                f"{page.metric} has {len(page.times)} times but {len(page.values)} values"
            )
        labels = {str(key): str(value) for key, value in page.labels.items()}
        blank = replace(page, metric=str(page.metric), labels=labels, times=[], values=[])
        run = runs.setdefault(repr((blank.metric, sorted(labels.items()))), blank)
        run.times += page.times
        run.values += page.values
        run.notes, run.unit = tuple(map(str, page.notes)), str(page.unit)
    check_count(len(runs), MOST_SERIES, "series", source)
    check_count(sum(len(run.times) for run in runs.values()), MOST_ROWS, "samples", source)
    return [run for run in runs.values() if run.times]


def _samples(run: _Run, name: str, source: str, options: ReadOptions) -> Samples:
    table = table_of_columns({f"time of {name}": run.times, name: run.values}, source)
    times, values = table.columns
    numbers = parse_numbers(values, options)
    notes = (f"{run.origin} JSON.", *identity_notes(run.column, run.labels), *run.notes)
    unit = numbers.unit or _UNITS.get(run.unit, run.unit)
    read = parse_times(times, options)
    return Samples(name, read, numbers.values, source, unit, notes + numbers.notes)
