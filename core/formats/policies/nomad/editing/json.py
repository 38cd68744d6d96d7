"""Splices that change JSON in the style of the members around them."""

import json
from collections import defaultdict
from collections.abc import Iterator

from core.formats.policies.nomad.tree import Section
from core.formats.policies.nomad.write import json_body, json_member, json_value
from core.formats.syntax.hcl.values import Value, escape_template
from core.formats.syntax.json_spans import Span
from core.formats.syntax.positions import Splice, Text, indent_at


class JsonEditor:
    def __init__(self, text: Text, *, is_policy_file: bool) -> None:
        self._content = text.content
        self._is_policy_file = is_policy_file
        # The autoscaler reads the strings of a JSON policy file as HCL templates; Nomad does not.
        self._escape = escape_template if is_policy_file else str
        self._splices: list[Splice] = []
        self._added: defaultdict[Span, list[tuple[str | None, object]]] = defaultdict(list)
        self._removed: defaultdict[Span, list[Span]] = defaultdict(list)

    def set(self, section: Section, name: str, value: Value) -> None:
        plain = self._escape(value) if isinstance(value, str) else json_value(value)
        if name in section.settings:
            span = _span(section.settings[name].origin)
            self._splices.append(Splice(span.start, span.end, _dump(plain)))
        else:
            is_nomads = section.type in ("scaling", "group") and not self._is_policy_file
            self._added[_span(section.origin)].append((name.title() if is_nomads else name, plain))

    def unset(self, section: Section, name: str) -> None:
        self._removed[_span(section.origin)].append(_span(section.settings[name].origin))

    def add(self, parent: Section, section: Section) -> None:
        body, section = _span(parent.origin), section.with_texts(self._escape)
        alike = body.get(section.type)
        if alike and isinstance(alike.value, list):
            self._added[alike].append((None, json_member(section)))
        elif alike and isinstance(alike.value, dict):
            self._added[alike].append((section.labels[0], json_body(section)))
        else:
            self._removed[body] += [alike] if alike else []
            self._added[body].append((section.type, [json_member(section)]))

    def remove(self, parent: Section, section: Section) -> None:
        span = _span(section.origin)
        # Take the wrappers that hold nothing else, but keep the list that new checks go into.
        while (outer := _span(span.parent)) is not parent.origin and len(outer.children) == 1:
            if section.labels and outer.parent is parent.origin:
                break
            span = outer
        self._removed[outer].append(span)

    def relabel(self, section: Section, label: str) -> None:
        body = _span(section.origin)
        named = body if body.key else _span(body.parent)
        end = self._content.rindex(b'"', named.key_start, named.start) + 1
        self._splices.append(Splice(named.key_start, end, _dump(label)))

    def splices(self) -> list[Splice]:
        containers = dict.fromkeys([*self._added, *self._removed])
        return [*self._splices, *(s for container in containers for s in self._rebuild(container))]

    def _rebuild(self, container: Span) -> Iterator[Splice]:
        children = container.children
        any_kept = False
        for index, child in enumerate(children):
            if child not in self._removed[container]:
                any_kept = True
            elif any_kept:
                yield Splice(children[index - 1].end, child.end, "")
            else:
                end = children[index + 1].key_start if child is not children[-1] else child.end
                yield Splice(child.key_start, end, "")
        last = children[-1].key_start if children else container.start + 1
        gap = self._content[len(self._content[:last].rstrip()) : last].decode()
        step = indent_at(self._content, last).removeprefix(
            indent_at(self._content, container.start)
        )
        position = children[-1].end if children else last
        for key, value in self._added[container]:
            written = _dump(value, step if "\n" in gap else None).replace("\n", gap)
            member = written if key is None else f"{_dump(key)}: {written}"
            yield Splice(position, position, f",{gap}{member}" if any_kept else member)
            any_kept = True


def _dump(value: object, indent: str | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)


def _span(origin: object) -> Span:
    assert isinstance(origin, Span)
    return origin
