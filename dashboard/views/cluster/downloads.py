"""The Cluster page's tables as CSV, worked out anew so that they follow what was just typed."""

from collections.abc import Callable

import pandas as pd

from core.formats.tabular.csv_export import write_csv
from core.resources.cluster import Cluster, ClusterChoices
from core.resources.fit import Fit, fit_job
from core.resources.what_ifs import shown_choices
from core.workspace import Workspace
from dashboard.widgets.downloads import download_button


def fit_csv_button(
    what: str,
    name: str,
    table: Callable[[Fit, ClusterChoices], pd.DataFrame],
    help_text: str | None = None,
) -> None:
    def make(workspace: Workspace) -> bytes:
        cluster = workspace.cluster or Cluster()
        choices = shown_choices(cluster, workspace.cluster_choices)
        return write_csv(table(fit_job(cluster, choices), choices))

    label, key = f"{what} as CSV", f"{name}-csv"
    download_button(
        label, make, f"{name}.csv", "text/csv", key=key, type="tertiary", help=help_text
    )
