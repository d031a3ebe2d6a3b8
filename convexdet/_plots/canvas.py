"""What the pictures share. This is the one place that imports Matplotlib."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path

    from matplotlib.axes import Axes

    from convexdet._inputs import FloatArray


def require_matplotlib(module: str = "figure") -> Any:
    try:
        return import_module(f"matplotlib.{module}")
    except ImportError as error:
        message = "plots need Matplotlib: `pip install matplotlib`, or install the extra convexdet[plot]"
        raise ImportError(message) from error


def axes_or_new(ax: Axes | None) -> Axes:
    return require_matplotlib("pyplot").figure(layout="constrained").gca() if ax is None else ax


def colour_map(ax: Axes, points: FloatArray, values: FloatArray, label: str) -> None:
    """Values at points of a plane: as tiles where the points form a whole mesh, and otherwise as dots."""
    (x, column), (y, row) = (np.unique(coordinate, return_inverse=True) for coordinate in points.T)
    cells = row * len(x) + column
    if min(len(x), len(y)) > 1 and len(np.unique(cells)) == len(points) == len(x) * len(y):
        drawn: Any = ax.pcolormesh(x, y, values[np.argsort(cells)].reshape(len(y), len(x)))
    else:
        drawn = ax.scatter(points[:, 0], points[:, 1], c=values)
    ax.figure.colorbar(drawn, ax=ax, label=label)


def save(draw: Callable[[Axes], object], title: str, path: Path) -> None:
    """Draw into a file. It needs no display, and leaves pyplot's state alone."""
    figure = require_matplotlib().Figure(figsize=(7, 4.5), layout="constrained")
    ax = figure.gca()
    draw(ax)
    ax.set_title(title)
    figure.savefig(path, dpi=120)
