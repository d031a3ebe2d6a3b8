"""The receiver operating characteristic."""

from __future__ import annotations

from typing import TYPE_CHECKING

from convexdet._plots.canvas import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from convexdet.detection import ROC

_MOST_MARKED = 40  # more corners than this read as a curve


def roc(curve: ROC, ax: Axes | None) -> Axes:
    ax = axes_or_new(ax)
    marker = "o" if len(curve.miss) <= _MOST_MARKED else ""
    ax.plot(curve.false_alarm, curve.miss, marker=marker, label="best detectors")
    ax.set(xlabel="false-alarm probability", ylabel="miss probability")
    return ax
