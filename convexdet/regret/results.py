"""The result of a globally robust design, and the table that compares the criteria."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from convexdet._inputs import FloatArray, as_number
from convexdet._result import Result, cached_property, read_only
from convexdet.regret.criteria import expectation, grid_probabilities, regrets_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from convexdet._options import Report
    from convexdet.regret.panels import Panels

LABELS = {"minimax": "minimax", "grm": "GRM", "mad": "MAD", "med": "MED", "custom": "custom"}


class Estimate(NamedTuple):
    """A Monte Carlo mean."""

    mean: float
    standard_error: float


class RobustDesign(Result):
    """The parameter to tune for, and what that costs at each true value.

    Attributes
    ----------
    design : float or ndarray of shape (d,)
    value : float
        The criterion's value for this design.
    criterion : str
    grid : ndarray
        The true values that the curves are given at. With ``bounds`` they are 1,001 evenly spaced ones.
    cost_curve, optimal_curve, regret : ndarray
        cost(design, θ), cost(θ, θ), and their difference.
    report : Report
    """

    _shown = ("criterion", "design", "value")
    design: Any
    value: float
    criterion: str
    grid: FloatArray
    cost_curve: FloatArray
    optimal_curve: FloatArray
    report: Report
    _polynomials: tuple[Panels, FloatArray] | None = None  # the cost between the grid's values, with bounds

    @cached_property
    def regret(self) -> FloatArray:
        return read_only(regrets_of(self.cost_curve, self.optimal_curve))

    @property
    def label(self) -> str:
        """The criterion and the design, for a legend."""
        return f"{LABELS[self.criterion]}, for {_parameter_text(self.design)}"

    def expected_cost(self, weights: Any = None) -> float:
        """The mean cost when the truth follows ``weights``: an array over the grid, or a density.

        A density is an object with ``pdf``. By default the truth is uniform.
        """
        return expectation(*self._distribution(weights))

    def monte_carlo(self, weights: Any = None, draws: int = 10_000, rng: Any = None) -> Estimate:
        """`expected_cost` from random draws of the truth, with its standard error."""
        if as_number(draws, "draws") < 2 or draws != int(draws):
            raise ValueError(f"draws must be a whole number, 2 or more, not {draws!r}")
        costs, probabilities = self._distribution(weights)
        sample = np.random.default_rng(rng).choice(costs, size=int(draws), p=probabilities)
        return Estimate(float(sample.mean()), float(sample.std(ddof=1) / np.sqrt(draws)))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the cost curve above the least cost; for two parameters, a map of the regret."""
        from convexdet._plots import cost_curves

        return cost_curves([self], ax)

    def _distribution(self, weights: Any) -> tuple[FloatArray, FloatArray]:
        """Costs, and the probability of each."""
        if self._polynomials is None or not (weights is None or hasattr(weights, "pdf")):
            return self.cost_curve, grid_probabilities(self.grid, weights)
        known, costs = self._polynomials
        panels = known.resolving(weights)
        return known.interpolate(costs, panels.nodes()), panels.probabilities(weights)


class Comparison(Result):
    """Each criterion's design and expected cost. It prints as a table; ``table["grm"]`` is a `RobustDesign`.

    Attributes
    ----------
    results, designs, expected_costs, improvements : dict
        By criterion: ``"minimax"``, ``"grm"``, ``"mad"`` and ``"med"``. An improvement is the share of
        minimax's expected cost that is saved.
    report : Report
    """

    report: Report
    _results: tuple[RobustDesign, ...]
    _probabilities: FloatArray

    @property
    def results(self) -> dict[str, RobustDesign]:
        return {result.criterion: result for result in self._results}

    @property
    def expected_costs(self) -> dict[str, float]:
        return {each.criterion: expectation(each.cost_curve, self._probabilities) for each in self._results}

    @property
    def designs(self) -> dict[str, Any]:
        return {name: result.design for name, result in self.results.items()}

    @property
    def improvements(self) -> dict[str, float]:
        base = self.expected_costs["minimax"]
        return {
            name: (base - cost) / abs(base) if base else np.nan for name, cost in self.expected_costs.items()
        }

    def __getitem__(self, criterion: str) -> RobustDesign:
        return self.results[criterion]

    def __repr__(self) -> str:
        rows = [("criterion", "design", "expected cost", "largest regret", "improvement")]
        for name, result in self.results.items():
            design = _parameter_text(result.design)
            figures = (f"{self.expected_costs[name]:#.5g}", f"{result.regret.max():#.4g}")
            rows.append((LABELS[name], design, *figures, f"{self.improvements[name]:.2%}"))
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        return "\n".join("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw every criterion's cost curve above the least cost."""
        from convexdet._plots import cost_curves

        return cost_curves(list(self._results), ax)


def _parameter_text(parameter: Any) -> str:
    return ", ".join(f"{component:.6g}" for component in np.ravel(parameter))
