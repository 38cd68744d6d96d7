"""Splices that change HCL in the style of the lines around them."""

import re
from collections import defaultdict

from tree_sitter import Node

from core.formats.policies.nomad.tree import Section, Setting
from core.formats.policies.nomad.write import hcl_lines
from core.formats.syntax.hcl.syntax import Attribute, Block, parts
from core.formats.syntax.hcl.values import Value, literal
from core.formats.syntax.positions import Splice, Text, indent_at, line_start, newline_at

_REST_OF_LINE = re.compile(rb"(?:[ \t]|/\*.*?\*/)*+[^\n]*\n?", re.DOTALL)


class HclEditor:
    def __init__(self, text: Text) -> None:
        self._content = text.content
        self._range_of = text.range_of
        self._splices: list[Splice] = []
        self._added: defaultdict[Block, Section] = defaultdict(lambda: Section(""))
        """What each block gains."""

    def set(self, section: Section, name: str, value: Value) -> None:
        if attribute := _block(section).attributes.get(name):
            self.replace(attribute, value)
        else:
            self._added[_block(section)].settings[name] = Setting(value)

    def replace(self, attribute: Attribute, value: Value) -> None:
        self._splices.append(Splice(*self._range_of(attribute.expression), literal(value)))

    def unset(self, section: Section, name: str) -> None:
        self._delete(_block(section).attributes[name].node)

    def add(self, parent: Section, section: Section) -> None:
        self._added[_block(parent)].sections.append(section)

    def remove(self, parent: Section, section: Section) -> None:
        self._delete(_block(section).node)

    def relabel(self, section: Section, label: str) -> None:
        old = parts(_block(section).node)[1]
        self._splices.append(Splice(*self._range_of(old), literal(label)))

    def splices(self) -> list[Splice]:
        added = [one for block, new in self._added.items() for one in self._insert(block, new)]
        return self._splices + added

    def _delete(self, node: Node) -> None:
        content = self._content
        start, end = self._range_of(node)
        first, after = line_start(content, start), self._next_line(end)
        rest = content[end:after]
        if content[first:start].strip() or rest.strip():
            # A comment or a brace shares the line, and stays.
            self._splices.append(Splice(start, after - len(rest.lstrip(b" \t")), ""))
            return
        before = line_start(content, first - 1)
        if node.type == "block" and not content[before:first].strip():
            first = before
        self._splices.append(Splice(first, after, ""))

    def _insert(self, block: Block, new: Section) -> list[Splice]:
        opening, closing = (
            next(child for child in block.node.children if child.type == mark)
            for mark in ("block_start", "block_end")
        )
        items = [a.node for a in block.attributes.values()] + [b.node for b in block.blocks]
        first = min((item.start_byte for item in items), default=closing.start_byte)
        newline = newline_at(self._content, opening.end_byte)
        outer, step = indent_at(self._content, block.node.start_byte), self._step(block.node)

        def text(lines: list[str], indent: str) -> str:
            return "".join((indent + line if line else "") + newline for line in lines)

        if first < self._next_line(opening.end_byte):
            # A block on one line holds at most one setting, so it must be opened up.
            lines = [f"{name} = {literal(s.value)}" for name, s in new.settings.items()]
            lines += (line for section in new.sections for line in hcl_lines(section, step))
            end = len(self._content[: closing.start_byte].rstrip())
            tail = newline + text(lines, outer + step) + outer
            if not items or any(splice.start == first for splice in self._splices):
                start = end if not items else opening.end_byte
                return [Splice(start, closing.start_byte, tail)]
            start = len(self._content[:first].rstrip())
            return [
                Splice(start, first, newline + outer + step),
                Splice(end, closing.start_byte, tail),
            ]

        first_block = min((b.node.start_byte for b in block.blocks), default=closing.start_byte)
        leading = [a for a in block.attributes.values() if a.node.start_byte < first_block]
        anchor = leading[-1].node if leading else opening
        width = self._aligned_width(leading)
        lines = [f"{name:{width}} = {literal(s.value)}" for name, s in new.settings.items()]
        insertions = [(anchor, lines)]
        for section in new.sections:
            alike = [b.node for b in block.all(section.type)]
            insertions.append((alike[-1] if alike else anchor, ["", *hcl_lines(section, step)]))
        splices = []
        for after, lines in insertions:
            sibling = after.start_byte if after != opening else first
            indent = indent_at(self._content, sibling) if items else outer + step
            position = self._next_line(self._range_of(after)[1])
            splices.append(Splice(position, position, text(lines, indent)))
        return splices

    def _next_line(self, position: int) -> int:
        rest = _REST_OF_LINE.match(self._content, position)
        return rest.end() if rest else position

    def _step(self, node: Node) -> str:
        """One level of indentation, as the blocks around this one have it."""
        inner = indent_at(self._content, node.start_byte)
        while node.parent and (node := node.parent):
            outer = indent_at(self._content, node.start_byte)
            if node.type == "block" and inner.startswith(outer) and inner != outer:
                return inner.removeprefix(outer)
        return "  "

    def _aligned_width(self, attributes: list[Attribute]) -> int:
        """The width that names are padded to, if the last two line up their `=`."""
        widths = {parts(a.node)[1].start_byte - a.node.start_byte - 1 for a in attributes[-2:]}
        return max(widths.pop(), 1) if len(attributes) > 1 and len(widths) == 1 else 1


def _block(section: Section) -> Block:
    assert isinstance(section.origin, Block)
    return section.origin
