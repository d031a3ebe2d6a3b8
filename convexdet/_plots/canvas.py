"""The one place that imports Matplotlib."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path

    from matplotlib.axes import Axes


def require_matplotlib(module: str = "figure") -> Any:
    try:
        return import_module(f"matplotlib.{module}")
    except ImportError as error:
        message = "plots need Matplotlib: `pip install matplotlib`, or install the extra convexdet[plot]"
        raise ImportError(message) from error


def axes_or_new(ax: Axes | None) -> Axes:
    return require_matplotlib("pyplot").figure(layout="constrained").gca() if ax is None else ax


def save(draw: Callable[[Axes], object], title: str, path: Path) -> None:
    """Draw into a file. It needs no display, and leaves pyplot's state alone."""
    figure = require_matplotlib().Figure(figsize=(7, 4.5), layout="constrained")
    ax = figure.gca()
    draw(ax)
    ax.set_title(title)
    figure.savefig(path, dpi=120)
