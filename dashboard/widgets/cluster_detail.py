"""The parts of the Cluster page: its answer, its two charts, and its tabs."""

from functools import lru_cache

import pandas as pd
import streamlit as st

from core.formats.csv_export import write_csv
from core.resources import explain
from core.resources.cluster import Cluster, ClusterChoices
from core.resources.fit import Fit
from core.resources.headroom import hosts_needed, worst_losses
from core.resources.scalar import COLUMNS
from core.resources.usage import host_table, spread_table, stranded, usage
from dashboard.charts.cluster_usage import plot_stranded, plot_usage
from dashboard.charts.host_map import MOST_GROUPS, plot_hosts
from dashboard.charts.spread import plot_spread
from dashboard.widgets.page import answer, chart, escape

_usage = lru_cache(maxsize=2)(usage)
_host_table = lru_cache(maxsize=2)(host_table)
_plot_hosts = lru_cache(maxsize=4)(plot_hosts)

_USUAL_GROUPS = ("rack", "zone", "datacenter")
_AMOUNTS = dict(zip(COLUMNS, ("cores", "memory (MB)", "disk (MB)", "GPUs"), strict=True))
_LABELS = {
    **{column: label[0].upper() + label[1:] for column, label in _AMOUNTS.items()},
    **{f"free_{column}": f"Free {label}" for column, label in _AMOUNTS.items()},
    "fits_without_limits": "Without limits",
}


def show_answer(fit: Fit, choices: ClusterChoices) -> None:
    answer(explain.headline(fit))
    lines = [escape(explain.demand_in_words(fit))]
    if (count := choices.what_if().count) is not None:
        expansion = explain.expansion_in_words(hosts_needed(fit, count, choices.new_host))
        lines.append(f"**{count:,} wanted.** {escape(expansion)}")
    st.markdown("  \n".join(lines))
    if warnings := explain.warnings(fit):
        st.warning("  \n".join(map(escape, warnings)), icon=":material/warning:")
    if fit.notes:
        st.info("  \n".join(map(escape, fit.notes)), icon=":material/info:")


def show_spread(fit: Fit) -> None:
    names = fit.hosts.attribute_names
    binding = fit.limited_by.removeprefix("limit:")
    limited = [limit.name for limit in fit.demand.limits]
    first = _first_known(names, *[binding] * (binding in limited), *limited)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Spread by**", width="content")
        name = st.selectbox(
            "Spread by",
            names,
            index=names.index(first),
            key=f"spread-by-{first}",
            label_visibility="collapsed",
            width=200,
        )
        spread = spread_table(fit, name)
        _download(spread.rename(columns={"value": name}), "spread")
    chart(plot_spread(spread, name), "spread", "The job's instances for each value, and its limit")


def show_usage(cluster: Cluster) -> None:
    totals = _usage(cluster)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Resources**", width="content")
        _download(pd.DataFrame([own.model_dump() for own in totals]), "usage")
    chart(plot_usage(totals), "usage", "Used, revocable and free share of each resource")


def show_hosts(fit: Fit) -> None:
    names = fit.hosts.attribute_names
    drawable = [
        name for name in _USUAL_GROUPS if 0 < len(fit.hosts.attribute(name).values) <= MOST_GROUPS
    ]
    offered = [own.resource for own in _usage(fit.cluster) if own.capacity]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        resource = st.segmented_control(
            "Colour by",
            ["", *offered],
            default="",
            format_func=lambda name: explain.RESOURCE_LABELS.get(name, "Fullest resource"),
            key="hosts-colour",
            help="The share of each host that its tasks hold, revocable ones included.",
        )
        group_by = st.selectbox(
            "Group by",
            names,
            index=names.index(_first_known(names, *drawable)),
            key=f"hosts-group-{hash(fit.hosts)}",
            width=200,
            help="With very many values, all hosts form one block.",
        )
    chart(_plot_hosts(fit.cluster, resource or None, group_by), "hosts", "How full each host is")
    table = fit.table().join(_host_table(fit.cluster).drop(columns="host"))
    table = table.sort_values(["overcommitted", "fits"], ascending=False, kind="stable")
    blank = [name for name in ("overcommitted", "ineligible") if (table[name] == "").all()]
    _table(table.drop(columns=blank), "hosts")


def show_stranded(fit: Fit) -> None:
    parts = stranded(fit)
    st.markdown(escape(explain.stranded_in_words(parts)))
    if parts:
        chart(
            plot_stranded(parts, _usage(fit.cluster)), "stranded", "Stranded share of each resource"
        )
        _download(pd.DataFrame([own.model_dump() for own in parts]), "stranded")


def show_losses(fit: Fit, choices: ClusterChoices) -> None:
    header, rows = explain.loss_rows(worst_losses(fit), choices.what_if().count or fit.placed)
    st.markdown(
        f"With every host up there is room for {fit.room:,}. Each row is the failure of its kind "
        "that leaves the least room. Other jobs are not moved."
    )
    _table(pd.DataFrame(rows, columns=header), "failures")


def show_why_not(fit: Fit) -> None:
    table = fit.table()
    host = st.selectbox(
        "Host",
        table["host"].tolist(),
        index=int(fit.host_room.argmin()),
        key=f"why-not-{hash(fit.hosts)}",
        width=360,
        help="Type to search.",
    )
    st.markdown(f"**{escape(explain.host_in_words(fit, host))}**")
    header, rows = explain.check_rows(explain.check_host(fit, host))
    _table(pd.DataFrame(rows, columns=header), "host-rules")


def _first_known(names: tuple[str, ...], *preferred: str) -> str:
    folded = {name.casefold(): name for name in names} | {name: name for name in names}
    return next(folded[name] for name in (*preferred, *_USUAL_GROUPS, "host") if name in folded)


def _table(table: pd.DataFrame, name: str) -> None:
    config = {}
    for column in table.columns:
        label = _LABELS.get(column, column.replace("_", " ").capitalize())
        numeric = table[column].dtype.kind in "if"
        config[column] = (
            st.column_config.NumberColumn(label, format="localized") if numeric else label
        )
    st.dataframe(table, hide_index=True, column_config=config, key=f"{name}-table")
    _download(table, name)


def _download(table: pd.DataFrame, name: str) -> None:
    st.download_button(
        "CSV",
        lambda: write_csv(table),
        f"{name}.csv",
        "text/csv",
        key=f"{name}-csv",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )
