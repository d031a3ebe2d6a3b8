"""Changes of variable, coef = basis @ inv(root) @ inner, that leave a simpler model with the same optimum."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from convexdet._core.fits.whiten import back_substitute, row_root, whiten
from convexdet._inputs import FloatArray
from convexdet.estimation._densities import Gaussian
from convexdet.estimation._density import Numbers
from convexdet.estimation._dependence import dependent_columns
from convexdet.estimation._limits import no_limits
from convexdet.estimation._matrices import dense, largest
from convexdet.estimation._model import Estimate, Model

_LEAST_PIVOT = 1e-4  # of the rows' Gram matrix, for the basis that it gives to be orthonormal to ten digits
_LOST_PIVOT = 1e-12
# In a singular value, relative to the largest and to the root of a row's length.
_NOISE = 8 * np.finfo(float).eps
_UNEQUAL_UNITS = 1e6  # columns whose sizes differ by more are equalized, or the small ones would be lost


class Reduction(NamedTuple):
    given: Model
    model: Model
    basis: FloatArray
    center: FloatArray  # what was taken from each column, and so is owed by the intercept
    root: FloatArray | None = None

    def contract(self, start: FloatArray | None) -> FloatArray | None:
        """Of a start only the intercept carries over."""
        if start is None or not self.model.intercept:
            return None
        return np.append(start[0], self.model.origin())

    def expand(self, estimate: Estimate) -> Estimate:
        inner = estimate.coef if self.root is None else back_substitute(self.root, estimate.coef)
        coef = np.einsum("jk,k->j", self.basis, inner)  # BLAS's threads would spin on, in the way of ours
        if self.given.limits is not None:
            coef = self.given.limits.snapped(coef, np.abs(self.basis) @ np.abs(estimate.coef))
        intercept = estimate.intercept - float(self.center @ coef)
        dependent = dependent_columns(self.given, rank=self.basis.shape[1])
        return estimate._replace(coef=coef, intercept=intercept, dependent=dependent)


def reduction_of(model: Model) -> Reduction | None:
    prior, (rows, columns) = model.prior, model.A.shape
    if isinstance(prior, Gaussian) and prior.cov is not None:
        return decorrelated(model, prior)
    if columns <= rows:
        return None
    is_isotropic = prior is None or (isinstance(prior, Gaussian) and not np.any(prior.loc))
    if is_isotropic and model.limits is None and isinstance(model.A, np.ndarray):
        return _in_row_space(model, model.A)
    return None


def decorrelated(model: Model, prior: Gaussian) -> Reduction:
    """With cov = basis basisᵀ the inner coefficients are independent, and bounds become constraints."""
    basis, size = prior._root.T, model.A.shape[1]
    loc = whiten(prior._root, np.full(size, prior.loc))
    limits = model.limits
    if limits is not None:
        bounded = np.isfinite(limits.lower) | np.isfinite(limits.upper)
        limits = no_limits(size).with_rows(dense(limits.C @ basis), limits.row_lower, limits.row_upper)
        assert model.limits is not None
        limits = limits.with_rows(basis[bounded], model.limits.lower[bounded], model.limits.upper[bounded])
    A, center = model.centered()  # or mixing the columns would spread the rounding of their offsets
    inner = model.but(A=dense(A @ basis), prior=Gaussian(1.0, loc=loc), limits=limits)
    return Reduction(model, inner, basis, center)


def _in_row_space(model: Model, A: FloatArray) -> Reduction:
    """A part of the coefficients that no row sees only adds to their norm, so the optimum has none."""
    prior = model.prior
    unit: Numbers = 1.0 if prior is None else prior._unit
    if prior is None:
        sizes = largest(A, 0)
        unit = 1 / sizes if sizes.max() > _UNEQUAL_UNITS * sizes.min() else 1.0
    # With the first row as the centre that row becomes zero, and the others span the space.
    skipped = int(model.intercept and model.ones is None)
    center = A[0] * skipped
    spanning = A[1:] - center if skipped else A
    if isinstance(unit, np.ndarray):
        spanning, deviation = spanning * unit, 1.0
    else:
        deviation = unit
    basis, root, coordinates = _basis_of(spanning)
    inner = np.concatenate([np.zeros((skipped, coordinates.shape[1])), coordinates])
    reduced = model.but(A=np.ascontiguousarray(inner), prior=None if prior is None else Gaussian(deviation))
    basis = basis * unit[:, None] if isinstance(unit, np.ndarray) else basis
    return Reduction(model, reduced, basis, center, root)


def _basis_of(rows: FloatArray) -> tuple[FloatArray, FloatArray | None, FloatArray]:
    """An orthonormal basis of the rows, never empty, as basis @ inv(root); and their coordinates in it."""
    first = row_root(rows, _LOST_PIVOT)
    if first is not None:
        if np.all(first.diagonal() ** 2 > _LEAST_PIVOT * np.einsum("ij,ij->j", first, first)):
            return rows.T, first, first.T
        rough = whiten(first, rows)  # nearly orthonormal, and a second round makes them so
        root = row_root(rough, 0.5)
        if root is not None:
            return rough.T, root, (root @ first).T
    left, values, right = np.linalg.svd(rows, full_matrices=False)
    rank = max(np.count_nonzero(values > _NOISE * np.sqrt(rows.shape[1]) * values[0]), 1)
    return right[:rank].T, None, left[:, :rank] * values[:rank]
