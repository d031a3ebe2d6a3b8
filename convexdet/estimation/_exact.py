"""Perfect measurements: the most probable solution of A coef = y."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from convexdet._core.base.monitor import Monitor
from convexdet._core.fits.solve import SmoothFit
from convexdet._core.fits.whiten import least_norm, row_root, sparse_least_norm, whiten
from convexdet._core.lp.solve import solve_linear
from convexdet._core.model.program import make_program
from convexdet._errors import Status
from convexdet._inputs import FloatArray, as_vector, require_same_index
from convexdet._result import cached_property
from convexdet.estimation._densities import SQUARE, Gaussian, Huber, Laplace
from convexdet.estimation._density import PERFECT, Density, require_scale
from convexdet.estimation._fit import Fit
from convexdet.estimation._kinked import solve_kinked
from convexdet.estimation._matrices import dense, scaled
from convexdet.estimation._model import Estimate, Model, read_model
from convexdet.estimation._reduction import decorrelated
from convexdet.estimation._routes import check_limits, raise_conflict, solve_general, touches
from convexdet.estimation._smooth import SmoothSolver, likelihood_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from convexdet._options import Options
    from convexdet.estimation._inference import Errors

_LEAST_NORM = Gaussian()
_NORMS = (Gaussian, Huber, Laplace)
_FEW_COLUMNS = 40  # up to here a system in all the coefficients costs less than setting up a program
_LEAST_PIVOT = 1e-6  # of the rows' Gram matrix, for the rows that it whitens to keep ten digits
_ON_KINK = 1e-13  # of the largest coefficient: the rounding of a vertex
_MOST_DENSE_COLUMNS = 1000  # past it that system is too slow even as a last resort


class ExactFit(Fit):
    """The result of `fit_exact`."""

    _shown = ("coef", "prior", "log_posterior")

    @cached_property
    def log_likelihood(self) -> float:
        """Zero: given the coefficients, the measurements are certain."""
        return 0.0

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the coefficients. Needs Matplotlib."""
        from convexdet import _plots

        return _plots.coefficients(self.coef, self.names, ax)

    def _title(self) -> str:
        return "Perfect measurements"

    def _target(self) -> FloatArray:
        return self._y

    def _find_errors(self) -> Errors:
        from convexdet.estimation._inference import Errors

        return Errors.unavailable(self._model, "the measurements have no noise")


def fit_exact(
    A: ArrayLike,
    y: ArrayLike,
    prior: Density = _LEAST_NORM,
    *,
    bounds: Any = None,
    constraints: Any = None,
    **options: Unpack[Options],
) -> ExactFit:
    """Minimize the prior's penalty Σⱼ φ(xⱼ) subject to Ax = y.

    Parameters
    ----------
    A : array_like or sparse matrix of shape (n, p)
    y : array_like of shape (n,)
    prior : Density, default Gaussian()
        `Gaussian` gives the solution of least norm, `Laplace` basis pursuit with exact zeros, and `Uniform`
        the one whose largest entry is least. Only `Huber` needs a scale.
    bounds, constraints, **options
        As in `fit_linear`.

    Returns
    -------
    ExactFit

    Raises
    ------
    InfeasibleError
        If the equations have no solution within the limits.
    ConvergenceError
        If an option stops the solve.

    Examples
    --------
    >>> from convexdet import Laplace
    >>> print(fit_exact([[1, 2]], [10]).coef.round(9), fit_exact([[1, 2]], [10], Laplace()).coef)
    [2. 4.] [0. 5.]
    """
    monitor = Monitor(options)
    model = read_model(A, "A", False, prior, None, bounds, constraints)
    if type(y) is not np.ndarray:
        require_same_index(A=A, y=y)
    y = as_vector(y, "y", model.A.shape[0]).copy()
    if model.prior is None:
        raise ValueError("prior must be a density: it is what chooses among the solutions")
    if not (model.prior._scale_is_factor or model.prior._is_flat):
        require_scale(model.prior)
    check_limits(_known(model))
    return ExactFit._from(model, y, _solve(model, model.prior, y, monitor), monitor)


def _known(model: Model) -> Model:
    """A uniform prior whose scale is left out limits nothing."""
    prior = model.prior
    return model.but(prior=None) if prior is not None and prior._is_flat and prior._lacks_scale else model


def _solve(model: Model, prior: Density, y: FloatArray, monitor: Monitor) -> Estimate:
    inner, reduction = model, None
    if isinstance(prior, Gaussian) and prior.cov is not None:
        reduction = decorrelated(model, prior)
        inner, prior = reduction.model, reduction.model.prior or prior
    coef = _without_limits(inner, prior, y, monitor)
    if coef is None and _is_met_by_prior(inner, y):
        coef = inner.origin()
    if coef is not None:
        estimate = Estimate(Status.OPTIMAL, coef, 0.0, y - inner.A.dot(coef), ())
    else:
        # Each of these routes fails on some degenerate equations that the other solves.
        n, p = model.A.shape
        is_cheap = p <= _FEW_COLUMNS or (p <= n and prior._is_smooth)
        routes = [_as_program, _as_residuals] if p <= _MOST_DENSE_COLUMNS else [_as_program]
        for route in routes[::-1] if is_cheap and not prior._is_flat else routes:
            estimate = route(inner, prior, y, monitor)
            if estimate.status == Status.INFEASIBLE or touches(prior, estimate.coef):
                raise_conflict(_known(model), "y", y, y)
            if estimate.status in (Status.OPTIMAL, Status.LIMIT):
                break
    return estimate if reduction is None else reduction.expand(estimate)._replace(dependent=())


