"""The kinds of prior information: how each is stored, stated in a model, and tested on a distribution."""

from __future__ import annotations

from math import inf
from typing import TypeAlias

import numpy as np

from convexdet._core.entropy.expectations import expectations_hold
from convexdet._core.entropy.terms import Divergence, Square
from convexdet._core.linalg.vectors import power_of_two
from convexdet._inputs import AnyMatrix, FloatArray
from convexdet.distributions._model import Curve, Model
from convexdet.distributions._support import IndexArray

Row: TypeAlias = tuple[FloatArray, float, float]  # lower ≤ values' p ≤ upper

_ROUNDING = 1e-14  # of a sum of products with probabilities, relative to its terms
_NARROW = 1e-2  # a smaller variance of t is met to an absolute tolerance, as the solvers meet it
# Past this many rows, a matrix with less than this share of nonzeros is faster as a list of entries.
_FEW_ROWS, _SPARSE_SHARE = 16, 0.1


class Knowledge:
    """What one ``with_…`` call adds. In a model the probabilities are the first columns."""

    name: str
    rows: tuple[Row, ...] = ()  # limits on expectations; a model's dense block is made of them

    def state(self, model: Model) -> None:
        """Add whatever is not in ``rows``."""

    def holds(self, p: FloatArray, tol: float) -> bool:
        """Whether p complies, to within the relative tolerance."""
        raise NotImplementedError


class Expectations(Knowledge):
    """Limits on the expectations of a few functions."""

    def __init__(self, name: str, rows: tuple[Row, ...]) -> None:
        self.name, self.rows = name, rows

    def holds(self, p: FloatArray, tol: float) -> bool:
        return expectations_hold(self.rows, p, tol)


class SparseLimits(Knowledge):
    """lower ≤ A p ≤ upper, with each row of A scaled to a largest entry near 1."""

    def __init__(self, name: str, A: AnyMatrix, lower: FloatArray, upper: FloatArray) -> None:
        self.name = name
        self.i, self.j = np.array(A.nonzero(), np.intp)
        values = A[self.i, self.j] if len(self.i) else np.empty(0)
        largest = np.zeros(len(lower))
        np.maximum.at(largest, self.i, abs(values))
        self.units = units = np.array([power_of_two(size) for size in largest.tolist()])
        self.values, self.lower, self.upper = values / units[self.i], lower / units, upper / units

    def state(self, model: Model) -> None:
        rows = model.add_rows(len(self.lower), self.lower, self.upper, self.units)
        model.put(rows[self.i], self.j, self.values)

    def holds(self, p: FloatArray, tol: float) -> bool:
        products = np.asarray(np.bincount(self.i, self.values * p[self.j], len(self.lower)), np.float64)
        return _within(products, self.lower, self.upper, tol)


class Band(Knowledge):
    """Limits on each probability."""

    def __init__(self, name: str, lower: FloatArray | float, upper: FloatArray | float) -> None:
        self.name, self.lower, self.upper = name, lower, upper

    def state(self, model: Model) -> None:
        _narrow(model, self.lower, self.upper)

    def holds(self, p: FloatArray, tol: float) -> bool:
        return _within(p, self.lower, self.upper, tol)


class Contamination(Band):
    """A band that remembers the mass it leaves free, whose digits 1 − Σ lower would lose."""

    def __init__(self, name: str, nominal: FloatArray, epsilon: float) -> None:
        super().__init__(name, (1 - epsilon) * nominal, inf if epsilon else nominal)
        self.epsilon = epsilon


class TotalVariation(Knowledge):
    """Σ max(p − nominal, 0) ≤ radius, which is half the ℓ₁ distance since both sum to 1."""

    def __init__(self, name: str, nominal: FloatArray, radius: float) -> None:
        self.name, self.nominal, self.radius = name, nominal, radius

    def state(self, model: Model) -> None:
        n = len(self.nominal)
        surplus = model.add_columns(np.full(n, 0.5 * self.radius / n))
        rows = model.add_rows(n, upper=self.nominal)
        model.put(rows, np.arange(n), 1.0)
        model.put(rows, surplus, -1.0)
        model.put(model.add_rows(1, upper=self.radius), surplus, 1.0)

    def holds(self, p: FloatArray, tol: float) -> bool:
        return bool(0.5 * abs(p - self.nominal).sum() <= self.radius + tol)


class CdfBand(Knowledge):
    """Limits on the first n − 1 running sums of p[order]. Each sum is a column, tied to the one before."""

    def __init__(self, name: str, order: IndexArray, lower: FloatArray, upper: FloatArray) -> None:
        self.name, self.order, self.lower, self.upper = name, order, lower, upper

    def state(self, model: Model) -> None:
        sums = model.add_columns(0.5 * (self.lower + self.upper), self.lower, self.upper)
        rows = model.add_rows(len(sums), 0.0, 0.0)
        model.put(rows, self.order[:-1], 1.0)
        model.put(rows[1:], sums[:-1], 1.0)
        model.put(rows, sums, -1.0)

    def holds(self, p: FloatArray, tol: float) -> bool:
        return _within(p[self.order[:-1]].cumsum(), self.lower, self.upper, tol)


