"""The two bases of every value in `core`."""

import hashlib
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


class Frozen(BaseModel):
    """An immutable value. Fields hold tuples, not lists or dicts, so that it can key a cache."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="strings")

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with some fields changed."""
        return type(self)(**(self._fields() | changes))

    def __eq__(self, other: object) -> bool:
        # pydantic would compare cached properties too, and those may hold arrays.
        return type(other) is type(self) and self._fields() == other._fields()

    def __hash__(self) -> int:
        return hash(tuple(self._fields().values()))

    def _fields(self) -> dict[str, Any]:
        return {name: self.__dict__[name] for name in self.__pydantic_fields__}


class Columnar(Frozen):
    """A value with NumPy arrays or frames as fields, compared by a digest of all its content."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for name in type(self).model_fields:
            digest.update(hashlib.sha256(_content(getattr(self, name))).digest())
        return digest.hexdigest()

    @property
    def size_bytes(self) -> int:
        values = self._fields().values()
        arrays = sum(value.nbytes for value in values if isinstance(value, np.ndarray))
        frames = (value for value in values if isinstance(value, pd.DataFrame))
        return arrays + sum(int(frame.memory_usage().sum()) for frame in frames)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, type(self)) and self.digest == other.digest)

    def __repr__(self) -> str:
        # The digest of a value that holds this one uses this repr, and NumPy's would be cut short.
        return f"{type(self).__name__}({self.digest})"


def _content(value: object) -> bytes:
    if isinstance(value, pd.DataFrame):
        rows = pd.util.hash_pandas_object(value).to_numpy()
        return repr(list(value.columns)).encode() + rows.tobytes()
    if isinstance(value, np.ndarray):
        return value.tobytes()
    return repr(value).encode()
