"""The base of every result."""

import functools
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

import numpy as np

from convexdet._core.base.arrays import set_fields
from convexdet._inputs import FloatArray

if TYPE_CHECKING:
    cached_property = functools.cached_property
else:

    class cached_property(functools.cached_property):
        """Without Python 3.11's lock, which is slow and is shared by all instances."""

        def __get__(self, instance, owner=None):
            return self if instance is None else vars(instance).setdefault(self.attrname, self.func(instance))


class Result:
    """Immutable and picklable, with read-only arrays.

    A subclass annotates its fields and passes them as keywords; it derives the rest lazily, with
    `cached_property`. Unlike a frozen dataclass this costs nothing at import.
    """

    _shown: ClassVar[tuple[str, ...]] = ()  # the attributes that repr prints

    def __init__(self, **fields: Any) -> None:
        set_fields(self, fields)

    def __setstate__(self, fields: dict[str, Any]) -> None:
        set_fields(self, fields)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} is immutable")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} is immutable")

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__}("]
        with np.printoptions(precision=6, threshold=40, linewidth=90):
            for name in self._shown:
                value = getattr(self, name)
                text = f"{value:.10g}" if isinstance(value, float) else str(value)
                lines.append(f"    {name}=" + text.replace("\n", "\n" + " " * (len(name) + 5)) + ",")
        return "\n".join([*lines, ")"])


def read_only(array: FloatArray) -> FloatArray:
    """Lock an array that a result derives lazily. It must be the result's own, never the caller's."""
    array.setflags(False)  # type: ignore[call-arg]
    return array
