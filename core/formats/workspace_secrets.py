"""A workspace as it may be handed to others."""

import re
from collections.abc import Iterator
from typing import Any

from core.formats.editing.hcl import HclEditor
from core.formats.editing.splices import spliced
from core.formats.hcl.syntax import Attribute
from core.formats.policies import read_all, text_of
from core.formats.scaling_blocks.tree import Section
from core.formats.stripped import scaling_only
from core.model import Columnar, Frozen
from core.scaling.policy import PolicySource, Target

_CREDENTIAL = re.compile("token|secret|password|access_key|api_key", re.IGNORECASE)
_REMOVED = "removed"


def shareable(value: Any) -> Any:
    """Cut every job file in a value down to its scaling blocks, and blank their credentials."""
    match value:
        case PolicySource():
            return _without_credentials(scaling_only(value))
        case Target():
            config = ((key, _REMOVED if _CREDENTIAL.search(key) else v) for key, v in value.config)
            return value.replace(config=tuple(config))
        case Frozen() if not isinstance(value, Columnar):
            fields = type(value).model_fields
            return value.replace(**{name: shareable(getattr(value, name)) for name in fields})
        case tuple():
            return tuple(map(shareable, value))
    return value


def _without_credentials(source: PolicySource) -> PolicySource:
    text = text_of(source)
    editor = HclEditor(text)
    for reading in read_all(source):
        for attribute in _credentials(reading.block.section):
            editor.replace(attribute, _REMOVED)
    return source.replace(content=spliced(text.content, editor.splices()))


def _credentials(section: Section) -> Iterator[Attribute]:
    for name, setting in section.settings.items():
        if _CREDENTIAL.search(name) and isinstance(setting.origin, Attribute):
            yield setting.origin
    for inner in section.sections:
        yield from _credentials(inner)
