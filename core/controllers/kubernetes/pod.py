"""What a workload's pods request, and are limited to."""

from core.base.model import Frozen
from core.controllers.kubernetes.metric import Metric

Amounts = tuple[tuple[str, float], ...]
"""Of `cpu` in cores, and of `memory` in bytes."""


class Resources(Frozen):
    container: str = ""
    requests: Amounts = ()
    limits: Amounts = ()

    def request(self, resource: str) -> float | None:
        """A limit with no request is the request."""
        return dict(self.requests).get(resource, self.limit(resource))

    def limit(self, resource: str) -> float | None:
        return dict(self.limits).get(resource)


class Pod(Frozen):
    containers: tuple[Resources, ...]
    """With native sidecars, and without other init containers."""
    shared: Resources = Resources()
    """Its pod-level resources."""

    def measured_by(self, metric: Metric) -> list[Resources]:
        return [one for one in self.containers if metric.container in ("", one.container)]

    def lacking_request(self, metric: Metric) -> list[str]:
        if not metric.container and self.shared.request(metric.resource) is not None:
            return []
        return [c.container for c in self.measured_by(metric) if c.request(metric.resource) is None]

    def sized(self, metric: Metric) -> Metric:
        """Give a metric the request and the limit of what it measures."""
        if not (resource := metric.resource):
            return metric
        containers = self.measured_by(metric)
        shared = Resources() if metric.container else self.shared
        requests = [one.request(resource) for one in containers]
        limits = [one.limit(resource) for one in containers]
        request = dict(shared.requests).get(resource) or _sum(requests)
        if not request and shared.limit(resource):
            request = _sum([one for one in requests if one]) or shared.limit(resource)
        # A limit of 0 is no limit.
        limit = shared.limit(resource) or _sum([one or None for one in limits])
        return metric.replace(request=request, limit=limit)


def _sum(amounts: list[float | None]) -> float | None:
    return None if None in amounts else round(sum(filter(None, amounts)), 9) or None
