"""Changes of variable, coef = basis @ inner, that leave a simpler model with the same optimum."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from convexdet._core.fits.whiten import whiten
from convexdet._inputs import FloatArray
from convexdet.estimation._densities import Gaussian
from convexdet.estimation._limits import no_limits
from convexdet.estimation._matrices import centered, dense, is_dense, largest
from convexdet.estimation._model import Estimate, Model

_ON_BOUND = 1e-12  # relative to the terms that a coefficient sums
_UNEQUAL_UNITS = 1e6  # columns whose sizes differ by more are equalized, or the small ones would be lost


class Reduction(NamedTuple):
    given: Model
    model: Model
    basis: FloatArray
    center: FloatArray  # what was taken from each column, and so is owed by the intercept
    dependent: tuple[int, ...] = ()

    def contract(self, start: FloatArray | None) -> FloatArray | None:
        """Of a start only the intercept carries over."""
        if start is None or not self.model.intercept:
            return None
        return np.append(start[0], self.model.origin())

    def expand(self, estimate: Estimate) -> Estimate:
        coef = self.basis @ estimate.coef
        if self.given.limits is not None:
            lower, upper = self.given.limits[:2]
            reach = _ON_BOUND * (np.abs(self.basis) @ np.abs(estimate.coef))
            coef = np.where(coef <= lower + reach, lower, np.where(coef >= upper - reach, upper, coef))
        intercept = estimate.intercept - float(self.center @ coef)
        return estimate._replace(coef=coef, intercept=intercept, dependent=self.dependent)


def reduction_of(model: Model) -> Reduction | None:
    prior, (rows, columns) = model.prior, model.A.shape
    if isinstance(prior, Gaussian) and prior.cov is not None:
        return decorrelated(model, prior)
    if columns > rows and model.limits is None and is_dense(model.A):
        if prior is None or (isinstance(prior, Gaussian) and not np.any(prior.loc)):
            return _in_row_space(model)
    return None


def decorrelated(model: Model, prior: Gaussian) -> Reduction:
    """With cov = basis basisᵀ the inner coefficients are independent, and bounds become constraints."""
    basis, size = prior._root.T, model.A.shape[1]
    loc = whiten(prior._root, np.broadcast_to(prior.loc, size))
    limits = model.limits
    if limits is not None:
        bounded = np.isfinite(limits.lower) | np.isfinite(limits.upper)
        limits = no_limits(size).with_rows(dense(limits.C @ basis), limits.row_lower, limits.row_upper)
        assert model.limits is not None
        limits = limits.with_rows(basis[bounded], model.limits.lower[bounded], model.limits.upper[bounded])
    A, center = _centered_if_free(model)
    inner = model.but(A=dense(A @ basis), prior=Gaussian(1.0, loc=loc), limits=limits)
    return Reduction(model, inner, basis, center)


def _in_row_space(model: Model) -> Reduction:
    """A part of the coefficients that no row sees only adds to their norm, so the optimum has none."""
    (A, center), (rows, columns) = _centered_if_free(model), model.A.shape
    if model.prior is not None:
        unit = np.broadcast_to(model.prior._unit, columns)
    else:
        sizes = largest(A, 0)
        unit = 1 / sizes if sizes.max() > _UNEQUAL_UNITS * sizes.min() else np.ones(columns)
    Q, R = np.linalg.qr((A * unit).T)
    inner = model.but(A=np.ascontiguousarray(R.T), prior=None if model.prior is None else Gaussian(1.0))
    return Reduction(model, inner, Q * unit[:, None], center, tuple(range(rows - model.intercept, columns)))


def _centered_if_free(model: Model) -> tuple[FloatArray, FloatArray]:
    """Mixing columns would spread their offsets' rounding; an intercept lets those be taken out first."""
    if model.intercept and model.ones is None:
        return centered(model.A)
    return model.A, np.zeros(model.A.shape[1])  # type: ignore[return-value]
