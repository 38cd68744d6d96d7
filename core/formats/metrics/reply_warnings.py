"""What a metrics reply says about data that it lacks. Each server has its own way."""

from collections.abc import Iterator, Sequence
from typing import Any

from core.scaling.series import MAY_BE_PARTIAL

Pages = Sequence[dict[str, Any]]

_MOST_CHARACTERS = 300


def warnings_in(pages: Pages) -> tuple[str, ...]:
    """Notes for `Series.warnings`. A later page can finish a series, but undoes no warning."""
    readers = (_prometheus, _cloudwatch, _datadog, _influxdb, _grafana)
    said = dict.fromkeys(warning for reader in readers for warning in reader(pages))
    return tuple(f"{warning[:_MOST_CHARACTERS].rstrip('. ')}. {MAY_BE_PARTIAL}" for warning in said)


def grafana_results(page: dict[str, Any]) -> dict[str, Any]:
    """By query. A page may also be a lone frame."""
    if isinstance(page.get("results"), dict):
        return dict(page["results"])
    return {"": {"frames": [page]}} if "schema" in page else {}


def _prometheus(pages: Pages) -> Iterator[str]:
    for page in pages:
        yield from (f"Prometheus warned: {warning}" for warning in page.get("warnings") or ())
        if page.get("isPartial"):
            yield "VictoriaMetrics did not hear from all of its storage nodes"
        data = page.get("data", page)
        results = data.get("result") if isinstance(data, dict) else None
        if any("histograms" in result for result in results or ()):
            yield "Native histograms were left out: query a number, as histogram_count() gives"


def _cloudwatch(pages: Pages) -> Iterator[str]:
    statuses: dict[str, str] = {}
    for page in pages:
        results = page.get("MetricDataResults", ())
        for part in (page, *results):
            for message in part.get("Messages") or ():
                yield f"CloudWatch warned: {message.get('Value') or message.get('Code')}"
        statuses |= {r.get("Label") or r["Id"]: r.get("StatusCode", "Complete") for r in results}
    for name, status in statuses.items():
        if status != "Complete":
            yield f"CloudWatch marked {name} as incomplete ({status})"
    if pages[-1].get("NextToken"):
        yield "CloudWatch has more pages, which the NextToken fetches"


def _datadog(pages: Pages) -> Iterator[str]:
    return (f"Datadog warned: {page['errors']}" for page in pages if page.get("errors"))


def _influxdb(pages: Pages) -> Iterator[str]:
    is_partial = {}
    lists = (page["results"] for page in pages if isinstance(page.get("results"), list))
    for result in (result for results in lists for result in results):
        said = [result.get("error"), *(one.get("text") for one in result.get("messages") or ())]
        yield from (f"InfluxDB warned: {warning}" for warning in said if warning)
        for part in (result, *result.get("series", ())):
            identity = repr((result.get("statement_id"), part.get("name"), part.get("tags")))
            is_partial[identity] = part.get("partial")
    if any(is_partial.values()):
        yield "InfluxDB cut its reply short, as it does at max-row-limit"


def _grafana(pages: Pages) -> Iterator[str]:
    for result in (result for page in pages for result in grafana_results(page).values()):
        if result.get("error"):
            yield f"Grafana warned: {result['error']}"
        for frame in result.get("frames") or ():
            for notice in (frame["schema"].get("meta") or {}).get("notices") or ():
                if notice.get("severity") in ("warning", "error"):
                    yield f"Grafana warned: {notice.get('text')}"