def _is_met_by_prior(model: Model, y: FloatArray) -> bool:
    """Every multiplier would then vanish, which an interior point approaches only slowly."""
    coef = model.origin()
    if np.count_nonzero(model.A.dot(coef) - y):
        return False
    limits = model.all_limits
    values: Any = limits.C @ coef
    return bool(np.all((limits.row_lower <= values) & (values <= limits.row_upper)))


def _without_limits(model: Model, prior: Density, y: FloatArray, monitor: Monitor) -> FloatArray | None:
    """The solution of least norm, Huber penalty or absolute sum, if the equations make that plain."""
    A, unit, loc = model.A, prior._unit, prior.loc
    if not isinstance(prior, _NORMS) or model.limits is not None:
        return None
    is_standard = type(unit) is float and type(loc) is float and not loc  # one scale only moves Huber's knee
    if not is_standard:
        A, y = scaled(A, columns=unit), y - A @ np.full(A.shape[1], loc)
    if isinstance(prior, Gaussian):
        x = least_norm(A, y, monitor) if type(A) is np.ndarray else sparse_least_norm(A, y, monitor)
    elif type(A) is not np.ndarray:
        return None
    elif isinstance(prior, Huber):
        x = _with_tails(A, y, prior.delta * (float(unit) if is_standard else 1.0), monitor)
    else:
        x = _pursuit(A, y, monitor)
    return x if x is None or is_standard else loc + unit * x


def _with_tails(A: FloatArray, y: FloatArray, delta: float, monitor: Monitor) -> FloatArray | None:
    """Huber's penalty is the least of |x - s|² / 2 + delta |s|₁: x - s has least norm, and s is a lasso."""
    root = row_root(A, _LEAST_PIVOT) if len(A) <= A.shape[1] else None
    if root is None:
        return None
    hinges = ((0.0, -delta, delta),), -inf, inf, None, None, None
    lasso = SmoothFit(whiten(root, A), False, None, None, hinges, len(A))
    found = lasso.solve(SQUARE, whiten(root, y), None, None, None, False, monitor)
    rest = None if found is None or found[0] else least_norm(A, y - A.dot(found[1]), monitor)
    return None if found is None or rest is None else found[1] + rest


def _pursuit(A: FloatArray, y: FloatArray, monitor: Monitor) -> FloatArray | None:
    """The least |x|₁, with x the difference of two nonnegative vectors."""
    p = A.shape[1]
    cost, floor = np.ones(2 * p), np.zeros(2 * p)
    solution = solve_linear(make_program(cost, np.concatenate((A, -A), 1), y, y, floor, floor + inf), monitor)
    if solution.code:
        return None
    x: FloatArray = solution.x[:p] - solution.x[p:]
    x[abs(x) <= _ON_KINK * solution.objective] = 0.0
    return None if np.count_nonzero(abs(A @ x - y) > monitor.tol * (abs(A) @ abs(x))) else x


def _as_residuals(model: Model, prior: Density, y: FloatArray, monitor: Monitor) -> Estimate:
    """The coefficients are the residuals of a linear fit, whose noise is the prior."""
    p = model.A.shape[1]
    limits = model.limits_with_prior if prior._is_flat and prior.scale is not None else model.all_limits
    diagonal, target = Model(-np.eye(p), False), np.zeros(p) - prior.loc
    diagonal.limits = limits = limits.with_rows(dense(model.A), y, y)
    noise = prior._with(loc=0.0, scale=prior._unit if prior._has_scale else None)
    if prior._is_smooth:
        found = SmoothSolver(diagonal).solve(likelihood_of(noise, diagonal), target, monitor)
    else:
        found = solve_kinked(diagonal, noise, target, monitor)
    status, coef = found[:2]
    for position, _, _ in prior._kinks:
        kink = np.minimum(np.maximum(position - target, limits.lower), limits.upper)
        coef = np.where(abs(coef - kink) <= _ON_KINK * abs(coef).max(), kink, coef)
    C = dense(limits.C)
    values, slack = C @ coef, monitor.tol * (abs(C) @ (abs(coef) + abs(target)))
    if not status and (np.maximum(limits.row_lower - values, values - limits.row_upper) > slack).any():
        status = Status.NUMERICAL  # this route knows no unit for a coefficient but the prior's
    return Estimate(status, coef, 0.0, y - values[: len(y)], ())


def _as_program(model: Model, prior: Density, y: FloatArray, monitor: Monitor) -> Estimate:
    if not prior._is_flat:
        return solve_general(model, PERFECT, y, monitor)
    from convexdet.estimation._narrowest import narrowest_solution

    return narrowest_solution(model, prior, y, monitor)
