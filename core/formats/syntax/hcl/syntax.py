"""HCL as blocks and attributes that remember their bytes.

HashiCorp's own parser (pygohcl) judges the syntax but gives no positions. tree-sitter gives
positions but is lax, so it only sees text that has passed.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import pygohcl
import tree_sitter_hcl
from tree_sitter import Language, Node, Parser

from core.errors import InputError
from core.formats.limits import MOST_NESTING
from core.formats.syntax.hcl.bulk import blanked, lightened, plain_runs
from core.formats.syntax.positions import Text

_MOST_OPENINGS = 10_000
_HCL = Language(tree_sitter_hcl.language())
_DIAGNOSTIC = re.compile(r"tmp\.hcl:(\d+),[\d,-]+: (.*?)(?=, tmp\.hcl:|\Z)", re.DOTALL)
# tree-sitter misreads exponents and escaped template marks. Stand-ins of the same length keep
# every position, and values are always taken from the real text.
_EXPONENT = re.compile(rb"(?<=[0-9])[eE][+-]?(?=[0-9])")
_ESCAPED_MARK = re.compile(rb"\$\$\{|%%\{")
_ESCAPE = re.compile(r'\$\$\{|%%\{|\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[nrt"\\])')
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass(frozen=True)
class Attribute:
    node: Node

    @property
    def expression(self) -> Node:
        return parts(self.node)[-1]


@dataclass(frozen=True, eq=False)
class Block:
    type: str
    labels: tuple[str, ...]
    node: Node
    attributes: dict[str, Attribute] = field(default_factory=dict)
    blocks: list["Block"] = field(default_factory=list)

    def all(self, block_type: str) -> list["Block"]:
        return [block for block in self.blocks if block.type == block_type]


def parse(text: Text, stand_in: bytes | None = None) -> Block:
    """Parse a file as one nameless block. `stand_in`, of the same length, is parsed instead."""
    content = stand_in or text.content
    try:
        runs = plain_runs(content)
    except ValueError as error:
        message = (
            f"this cannot be read as HCL: {error}, which is the limit. Is it a policy or job file?"
        )
        raise InputError(message, source=text.file_name) from error
    blank = _ESCAPED_MARK.sub(b"___", _without_exponents(blanked(content, runs)))
    # Go recurses on each opening. With many, the tree must first show that they are not nested.
    is_shallow = sum(map(blank.count, b"([{!-?")) <= _MOST_OPENINGS
    if is_shallow:
        _check_syntax(text, lightened(content, runs))
    root = Parser(_HCL).parse(blank + b"\n").root_node
    _limit_nesting(text, root)
    if not (is_shallow or root.has_error):
        _check_syntax(text, lightened(content, runs))
    if root.has_error:
        place = next(node for node in walk(root) if node.is_error or node.is_missing)
        raise InputError(text.problem(place.start_byte, "this cannot be read as HCL"))
    return _block(text, root)


def parts(node: Node) -> list[Node]:
    return [child for child in node.children if child.type != "comment"]


def walk(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(node.children))


def literal_pieces(raw: str, *, quoted: bool) -> Iterator[tuple[str, str]]:
    """Split a string's literal text into pieces, each as written and as meant."""
    done = 0
    for match in _ESCAPE.finditer(raw):
        written = match[0]
        if written[0] != "\\":
            meant = written[1:]
        elif not quoted:
            continue
        elif written[1] in "uU":
            meant = chr(int(written[2:], 16))
        else:
            meant = _CONTROLS.get(written[1], written[1])
        yield raw[done : match.start()], raw[done : match.start()]
        yield written, meant
        done = match.end()
    yield raw[done:], raw[done:]


def unescaped(raw: str, *, quoted: bool = False) -> str:
    return "".join(meant for _, meant in literal_pieces(raw, quoted=quoted))


def _without_exponents(content: bytes) -> bytes:
    return _EXPONENT.sub(lambda match: b"0" * len(match[0]), content)


def _limit_nesting(text: Text, root: Node) -> None:
    """Go's parser recurses, and overflowing its stack would end the whole process."""
    level = [root]
    for _ in range(4 * MOST_NESTING):
        level = [child for node in level for child in node.children]
    if level:
        message = f"this is nested too deeply: the limit is about {MOST_NESTING} levels"
        raise InputError(text.problem(level[0].start_byte, message))


def _check_syntax(text: Text, content: bytes) -> None:
    try:
        pygohcl.loadb(_without_exponents(content) + b"\n")
    except pygohcl.HCLParseError as error:
        by_line: dict[int, str] = {}
        for line, message in _DIAGNOSTIC.findall(str(error)):
            by_line.setdefault(int(line), re.sub(r"tmp\.hcl:(\d+),[\d,-]+", r"line \1", message))
            if message.startswith("Invalid multi-line string"):
                # Every later line would be reported as part of the open string.
                by_line[int(line)] = 'this string is not closed: a " is missing'
                break
        raise InputError(
            *(
                text.problem(text.start_of(line), message.replace("; ", ". ", 1))
                for line, message in by_line.items()
            )
        ) from error
    except (pygohcl.HCLInternalError, ValueError, RecursionError):
        # The syntax passed. What failed is pygohcl's conversion to JSON, which is not used.
        return


def _block(text: Text, node: Node) -> Block:
    names = [_label(text, n) for n in node.children if n.type in ("identifier", "string_lit")]
    block = Block(names[0] if names else "", tuple(names[1:]), node)
    for body in node.children:
        for item in body.children if body.type == "body" else ():
            if item.type == "block":
                block.blocks.append(_block(text, item))
            elif item.type == "attribute":
                block.attributes[text.of(item.children[0])] = Attribute(item)
    return block


def _label(text: Text, node: Node) -> str:
    written = text.of(node)
    return written if node.type == "identifier" else unescaped(written.strip()[1:-1], quoted=True)
