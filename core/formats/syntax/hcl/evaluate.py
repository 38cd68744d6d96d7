"""Work out HCL expressions as Nomad does."""

import math
import operator
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Protocol

from tree_sitter import Node

from core.formats.syntax.hcl.functions import FUNCTIONS
from core.formats.syntax.hcl.syntax import literal_pieces, parts
from core.formats.syntax.hcl.values import (
    UnknownValueError,
    Value,
    as_bool,
    as_list,
    as_number,
    as_text,
    entries,
    equal,
    item_of,
)
from core.formats.syntax.positions import Text

_MOST_WORK = 2_000_000
_LONGEST_NUMBER_BITS = 4096
_LOOSEST_FIRST = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="), ("+", "-"), "*/%")
_PRECEDENCE = {mark: rank for rank, marks in enumerate(_LOOSEST_FIRST) for mark in marks}
_ON_NUMBERS: dict[str, Callable[[Fraction, Fraction], Fraction | bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": lambda left, right: left - right * math.trunc(left / right),
}
_STEPS = ("get_attr", "index", "splat")

Lazy = Callable[[], Value]


class Names(Protocol):
    """A job file's variables and locals."""

    def value_of(self, root: str, name: str) -> Value: ...


@dataclass
class _Budget:
    """Loops, and locals built from locals, can ask for far more work than a file's size."""

    left: int = _MOST_WORK

    def spend(self, value: Value) -> None:
        self.left -= 1 + len(value) // 8 if isinstance(value, str) else 1
        too_long = isinstance(value, Fraction) and (
            max(abs(value.numerator), value.denominator).bit_length() > _LONGEST_NUMBER_BITS
        )
        if self.left < 0 or too_long:
            raise ValueError("this expression is too large to work out")
        if isinstance(value, list | dict):
            for item in value.values() if isinstance(value, dict) else value:
                self.spend(item)


@dataclass(frozen=True)
class Scope:
    """What an expression can see. With no `names`, it is in a standalone policy file."""

    text: Text
    names: Names | None = None
    bound: Mapping[str, Value] = field(default_factory=dict)
    budget: _Budget = field(default_factory=_Budget)
    stand_in: str = ""
    """If set, a template's part that has no value gives this text, instead of failing."""

    def binding(self, values: Mapping[str, Value]) -> "Scope":
        return replace(self, bound={**self.bound, **values})

    def evaluate(self, expression: Node) -> Value:
        """Raises ValueError or UnknownValueError, which say what is wrong."""
        value = self._conditional(deque(_tokens(expression)))()
        self.budget.spend(value)
        return value

    def pieces(self, string: Node) -> Iterator[tuple[int, int, str]]:
        """A quoted string or heredoc: the range of each piece, and the text that it gives."""
        children = parts(string)
        if string.type != "heredoc_template":
            start, end = children[0].end_byte, children[-1].end_byte - 1
            return self._pieces(children, start, end, quoted=True)
        start = self.text.content.index(b"\n", children[0].end_byte) + 1
        end = self.text.content.rindex(b"\n", 0, children[-1].end_byte - 1) + 1
        return self._pieces(children, start, end, quoted=False)

    def _conditional(self, tokens: deque[Node]) -> Lazy:
        condition = self._operation(tokens, 0)
        if not tokens or tokens[0].type != "?":
            return condition
        tokens.popleft()
        chosen = self._conditional(tokens)
        tokens.popleft()
        otherwise = self._conditional(tokens)
        return lambda: chosen() if as_bool(condition()) else otherwise()

    def _operation(self, tokens: deque[Node], loosest: int) -> Lazy:
        left = self._term(tokens)
        while tokens and (rank := _PRECEDENCE.get(tokens[0].type, -1)) >= loosest:
            mark = tokens.popleft().type
            left = _operate(mark, left, self._operation(tokens, rank + 1))
        return left

    def _term(self, tokens: deque[Node]) -> Lazy:
        first = tokens.popleft()
        if first.type in ("-", "!"):
            term = self._term(tokens)
            return lambda: -as_number(term()) if first.type == "-" else not as_bool(term())
        inner = None
        if first.type == "(":
            inner = self._conditional(tokens)
            tokens.popleft()
        steps = []
        while tokens and tokens[0].type in _STEPS:
            steps.append(tokens.popleft())
        if first.type == "variable_expr":
            return lambda: self._reference(first, steps)
        return lambda: self._follow(inner() if inner else self._primary(first), steps)

    def _reference(self, root: Node, steps: list[Node]) -> Value:
        name = self.text.of(root)
        if name in self.bound:
            return self._follow(self.bound[name], steps)
        written = name + "".join(map(self.text.of, steps))
        if self.names is None:
            raise ValueError(
                f"{written} has no value: a policy file has no variables. Put text in quotes, "
                "and write $${ for a literal ${"
            )
        if name in ("var", "local") and steps:
            return self._follow(self.names.value_of(name, as_text(self._key(steps[0]))), steps[1:])
        # Nomad leaves names that it does not know, such as NOMAD_JOB_NAME, for run time.
        return f"${{{written}}}"

    def _key(self, step: Node) -> Value:
        inner = parts(step)[-1]
        if inner.type == "new_index":
            return self.evaluate(parts(inner)[1])
        return self.text.of(inner).lstrip(".")

    def _follow(self, value: Value, steps: list[Node]) -> Value:
        for step in steps:
            if step.type == "splat":
                each = parts(parts(step)[0])[1:]
                value = [self._follow(item, each) for item in as_list(value)]
            else:
                value = item_of(value, self._key(step))
        return value

    def _primary(self, node: Node) -> Value:
        if node.type == "function_call":
            return self._call(node)
        node = parts(node)[0]
        expressions = [child for child in node.children if child.type == "expression"]
        match node.type:
            case "numeric_lit":
                return as_number(self.text.of(node))
            case "bool_lit":
                return self.text.of(node) == "true"
            case "null_lit":
                return None
            case "tuple":
                return [self.evaluate(item) for item in expressions]
            case "object":
                members = [parts(item) for item in node.children if item.type == "object_elem"]
                return {self.object_key(key): self.evaluate(value) for key, _, value in members}
            case "for_tuple_expr":
                return [scope.evaluate(expressions[0]) for scope in self._loop(node)]
            case "for_object_expr":
                key, value = expressions
                return {as_text(s.evaluate(key)): s.evaluate(value) for s in self._loop(node)}
        return self._string(node)

    def object_key(self, key: Node) -> str:
        is_name = [child.type for child in parts(key)] == ["variable_expr"]
        return self.text.of(key) if is_name else as_text(self.evaluate(key))

    def _loop(self, node: Node) -> Iterator["Scope"]:
        intro = next(n for n in node.children if n.type in ("for_intro", "template_for_start"))
        names = [self.text.of(child) for child in intro.children if child.type == "identifier"]
        filters = [_expression_in(child) for child in node.children if child.type == "for_cond"]
        for entry in entries(self.evaluate(_expression_in(intro))):
            scope = self.binding(dict(zip(names, entry[-len(names) :], strict=True)))
            if all(as_bool(scope.evaluate(condition)) for condition in filters):
                yield scope

    def _call(self, call: Node) -> Value:
        name = self.text.of(call.children[0])
        if self.names is None and name != "jsonencode":
            raise ValueError(f"a policy file can call only jsonencode(), not {name}()")
        listed = [a for n in call.children if n.type == "function_arguments" for a in n.children]
        expressions = [argument for argument in listed if argument.type == "expression"]
        if name == "try":
            for expression in expressions[:-1]:
                try:
                    return self.evaluate(expression)
                except ValueError:
                    continue
            return self.evaluate(expressions[-1]) if expressions else None
        if name not in FUNCTIONS:
            raise UnknownValueError(
                f"Setpoint cannot work out {name}(). Write the value itself, or load the JSON "
                "that `nomad job run -output` prints"
            )
        arguments = [self.evaluate(expression) for expression in expressions]
        if listed and listed[-1].type == "ellipsis":
            arguments += as_list(arguments.pop())
        try:
            return FUNCTIONS[name](*arguments)
        except (TypeError, IndexError, ArithmeticError) as error:
            raise ValueError(f"{name}() cannot take these arguments") from error

    def _string(self, string: Node) -> Value:
        children = parts(string)
        if [child.type for child in children[1:-1]] == ["template_interpolation"] and (
            re.fullmatch(r'"\$\{.*\}"', self.text.of(string).strip(), re.DOTALL)
        ):
            # A string that is only one interpolation gives that value, of whatever type.
            return self.evaluate(_expression_in(children[1]))
        text = "".join(piece for _, _, piece in self.pieces(string))
        return _flush(text) if self.text.of(children[0]).strip() == "<<-" else text

    def _pieces(
        self, nodes: list[Node], start: int, end: int, *, quoted: bool
    ) -> Iterator[tuple[int, int, str]]:
        # tree-sitter's literals lose their spaces, so take what lies between the other parts.
        for node in nodes:
            if node.type in ("template_interpolation", "template_directive"):
                opening = self._opening(node)
                if not self.text.content.startswith((b"${", b"%{"), opening):
                    continue  # A long text, which was parsed as one interpolation.
                yield from self._literal(start, opening, quoted=quoted)
                yield opening, (start := node.end_byte), self._filled(node, quoted=quoted)
        yield from self._literal(start, end, quoted=quoted)

    def _filled(self, node: Node, *, quoted: bool) -> str:
        if self.stand_in:
            try:
                return replace(self, stand_in="")._filled(node, quoted=quoted)
            except UnknownValueError:
                return self.stand_in
        if node.type == "template_directive":
            return self._directive(parts(node)[0], quoted=quoted)
        return as_text(self.evaluate(_expression_in(node)))

    def _opening(self, node: Node) -> int:
        # The node may begin in the text before it, but its first token ends with `${` or `${~`.
        while node.children:
            node = node.children[0]
        return node.end_byte - 2 - (node.text or b"").endswith(b"~")

    def _literal(self, start: int, end: int, *, quoted: bool) -> Iterator[tuple[int, int, str]]:
        content = self.text.content
        raw = content[start:end]
        # `~` strips the spaces beside it, but in a heredoc no further than one line.
        if content[start - 2 : start] == b"~}":
            line, newline, rest = raw.partition(b"\n")
            raw = (line + newline).lstrip() + rest
            start = end - len(raw)
        if content[end : end + 3] in (b"${~", b"%{~"):
            last_line = raw.rfind(b"\n", 0, -1) + 1
            raw = raw[:last_line] + raw[last_line:].rstrip()
        for written, meant in literal_pieces(raw.decode(), quoted=quoted):
            yield start, (start := start + len(written.encode())), meant

    def _directive(self, node: Node, *, quoted: bool) -> str:
        children = parts(node)
        marks = [0, *(i for i, n in enumerate(children) if n.type == "template_else_intro"), -1]

        def render(scope: Scope, branch: int) -> str:
            first, last = marks[branch : branch + 2]
            start, end = children[first].end_byte, self._opening(children[last])
            pieces = scope._pieces(children[first:last], start, end, quoted=quoted)
            self.budget.spend(text := "".join(piece for _, _, piece in pieces))
            return text

        if node.type == "template_for":
            return "".join(render(scope, 0) for scope in self._loop(node))
        if as_bool(self.evaluate(_expression_in(children[0]))):
            return render(self, 0)
        return render(self, 1) if len(marks) == 3 else ""


def _tokens(node: Node) -> Iterator[Node]:
    """Flatten operators, since tree-sitter groups some of them differently from HCL."""
    if node.type == "expression" or node.type.endswith(("operation", "conditional")):
        for child in parts(node):
            yield from _tokens(child)
    else:
        yield node


def _expression_in(node: Node) -> Node:
    return next(child for child in node.children if child.type == "expression")


def _operate(mark: str, left: Lazy, right: Lazy) -> Lazy:
    def result() -> Value:
        if mark in ("==", "!="):
            return equal(left(), right()) == (mark == "==")
        if mark in ("&&", "||"):
            return (all if mark == "&&" else any)(as_bool(side()) for side in (left, right))
        try:
            return _ON_NUMBERS[mark](as_number(left()), as_number(right()))
        except ZeroDivisionError as error:
            raise ValueError("this divides by zero") from error

    return result


def _flush(text: str) -> str:
    """Remove the indentation that all of a `<<-` heredoc's lines share. Blank lines stay."""
    lines = text.split("\n")
    shared = min((len(line) - len(line.lstrip()) for line in lines if line.strip()), default=0)
    return "\n".join(line[shared:] if line.strip() else line for line in lines)
