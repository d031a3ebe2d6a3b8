"""The criteria, each of which turns a design's cost curve into one number, and the weights of the means."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from convexdet._core.regret.rows import extremes, mean_regrets
from convexdet._inputs import FloatArray, as_vector, normalized, require

if TYPE_CHECKING:
    from collections.abc import Callable

NAMES = ("minimax", "grm", "mad", "med")


class Block:
    """The costs of some designs, with a row for each design and a column for each truth."""

    def __init__(self, costs: FloatArray, optimal: FloatArray) -> None:
        self.costs, self.optimal = costs, optimal
        self.largest_costs, self.largest_regrets, self.least_regret = extremes(costs, optimal)
        self._means: dict[bytes, FloatArray] = {}

    def expected_regrets(self, probabilities: FloatArray) -> FloatArray:
        """By row. The first answer is kept: each comparison starts with the same uniform probabilities."""
        key = probabilities.tobytes()
        means = self._means.get(key)
        if means is None:
            means = mean_regrets(self.costs, self.optimal, probabilities)
            self._means = self._means or {key: means}
        return means


def regrets_of(costs: FloatArray, optimal: FloatArray) -> FloatArray:
    """Rounding must not make a regret negative."""
    return np.maximum(costs - optimal, 0.0)


class Worst(NamedTuple):
    """The largest regret, or the largest cost."""

    of_regret: bool

    def curve(self, costs: FloatArray, optimal: FloatArray) -> FloatArray:
        return regrets_of(costs, optimal) if self.of_regret else costs

    def __call__(self, block: Block) -> Any:
        return block.largest_regrets if self.of_regret else block.largest_costs


class Mean(NamedTuple):
    """The expected regret."""

    probabilities: FloatArray

    def __call__(self, block: Block) -> Any:
        return block.expected_regrets(self.probabilities)


class Custom(NamedTuple):
    """The caller's function of one regret curve."""

    function: Callable[[FloatArray], Any]

    def __call__(self, block: Block) -> Any:
        values = np.array(
            [self.function(curve) for curve in regrets_of(block.costs, block.optimal)], dtype=float
        )
        if values.ndim != 1:
            raise ValueError(f"criterion must return one number, but returned shape {values.shape[1:]}")
        if np.isnan(values).any():
            raise ValueError("criterion returned NaN")
        return values


Criterion = Worst | Mean | Custom


def check_choice(criterion: Any, weights: Any) -> None:
    if not callable(criterion) and not (isinstance(criterion, str) and criterion in NAMES):
        raise ValueError(f"criterion must be one of {', '.join(NAMES)}, or a function, not {criterion!r}")
    if criterion == "med" and weights is None:
        raise ValueError("criterion 'med' needs weights: the distribution of the true parameter")


def on_grid(criterion: Any, grid: FloatArray, weights: Any) -> Criterion:
    if criterion == "med":
        return Mean(grid_probabilities(grid, weights))
    if weights is not None and not hasattr(weights, "pdf"):
        as_heights(weights, "weights", len(grid))  # unused, but a mistake in them should not pass
    if criterion == "mad":
        return Mean(grid_probabilities(grid, None))
    return Custom(criterion) if callable(criterion) else Worst(criterion == "grm")


def expectation(costs: FloatArray, probabilities: FloatArray) -> float:
    """An infinite cost does not count where it has no probability."""
    mean = float(np.vdot(costs, probabilities))
    if math.isnan(mean):  # from 0 × inf
        return float(np.vdot(np.where(probabilities > 0, costs, 0.0), probabilities))
    return mean


def grid_probabilities(grid: FloatArray, weights: Any) -> FloatArray:
    """Each grid point's probability, from an array, from a density, or uniform for ``None``."""
    if weights is None:
        return shares_of(_spacing(grid))
    if hasattr(weights, "pdf"):
        return shares_of(_masses(grid, weights))
    return shares_of(as_heights(weights, "weights", len(grid)))


def as_heights(value: Any, name: str, size: int, *, infinite: bool = False) -> FloatArray:
    """Weights or a density's values at some points, which may all be zero."""
    if np.ndim(value) > 1 and np.size(value) == size:
        value = np.ravel(value)  # laid out as the mesh that the grid was made from
    weights = as_vector(value, name, size, infinite=infinite)
    require(weights >= 0, weights, name, "not be negative")
    return weights


def shares_of(weights: FloatArray) -> FloatArray:
    if not np.count_nonzero(weights):
        raise ValueError("weights must not be zero over the whole range of the parameter")
    return normalized(weights)


def _masses(grid: FloatArray, weights: Any) -> FloatArray:
    """Density times spacing. A pole on a value, or a peak that falls between two, is weighed by the cdf."""
    heights = as_heights(weights.pdf(grid), "weights.pdf(grid)", len(grid), infinite=True)
    if 0 < heights[heights.argmax()] < np.inf or grid.ndim > 1 or not hasattr(weights, "cdf"):
        return as_vector(heights, "weights.pdf(grid)") * _spacing(grid)
    values, which, repeats = np.unique(grid, return_inverse=True, return_counts=True)
    cuts = np.concatenate([values[:1], values[:-1] + np.diff(values) / 2, values[-1:]])
    below = as_vector(weights.cdf(cuts), "weights.cdf", len(cuts))
    return np.asarray((np.maximum(np.diff(below), 0.0) / repeats)[which])


def _spacing(grid: FloatArray) -> FloatArray:
    """The length that each value stands for: half of each gap beside it, and a whole gap at an end."""
    if grid.ndim > 1 or len(grid) == 1:
        return np.ones(len(grid))
    gaps = grid[1:] - grid[:-1]
    if gaps[gaps.argmin()] > 0:
        padded = np.concatenate([gaps[:1], gaps, gaps[-1:]])
        return padded[:-1] + padded[1:]
    values, which, repeats = np.unique(grid, return_inverse=True, return_counts=True)
    return (_spacing(values) / repeats)[which]
