"""The linear model y = A coef + intercept + noise."""

from __future__ import annotations

from math import inf
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import numpy as np

from convexdet._core.base.monitor import Monitor
from convexdet._core.fits.whiten import whiten
from convexdet._errors import InfeasibleError, Status
from convexdet._inputs import FloatArray, as_vector, is_pandas, require_same_index
from convexdet.estimation._densities import SQUARE, Gaussian, Uniform
from convexdet.estimation._density import Density, Part, as_density, require_scale
from convexdet.estimation._kinked import solve_kinked
from convexdet.estimation._linear_fit import LinearFit, in_kept_rows, rounding, whitened
from convexdet.estimation._model import Estimate, Model, read_model
from convexdet.estimation._routes import INSIDE, UNPROVED, check_limits, raise_conflict, touches
from convexdet.estimation._smooth import Likelihood, SmoothSolver, likelihood_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from convexdet._options import Options

_Route: TypeAlias = tuple[SmoothSolver, Likelihood]

_LEAST_SQUARES = Gaussian()
_INFEASIBLE = int(Status.INFEASIBLE)
_WHITE = Gaussian(1.0)
_SQUARES = Likelihood(Part(SQUARE))


def fit_linear(
    A: ArrayLike,
    y: ArrayLike,
    noise: Density = _LEAST_SQUARES,
    *,
    prior: Density | None = None,
    intercept: bool = False,
    weights: ArrayLike | None = None,
    bounds: Any = None,
    constraints: Any = None,
    **options: Unpack[Options],
) -> LinearFit:
    """Estimate x in y = Ax + b + v, by maximizing Σᵢ wᵢ log noise(vᵢ) + Σⱼ log prior(xⱼ).

    Parameters
    ----------
    A : array_like or sparse matrix of shape (n, p)
        A vector is one column.
    y : array_like of shape (n,)
    noise : Density, default Gaussian()
        A missing scale is estimated, unless a prior is traded against the data.
    prior : Density, optional
        Of the coefficients. The intercept has none, and no limits.
    intercept : bool, default False
        Whether to estimate b.
    weights : array_like of shape (n,), optional
        Frequencies: a weight of 2 repeats the row. For unequal precisions give the noise an array of scales.
    bounds : (lower, upper) or scipy.optimize.Bounds, optional
        Each side is None, a number, or one for each coefficient.
    constraints : (C, lower, upper), scipy.optimize.LinearConstraint or a list of them, optional
        lower <= C x <= upper.
    **options
        See `Options`.

    Returns
    -------
    LinearFit

    Raises
    ------
    InfeasibleError
        If the limits, with those that the noise and the prior imply, leave no coefficients.
    ConvergenceError
        If an option stops the solve.

    Warns
    -----
    DependentColumnsWarning
        If some columns are combinations of others, and there is no prior to choose among the fits.

    Examples
    --------
    >>> from convexdet import Laplace
    >>> fit = fit_linear([0, 1, 2, 3, 4], [1, 3, 5, 7, 99], Laplace(), intercept=True)
    >>> print(fit.coef.round(9), round(fit.intercept, 9))
    [2.] 1.0
    """
    monitor = Monitor(options)
    model = read_model(A, "A", intercept, prior, weights, bounds, constraints)
    noise = _checked(noise, model)
    if type(y) is not np.ndarray or weights is not None or noise._labelled:
        require_same_index(A=A, y=y, weights=weights, **dict(noise._labelled))
    return _fit(model, noise, _smooth_route(model, noise, False), y, monitor)


def prepare_linear(
    A: ArrayLike,
    noise: Density = _LEAST_SQUARES,
    *,
    prior: Density | None = None,
    intercept: bool = False,
    weights: ArrayLike | None = None,
    bounds: Any = None,
    constraints: Any = None,
    **options: Unpack[Options],
) -> PreparedLinear:
    """`fit_linear` for a loop over many y: the checks, conversions and factorizations of A are done once.

    The arguments are those of `fit_linear`, and are copied.

    Examples
    --------
    >>> line = prepare_linear([0, 1, 2], intercept=True)
    >>> print([line.fit(y).coef.round(9).item() for y in ([0, 1, 2], [5, 3, 1])])
    [1.0, -2.0]
    """
    Monitor(options)
    model = read_model(A, "A", intercept, prior, weights, bounds, constraints)
    noise = _checked(noise, model)
    by_row: dict[str, Any] = {"A": A, "weights": weights, **dict(noise._labelled)}
    require_same_index(**by_row)
    model.all_rows = model.all_rows.copy()
    if model.kept is None:
        model.A = model.all_rows
    labelled_rows = {name: value.index.to_series() for name, value in by_row.items() if is_pandas(value)}
    return PreparedLinear(model, noise, labelled_rows, options)


class PreparedLinear:
    """A linear model that waits for its y; see `prepare_linear`. Threads that share one take turns."""

    def __init__(self, model: Model, noise: Density, labelled_rows: Any, options: Options) -> None:
        self._model, self._noise, self._labelled_rows, self._options = model, noise, labelled_rows, options
        self._smooth = _smooth_route(model, noise, True)
        self._lock = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return PreparedLinear, (self._model, self._noise, self._labelled_rows, self._options)

    def __repr__(self) -> str:
        shape, prior = self._model.all_rows.shape, self._model.prior
        return f"PreparedLinear(shape={shape}, noise={self._noise!r}, prior={prior!r})"

    def fit(self, y: ArrayLike, **options: Unpack[Options]) -> LinearFit:
        """What `fit_linear` gives for this y. Options given here replace those given before."""
        monitor = Monitor(self._options | options)
        if self._labelled_rows:
            require_same_index(**self._labelled_rows, y=y)
        with self._lock:
            return _fit(self._model, self._noise, self._smooth, y, monitor)


