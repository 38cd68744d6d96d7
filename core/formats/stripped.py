"""A file cut down to its scaling blocks, since the rest of a job file often holds secrets."""

from collections.abc import Iterator
from dataclasses import replace

from core.formats.editing.hcl import HclEditor
from core.formats.editing.splices import Splice, indent_at, spliced
from core.formats.hcl.syntax import Attribute, Block, Text, walk
from core.formats.hcl.values import Value
from core.formats.hcl.write import is_name, literal
from core.formats.policies import is_json, read_named, text_of
from core.formats.scaling_blocks.tree import ScalingBlock, Section
from core.formats.scaling_blocks.write import hcl_lines
from core.scaling.policy import PolicySource

HEADER = "# Scaling blocks only. The rest of the file was left out: this is not a job to deploy.\n"


def scaling_only(source: PolicySource) -> PolicySource:
    """HCL that reads to the same policies. Variables are replaced by their values.

    Blocks that do not load as a policy are left out, like everything else.
    """
    text = text_of(source)
    readings = read_named(source).values()
    blocks = [reading.block for reading in readings if reading.policy and not reading.faults]
    is_job = any(r.block.form != "standalone" or r.block.template for r in readings)
    written = "\n".join(_placed(block, _block_text(block, text)) for block in blocks)
    return PolicySource(
        file_name=source.file_name.removesuffix(".json") + ".hcl" * is_json(text),
        content=(HEADER * (is_job or is_stripped(source)) + written).encode(errors="replace"),
        options=source.options.replace(variables=()),
    )


def is_stripped(source: PolicySource) -> bool:
    return source.content.startswith(HEADER.strip().encode())


def _placed(block: ScalingBlock, scaling: str) -> str:
    if not block.target:
        return scaling.lstrip() + "\n"
    namespace, job, group = (literal(value) for _, value in block.target.config)
    count = block.group.value("count") if block.group else None
    counted = "" if count is None else f"    count = {literal(count)}\n"
    return (
        f"job {job} {{\n  namespace = {namespace}\n  group {group} {{\n"
        f"{counted}{scaling}\n  }}\n}}\n"
    )


def _block_text(block: ScalingBlock, file: Text) -> str:
    section, origin = block.section, block.section.origin
    if (
        block.template
        or not isinstance(origin, Block)
        or file.of(origin.node.children[0]) != "scaling"
    ):
        # JSON, a template and a dynamic block cannot stand as they are written.
        indent = "    " if block.target else ""
        return "\n".join((indent + line).rstrip() for line in hcl_lines(_known(section)))
    editor = HclEditor(file)
    for attribute, value in _computed(section):
        editor.replace(attribute, value)
    start, end = editor.range_of(origin.node)
    outside = [Splice(0, start, ""), Splice(end, len(file.content), "")]
    return (
        indent_at(file.content, start) + spliced(file.content, outside + editor.splices()).decode()
    )


def _computed(section: Section) -> Iterator[tuple[Attribute, Value]]:
    for setting in section.settings.values():
        attribute = setting.origin
        if isinstance(attribute, Attribute) and any(
            node.type == "variable_expr" for node in walk(attribute.expression)
        ):
            yield attribute, setting.value
    for inner in section.sections:
        yield from _computed(inner)


def _known(section: Section) -> Section:
    """JSON has nulls for what is unset, and may have names that HCL cannot spell."""
    settings = {
        name: setting
        for name, setting in section.settings.items()
        if setting.value is not None and is_name(name)
    }
    return replace(section, settings=settings, sections=list(map(_known, section.sections)))
