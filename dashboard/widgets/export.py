"""The pieces of the Export page."""

from collections.abc import Callable
from functools import lru_cache

import streamlit as st

from core.formats.export import Export, export_policy
from core.formats.standalone import verified, write_json, write_standalone
from core.scaling.policy import Policy
from core.wording import plural
from core.workspace import Service
from dashboard.widgets.page import escape, refusals

exported = lru_cache(maxsize=8)(export_policy)


def headline(export: Export) -> str:
    if not export.changes:
        return f"Nothing to ship yet: the candidate is still the policy in {export.file_name}."
    changes = plural(len(export.changes), "change")
    if export.kind == "excerpt":
        return f"Make {changes} in your job file: only its scaling blocks are loaded here."
    return f"Ship {export.file_name} with {changes}; the rest of the file stays as it is."


def show_changes(export: Export) -> None:
    diff, beside = st.columns([3, 2], gap="medium")
    with diff:
        st.markdown("**Diff**")
        st.code(export.diff, language="diff", wrap_lines=True)
    with beside:
        st.markdown("**Changes**")
        rows = [[c.name, c.old or "unset", c.new or "unset"] for c in export.changes]
        columns = zip(*([escape(cell) for cell in row] for row in rows), strict=True)
        table = dict(zip(("Setting", "Current", "Candidate"), columns, strict=True))
        st.table(table, border="horizontal")
        _show_deployment(export)
    if export.notes:
        st.info("  \n".join(map(escape, export.notes)), icon=":material/info:")


def _show_deployment(export: Export) -> None:
    st.markdown(f"**Deploy**  \n{escape(export.requires)}")
    if export.command:
        st.code(export.command, language="bash", wrap_lines=True)
    if export.kind != "excerpt":
        st.caption(escape(export.deployment))


def say_what_is_loaded(service: Service) -> None:
    loaded = f"Loaded: {escape(service.source.file_name)}."
    st.caption(f"{loaded} A file with another policy replaces the candidate too.")


def show_download(export: Export) -> None:
    is_excerpt = export.kind == "excerpt"
    if is_excerpt:
        hint = "Or upload that file at the top of this page, and get it back with the changes made."
        st.warning(escape(f"{export.deployment} {hint}"), icon=":material/warning:")
    st.download_button(
        "Download scaling blocks" if is_excerpt else escape(f"Download {export.file_name}"),
        export.content,
        f"scaling-only-{export.file_name}" if is_excerpt else export.file_name,
        type="primary" if export.changes else "secondary",
        icon=":material/download:",
        on_click="ignore",
        key="export-file",
        help="The loaded file, byte for byte, apart from the changed values.",
    )


def show_other_forms(service: Service) -> None:
    """Each is offered only once it has been read back as the candidate."""
    st.subheader("The candidate in other forms", anchor=False)
    for label, (write, suffix, explanation) in _FORMS.items():
        with refusals():
            st.download_button(
                label,
                _written(write, service.candidate),
                f"{service.name}.{suffix}",
                icon=":material/download:",
                on_click="ignore",
                key=f"export-{suffix.replace('.', '-')}",
                width="stretch",
            )
            st.caption(explanation)


def show_files(service: Service, export: Export | None) -> None:
    # A job file may hold secrets, so it is on screen only when asked for.
    labels = list(_FORMS) + ["Whole file"] * bool(export)
    preview = st.expander(
        "Preview the downloads",
        not (export and export.changes),
        key="export-preview",
        on_change="rerun",
    )
    with preview:
        if not preview.open:
            return
        for label, tab in zip(labels, st.tabs(labels, on_change="rerun"), strict=True):
            if not tab.open:
                continue
            with tab, refusals():
                if label in _FORMS:
                    write, suffix, _ = _FORMS[label]
                    st.code(_written(write, service.candidate), suffix.rpartition(".")[2])
                elif export:
                    st.code(export.text, "hcl", line_numbers=True)


_FORMS = {
    "Standalone policy": (
        write_standalone,
        "policy.hcl",
        "For the autoscaler's policy directory: enabled, and with its target. Use it instead of "
        "the job's policy block, never beside it, or both will scale the group.",
    ),
    "JSON": (
        write_json,
        "policy.json",
        "A group's policy as the Scaling object of Nomad's API; any other as a JSON policy file.",
    ),
}


@lru_cache(maxsize=8)
def _written(write: Callable[[Policy], str], policy: Policy) -> str:
    return verified(write(policy), policy)
