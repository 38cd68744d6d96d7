"""A job file's variables and locals, worked out only when something needs them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property

from tree_sitter import Node

from core.errors import InputError, Problem
from core.formats.syntax.hcl.evaluate import Scope
from core.formats.syntax.hcl.functions import CONVERSIONS
from core.formats.syntax.hcl.syntax import Attribute, Block, parse, walk
from core.formats.syntax.hcl.values import UnknownValueError, Value, as_text, kind_of
from core.formats.syntax.json_spans import documents
from core.formats.syntax.positions import Text

_PLAIN_REFERENCE = re.compile(r'((?:var|local)\.[\w-]+)|"\$\{\s*((?:var|local)\.[\w-]+)\s*\}"')


class UnsetVariableError(UnknownValueError):
    def __init__(self) -> None:
        super().__init__("it uses a variable that has no value")


class Variables:
    def __init__(self, text: Text, root: Block, given: Mapping[str, Value]) -> None:
        self.scope = Scope(text, self)
        self.given = given
        self.declared = {block.labels[0]: block for block in root.all("variable") if block.labels}
        self.definitions: dict[str, Attribute | None] = {
            f"var.{name}": block.attributes.get("default") for name, block in self.declared.items()
        }
        for prefix, block_type in (("var", "variables"), ("local", "locals")):
            for block in root.all(block_type):
                self.definitions |= {f"{prefix}.{name}": a for name, a in block.attributes.items()}
        self._root = root
        self._values: dict[str, Value] = {}
        self._pending: set[str] = set()

    def value_of(self, root: str, name: str) -> Value:
        reference = f"{root}.{name}"
        if reference not in self.definitions:
            raise ValueError(f"{reference} is not declared in this file")
        if reference in self._pending:
            raise ValueError(f"{reference} depends on itself")
        if reference not in self._values:
            self._pending.add(reference)
            try:
                self._values[reference] = self._work_out(root, name)
            except ValueError as error:
                raise ValueError(f"in {reference}, {error}") from error
            finally:
                self._pending.remove(reference)
        return self._values[reference]

    def type_of(self, name: str) -> str:
        written = self.declared[name].attributes.get("type") if name in self.declared else None
        return self.scope.text.of(written.expression).strip('"') if written else ""

    def references(self, node: Node) -> Iterator[str]:
        """Each use of a variable or local under a node, such as `var.ceiling`."""
        text = self.scope.text
        for part in walk(node):
            if part.type == "variable_expr" and text.of(part) in ("var", "local"):
                step = part.next_sibling or (part.parent and part.parent.next_sibling)
                name = text.of(step).strip('.[]" ') if step else ""
                yield f"{text.of(part)}.{name}"

    def needed_by(self, *nodes: Node) -> set[str]:
        """The variables and locals that these use, directly or through locals."""
        needed = list({reference for node in nodes for reference in self.references(node)})
        for reference in needed:
            if definition := self.definitions.get(reference):
                needed += [r for r in set(self.references(definition.node)) if r not in needed]
        return set(needed)

    def sole_source(self, attribute: Attribute, value: Value) -> tuple[str, str]:
        """The variable or local to change so that only this attribute gets a new value.

        Where there is none, the second result says why.
        """
        reference = ""
        definition: Attribute | None = attribute
        while definition and any(self.references(definition.node)):
            plain = _PLAIN_REFERENCE.fullmatch(self.scope.text.of(definition.expression).strip())
            if not plain:
                return "", "the value was worked out by an expression"
            reference = plain[1] or plain[2]
            if self._uses[reference] > 1:
                return "", f"something else uses {reference} too"
            definition = self.definitions.get(reference)
        root, _, name = reference.partition(".")
        if root == "var" and name in self.given:
            return "", f"{reference} is set when the job is run"
        if root == "var" and not self._is_valid(name, value):
            return "", f"the validation of {reference} may not allow that value"
        return reference, ""

    def _is_valid(self, name: str, value: Value) -> bool:
        rules = self.declared[name].all("validation") if name in self.declared else []
        trial = Variables(self.scope.text, self._root, {name: as_text(value)}).scope
        try:
            return all(trial.evaluate(rule.attributes["condition"].expression) for rule in rules)
        except (ValueError, KeyError, UnknownValueError):
            return False

    @cached_property
    def _uses(self) -> Counter[str]:
        """A variable's own validation block is not a use."""
        blocks = (block for block in self._root.blocks if block.type != "variable")
        return Counter(reference for block in blocks for reference in self.references(block.node))

    def _work_out(self, root: str, name: str) -> Value:
        definition = self.definitions[f"{root}.{name}"]
        if root == "local" and definition:
            return self.scope.evaluate(definition.expression)
        default = self.scope.evaluate(definition.expression) if definition else None
        declared_type = self.type_of(name) or _plain_type(default)
        if name in self.given:
            value = self.given[name]
            if isinstance(value, str) and declared_type not in CONVERSIONS:
                value = _typed_in(value)
            elif default is None and not self.type_of(name):
                return value
        elif definition:
            value = default
        else:
            raise UnsetVariableError
        convert = CONVERSIONS.get(declared_type)
        return convert(value) if convert and value is not None else value


def _plain_type(default: Value) -> str:
    """With no declared type, a variable takes its default's."""
    if isinstance(default, list | dict):
        return ""
    if isinstance(default, str | None):
        return "string"
    return "bool" if isinstance(default, bool) else "number"


def _typed_in(written: str) -> Value:
    text = Text("", f"value = {written}".encode())
    try:
        return Scope(text).evaluate(parse(text).attributes["value"].expression)
    except InputError as error:
        raise ValueError(f"{kind_of(written)} is not an HCL value") from error


def values_in(text: Text) -> dict[str, Value]:
    """Read a file that `nomad job run -var-file` takes, in HCL or JSON."""
    if text.content.lstrip().startswith(b"{"):
        return {member.key: member.value for one in documents(text) for member in one.children}
    root, scope = parse(text), Scope(text)
    values: dict[str, Value] = {}
    problems: list[Problem] = []
    for block in root.blocks[:1]:
        message = f"a variable file holds only lines of NAME = VALUE, and no {block.type} block"
        problems.append(text.problem(block.node.start_byte, message))
    for name, attribute in root.attributes.items():
        try:
            values[name] = scope.evaluate(attribute.expression)
        except ValueError:
            message = f"{name} must be a plain value, with text in quotes"
            problems.append(text.problem(attribute.node.start_byte, message))
    if problems:
        raise InputError(*problems)
    return values
