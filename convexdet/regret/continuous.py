"""One continuous parameter: alternate between the best design against a set of truths, and a better set."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from convexdet._errors import not_converged
from convexdet._inputs import FloatArray
from convexdet.regret.criteria import Criterion, Custom, Mean, Worst, expectation
from convexdet.regret.panels import Panels, density
from convexdet.regret.study import Study, Truths

_DESIGN_STRIDE = 4  # the search for a design starts from every fourth of the shown points
_TRUTH_STRIDE = 25  # and the set of truths, which then grows, from these
_STARTS = 4  # the best local minima of the scan that are followed
_ZOOM = np.linspace(-1, 1, 33)  # a bracket, which shrinks to its own step each round
_SHRINK = _ZOOM[1] - _ZOOM[0]
_ZOOMS = 8  # rounds, which bring a step of the scan down to 1e-12 of the interval
_SETTLED = 1e-12  # the relative change of a mean that needs no finer quadrature
_GRADED = 10  # steps of a scan, at its end near zero, that may give way to steps of a tenth of the value
_MOST_ROUNDS = 60
_SHARED_ROUNDS = 12  # of quadrature: a smooth cost needs one, and a kinked one about six
_ROUNDING = 64 * np.finfo(float).eps  # of a cost, relatively


class IntervalSearch:
    """The search over the interval that ``shown``, the truths of the result's curves, spans evenly."""

    def __init__(self, study: Study, shown: Truths, designs: FloatArray | None) -> None:
        self._study, self._shown, self._designs = study, shown, designs
        self._lower, self._upper = shown.points[0], shown.points[-1]
        self._noise = _ROUNDING * np.abs(shown.optimal).max()

    def best_design(self, criterion: Any, weights: Any) -> tuple[float, float]:
        """The design and its value."""
        density(weights, self._shown.points[:1])  # even if they go unused, a mistake in them should not pass
        if callable(criterion):
            self._study.step(None, np.inf, np.inf)
            return self._best_against(self._shown, Custom(criterion))
        if criterion in ("minimax", "grm"):
            return self._least_worst(Worst(criterion == "grm"))
        return self._least_mean(weights if criterion == "med" else None)

    def cost_polynomials(self, design: float) -> tuple[Panels, FloatArray]:
        """Panels that resolve the design's cost curve, and its values at their nodes."""
        cost = partial(self._curve, design, Worst(of_regret=False))
        panels = Panels.between(self._lower, self._upper).refined(cost, self._noise)
        return panels, cost(panels.nodes())

    def _least_worst(self, criterion: Worst) -> tuple[float, float]:
        """Add each design's worst truths to the set, until they are no worse than those already in it."""
        truths = self._shown.at(slice(None, None, _TRUTH_STRIDE))
        design, worst, gap = None, np.inf, np.inf
        for _ in range(_MOST_ROUNDS):
            self._study.step(design, worst, gap)
            design, bound = self._best_against(truths, criterion)
            peaks, heights = self._minima(partial(self._negated_curve, design, criterion), self._scan(1))
            worst = max(bound, -heights.min())
            gap = self._study.monitor.gap = worst - bound if worst > bound else 0.0
            if gap <= self._study.monitor.tol * min(abs(bound), self._regret(design)) + self._noise:
                return design, worst
            truths = Truths(*map(np.append, truths, self._study.truths(peaks)))
        raise not_converged(None, design)

    def _least_mean(self, weights: Any) -> tuple[float, float]:
        """Refine a shared quadrature for each best design, until that no longer changes the design's mean."""
        panels = first_panels = Panels.between(self._lower, self._upper).resolving(weights)
        design, mean, gap = None, np.inf, np.inf
        for _ in range(_SHARED_ROUNDS):
            self._study.step(design, mean, gap)
            truths = self._study.truths(panels.nodes())
            design, estimate = self._best_against(truths, Mean(panels.probabilities(weights)))
            mean, panels = self._mean_regret(design, panels, weights)
            gap = self._study.monitor.gap = 0.0 if mean == estimate else abs(mean - estimate)
            if gap <= _SETTLED * estimate + self._noise:
                return design, mean
        # The cost has a jump that moves with the design, so each design needs a quadrature of its own.
        self._study.monitor.gap = 0.0
        return self._best(np.vectorize(lambda design: self._mean_regret(design, first_panels, weights)[0]))

    def _mean_regret(self, design: float, panels: Panels, weights: Any) -> tuple[float, Panels]:
        """The design's expected regret, and the panels refined for it."""
        noise = self._noise * density(weights, panels.edges).max()
        panels = panels.refined(partial(self._weighted_regret, design, weights), noise)
        regret = self._curve(design, Worst(of_regret=True), panels.nodes())
        return expectation(regret, panels.probabilities(weights)), panels

    def _best_against(self, truths: Truths, criterion: Criterion) -> tuple[float, float]:
        def values(designs: FloatArray) -> FloatArray:
            return np.concatenate([criterion(block) for _, block in self._study.blocks(designs, truths)])

        return self._best(values)

    def _best(self, values: Callable[[FloatArray], FloatArray]) -> tuple[float, float]:
        if self._designs is None:
            designs, least = self._minima(values, self._scan(_DESIGN_STRIDE), of_designs=True)
        else:
            designs, least = self._designs, values(self._designs)
        return float(designs[least.argmin()]), float(least.min())

    def _scan(self, stride: int) -> FloatArray:
        """Even steps. A range over several powers of ten gets geometric ones at its small end."""
        points = self._shown.points[::stride]
        return -_graded(-points[::-1])[::-1] if self._upper < 0 else _graded(points)

    def _minima(
        self,
        function: Callable[[FloatArray], FloatArray],
        points: FloatArray,
        of_designs: bool = False,
    ) -> tuple[FloatArray, FloatArray]:
        """The best few local minima and their values, from a scan of the points and then ever finer ones."""
        values = function(points)
        padded = np.concatenate([[np.inf], values, [np.inf]])
        dips = np.union1d(np.flatnonzero((values < padded[:-2]) & (values <= padded[2:])), [values.argmin()])
        chosen = dips[np.argsort(values[dips], kind="stable")[:_STARTS]]
        centres, least, ends = points[chosen], values[chosen], [(points[k], values[k]) for k in (0, -1)]
        gaps = np.diff(points, prepend=points[0], append=points[-1])
        reach = spacing = np.maximum(gaps[chosen], gaps[chosen + 1])
        for _ in range(_ZOOMS):
            if of_designs:
                self._study.step(float(centres[least.argmin()]), least.min(), self._study.monitor.gap)
            else:
                self._study.proceed()
            points = np.clip(centres[:, None] + reach[:, None] * _ZOOM, self._lower, self._upper)
            values = function(points.ravel()).reshape(points.shape)
            improved = values.min(axis=1) < least
            centres = np.where(improved, points[np.arange(len(points)), values.argmin(axis=1)], centres)
            least, reach = np.minimum(least, values.min(axis=1)), reach * _SHRINK
        for end, value in ends:  # a function that flattens toward an end has its minimum there
            flat = (np.abs(centres - end) <= spacing) & (value <= least + self._noise)
            centres[flat], least[flat] = end, value
        return centres, least

    def _curve(self, design: float, criterion: Worst, points: FloatArray) -> FloatArray:
        truths = self._study.truths(points)
        return criterion.curve(self._study.costs(design, truths), truths.optimal)

    def _negated_curve(self, design: float, criterion: Worst, points: FloatArray) -> FloatArray:
        return -self._curve(design, criterion, points)

    def _weighted_regret(self, design: float, weights: Any, points: FloatArray) -> FloatArray:
        regret = self._curve(design, Worst(of_regret=True), points)
        return np.where(regret < np.inf, regret, 0.0) * density(weights, points)

    def _regret(self, design: float) -> float:
        return float(np.max(self._study.costs(design, self._shown) - self._shown.optimal))


def _graded(points: FloatArray) -> FloatArray:
    if not 0 < points[0] < _GRADED * (points[1] - points[0]):
        return points
    count = np.ceil((np.log(points[_GRADED]) - np.log(points[0])) / np.log1p(1 / _GRADED))
    return np.append(np.geomspace(points[0], points[_GRADED], int(count), endpoint=False), points[_GRADED:])