class _WhitenedSolver(SmoothSolver):
    """For correlated noise, which it makes independent and of scale one."""

    def __init__(self, model: Model, noise: Gaussian, is_repeated: bool) -> None:
        super().__init__(whitened(model, noise), is_repeated)
        self.root = noise._root

    def solve(self, likelihood: Likelihood, target: FloatArray | None, monitor: Monitor) -> Estimate:
        assert target is not None
        estimate = super().solve(likelihood, whiten(self.root, target), monitor)
        return estimate._replace(residuals=estimate.residuals @ self.root)


def _smooth_route(model: Model, noise: Density, is_repeated: bool) -> _Route | None:
    if not noise._is_smooth:
        return None
    if noise.cov is not None:
        assert isinstance(noise, Gaussian)
        return _WhitenedSolver(model, noise, is_repeated), _SQUARES
    if noise.scale is not None or not noise._has_scale:
        likelihood = likelihood_of(in_kept_rows(noise, model), model)
    else:  # least squares, which also starts the search for Huber's scale
        likelihood = _SQUARES if model.weights is None else likelihood_of(_WHITE, model)
    return SmoothSolver(model, is_repeated), likelihood


def _checked(noise: Any, model: Model) -> Density:
    noise, prior = as_density(noise, "noise", model.all_rows.shape[0]), model.prior
    if noise.cov is not None and model.weights is not None:
        raise ValueError("weights repeat rows, which has no meaning for correlated noise; scale cov instead")
    if prior is not None:
        if noise._lacks_scale and not prior._is_flat:
            raise ValueError(f"the noise {noise!r} needs a scale, which weighs the data against the prior")
        if not (noise._is_flat and prior._scale_is_factor):
            require_scale(prior)
        check_limits(model)
    return noise  # type: ignore[no-any-return]


def _fit(model: Model, noise: Density, smooth: _Route | None, y: Any, monitor: Monitor) -> LinearFit:
    y = as_vector(y, "y", model.all_rows.shape[0]).copy()
    centered = in_kept_rows(noise, model)
    target = y if centered is noise else model.select(y - noise.loc)
    if smooth is None:
        estimate = solve_kinked(model, centered, target, monitor)
        if noise._is_flat and noise.scale is not None and estimate.status == Status.OPTIMAL:
            _require_width(model, centered, target, estimate, monitor.tol)
    else:
        estimate = smooth[0].solve(smooth[1], target, monitor)
        if noise.scale is None and not noise._scale_is_factor:  # as Huber's
            from convexdet.estimation._huber_scale import fit_with_scale

            estimate, scale = fit_with_scale(smooth[0], model, centered, target, estimate, monitor)
            noise = noise._with(scale=scale)
    if estimate[0] == _INFEASIBLE or (model.prior is not None and touches(model.prior, estimate.coef)):
        lower, upper = (-inf, inf) if noise._lacks_scale else centered._domain()
        raise_conflict(model, "noise", target - upper, target - lower)
    if noise._is_barrier and (estimate[0] in UNPROVED or touches(centered, estimate.residuals)):
        _require_room(model, centered, target)
    return LinearFit._from(model, y, estimate, monitor, noise)


def _require_width(model: Model, noise: Density, target: FloatArray, estimate: Estimate, tol: float) -> None:
    """Under uniform noise the narrowest fit must be narrow enough."""
    sizes = np.abs(estimate.residuals) / noise._unit
    widest = float(sizes.max())
    if widest <= 1 + tol or np.all(
        np.abs(estimate.residuals) <= noise._unit + rounding(model, target, estimate)
    ):
        return
    from convexdet.estimation._failures import find_conflict

    if isinstance(noise.scale, float):
        advice = f"The least scale of Uniform noise that fits is {widest * noise.scale:.12g}"
    else:
        advice = f"The scales of the Uniform noise would have to be {widest:.12g} times as large"
    rows = np.flatnonzero(sizes >= (1 + widest) / 2)
    error = find_conflict(model, "noise", target - noise._unit, target + noise._unit, rows, advice)
    raise error or InfeasibleError(advice, None, ["noise"])


def _require_room(model: Model, noise: Density, target: FloatArray) -> None:
    """A barrier does not allow its own ends, so the narrowest fit must stay clear of them."""
    lower, upper = noise._domain()
    half = (upper - lower) / 2
    from convexdet.estimation._failures import find_conflict

    middle = target - (lower + half)
    narrowest = solve_kinked(model.within_prior(), Uniform(half), middle, Monitor())
    room = half - np.abs(narrowest.residuals)
    if narrowest.status == Status.OPTIMAL and np.any(room <= rounding(model, middle, narrowest)):
        advice = "The narrowest fit touches the ends of the noise's domain, where the density is zero"
        inside, rows = (1 - INSIDE) * half, np.flatnonzero(room <= half / 2)
        error = find_conflict(model, "noise", middle - inside, middle + inside, rows, advice)
        raise error or InfeasibleError(advice, None, ["noise"])
