"""What a demo yields: text, tables of values, and figures."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike


class Value(NamedTuple):
    """A number or short vector of ours, and the published one that it should be within ``tolerance`` of."""

    label: str
    ours: ArrayLike
    published: ArrayLike | None = None
    tolerance: float = 0.0
    digits: int = 6

    def agrees(self) -> bool:
        if self.published is None:
            return True
        return bool(np.all(np.abs(np.asarray(self.ours) - np.asarray(self.published)) <= self.tolerance))

    def cells(self) -> list[str]:
        return [
            self.label,
            self._text(self.ours),
            self._text(self.published),
            "" if self.agrees() else "DIFFERS",
        ]

    def _text(self, numbers: ArrayLike | None) -> str:
        if numbers is None:
            return ""
        return " ".join(
            f"{round(number, self.digits) + 0:.{self.digits}f}" for number in np.ravel(numbers).tolist()
        )


class Table(NamedTuple):
    """Values under a title. ``source`` heads the column that ours are compared with."""

    title: str
    values: Sequence[Value]
    source: str = "published"

    def __str__(self) -> str:
        compared = any(value.published is not None for value in self.values)
        rows = [["", "convexdet", self.source, ""]] if compared else []
        rows += [value.cells() for value in self.values]
        label, ours, theirs, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = [f"  {a:<{label}}   {b:>{ours}}   {c:>{theirs}}  {d}".rstrip() for a, b, c, d in rows]
        return "\n".join([self.title, *lines])


class Figure(NamedTuple):
    """A picture that ``--plot`` saves as ``name``.png. ``draw`` gets empty axes."""

    name: str
    title: str
    draw: Callable[[Axes], object]


Item: TypeAlias = str | Table | Figure
