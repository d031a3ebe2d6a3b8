"""The limits on a covariance R and its precision S. Each measures its violation and states itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from convexdet._core.logdet.symmetric import unit_diagonal
from convexdet._inputs import FloatArray
from convexdet._result import cached_property
from convexdet.covariance.matrices import largest_eigenvalue, rescaled, square_root
from convexdet.covariance.spectral import beyond_condition, clip_variances, positive_part
from convexdet.covariance.system import System


class Limit(ABC):
    """``keyword`` is the argument that gave it, and ``label`` adds the position in a list."""

    def __init__(self, keyword: str, position: int | None = None) -> None:
        self.keyword = keyword
        self.label = keyword if position is None else f"{keyword}[{position}]"

    @abstractmethod
    def violation(self, S: FloatArray, R: FloatArray) -> float:
        """The fraction by which the limit is broken: not positive if it holds."""

    @abstractmethod
    def excess(self, S: FloatArray, R: FloatArray) -> float:
        """The same as an amount, in the units of the limit."""

    @abstractmethod
    def state(self, system: System) -> None:
        """Add the limit to the system, with entries of order 1 if the system's scale suits it."""

    @abstractmethod
    def cut(self, T: FloatArray, T_inverse: FloatArray) -> Callable[[FloatArray], FloatArray]:
        """The function that gives Z less the nearest X for which S = T X T' meets the limit."""

    @abstractmethod
    def adjust(self, variances: FloatArray) -> FloatArray:
        """Variances near these of the size that the limit allows. They serve only to choose units."""


class Lower(Limit):
    """R ⪰ G G', which is  G' S G ⪯ I. ``level`` is set if the matrix is that multiple of the identity."""

    def __init__(self, matrix: FloatArray, level: float | None) -> None:
        super().__init__("lower")
        self.matrix, self.level = matrix, level

    @cached_property
    def root(self) -> FloatArray:
        root = np.sqrt(self.matrix) if self.level else square_root(self.matrix)
        return root.compress(root.any(axis=0), axis=1)

    def violation(self, S: FloatArray, R: FloatArray) -> float:
        return largest_eigenvalue(self.root.T @ S @ self.root) - 1

    def excess(self, S: FloatArray, R: FloatArray) -> float:
        return largest_eigenvalue(self.matrix - R)

    def state(self, system: System) -> None:
        system.add_block(-1.0, self.root / system.scale[:, None], one=np.eye(self.root.shape[1]))

    def cut(self, T: FloatArray, T_inverse: FloatArray) -> Callable[[FloatArray], FloatArray]:
        span, triangle = np.linalg.qr(T.T @ self.root)
        half = np.linalg.inv(triangle).T
        if len(half) == len(T):
            ceiling = span @ half @ (span @ half).T
            return lambda Z: positive_part(Z - ceiling)
        ceiling = half @ half.T
        return lambda Z: span @ positive_part(span.T @ Z @ span - ceiling) @ span.T

    def adjust(self, variances: FloatArray) -> FloatArray:
        return np.maximum(variances, self.matrix.diagonal())


class Floor(Limit):
    """S ⪰ F F', which is  F' R F ⪯ I."""

    root: FloatArray

    def violation(self, S: FloatArray, R: FloatArray) -> float:
        return largest_eigenvalue(self.root.T @ R @ self.root) - 1

    def state(self, system: System) -> None:
        root = system.scale[:, None] * self.root
        system.add_block(1.0, one=-root @ root.T)

    def cut(self, T: FloatArray, T_inverse: FloatArray) -> Callable[[FloatArray], FloatArray]:
        root = T_inverse @ self.root
        floor = root @ root.T
        return lambda Z: -positive_part(floor - Z)

    def adjust(self, variances: FloatArray) -> FloatArray:
        adjusted: FloatArray = 1 / np.maximum(1 / variances, self.least_precisions())
        return adjusted

    def least_precisions(self) -> FloatArray:
        least: FloatArray = np.square(self.root).sum(axis=1)
        return least


