"""Nomad hands a job's policy on as it is. The autoscaler then needs it in one exact shape."""

from collections.abc import Iterator

from core.formats.policies.nomad.tree import Section
from core.scaling.finding import Finding

_TEXTS = ("source", "query", "query_window", "query_window_offset")


def shape_remarks(section: Section, check: str = "") -> Iterator[Finding]:
    for hidden in section.shadowed:
        name = f'{hidden.type} is named "{hidden.labels[0]}"'
        yield Finding(
            rule="duplicate-name",
            message=f"A later {name} too. The last one silently wins, so this one never runs.",
            fix="Rename or remove one of them.",
            line=hidden.line,
            check=check,
        )
    for name in _TEXTS if section.type == "check" else ():
        if name in section.settings and section.settings[name].value is None:
            yield from _null(section, name, check)
    for inner in section.sections:
        within = "".join(inner.labels[:1]) if inner.type == "check" else check
        if inner.in_lists:
            yield from shape_remarks(inner, within)
        else:
            yield _not_in_lists(inner, within)


def _null(section: Section, name: str, check: str) -> Iterator[Finding]:
    if not section.settings[name].fault:
        yield Finding(
            rule="invalid-policy",
            severity="error",
            message=f"{name} is null. Nomad keeps that, and the autoscaler rejects the policy.",
            fix=f"Give {name} a value, or remove it.",
            line=section.settings[name].line,
            check=check,
            setting=name,
        )


def _not_in_lists(section: Section, check: str) -> Finding:
    body = f'{{"{section.labels[0]}": [{{…}}]}}' if section.labels else "{…}"
    return Finding(
        rule="invalid-policy",
        severity="error",
        message=f"This {section.type} is an object where the autoscaler needs a list, so it "
        f"rejects the policy or loads no {section.type}.",
        fix=f'Write "{section.type}": [{body}], and every block inside it in the same way.',
        line=section.line,
        check=check,
    )
