"""Results that only a new cluster changes, and CSV downloads of those that a what-if does."""

from collections.abc import Callable
from functools import lru_cache

import pandas as pd

from core.formats.tabular.csv_export import write_csv
from core.resources import usage
from core.resources.cluster import Cluster, ClusterChoices
from core.resources.fit import Fit, fit_job
from core.resources.what_ifs import shown_choices
from core.workspace import Workspace
from dashboard.charts.cluster import plot_usage
from dashboard.charts.host_map import plot_hosts
from dashboard.widgets.downloads import download_button

totals = lru_cache(maxsize=2)(usage.usage)
host_table = lru_cache(maxsize=2)(usage.host_table)
host_map = lru_cache(maxsize=4)(plot_hosts)
usage_chart = lru_cache(maxsize=2)(lambda cluster: plot_usage(totals(cluster)))


def fit_csv_button(
    what: str,
    name: str,
    table: Callable[[Fit, ClusterChoices], pd.DataFrame],
    help_text: str | None = None,
) -> None:
    """The table is worked out on the click, so that it follows what was just typed."""

    def make(workspace: Workspace) -> bytes:
        cluster = workspace.cluster or Cluster()
        choices = shown_choices(cluster, workspace.cluster_choices)
        return write_csv(table(fit_job(cluster, choices), choices))

    label, key = f"{what} as CSV", f"{name}-csv"
    download_button(
        label, make, f"{name}.csv", "text/csv", key=key, type="tertiary", help=help_text
    )
