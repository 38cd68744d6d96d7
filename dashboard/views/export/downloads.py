"""The file to ship, with its diff, the candidate in other forms, and the report."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, Literal

import streamlit as st

from core.base.wording import first_few, number, plural
from core.errors import InputError
from core.formats.export import Export, export_policies
from core.formats.policies import format_of, forms_of
from core.formats.policies.format import Form, PolicyChange
from core.scaling.changes import as_spelled
from core.scaling.finding import Finding
from core.scaling.policy import Policy
from core.workspace import Service, Workspace
from core.workspace.services import shipped_together
from dashboard.report.case import Case
from dashboard.report.document import write_report
from dashboard.session import state
from dashboard.widgets.lint import lint_service
from dashboard.widgets.page import escape, link, notice_row, tabs
from dashboard.widgets.scores import verdict_badge

_PATCH = "Kustomize patch"
_exported = lru_cache(maxsize=8)(export_policies)


def exported(workspace: Workspace) -> Export:
    """The selected service's file, with the edits of every service that comes from it."""
    candidates = tuple(service.candidate for service in shipped_together(workspace))
    return _exported(workspace.service.source, candidates)


def findings_in_file(workspace: Workspace) -> list[Finding]:
    services = shipped_together(workspace)
    return [
        found.replace(message=f"{service.name}: {found.message}") if len(services) > 1 else found
        for service in services
        for found in lint_service(service)
    ]


def headline(export: Export, errors: int) -> str:
    if errors:
        return f"Do not ship {export.file_name} yet: it has {plural(errors, 'error')}."
    if not export.changes:
        return f"Nothing to ship yet: the candidate is still the policy in {export.file_name}."
    changes = plural(len(export.changes), "change")
    if groups := _groups_to_name(export):
        changes += f" to {first_few(groups, 4)}"
    if export.kind == "excerpt":
        return f"Make {changes} in your own file: only its scaling blocks are loaded here."
    return f"Ship {export.file_name} with {changes}; the rest of the file stays as it is."


def _groups_to_name(export: Export) -> list[str]:
    """The changed policies, unless that is just the one on show."""
    groups = list(dict.fromkeys(change.policy for change in export.changes))
    return [] if groups == [state.workspace().service.name] else groups


def show_changes(export: Export) -> None:
    changes, deployment = st.columns(2, gap="large")
    with changes:
        st.subheader("Changes", anchor=False)
        rows = [
            ({"Policy": escape(change.policy)} if _groups_to_name(export) else {})
            | {"Setting": escape(_spelled(change))}
            | {"Current": escape(change.old or "unset"), "Candidate": escape(change.new or "unset")}
            for change in export.changes
        ]
        st.table(rows, border="horizontal")
    with deployment:
        _show_deployment(export)
    st.subheader("Diff", anchor=False)
    st.code(export.diff, language="diff", wrap_lines=True)
    if export.notes:
        st.info("\n".join(f"- {escape(note)}" for note in export.notes))


def _spelled(change: PolicyChange) -> str:
    service = next(one for one in shipped_together(state.workspace()) if one.name == change.policy)
    return as_spelled(change.name, service.candidate, service.current)


def _show_deployment(export: Export) -> None:
    st.subheader("Deploy", anchor=False)
    st.markdown(escape(export.requires))
    if export.command:
        st.code(export.command, language="bash", wrap_lines=True)
    if export.kind != "excerpt":
        st.caption(escape(export.deployment))


def say_what_is_loaded(service: Service) -> None:
    loaded = f"Loaded: {escape(service.source.file_name)}."
    st.caption(f"{loaded} A newer version of it keeps your edits.")


def show_download(export: Export, is_sound: bool) -> None:
    is_excerpt = export.kind == "excerpt"
    if is_excerpt:
        hint = "Or upload that file at the top of this page, and get it back with the changes made."
        st.warning(escape(f"{export.deployment} {hint}"), icon=":material/warning:")
    row = st.container(horizontal=True, vertical_alignment="center", gap="medium")
    row.download_button(
        "Download scaling blocks" if is_excerpt else escape(f"Download {export.file_name}"),
        export.content,
        f"scaling-only-{export.file_name}" if is_excerpt else export.file_name,
        type="primary" if export.changes and is_sound else "secondary",
        icon=":material/download:",
        on_click="ignore",
        key="export-file",
        help="The loaded file, byte for byte, apart from the changed values.",
    )
    if not export.changes:
        with row:
            link("Replay", "Change a setting on Replay")
            link("Tune", "Find a better policy on Tune")


def show_other_forms(service: Service, export: Export | None) -> dict[Form[Policy], str]:
    """Offer each form that reads back as the candidate, and return their texts."""
    st.subheader("The candidate in other forms", anchor=False)
    texts = {}
    for form in forms_of(service.candidate).values():
        try:
            texts[form], said = form.write(service.candidate), form.explanation
        except InputError as error:
            # Where the job file cannot be written either, the page has given the cause already.
            said = f"This cannot be written. {escape(error) if export else ''}"
        st.download_button(
            form.label,
            texts.get(form, ""),
            f"{service.name}.policy.{form.language}",
            icon=":material/download:",
            on_click="ignore",
            key=f"export-policy-{form.language}",
            disabled=form not in texts,
            width="stretch",
        )
        st.caption(said)
    if export and export.patch:
        st.download_button(
            _PATCH,
            export.patch,
            f"{service.name}.patch.yaml",
            icon=":material/download:",
            on_click="ignore",
            key="export-patch",
            disabled=not export.changes,
            width="stretch",
        )
        st.caption("Only the changes, to list under `patches` in a kustomization.yaml.")
    return texts


def show_files(forms: dict[Form[Policy], str], export: Export | None) -> None:
    views: dict[str, Callable[[], Any]] = {
        form.label: partial(st.code, text, form.language) for form, text in forms.items()
    }
    if export and views:  # A job file may hold secrets, so it is never the tab that opens first.
        if export.patch and export.changes:
            views[_PATCH] = partial(st.code, export.patch, "yaml")
        language = format_of(state.workspace().service.source).language
        views["Whole file"] = partial(st.code, export.text, language, line_numbers=True)
    if not views:
        return
    has_no_diff = not (export and export.changes)
    fold = st.expander(
        "Preview the downloads", has_no_diff, key="export-preview", on_change="rerun"
    )
    if fold.open:
        with fold:
            tabs("export-tab", views)


def report_offer() -> None:
    """The report is written only when the button is pressed."""
    row = notice_row(border=True)
    try:
        case = Case.of(state.workspace())
    except InputError as error:
        row.markdown(f"**Report for stakeholders**  \n{escape(error)}", width="stretch")
        return
    verdict = case.decision.verdict
    badge = verdict_badge(verdict)
    says = escape(verdict.sentence)
    if case.busier:
        says += f" The report also covers {number(case.service.traffic)}× the traffic."
    row.markdown(f"**Report for stakeholders** {badge}  \n{says}", width="stretch")
    with row:
        report_button(case, "export-report")


def report_button(
    case: Case, key: str, kind: Literal["primary", "secondary"] = "secondary"
) -> None:
    st.download_button(
        "Download report",
        lambda: write_report(case),
        re.sub(r"[^\w.-]+", "-", case.service.name).strip("-.") + "-report.html",
        mime="text/html",
        type=kind,
        icon=":material/description:",
        on_click="ignore",
        key=key,
        help="One HTML file that opens with no network and prints well. Of a job file or a "
        "manifest it holds only the scaling settings.",
    )
