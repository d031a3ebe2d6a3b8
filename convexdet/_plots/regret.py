"""Cost curves of robust designs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from convexdet._plots.canvas import axes_or_new, colour_map

if TYPE_CHECKING:
    from collections.abc import Sequence

    from matplotlib.axes import Axes

    from convexdet.regret import RobustDesign

_MARKERS = "os^D"


def cost_curves(results: Sequence[RobustDesign], ax: Axes | None) -> Axes:
    """Designs for one grid: their costs against one parameter, or their places in the plane of two."""
    ax, grid = axes_or_new(ax), results[0].grid.reshape(len(results[0].grid), -1)
    if grid.shape[1] == 2:
        _map(results, ax)
    else:
        order = np.argsort(grid[:, 0] if grid.shape[1] == 1 else results[0].optimal_curve, kind="stable")
        x = grid[order, 0] if grid.shape[1] == 1 else np.arange(len(grid))
        ax.plot(x, results[0].optimal_curve[order], "k--", label="least cost", zorder=3)
        for result in results:
            ax.plot(x, result.cost_curve[order], label=result.label)
        ax.set(xlabel="true parameter" if grid.shape[1] == 1 else "truths, by least cost", ylabel="cost")
    ax.legend()
    return ax


def _map(results: Sequence[RobustDesign], ax: Axes) -> None:
    alone = len(results) == 1
    colours = results[0].regret if alone else results[0].optimal_curve
    colour_map(ax, results[0].grid, colours, "regret" if alone else "least cost")
    for result, marker in zip(results, _MARKERS, strict=False):
        ax.plot(*result.design, marker, color="white", markeredgecolor="black", label=result.label)
    ax.set(xlabel="first parameter", ylabel="second parameter")
