"""Keep a large file from costing the parsers more than a real job does.

A scan tells the plain text in strings and heredocs from the code around it. It never judges syntax.
"""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

MOST_CODE = 500_000
MOST_INTERPOLATIONS = 20_000
_SMALL_FILE = 20_000
_SHORT_RUN, _LONG_RUN = 8, 256
_IN_CODE = re.compile(
    rb"""
      (?P<comment> ^[ \t]*+ (?: (?P<lines> (?:\#|//)[^\n]*+ (?:\n[ \t]*+(?:\#|//)[^\n]*+)*+ )
                             | /\*(?s:.*?)(?:\*/|(?P<unclosed>\Z)) ) )
    | (?:\#|//)[^\n]*+ | /\*(?s:.*?)(?:\*/|\Z)  # Counted as code: random bytes soon hold a `#`.
    | <<-?(?P<mark>[\w-]++)\r?\n | ["{}]
    """,
    re.VERBOSE | re.MULTILINE,
)
_IN_STRING = re.compile(rb'\\.|\$\$\{|%%\{|(?P<opening>[$%]\{)|(?P<end>["\n])')
_IN_HEREDOC = re.compile(
    rb"\$\$\{|%%\{|(?P<opening>[$%]\{)|^[ \t]*+(?P<end>[\w-]++)[ \t]*+(?=\r?$)", re.MULTILINE
)
_LONE_MARK = re.compile(rb"[$%](?<![\\$%].)(?![$%{])")
_STAND_INS = bytes.maketrans(b"$%", b"@+")
_BLANKS = bytes(byte if byte in b"\r\n" else ord(" ") for byte in range(256))


class Run(NamedTuple):
    """Plain text between a string's ends and its interpolations, or lines of comments."""

    start: int
    end: int
    kind: Literal["string", "heredoc", "comments"]


@dataclass
class _Text:
    """A string or a heredoc that has begun."""

    end_mark: bytes
    runs: list[Run] = field(default_factory=list)
    braces: int = 0
    """How many are open, inside an interpolation."""


class _Scan:
    def __init__(self, content: bytes) -> None:
        self.runs: list[Run] = []
        self._content = content
        self._open: list[_Text] = []
        self._code = self._interpolations = 0
        position = 0
        while position < len(content):
            in_text = self._open and not self._open[-1].braces
            position = self._through_text(position) if in_text else self._through_code(position)
        for run in (run for text in self._open for run in text.runs):
            self._count(run.start, run.end)

    def _through_code(self, start: int) -> int:
        token = _IN_CODE.search(self._content, start)
        end = token.end() if token else len(self._content)
        is_comment = token and token["comment"] and token["unclosed"] is None
        self._count(start, token.start() if token and is_comment else end)
        if token and token["lines"]:
            self.runs.append(Run(*token.span("lines"), "comments"))
        elif token and (token["mark"] or token[0] == b'"'):
            self._open.append(_Text(token["mark"] or b'"'))
        elif token and self._open:
            self._open[-1].braces += (token[0] == b"{") - (token[0] == b"}")
        return end

    def _through_text(self, start: int) -> int:
        text = self._open[-1]
        kind: Literal["string", "heredoc"] = "string" if text.end_mark == b'"' else "heredoc"
        tokens = (_IN_STRING if kind == "string" else _IN_HEREDOC).finditer(self._content, start)
        token = next(
            (t for t in tokens if t["opening"] or t["end"] in (text.end_mark, b"\n")), None
        )
        if token is None or token["end"] == b"\n":
            end = token.end() if token else len(self._content)
            for run in (*self._open.pop().runs, Run(start, end, kind)):
                self._count(run.start, run.end)
            return end
        text.runs.append(Run(start, token.start(), kind))
        self._count(*token.span())
        if token["end"]:
            self.runs += (r for r in self._open.pop().runs if r.end - r.start > _SHORT_RUN)
            return token.end()
        text.braces = 1
        self._interpolations += 1
        if self._interpolations > MOST_INTERPOLATIONS:
            raise ValueError(f"it has over {MOST_INTERPOLATIONS:,} interpolations in its strings")
        return token.end()

    def _count(self, start: int, end: int) -> None:
        self._code += len(self._content[start:end].translate(None, b" \t\r\n"))
        if self._code > MOST_CODE:
            raise ValueError(
                f"it has over {MOST_CODE:,} characters outside strings, heredocs and comments"
            )


def plain_runs(content: bytes) -> list[Run]:
    """Those that are worth sparing the parsers. Raises ValueError if the rest is too much."""
    return sorted(_Scan(content).runs) if len(content) > _SMALL_FILE else []


def blanked(content: bytes, runs: list[Run]) -> bytes:
    """The same syntax at the same positions, for tree-sitter.

    That keeps a node for each comment and each character of a text, but none for a space. After a
    syntax error, though, it takes quadratic time over spaces. So a long text becomes one comment,
    in an interpolation that the real text does not have.
    """
    blank = bytearray(content)
    for start, end, kind in runs:
        text = content[start:end]
        if kind == "comments":
            blank[start:end] = text.replace(b"\n", b" ")
        elif len(text) > _LONG_RUN:
            closing = b"*/0}\n" if kind == "heredoc" else b"*/0}"
            blank[start:end] = b"${/*".ljust(len(text) - len(closing), b".") + closing
        else:
            blank[start:end] = text.translate(_BLANKS).replace(b" ", b".", 1)
    return bytes(blank)


def lightened(content: bytes, runs: list[Run]) -> bytes:
    """The same syntax on the same lines, for HashiCorp's parser.

    That splits a text at each line end, `$` and `%`, and joins the pieces in quadratic time. The
    marks' stand-ins are as valid as they are in code, and plain in a text.
    """
    pieces, done = [], 0
    for start, end, kind in runs:
        if kind == "string":
            continue
        line_ends = b"\n" * content.count(b"\n", start, end)
        if kind == "heredoc":
            # Inside an interpolation, line ends cost nothing.
            line_ends = b"${" + line_ends[1:] + b"0}\n" if line_ends else b"."
        pieces += [content[done:start], line_ends]
        done = end
    content = b"".join([*pieces, content[done:]])
    return _LONE_MARK.sub(lambda mark: mark[0].translate(_STAND_INS), content)
