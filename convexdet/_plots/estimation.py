"""Fits, and the graphs of precision matrices."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from convexdet._inputs import FloatArray, as_dense_matrix
from convexdet._plots.canvas import axes_or_new, require_matplotlib

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from matplotlib.axes import Axes

_MOST_NAMED = 40  # more labels than this overlap
_MANY_POINTS = 2000  # from here on the dots are small, and a bitmap inside a vector file


def fit(
    design: Any,
    observed: FloatArray,
    predict: Callable[[Any], Any],
    names: Sequence[str] | None,
    ax: Axes | None,
) -> Axes:
    """The data and the fit against the one regressor that varies, or else against the fitted values."""
    ax = axes_or_new(ax)
    columns = as_dense_matrix(design, "design") if design.shape[1] <= 2 else np.empty((1, 0))
    varying = np.flatnonzero(np.ptp(columns, axis=0)).tolist()
    if len(varying) == 1:
        [column] = varying
        x, path = columns[:, column], np.linspace(columns.min(axis=0), columns.max(axis=0), 200)
        curve, label = (path[:, column], predict(path)), names[column] if names else "regressor"
    else:
        x = predict(design)
        curve, label = (np.array([x.min(), x.max()]),) * 2, "fitted"
    many = len(x) >= _MANY_POINTS
    ax.plot(x, observed, "o", color="0.45", markersize=1 if many else 4, rasterized=many, label="data")
    ax.plot(*curve, linewidth=2, label="fit")
    ax.set(xlabel=_literal(label), ylabel="observed")
    ax.legend()
    return ax


def coefficients(coef: FloatArray, names: Sequence[str] | None, ax: Axes | None) -> Axes:
    ax = axes_or_new(ax)
    ax.stem(coef, markerfmt=".", basefmt="k-")
    if names and len(names) <= _MOST_NAMED:
        ax.set_xticks(range(len(names)), map(_literal, names), rotation=90)
    ax.set(xlabel="column", ylabel="coefficient")
    return ax


def precision_graph(precision: FloatArray, names: Sequence[str] | None, ax: Axes | None) -> Axes:
    """The variables on a circle, with an edge for each nonzero, coloured by its partial correlation."""
    ax, size = axes_or_new(ax), len(precision)
    angles = np.pi / 2 - 2 * np.pi * np.arange(size) / size
    places, scales = np.column_stack([np.cos(angles), np.sin(angles)]), np.sqrt(precision.diagonal())
    edges = np.argwhere(np.triu(precision, 1))
    correlations = -precision[edges[:, 0], edges[:, 1]] / scales[edges].prod(axis=1)
    order, strongest = np.argsort(np.abs(correlations)), np.abs(correlations).max(initial=0) or 1.0
    lines = require_matplotlib("collections").LineCollection(
        places[edges[order]],
        array=correlations[order],
        cmap="coolwarm",
        clim=(-strongest, strongest),
        linewidths=0.5 + 3 * np.abs(correlations[order]) / strongest,
    )
    ax.figure.colorbar(ax.add_collection(lines), ax=ax, label="partial correlation")
    ax.plot(*places.T, "ko", markersize=6 if size <= _MOST_NAMED else 2)
    if size <= _MOST_NAMED:
        for (x, y), name in zip(1.06 * places, names or map(str, range(size)), strict=True):
            side = "center" if abs(x) < 0.1 else "left" if x > 0 else "right"
            ax.text(x, 1.04 * y, _literal(name), ha=side, va="center")
    ax.set(xlim=(-1.45, 1.45), ylim=(-1.2, 1.2), aspect="equal")
    ax.set_axis_off()
    return ax


def _literal(name: str) -> str:
    """Matplotlib reads what lies between dollar signs as a formula."""
    return name.replace("$", r"\$")
