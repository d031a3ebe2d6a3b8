"""The public calls of globally robust design."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from convexdet._inputs import FloatArray, as_array, as_vector, require_same_index
from convexdet.regret import criteria
from convexdet.regret.criteria import Mean, Worst, grid_probabilities
from convexdet.regret.results import Comparison, RobustDesign
from convexdet.regret.search import Choice, best_design, sweep
from convexdet.regret.study import Study, Truths

if TYPE_CHECKING:
    from collections.abc import Callable
    from concurrent.futures import Executor

    from numpy.typing import ArrayLike

    from convexdet._options import Options
    from convexdet.regret.study import Cost

_SHOWN_POINTS = 1001  # of the curves of a continuous parameter


def globally_robust(
    cost: Cost,
    grid: ArrayLike | None = None,
    *,
    bounds: tuple[float, float] | None = None,
    criterion: str | Callable[[FloatArray], float] = "grm",
    weights: Any = None,
    designs: ArrayLike | None = None,
    executor: Executor | None = None,
    **options: Unpack[Options],
) -> RobustDesign:
    """Choose the parameter to tune a design for, when the true one is uncertain.

    The regret of a design θ* at the truth θ is cost(θ*, θ) − cost(θ, θ).

    Parameters
    ----------
    cost : callable
        ``cost(design, truth)``, which broadcasts. A parameter of d components lies along the last axis.
    grid : array_like of shape (k,) or (k, d)
        The possible truths: k values, which count by their spacing, or k points, which count equally.
    bounds : (float, float)
        In place of ``grid``: the range of one continuous parameter.
    criterion : {"grm", "minimax", "mad", "med"} or callable
        What to minimize: the largest regret, the largest cost, the mean regret, the expected regret under
        ``weights``, or the caller's function of the regret curve.
    weights : array_like of shape (k,), or an object with ``pdf``
        The distribution of the truth, for ``"med"``. It is normalized.
    designs : array_like, optional
        The designs to choose from; by default the possible truths.
    executor : concurrent.futures.Executor, optional
        Evaluates a costly ``cost`` in pieces.
    **options
        See `Options`. An iteration is a block or a sweep of costs.

    Returns
    -------
    RobustDesign

    Raises
    ------
    ValueError
        If ``cost`` returns NaN or the wrong shape, or a design is seen to beat cost(θ, θ).

    References
    ----------
    Zhu, Li, Song and Luo, supplement to "A new optimization scheme for uncertain problems: globally robust
    solution".

    Examples
    --------
    >>> import numpy as np, convexdet as cd
    >>> best = cd.globally_robust(cd.gaussian_detection_cost(), np.linspace(0.5, 3, 251))
    >>> round(best.design, 2), round(best.value, 5)
    (1.35, 0.03451)
    """
    criteria.check_choice(criterion, weights)
    if (grid is None) == (bounds is None):
        raise ValueError("give either grid or bounds")
    if bounds is not None:
        return _on_interval(Study(cost, (), executor, options), bounds, criterion, weights, designs)
    require_same_index(grid=grid, weights=weights)
    grid, designs = _as_grid_and_designs(grid, designs)
    measure = criteria.on_grid(criterion, grid, weights)
    study = Study(cost, grid.shape[1:], executor, options)
    truths = study.truths(grid)
    return _on_grid(study, designs, truths, criterion, best_design(study, designs, truths, measure))


def compare_criteria(
    cost: Cost,
    grid: ArrayLike,
    weights: Any = None,
    *,
    designs: ArrayLike | None = None,
    executor: Executor | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """The minimax, GRM, MAD and MED designs, and what each costs when the truth follows ``weights``.

    The arguments are those of `globally_robust`. Without ``weights`` the truth is uniform, and MED is MAD.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import numpy as np, convexdet as cd
    >>> from scipy.stats import norm
    >>> cd.compare_criteria(cd.gaussian_detection_cost(), np.linspace(0.5, 3, 251), norm(1.5, 0.25))
    criterion  design  expected cost  largest regret  improvement
    minimax         3        0.14151         0.06872        0.00%
    GRM          1.35        0.13236         0.03451        6.47%
    MAD          1.77        0.13268         0.04703        6.24%
    MED          1.51        0.13171         0.03972        6.93%
    """
    require_same_index(grid=grid, weights=weights)
    grid, designs = _as_grid_and_designs(grid, designs)
    uniform = grid_probabilities(grid, None)
    probabilities = uniform if weights is None else grid_probabilities(grid, weights)
    measures = Worst(of_regret=False), Worst(of_regret=True), Mean(uniform), Mean(probabilities)
    study = Study(cost, grid.shape[1:], executor, options)
    truths = study.truths(grid)
    choices = sweep(study, designs, truths, measures)
    results = tuple(
        _on_grid(study, designs, truths, *chosen) for chosen in zip(criteria.NAMES, choices, strict=True)
    )
    return Comparison(_results=results, _probabilities=probabilities, report=results[-1].report)


def _on_grid(
    study: Study, designs: FloatArray, truths: Truths, criterion: Any, choice: Choice
) -> RobustDesign:
    value, place, costs = choice
    study.monitor.gap = 0.0
    design = float(designs[place]) if designs.ndim == 1 else designs[place].copy()
    return _result(study, criterion, truths, design=design, value=value, cost_curve=costs)


def _on_interval(study: Study, bounds: Any, criterion: Any, weights: Any, designs: Any) -> RobustDesign:
    from convexdet.regret.continuous import IntervalSearch

    lower, upper = as_vector(bounds, "bounds", 2)
    if not lower < upper:
        raise ValueError(f"bounds must have lower < upper, but are ({lower}, {upper})")
    grid = np.linspace(lower, upper, _SHOWN_POINTS)
    truths = study.truths(grid)
    search = IntervalSearch(
        study, truths, None if designs is None else _as_grid_and_designs(grid, designs)[1]
    )
    design, value = search.best_design(criterion, weights)
    fields = {
        "cost_curve": study.costs(design, truths).copy(),
        "_polynomials": search.cost_polynomials(design),
    }
    return _result(study, criterion, truths, design=design, value=value, **fields)


def _result(study: Study, criterion: Any, truths: Truths, **fields: Any) -> RobustDesign:
    if fields["value"] == np.inf:
        raise ValueError("cost is infinite, at some possible truth, for every design")
    return RobustDesign(
        criterion="custom" if callable(criterion) else criterion,
        grid=truths.points,
        optimal_curve=truths.optimal,
        report=study.monitor.report(),
        **fields,
    )


def _as_grid_and_designs(grid: Any, designs: Any) -> tuple[FloatArray, FloatArray]:
    grid = _as_parameters(grid, "grid").copy()
    designs = grid if designs is None else _as_parameters(designs, "designs")
    if designs.shape[1:] != grid.shape[1:]:
        raise ValueError(f"designs of shape {designs.shape} do not match truths of shape {grid.shape}")
    return grid, designs


def _as_parameters(value: Any, name: str) -> FloatArray:
    parameters = as_array(value, name)
    if parameters.size == 0:
        raise ValueError(f"{name} is empty")
    if parameters.ndim not in (1, 2):
        raise ValueError(f"{name} must be k values or k×d points, but has shape {parameters.shape}")
    return parameters
