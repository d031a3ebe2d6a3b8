"""The Poisson model of counts."""

from __future__ import annotations

from math import inf, lgamma, log, pi, sqrt
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Unpack

import numpy as np

from convexdet._core.base.arrays import extent
from convexdet._core.base.monitor import Monitor
from convexdet._core.terms.catalogue import PoissonLog, PoissonMean
from convexdet._core.terms.term import Scaled, Term
from convexdet._inputs import FloatArray, as_vector, first_breach, require_same_index
from convexdet._result import cached_property
from convexdet.estimation._density import Density, Numbers, Part, as_numbers, as_positive
from convexdet.estimation._fit import Fit
from convexdet.estimation._matrices import dense, largest, mean
from convexdet.estimation._model import Estimate, Model, read_model
from convexdet.estimation._outcomes import level_start, maximize
from convexdet.estimation._smooth import Likelihood

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from convexdet._options import Options
    from convexdet.estimation._inference import Errors

_VANISHING = "the rate of some rows that count only zeros falls for ever"
_ON_BOUNDARY = 1e-9  # a rate under this share of the largest is zero
_ROUNDING = 2 * np.finfo(float).eps  # of a rate, relative to the terms that it sums
_SAMPLE_ROWS = 500  # tell the sizes of the columns
_STIRLING_FROM = 100.0  # where three terms of the series reach rounding


class _Link(NamedTuple):
    is_log: bool
    exposure: Numbers

    def term(self, model: Model, y: FloatArray) -> Term:
        """Half the deviance, as a function of the predictors."""
        y, exposure = model.select(y), model.select(self.exposure)
        term = PoissonLog(y) if self.is_log else PoissonMean(y)
        if model.weights is None and isinstance(exposure, float) and exposure == 1:
            return term
        center, factor = (-np.log(exposure), 1.0) if self.is_log else (0.0, exposure)
        return Scaled(term, len(y), center, factor, model.row_weights)


class PoissonFit(Fit):
    """The result of `fit_poisson`. `predict` gives the rate, which is the mean for an exposure of one."""

    _details: _Link

    @property
    def link(self) -> str:
        """``"identity"`` or ``"log"``."""
        return "log" if self._details.is_log else "identity"

    @cached_property
    def log_likelihood(self) -> float:
        """The logarithm of the probability of the counts."""
        model, predictor = self._model, -self._misfit
        half_deviance = self._details.term(model, self._y).at(predictor)[0].sum()
        return float(np.sum(model.row_weights * _saturated(model.select(self._y))) - half_deviance)

    def _title(self) -> str:
        return f"Poisson model, {self.link} link"

    def _exposure(self) -> Numbers:
        return self._details.exposure

    def _mean(self, predictor: FloatArray) -> FloatArray:
        return np.exp(predictor) if self._details.is_log else predictor

    def _find_errors(self) -> Errors:
        from convexdet.estimation._inference import Errors, curvature_errors

        model, rate, counts = self._model, self._mean(-self._misfit), self._model.select(self._y)
        if not self._details.is_log and (self._has_zero_rate() or not counts.any()):
            return Errors.unavailable(model, "the optimum is on the boundary, where a fitted mean is zero")
        size = model.row_weights * model.select(self._details.exposure)
        curvatures = size * rate if self._details.is_log else size / rate
        return curvature_errors(model, curvatures, self.coef, "Fisher information")

    def _has_zero_rate(self) -> bool:
        """`_on_boundary` may have raised it, by the rounding of the largest terms."""
        rate, terms = -self._misfit, largest(self._model.A, 0, blank=0.0) @ np.abs(self.coef)
        return bool(rate.min() <= _ON_BOUNDARY * rate.max() + 2 * _ROUNDING * terms)


