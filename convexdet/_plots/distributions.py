"""Distributions, and the envelopes of their CDFs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from convexdet._plots.canvas import axes_or_new, colour_map

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from convexdet.distributions import CdfBounds, Distribution

_MOST_STEMS = 200  # more points than this read as a curve


def distribution(result: Distribution, ax: Axes | None) -> Axes:
    """Probabilities against values; on a plane, as colours; beyond that, against the points' numbers."""
    ax, points = axes_or_new(ax), result.support.reshape(len(result.p), -1)
    if points.shape[1] == 2:
        colour_map(ax, points, result.p, "probability")
        ax.set(xlabel="first coordinate", ylabel="second coordinate")
        return ax
    values = points[:, 0] if points.shape[1] == 1 else np.arange(len(points))
    order = np.argsort(values)
    if len(values) <= _MOST_STEMS:
        [dots] = ax.plot(values[order], result.p[order], ".")
        ax.vlines(values, 0, result.p, color=dots.get_color(), linewidth=1)
    else:
        ax.plot(values[order], result.p[order])
    ax.set(xlabel="value" if points.shape[1] == 1 else "point", ylabel="probability")
    ax.set_ylim(bottom=0, auto=None)
    return ax


def cdf_envelope(bounds: CdfBounds, ax: Axes | None) -> Axes:
    ax, order = axes_or_new(ax), np.argsort(bounds.support.ravel())
    values, lower, upper = bounds.support.ravel()[order], bounds.lower[order], bounds.upper[order]
    ax.fill_between(values, lower, upper, step="post", color="0.9")
    ax.step(values, upper, where="post", label="upper bound")
    ax.step(values, lower, where="post", label="lower bound")
    ax.set(xlabel="value", ylabel="P(X ≤ value)")
    ax.legend()
    return ax