class Upper(Floor):
    """R ⪯ matrix. ``level`` is set if the matrix is that multiple of the identity."""

    def __init__(self, matrix: FloatArray, level: float | None) -> None:
        super().__init__("upper")
        self.matrix, self.level = matrix, level

    @cached_property
    def root(self) -> FloatArray:  # type: ignore[override]
        if self.level:
            return np.diag(self.matrix.diagonal() ** -0.5)
        unit, scale = unit_diagonal(self.matrix)
        return np.divide(np.linalg.inv(np.linalg.cholesky(unit)).T, scale[:, None])

    def excess(self, S: FloatArray, R: FloatArray) -> float:
        return largest_eigenvalue(R - self.matrix)

    def least_precisions(self) -> FloatArray:
        return 1 / self.matrix.diagonal()


class MaxVariance(Floor):
    """c' R c <= alpha."""

    def __init__(self, position: int, c: FloatArray, alpha: float) -> None:
        super().__init__("max_variance", position)
        self.root, self.alpha = c[:, None] / alpha**0.5, alpha

    def excess(self, S: FloatArray, R: FloatArray) -> float:
        return self.alpha * self.violation(S, R)


class MaxCondition(Limit):
    """level I ⪯ S ⪯ ratio level I, for some level."""

    def __init__(self, ratio: float) -> None:
        super().__init__("max_condition")
        self.ratio = ratio

    def violation(self, S: FloatArray, R: FloatArray) -> float:
        return largest_eigenvalue(S) * largest_eigenvalue(R) / self.ratio - 1

    def excess(self, S: FloatArray, R: FloatArray) -> float:
        return self.ratio * self.violation(S, R)

    def state(self, system: System) -> None:
        relative = system.scale / system.scale.max()
        system.add_block(1.0, level=-np.diag(relative**2))
        system.add_block(-1.0, np.diag(1 / relative) / self.ratio**0.5, level=np.eye(len(relative)))

    def cut(self, T: FloatArray, T_inverse: FloatArray) -> Callable[[FloatArray], FloatArray]:
        """T must be a multiple of the identity."""
        return lambda Z: beyond_condition(Z, self.ratio)

    def adjust(self, variances: FloatArray) -> FloatArray:
        return clip_variances(variances, 0.0, np.inf, self.ratio)


class Linear(Limit):
    """low <= tr(M S) <= high."""

    def __init__(self, position: int, M: FloatArray, low: float, high: float) -> None:
        super().__init__("constraints", position)
        self.M, self.low, self.high = M, low, high

    def reach(self, precisions: FloatArray) -> float:
        """A bound on |tr(M S)| over semidefinite S with this diagonal."""
        root = np.sqrt(precisions)
        return float(root @ np.abs(self.M) @ root)

    def violation(self, S: FloatArray, R: FloatArray) -> float:
        excess = self.excess(S, R)
        return excess / max(self.reach(S.diagonal()), excess) if excess > 0 else 0.0

    def excess(self, S: FloatArray, R: FloatArray) -> float:
        value = float(np.vdot(self.M, S))
        return max(self.low - value, value - self.high)

    def state(self, system: System) -> None:
        M = rescaled(self.M, 1 / system.scale)
        if self.low == self.high:
            system.add_row(M, -self.low, equality=True)
            return
        if self.low > -np.inf:
            system.add_row(M, -self.low)
        if self.high < np.inf:
            system.add_row(-M, self.high)

    def cut(self, T: FloatArray, T_inverse: FloatArray) -> Callable[[FloatArray], FloatArray]:
        M = T.T @ self.M @ T
        unit_change = M / (np.vdot(M, M) or 1.0)

        def beyond(Z: FloatArray) -> FloatArray:
            value = float(np.vdot(M, Z))
            return np.multiply(value - min(max(value, self.low), self.high), unit_change)

        return beyond

    def adjust(self, variances: FloatArray) -> FloatArray:
        involved, diagonal = self.M.any(axis=0), self.M.diagonal()
        needed = max(self.low, -self.high)  # |tr(M S)| is at least this
        if involved.any() and needed > self.reach(1 / variances):
            return np.where(involved, variances * self.reach(1 / variances) / needed, variances)
        for weights, most in ((diagonal, self.high), (-diagonal, -self.low)):
            if 0 < most < np.inf and (weights[involved] > 0).all():  # a cap on each S_ii, if M is definite
                return np.maximum(variances, weights / most)
        return variances
