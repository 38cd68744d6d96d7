"""Arrays and frames as `.npy` members, each named by the SHA-256 of its content.

No member is compressed or encoded in itself, so its size is what it takes in memory.
"""

import hashlib
import io
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.lib import format as npy
from numpy.typing import NDArray

MEMBER_NAME = re.compile(r"[0-9a-f]{64}\.npy")
_DTYPES = ("|b1", "|u1", "|i1", "<i2", "<i4", "<i8", "<f8")

Array = NDArray[Any]
Node = dict[str, Any]


class Member(NamedTuple):
    """A file's content in two parts, so that the array need not be copied."""

    header: bytes
    data: memoryview

    @property
    def size(self) -> int:
        return len(self.header) + len(self.data)


Members = dict[str, Member]


def pack_array(array: Array, members: Members) -> str:
    array, header = np.ascontiguousarray(array), io.BytesIO()
    if array.ndim != 1 or array.dtype.str not in _DTYPES:
        raise TypeError(f"the format has no {array.ndim}-dimensional arrays of {array.dtype}")
    npy.write_array_header_1_0(header, npy.header_data_from_array_1_0(array))
    member = Member(header.getvalue(), array.view(np.uint8).data)
    digest = hashlib.sha256(member.header)
    digest.update(member.data)
    members[name := f"{digest.hexdigest()}.npy"] = member
    return name


def unpack_array(name: str, content: bytes) -> Array:
    if f"{hashlib.sha256(content).hexdigest()}.npy" != name:
        raise ValueError(f"{name[:12]}… does not match its checksum")
    # np.load would evaluate the header, and allocate whatever length it claims.
    start = 10 + int.from_bytes(content[8:10], "little")
    dtype = next((one for one in _DTYPES if f"'{one}'".encode() in content[:start]), None)
    if not content.startswith(npy.magic(1, 0)) or dtype is None:
        raise ValueError(f"{name[:12]}… is not an array of numbers")
    array = np.frombuffer(content, dtype, offset=start)
    if f"({len(array)},)".encode() not in content[:start]:
        raise ValueError(f"{name[:12]}… does not have the shape that it states")
    # A copy is aligned and writable, as the kernels were compiled to expect.
    return array != 0 if dtype == "|b1" else array.copy()


def pack_frame(frame: pd.DataFrame, members: Members) -> Node:
    return {str(name): _pack_column(column, members) for name, column in frame.items()}


def unpack_frame(node: Node, array: Callable[[str], Array]) -> pd.DataFrame:
    columns = {name: _unpack_column(column, array) for name, column in node.items()}
    return pd.DataFrame(columns, copy=False)


def _pack_column(column: "pd.Series[Any]", members: Members) -> Node:
    values = column.array
    if isinstance(values, pd.Categorical):
        labels = _pack_text(values.categories.array, members)
        return {"codes": pack_array(values.codes, members), **labels}
    if isinstance(column.dtype, pd.StringDtype):
        return _pack_text(values, members)
    return {"values": pack_array(column.to_numpy(), members)}


def _unpack_column(node: Node, array: Callable[[str], Array]) -> Any:
    if "values" in node:
        return array(node["values"])
    text = _unpack_text(array(node["offsets"]), array(node["text"]))
    if "codes" in node:
        return pd.Categorical.from_codes(array(node["codes"]), pd.Index(text))
    return text


def _pack_text(values: Any, members: Members) -> Node:
    text = pa.chunked_array(pa.array(pd.array(values, dtype="str"))).combine_chunks()
    _, offset_buffer, data = text.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[text.offset : text.offset + len(text) + 1]
    utf8 = np.frombuffer(data, np.uint8)[offsets[0] : offsets[-1]]
    return {"offsets": pack_array(offsets - offsets[0], members), "text": pack_array(utf8, members)}


def _unpack_text(offsets: Array, utf8: Array) -> Any:
    if offsets.dtype != np.int64 or utf8.dtype != np.uint8 or not len(offsets):
        raise ValueError("a text column needs 64-bit offsets into bytes")
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(utf8)]
    text = pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)
    text.validate(full=True)
    return pd.array(text, dtype="str")