class Curved(Knowledge):
    """Knowledge whose boundary is not flat."""

    def pinned(self, p: FloatArray) -> Knowledge:
        """The flat knowledge that this amounts to, if the rest of the set only touches it, at p."""
        raise NotImplementedError


class MinVariance(Curved):
    """(E t)² − E t² ≤ −least, for the support t moved and scaled into [−1, 1]."""

    def __init__(self, name: str, values: FloatArray, variance: float) -> None:
        centred = values - 0.5 * (values.min() + values.max())
        scale = power_of_two(abs(centred).max())
        self.name, self.t, self.least = name, centred / scale, variance / scale / scale

    def state(self, model: Model) -> None:
        points = np.arange(len(self.t))
        mean = model.add_columns(0.0, lower=-2.0)
        definition, limit = model.add_rows(2, [0.0, -inf], [0.0, -self.least])
        model.put(definition, points, self.t)
        model.put(definition, mean, -1.0)
        model.put(limit, points, -(self.t**2))
        model.curves.append(Curve(int(limit), int(mean[0]), Square()))

    def holds(self, p: FloatArray, tol: float) -> bool:
        slack = tol * (self.least + _NARROW) + _ROUNDING
        return bool((p * (self.t - (p * self.t).sum()) ** 2).sum() >= self.least - slack)

    def pinned(self, p: FloatArray) -> Knowledge:
        """The members of greatest variance all have the same mean."""
        centred = self.t - (p * self.t).sum()
        return Expectations(
            self.name, ((centred, 0.0, 0.0), (centred**2, float((p * centred**2).sum()), inf))
        )


class MaxDivergence(Curved):
    """KL(p ‖ q) ≤ radius. A least entropy is this for the uniform q."""

    def __init__(self, name: str, q: FloatArray, radius: float) -> None:
        self.name, self.q, self.radius = name, q, radius

    def state(self, model: Model) -> None:
        _narrow(model, 0.0, np.where(self.q > 0, inf, 0.0))
        near = self.q + min(self.radius, 1.0) * 0.1 / len(self.q)
        model.guess[: len(self.q)] = near / abs(model.dense).max(axis=0)
        model.curves.append(Curve(int(model.add_rows(1, upper=self.radius)[0]), 0, Divergence(self.q)))

    def holds(self, p: FloatArray, tol: float) -> bool:
        if (p[self.q == 0] > tol).any():
            return False
        used = (p > 0) & (self.q > 0)
        divergence = (p[used] * (np.log(p[used]) - np.log(self.q[used]))).sum()
        return bool(divergence <= self.radius + tol * (1 + self.radius))

    def pinned(self, p: FloatArray) -> Knowledge:
        """The divergence is strictly convex, so p is the only member."""
        return Band(self.name, p, p)


def linear_limits(name: str, A: AnyMatrix, lower: FloatArray, upper: FloatArray) -> Knowledge:
    """Limits on A p, stored sparsely if A has many rows and few entries, however it came."""
    if len(lower) > _FEW_ROWS:
        nonzeros = np.count_nonzero(A) if isinstance(A, np.ndarray) else A.nnz
        if nonzeros < _SPARSE_SHARE * A.shape[0] * A.shape[1]:
            return SparseLimits(name, A, lower, upper)
    dense = A.copy() if isinstance(A, np.ndarray) else A.toarray(order="C")
    return Expectations(name, tuple(zip(dense, lower.tolist(), upper.tolist(), strict=True)))


def clopper_pearson(name: str, counts: FloatArray, order: IndexArray, confidence: float) -> CdfBand:
    """Exact two-sided binomial limits on each running sum of the counts; they hold together by Bonferroni."""
    from scipy.special import betaincinv

    total, below = counts.sum(), counts[order[:-1]].cumsum()
    tail = 0.5 * (1 - confidence) / max(len(below), 1)
    distinct, place = np.unique(below, return_inverse=True)

    def least_share(successes: FloatArray) -> FloatArray:
        return np.where(successes > 0, betaincinv(np.maximum(successes, 1), total - successes + 1, tail), 0.0)

    # Rounding must not let a limit fall, or two of them cross.
    lower = np.maximum.accumulate(least_share(distinct))
    upper = np.maximum.accumulate(np.maximum(1 - least_share(total - distinct), lower))
    return CdfBand(name, order, lower[place], upper[place])


def _narrow(model: Model, lower: FloatArray | float, upper: FloatArray | float) -> None:
    n = model.dense.shape[1]
    np.maximum(model.lower[:n], lower, out=model.lower[:n])
    np.minimum(model.upper[:n], upper, out=model.upper[:n])


def _within(values: FloatArray, lower: FloatArray | float, upper: FloatArray | float, tol: float) -> bool:
    return bool(((values >= lower - tol) & (values <= upper + tol)).all())
