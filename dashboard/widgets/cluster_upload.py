"""Take hosts, allocations and job definitions in place, and map their columns."""

from collections.abc import Collection, Sequence

import streamlit as st
from pydantic import ValidationError
from streamlit.runtime.uploaded_file_manager import UploadedFile

from core.errors import InputError
from core.formats.cluster.adopt import own_cluster, with_cluster
from core.formats.cluster.files import ClusterOptions, Document, parse, read_cluster
from core.formats.cluster.mesos import is_state
from core.formats.cluster.tables import ALLOCATION_FIELDS, HOST_FIELDS
from core.formats.events import events_in
from core.formats.mapping import Field, Match
from core.formats.table import Table
from core.resources.cluster import Cluster
from core.wording import plural
from core.workspace import Workspace
from dashboard import state
from dashboard.widgets import questions
from dashboard.widgets.column_mapping import column_mapping
from dashboard.widgets.page import escape

_SLOTS = {
    "Hosts": "A table of host, cpu, mem_mb, disk_mb, gpu and attributes such as rack; Nomad's "
    "/v1/nodes?resources=true with each /v1/node/ID; or Mesos state or offers.",
    "Allocations": "A table of id, job, host, status and sizes; Nomad's "
    "/v1/allocations?namespace=\\*&resources=true; or Mesos state.",
    "Job definitions": "Optional: Nomad jobs in JSON, for their constraints and ports, or Peloton "
    "pod specs. Only sizes and placement rules are kept.",
}


def cluster_uploader(slots: Collection[str] = tuple(_SLOTS)) -> None:
    """Load the uploaded files into the workspace, once. A refusal changes nothing."""
    key = "cluster-upload"
    prefix = f"{key}-{st.session_state.get(f'{key}-round', 0)}"
    with st.container(horizontal=True):
        uploads = [
            st.file_uploader(label, accept_multiple_files=True, key=f"{prefix}-{slot}", help=text)
            if label in slots
            else []
            for slot, (label, text) in enumerate(_SLOTS.items())
        ]
    files = f"{prefix}-{hash(_ids(*uploads))}"
    try:
        _load(uploads, key, files)
    except (InputError, ValidationError) as error:
        questions.ask(error, files)
    _show_loaded(key)


def allocations_uploader() -> None:
    cluster_uploader(["Allocations"])


def _ids(*slots: Sequence[UploadedFile]) -> tuple[str, ...]:
    return tuple(upload.file_id for slot in slots for upload in slot)


def _load(uploads: list[list[UploadedFile]], key: str, files: str) -> None:
    earlier = st.session_state.get(f"{key}-parsed", {})
    parsed: dict[str, Document] = {id_: earlier[id_] for id_ in _ids(*uploads) if id_ in earlier}
    st.session_state[f"{key}-parsed"] = parsed
    for upload in (upload for slot in uploads for upload in slot if upload.file_id not in parsed):
        parsed[upload.file_id] = parse(upload.getvalue(), upload.name)
    hosts, allocations, jobs = ([parsed[id_] for id_ in _ids(slot)] for slot in uploads)
    host_columns = _mapping(hosts, HOST_FIELDS, f"{key}-{hash(_ids(uploads[0]))}")
    allocation_columns = _mapping(allocations, ALLOCATION_FIELDS, f"{key}-{hash(_ids(uploads[1]))}")
    if not parsed or host_columns is None or allocation_columns is None:
        return
    options = questions.answered(
        ClusterOptions(
            host_columns=host_columns,
            allocation_columns=allocation_columns,
            reading=questions.reading(files),
        ),
        files,
    )
    loaded, trouble = st.session_state.get(f"{key}-loaded", (None, None))
    if loaded != (files, options):
        trouble = _keep(hosts, allocations, jobs, options)
        st.session_state[f"{key}-loaded"] = ((files, options), trouble)
        st.rerun()
    if trouble:
        st.caption("The cluster is loaded, but not the times in its allocations, which SLA needs:")
        questions.ask(trouble, files)


def _keep(
    hosts: list[Document],
    allocations: list[Document],
    jobs: list[Document],
    options: ClusterOptions,
) -> InputError | None:
    """Keep the cluster, even if its events cannot be read. Return what is wrong with those."""
    workspace = state.workspace()
    cluster = read_cluster(hosts, allocations, jobs, options, own_cluster(workspace))
    events = trouble = None
    if with_tasks := allocations or [own for own in hosts if is_state(own.content)]:
        try:
            events = events_in(with_tasks, cluster.tasks, options)
        except InputError as error:
            trouble = error
    if hosts or allocations:
        workspace = with_cluster(workspace, cluster, events)
    else:
        defined = (workspace.cluster or cluster).replace(jobs=cluster.jobs)
        workspace = workspace.replace(cluster=defined)
    state.keep(_choosing(workspace, cluster) if jobs else workspace)
    return trouble


def _choosing(workspace: Workspace, cluster: Cluster) -> Workspace:
    """Turn to a job that was just defined."""
    defined = [definition.job for definition in cluster.jobs]
    if not defined or workspace.cluster_choices.job in defined:
        return workspace
    return workspace.replace(cluster_choices=workspace.cluster_choices.replace(job=defined[0]))


def _mapping(
    documents: Sequence[Document], fields: Sequence[Field], key: str
) -> tuple[Match, ...] | None:
    """The tables of one kind share a mapping, so the first stands for all."""
    table = next((content for _, content in documents if isinstance(content, Table)), None)
    return () if table is None else column_mapping(table, fields, key)


def _show_loaded(key: str) -> None:
    own = own_cluster(state.workspace())
    parts = [
        f"{plural(len(part.frame), noun)} from {part.source}"
        for part, noun in ((own.hosts, "host"), (own.allocations, "allocation"))
        if part
    ]
    if not parts:
        return
    parts += [plural(len(own.jobs), "job definition")] * bool(own.jobs)
    st.caption("  \n".join(map(escape, [f"Loaded {'; '.join(parts)}.", *own.notes])))
    if st.button(
        "Remove this cluster",
        key=f"{key}-remove",
        icon=":material/delete:",
        help="Start afresh, to load another cluster one file at a time.",
    ):
        state.keep(with_cluster(state.workspace(), None))
        st.session_state[f"{key}-round"] = st.session_state.get(f"{key}-round", 0) + 1
        st.rerun()
