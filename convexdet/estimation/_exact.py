"""Perfect measurements: the most probable solution of A coef = y."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from convexdet._core.base.monitor import Monitor
from convexdet._errors import Status
from convexdet._inputs import FloatArray, as_vector, require_same_index
from convexdet.estimation._densities import Gaussian, Uniform
from convexdet.estimation._density import PERFECT, Density, require_scale
from convexdet.estimation._fit import Fit
from convexdet.estimation._kinked import solve_kinked
from convexdet.estimation._matrices import scaled, unit_columns
from convexdet.estimation._model import Estimate, Model, read_model
from convexdet.estimation._reduction import decorrelated
from convexdet.estimation._routes import check_limits, raise_conflict, solve_general

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from convexdet._options import Options
    from convexdet.estimation._inference import Errors

_LEAST_NORM = Gaussian()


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
    require_same_index(A=A, y=y)
    y = as_vector(y, "y", model.A.shape[0]).copy()
    if model.prior is None:
        raise ValueError("prior must be a density: it is what chooses among the solutions")
    if not (model.prior._scale_is_factor or model.prior._is_flat):
        require_scale(model.prior)
    known = model.but(prior=None) if model.prior._is_flat and model.prior._lacks_scale else model
    check_limits(known)
    estimate = _solve(model, model.prior, y, monitor)
    if estimate.status == Status.INFEASIBLE:
        raise_conflict(known, "y", y, y)
    return ExactFit._from(model, y, estimate._replace(dependent=()), monitor)


def _solve(model: Model, prior: Density, y: FloatArray, monitor: Monitor) -> Estimate:
    if isinstance(prior, Gaussian) and prior.cov is not None:
        reduction = decorrelated(model, prior)
        return reduction.expand(solve_general(reduction.model, PERFECT, y, monitor))
    if not prior._is_flat:
        return solve_general(model, PERFECT, y, monitor)
    # The coefficients over their scales are the residuals of a Chebyshev fit to the prior's centre.
    p, limits = model.A.shape[1], model.all_limits if prior.scale is None else model.limits_with_prior
    diagonal = Model(scaled(unit_columns(p, np.arange(p), model.A), 1 / prior._unit), False)
    diagonal.limits = limits.with_rows(model.A, y, y)
    estimate = solve_kinked(diagonal, Uniform(), np.zeros(p) + prior.loc / prior._unit, monitor)
    return estimate._replace(residuals=y - model.A @ estimate.coef)
