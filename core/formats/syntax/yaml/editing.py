"""The fewest splices that make a document read as another value."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from core.formats.syntax.positions import Splice, Text, indent_at, line_start, newline_at
from core.formats.syntax.yaml.nodes import GAP, REST_OF_LINE, Node, Path, skip
from core.formats.syntax.yaml.scalars import written
from core.formats.syntax.yaml.writing import Layout, column, is_filled

_COLON = re.compile(GAP.pattern + b":")
_GONE = object()
_Plan = tuple[list[Any], dict[int, list[Any]]]
"""What each child should be, and what to add after each. Before the first is -1."""


def with_value(whole: Any, path: Path, value: Any, after: tuple[str, ...] = ()) -> Any:
    """A copy with one value set, or with None removed. What is missing on the way is made.

    A new key follows the last of `after` that is there, or else comes last.
    """
    if not path:
        return value
    step, *rest = path
    if isinstance(step, int):
        items = list(whole) if isinstance(whole, list) else []
        inner = with_value(items[step] if step < len(items) else None, tuple(rest), value, after)
        items[step : step + 1] = [] if inner is None else [inner]
        return items
    mapping = whole if isinstance(whole, dict) else {}
    if value is None and mapping.get(step) is None:
        return whole
    inner = with_value(mapping.get(step), tuple(rest), value, after)
    pairs = [(k, inner if k == step else v) for k, v in mapping.items()]
    if step not in mapping:
        places = [n + 1 for n, key in enumerate(mapping) if key in after]
        pairs.insert(max(places, default=len(pairs)), (step, inner))
    return {key: one for key, one in pairs if key != step or one is not None}


def value_at(whole: Any, path: Path) -> Any:
    """None if the way leads nowhere."""
    for step in path:
        if isinstance(step, int):
            whole = whole[step] if isinstance(whole, list) and step < len(whole) else None
        else:
            whole = whole.get(step) if isinstance(whole, dict) else None
    return whole


class _Slot(NamedTuple):
    """A child of a collection, and where its key or dash starts."""

    node: Node
    start: int
    wanted: Any


class Editor:
    """An alias stays only while it stands for the value that is wanted in its place."""

    def __init__(self, text: Text, document: Node, wanted: Any) -> None:
        self.splices: list[Splice] = []
        self.written_out: list[Node] = []
        """The aliases that had to give way to a value."""
        self._content = text.content
        self._layout = Layout.of(text, document)
        self._newline = newline_at(text.content, document.start)
        self._now: dict[Node, Any] = {}
        self._match(_Slot(document, document.start, wanted), in_flow=False)

    def _match(self, slot: _Slot, in_flow: bool) -> None:
        node, wanted = slot.node, slot.wanted
        if node.key:
            self._now[node.key] = node.key.value
        if node.alias_of:
            if self._now.get(node.alias_of, _GONE) != wanted:
                self.written_out.append(node)
                self._replace(slot, in_flow)
        elif not isinstance(wanted, dict | list) and not node.children and node.body < node.end:
            if (type(wanted), wanted) != (type(node.value), node.value):
                quote = node.style if node.style in ("'", '"') else '"' * self._layout.is_json
                self.splices.append(Splice(node.body, node.end, written(wanted, quote)))
            self._now[node] = wanted
        elif type(wanted) is type(node.value) and node.children:
            self._match_children(slot, in_flow)
        elif wanted == node.value:
            self._now[node] = wanted
        else:
            self._replace(slot, in_flow)

    def _match_children(self, slot: _Slot, in_flow: bool) -> None:
        node = slot.node
        is_mapping = isinstance(node.value, dict)
        wanted, added = (self._by_key if is_mapping else _by_likeness)(node, slot.wanted)
        slots = list(map(_Slot, node.children, self._starts(node), wanted))
        kept = [index for index, one in enumerate(slots) if one.wanted is not _GONE]
        is_bare_pair = node.style == "{" and not self._content.startswith(b"{", node.body)
        if not kept or (is_bare_pair and added):
            self._replace(slot, in_flow)
            return
        self._now[node] = slot.wanted
        if kept[0]:
            self.splices.append(Splice(slots[0].start, slots[kept[0]].start, ""))
        for index, one in enumerate(slots):
            if index == kept[0]:
                self._insert(node, one, added.get(-1, []), before=True)
            if one.wanted is not _GONE:
                self._match(one, in_flow=bool(node.style))
                if index in added:
                    self._insert(node, one, added[index], before=self._ends_file_in_text(one))
            elif index > kept[0]:
                self._remove(node, slots[index - 1], one)

    def _by_key(self, node: Node, wanted: dict[str, Any]) -> _Plan:
        own = {child.name: n for n, child in enumerate(node.children) if not child.is_merge}
        changed = {key for key, was in node.value.items() if wanted.get(key, _GONE) != was}
        values: list[Any] = []
        inherited: dict[str, Any] = {}
        last_merge = -1
        for index, child in enumerate(node.children):
            if child.is_merge:
                last_merge = index
                in_the_way = {k for k in changed if k not in wanted or own.get(k, index) < index}
                now = self._now.get(child.alias_of or child)
                # An anchor that changes stays merged, if keys added here can undo that.
                can_stay = now and all(
                    key in wanted and own.get(key, index) >= index for key in now | child.value
                )
                values.append(now if can_stay else _without(child.value, in_the_way))
                for source in reversed(values[-1]) if isinstance(values[-1], list) else values[-1:]:
                    inherited |= source
            else:
                values.append(child.value if child.name in wanted else _GONE)
        added: dict[int, list[Any]] = {}
        previous = -1
        for key, value in wanted.items():
            if key in own:
                previous = own[key]
                # Of a key that is given twice, only the one that counts is touched.
                is_overridden = node.members[key] is not node.children[previous]
                if not is_overridden or inherited.get(key, _GONE) != value:
                    values[previous] = value
            elif inherited.get(key, _GONE) != value:
                # Only a key that follows the merge key overrides it for every parser.
                added.setdefault(max(previous, last_merge), []).append({key: value})
        return values, added

    def _starts(self, node: Node) -> list[int]:
        if node.style or isinstance(node.value, dict):
            return [child.place for child in node.children]
        ends = [node.body, *(child.end for child in node.children[:-1])]
        return [skip(GAP, self._content, end) for end in ends]

    def _line_end(self, position: int) -> int:
        return skip(REST_OF_LINE, self._content, position)

    def _ends_file_in_text(self, slot: _Slot) -> bool:
        """A line added after such a block scalar would add a line break to its text."""
        if not slot.node.key or self._line_end(slot.node.end) < len(self._content):
            return False
        return list(slot.node.walk())[-1].style in ("|", ">")

    def _remove(self, parent: Node, previous: _Slot, slot: _Slot) -> None:
        if parent.style:
            self.splices.append(Splice(previous.node.end, slot.node.end, ""))
        else:
            start = line_start(self._content, slot.start) - 1
            start -= self._content.startswith(b"\r", start - 1)
            self.splices.append(Splice(start, self._line_end(slot.node.end), ""))

    def _insert(self, parent: Node, beside: _Slot, values: list[Any], before: bool) -> None:
        """Each value is a collection of the parent's kind, with one child."""
        content, layout = self._content, self._layout
        for value in values:
            if parent.style:
                is_spread = b"\n" in content[parent.body : parent.children[0].place]
                gap = self._newline + indent_at(content, beside.start) if is_spread else " "
                text = layout.inline(value)[1:-1]
                if is_spread and layout.is_json:
                    text = gap.join(
                        n.removeprefix(layout.indent) for n in layout.lines(value)[1:-1]
                    )
                gap, end = "," + gap, beside.node.end
            else:
                gap = self._newline + " " * column(content, beside.start)
                text, end = gap.join(layout.lines(value)), self._line_end(beside.node.end)
            at = beside.start if before else end
            self.splices.append(Splice(at, at, text + gap if before else gap + text))

    def _replace(self, slot: _Slot, in_flow: bool) -> None:
        node, wanted, content, layout = slot.node, slot.wanted, self._content, self._layout
        is_alone = node.key is None and slot.start == node.start
        if in_flow or is_alone:
            text = layout.inline(wanted)
            if layout.is_json and layout.indent:
                text = (self._newline + indent_at(content, slot.start)).join(layout.lines(wanted))
            if node.key and node.start == node.end:
                text = ": " + text if node.start == node.key.end else " " + text
            self.splices.append(Splice(node.start, node.end, text))
            return
        opened = skip(_COLON, content, node.key.end) if node.key else slot.start + 1
        gap = self._newline + " " * column(content, slot.start)
        if not is_filled(wanted):
            self.splices.append(Splice(opened, node.end, " " + layout.inline(wanted)))
        elif node.key:
            # A comment stays on the key's line.
            end = self._line_end(node.end)
            lines = "".join(gap + line for line in layout.under_key(wanted))
            self.splices += [Splice(opened, node.end, ""), Splice(end, end, lines)]
        else:
            self.splices.append(Splice(slot.start, node.end, gap.join(layout.lines([wanted]))))


def _without(merged: Any, keys: set[str]) -> Any:
    if isinstance(merged, list):
        return [_without(one, keys) for one in merged]
    return {key: value for key, value in merged.items() if key not in keys}


def _by_likeness(node: Node, wanted: list[Any]) -> _Plan:
    """Of the longer list, the items least like any of the other are left over."""
    old = node.value
    if len(old) == len(wanted):
        return wanted, {}
    shorter, longer = sorted((old, wanted), key=len)
    known = [set(_leaves(item, ())) for item in shorter]

    def likeness(index: int) -> float:
        leaves = set(_leaves(longer[index], ()))
        return max((len(leaves & other) / len(leaves | other) for other in known), default=0)

    paired = sorted(sorted(range(len(longer)), key=likeness, reverse=True)[: len(shorter)])
    if longer is old:
        return [wanted[paired.index(n)] if n in paired else _GONE for n in range(len(old))], {}
    added: dict[int, list[Any]] = {}
    for index, item in enumerate(wanted):
        if index not in paired:
            added.setdefault(sum(n < index for n in paired) - 1, []).append([item])
    return [wanted[index] for index in paired], added


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, str]]:
    if not is_filled(value):
        yield path, repr(value)
        return
    for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _leaves(inner, (*path, step))
