"""What no what-if changes, kept for as long as the cluster stays the same."""

from functools import lru_cache

from core.resources import usage
from dashboard.charts.cluster_usage import plot_usage
from dashboard.charts.host_map import plot_hosts

totals = lru_cache(maxsize=2)(usage.usage)
host_table = lru_cache(maxsize=2)(usage.host_table)
host_map = lru_cache(maxsize=4)(plot_hosts)
usage_chart = lru_cache(maxsize=2)(lambda cluster: plot_usage(totals(cluster)))