def fit_poisson(
    U: ArrayLike,
    y: ArrayLike,
    *,
    link: Literal["identity", "log"] = "identity",
    exposure: ArrayLike | None = None,
    prior: Density | None = None,
    intercept: bool = True,
    weights: ArrayLike | None = None,
    bounds: Any = None,
    constraints: Any = None,
    **options: Unpack[Options],
) -> PoissonFit:
    """Estimate a and b for Poisson counts whose mean is exposure × (aᵀu + b), or exposure × exp(aᵀu + b).

    Parameters
    ----------
    U : array_like or sparse matrix of shape (n, p)
        A row u for each observation. A vector is one column.
    y : array_like of shape (n,)
        Counts, each 0 or more.
    link : {"identity", "log"}, default "identity"
        With the identity link no row's mean may be negative, and the optimum often puts some at zero.
    exposure : float or array_like of shape (n,), optional
        Positive: the time, area or population behind each count.
    intercept : bool, default True
    prior, weights, bounds, constraints, **options
        As in `fit_linear`.

    Returns
    -------
    PoissonFit

    Raises
    ------
    UnboundedError
        If, under the log link, some group counts only zeros. Its ``direction`` is as in `fit_logistic`.
    InfeasibleError
        If the limits conflict, or under the identity link leave some positive count no positive mean.
    ConvergenceError
        If an option stops the solve.

    Examples
    --------
    >>> fit = fit_poisson([0, 1, 2, 3], [0, 0, 4, 8])
    >>> print(fit.predict([0, 3]).round(6))
    [0. 6.]
    """
    monitor = Monitor(options)
    if link not in ("identity", "log"):
        raise ValueError(f"link must be 'identity' or 'log', not {link!r}")
    model = read_model(U, "U", intercept, prior, weights, bounds, constraints)
    if type(y) is not np.ndarray or weights is not None or exposure is not None:
        require_same_index(U=U, y=y, weights=weights, exposure=exposure)
    rows = model.all_rows.shape[0]
    all_counts = as_vector(y, "y", rows).copy()
    least, _, total = extent(all_counts)
    if least < 0:
        raise first_breach(all_counts >= 0, all_counts, "y", "be 0 or more")
    details = _Link(link == "log", _read_exposure(exposure, rows))
    counts, term = model.select(all_counts), details.term(model, all_counts)
    total = total if model.weights is None else float(counts @ model.weights)
    rate = (total or 1.0) / (mean(model.row_weights * model.select(details.exposure)) * len(counts))
    if details.is_log:
        start = level_start(model, log(rate)) if model.intercept else None
        likelihood = Likelihood(Part(term), start, None, None, True)
    else:
        part = Part(term, (), 0.0, inf, sqrt(rate / mean(details.exposure)))
        likelihood = Likelihood(part, _positive_start(model, rate), None, None if least else counts)
    estimate = maximize(model, likelihood, lambda: -1.0 * (counts == 0), _VANISHING, monitor)
    if not details.is_log:
        estimate = _on_boundary(model, estimate)
    return PoissonFit._from(model, all_counts, estimate, monitor, details)


def _read_exposure(exposure: Any, rows: int) -> Numbers:
    if exposure is None:
        return 1.0
    given = as_vector(exposure, "exposure", rows) if np.ndim(exposure) else exposure
    positive: Numbers = as_positive(as_numbers(given, "exposure"), "exposure")
    return positive


def _positive_start(model: Model, rate: float) -> FloatArray | None:
    """Coefficients that give every row a positive rate, where some are plain to see."""
    if model.intercept:
        return level_start(model, rate)
    even = 1 / largest(model.A[:: 1 + model.A.shape[0] // _SAMPLE_ROWS], 0)
    for start in (np.where(np.ptp(dense(model.A[:9]), axis=0) == 0, even, 0.0), even):
        rates = model.A @ start
        if rates.min() > 0:
            start = start * (rate / float(rates.mean()))
            return np.minimum(np.maximum(start, model.column_part.lower), model.column_part.upper)
    return None


def _on_boundary(model: Model, estimate: Estimate) -> Estimate:
    """Keep rounding from making a rate of zero negative, here or when a caller computes it again."""
    least, greatest, _ = extent(estimate.residuals)  # which are minus the rates
    floor = _ON_BOUNDARY * least
    if greatest < floor:
        return estimate
    intercept = estimate.intercept
    if model.intercept:
        edge = model.A[np.flatnonzero(estimate.residuals >= floor)]
        intercept = max(
            intercept, float(np.max(_ROUNDING * (abs(edge) @ np.abs(estimate.coef)) - edge @ estimate.coef))
        )
    residuals = np.minimum(estimate.residuals - (intercept - estimate.intercept), 0.0)
    return estimate._replace(intercept=intercept, residuals=residuals)


def _saturated(y: FloatArray) -> FloatArray:
    """log P(y) at the mean y, that is y log y - y - log y!, without the cancellation of its terms."""
    large = np.maximum(y, _STIRLING_FROM)
    values = -0.5 * np.log(2 * pi * large) - (1 - (1 / 30 - 1 / (105 * large**2)) / large**2) / (12 * large)
    small, places = np.unique(y[y < _STIRLING_FROM], return_inverse=True)
    exact = [count * log(count) - count - lgamma(count + 1) if count else 0.0 for count in small.tolist()]
    values[y < _STIRLING_FROM] = np.array(exact)[places]
    return values  # type: ignore[no-any-return]
