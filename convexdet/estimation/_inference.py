"""Standard errors, by the formulas of R's lm, glm, rlm and rq."""

from __future__ import annotations

from math import inf, sqrt
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from convexdet._core.base.monitor import Monitor
from convexdet._core.fits.solve import SmoothFit
from convexdet._core.terms.term import Scaled
from convexdet.estimation._densities import SQUARE, Gaussian, Quantile
from convexdet.estimation._kinked import solve_kinked
from convexdet.estimation._matrices import dense, scaled
from convexdet.estimation._reduction import decorrelated

if TYPE_CHECKING:
    from convexdet._inputs import FloatArray
    from convexdet.estimation._density import Numbers
    from convexdet.estimation._model import Estimate, Model

_NORMAL = NormalDist()
_PROBED_ROWS = 16  # enough to tell the size of a predictor's terms
_WIDE = 3  # columns to a row, from which the errors come quicker from the rows
_EPSILON = float(np.finfo(float).eps)
_LARGEST_ROWS = 1e7  # in norm; past it, rounding hides the identity in their Gram matrix
_MOST_ROUNDING = 1e-7  # of a standard error, relatively
_CROSSED = 1.5e-8  # two quantile fits nearer than this share of their mean distance give a row no density


class Errors(NamedTuple):
    """``stderr`` is of any intercept, and then the coefficients. ``note`` says what they are."""

    stderr: FloatArray
    note: str
    degrees: float = inf

    @classmethod
    def unavailable(cls, model: Model, reason: str) -> Errors:
        return cls(np.full(model.A.shape[1] + model.intercept, np.nan), f"No standard errors: {reason}.")

    def critical_value(self, level: float) -> float:
        if self.degrees == inf:
            return -_NORMAL.inv_cdf((1 - level) / 2)
        from scipy.special import stdtrit

        return -float(stdtrit(self.degrees, (1 - level) / 2))

    def p_values(self, statistics: FloatArray) -> Any:
        from scipy.special import ndtr, stdtr

        return 2 * (
            ndtr(-np.abs(statistics)) if self.degrees == inf else stdtr(self.degrees, -np.abs(statistics))
        )


class Information(NamedTuple):
    """The inverse of an information matrix, as root rootᵀ. Dependent columns are left out of it."""

    root: FloatArray
    dependent: list[int]  # counted from the intercept

    @property
    def rank(self) -> int:
        return len(self.root) - len(self.dependent)

    def errors(self, note: str, factor: float = 1.0, degrees: float = inf) -> Errors:
        sizes = np.max(np.abs(self.root), axis=1, keepdims=True) + np.finfo(float).tiny
        stderr = factor * sizes[:, 0] * np.linalg.norm(self.root / sizes, axis=1)
        stderr[self.dependent] = np.nan
        return Errors(stderr, note + " Dependent columns have none." * bool(self.dependent), degrees)


def obstacle(model: Model, coef: FloatArray) -> str | None:
    """Why the estimate is not approximately normal, if it is not."""
    prior, limits = model.prior, model.all_limits
    if prior is not None and prior._kinks:
        return "the prior has a kink, so the estimate is not approximately normal"
    if prior is not None and prior.cov is None:
        limits = model.limits_with_prior
    match limits.first_active(coef):
        case "bounds", column:
            return f"a bound is active, on {model.listing([column])}"
        case _, row:
            return f"a constraint is active, in row {row}"
    return None


def information(model: Model, curvatures: Numbers, coef: FloatArray) -> Information:
    """For the Hessian Xᵀ diag(curvatures) X of the rows, plus that of the prior."""
    (n, p), prior = model.A.shape, model.prior
    if isinstance(prior, Gaussian) and prior.cov is not None:
        reduction = decorrelated(model.but(limits=None), prior)
        root, dependent = information(reduction.model, curvatures, coef)
        root[model.intercept :] = reduction.basis @ root[model.intercept :]
        root[: model.intercept] -= reduction.center @ root[model.intercept :]
        return Information(root, dependent)
    term = model.column_part.term
    stiffness = None if term is None else Scaled(SQUARE, p, 0.0, 1.0, term.at(coef)[2])
    fit = SmoothFit(model.A, model.intercept, model.ones, stiffness, None, model.mass)
    return Information(*fit.inverse_root(Scaled(SQUARE, n, 0.0, 1.0, curvatures)))


def curvature_errors(model: Model, curvatures: Numbers, coef: FloatArray, source: str) -> Errors:
    """The usual large-sample errors, or with a smooth prior those of the posterior's normal approximation."""
    note = f"Standard errors from the {source}{' and the curvature of the prior' * model.has_traded_prior}."
    stderr = _errors_by_rows(model, curvatures, coef)
    return information(model, curvatures, coef).errors(note) if stderr is None else Errors(stderr, note)


def _errors_by_rows(model: Model, curvatures: Numbers, coef: FloatArray) -> FloatArray | None:
    """For a prior on many more columns than rows; None where that is not the case, or would lose digits.

    In the prior's units the Hessian is I + BᵀB. Its inverse is I - QᵀQ, where [Q, *] is an orthonormal basis
    for the rows of [B, I]. An intercept is eliminated by centring.
    """
    (n, p), prior = model.A.shape, model.prior
    if p < _WIDE * n or prior is None or prior.cov is not None or (term := model.column_part.term) is None:
        return None
    stiffness, roots = term.at(coef)[2], np.sqrt(np.broadcast_to(curvatures, n))
    ones = roots if model.ones is None else roots * model.ones
    if not (stiffness > 0).all() or not ones.any():
        return None
    units = stiffness**-0.5
    rows = np.concatenate([scaled(dense(model.A), roots, units), np.eye(n)], axis=1)
    size = np.linalg.norm(rows)
    if not size <= _LARGEST_ROWS:
        return None
    center = np.append(ones @ rows[:, :p] / (ones @ ones) * model.intercept, np.zeros(n))
    rows -= np.outer(ones, center)
    for error in _EPSILON * size**2, _EPSILON * size:  # what is left after each round of Cholesky QR
        rows = np.linalg.inv(np.linalg.cholesky(rows @ rows.T)) @ rows
        shares = 1 - np.einsum("ij,ij->j", rows, rows)[:p]  # of the prior's variances, that the data leave
        spread = sqrt(np.square(center - rows @ center @ rows).sum() + 1 / (ones @ ones))
        if (
            error <= _MOST_ROUNDING * shares.min()
            and error * np.linalg.norm(center) <= _MOST_ROUNDING * spread
        ):
            return np.append([spread] * model.intercept, units * np.sqrt(shares))
    return None


def least_squares_errors(model: Model, scale: float, coef: FloatArray) -> Errors:
    """With the variance estimated without bias; ``scale`` is its ML root."""
    inverse = information(model, model.row_weights, coef)
    degrees = model.mass - inverse.rank
    if degrees <= 0:
        return Errors.unavailable(model, "no degrees of freedom are left to estimate the noise")
    deviation = scale * sqrt(model.mass / degrees)
    note = f"Residual standard error {deviation:.6g} on {degrees:g} degrees of freedom."
    return inverse.errors(note, deviation, degrees)


def huber_errors(
    model: Model, standardized: FloatArray, delta: float, scale: Numbers, coef: FloatArray
) -> Errors:
    """Huber's sandwich with his small-sample correction (Robust Statistics, section 7.6)."""
    inverse, n = information(model, model.row_weights / scale**2, coef), model.mass
    inside, degrees = np.average(np.abs(standardized) <= delta, weights=model.weights), n - inverse.rank
    if degrees <= 0 or n <= 1 or inside == 0:
        return Errors.unavailable(model, "too few residuals lie in the quadratic part of the penalty")
    variance = np.sum(model.row_weights * np.clip(standardized, -delta, delta) ** 2) / degrees
    correction = 1 + inverse.rank * (1 - inside) / ((n - 1) * inside)
    note = "Standard errors by Huber's formula for M-estimates."
    return inverse.errors(note, sqrt(variance) * correction / inside, degrees)


def quantile_errors(model: Model, target: FloatArray, tau: float, scale: Numbers, coef: FloatArray) -> Errors:
    """Hendricks and Koenker's sandwich: each row's density comes from the fits at two nearby quantiles."""
    bandwidth = _hall_sheather(tau, model.mass)
    noises = [Quantile(tau + side * bandwidth, scale) for side in (-1, 1)]
    below, above = (solve_kinked(model, noise, target, Monitor()) for noise in noises)
    distance = _distance(model, below, above)
    apart = distance > _CROSSED * np.mean(np.abs(distance))
    density = np.divide(2 * bandwidth, distance, out=np.zeros(len(target)), where=apart)
    root, dependent = inverse = information(model, model.row_weights * density / scale, coef)
    spread = information(model, model.row_weights / scale**2, coef)
    if below.status or above.status or dependent != spread.dependent:
        return Errors.unavailable(
            model, "the fits at nearby quantiles coincide, so the noise's density is unknown"
        )
    kept = np.ix_(*[np.delete(np.arange(len(root)), dependent)] * 2)
    root[kept] = root[kept] @ np.linalg.solve(spread.root[kept], root[kept]).T
    note = "Standard errors by Hendricks and Koenker's sandwich, with Hall and Sheather's bandwidth."
    return Information(root, dependent).errors(note, sqrt(tau * (1 - tau)), model.mass - inverse.rank)


def _distance(model: Model, below: Estimate, above: Estimate) -> FloatArray:
    """From one fit to the other. Offsets would swamp it in the predictors, and outliers in the residuals."""
    terms = abs(model.A[:: model.A.shape[0] // _PROBED_ROWS + 1]) @ np.abs(below.coef) + abs(below.intercept)
    is_outlier = np.abs(below.residuals) > terms.max()
    by_predictors = model.predictor(above.coef - below.coef, above.intercept - below.intercept)
    return np.where(is_outlier, by_predictors, below.residuals - above.residuals)


def _hall_sheather(tau: float, count: float) -> float:
    point = _NORMAL.inv_cdf(tau)
    shape = 1.5 * _NORMAL.pdf(point) ** 2 / (2 * point**2 + 1)
    bandwidth: float = (_NORMAL.inv_cdf(0.975) ** 2 * shape / count) ** (1 / 3)
    while bandwidth >= min(tau, 1 - tau):
        bandwidth /= 2
    return bandwidth
