"""Limits on many variables, by Douglas and Rachford's splitting.

An iteration costs an eigendecomposition of order n for each limit, where a step of the barrier method costs a
factorization of order n² / 2. But the iterations can be many, so they get only a part of the barrier's time.

Each limit, and the penalty, has a matrix z. Its multiplier U is what projecting z on the limit cuts off. The
estimate X is the likelihood's proximal point at the mean of the z - 2U, and at the answer each z - U is X.
"""

from collections.abc import Callable

import numpy as np

from convexdet._core.base.memory import require_memory
from convexdet._core.base.monitor import Monitor
from convexdet._core.logdet.gap import Judge
from convexdet._core.logdet.inverse import inverse
from convexdet._inputs import FloatArray
from convexdet.covariance.anderson import MEMORY, Anderson
from convexdet.covariance.estimate import Estimate, UndecidedError, checked
from convexdet.covariance.formulation import require_few_unknowns
from convexdet.covariance.knowledge import Knowledge
from convexdet.covariance.limits import Linear, MaxCondition
from convexdet.covariance.matrices import EPSILON, rescaled, symmetric_part

_SURVEYS = 10, 20  # iterations after which the units are fitted anew to the estimate
_LEAST_ITERATIONS = 150  # about what a problem with a penalty needs
_PATIENCE = 150  # iterations in which the step must halve
_AIM = 0.1  # the violation sought, as a fraction of tol
# Costs, in operations of a large Cholesky factorization that take as long: of an entry of the matrix in an
# eigendecomposition, of an entry of the barrier's Newton matrix for each cone, and of an iteration's calls.
_SPECTRAL_ENTRY, _NEWTON_ENTRY, _CALLS = 7000, 100, 5e6
_BARRIER_STEPS, _SHARE = 30, 0.8


def fit_by_splitting(Y: FloatArray, knowledge: Knowledge, monitor: Monitor) -> Estimate | None:
    """A proved answer, or the estimate at which the monitor stopped it. None leaves it to the barrier."""
    budget = _affordable_iterations(knowledge)
    if budget < _LEAST_ITERATIONS:
        return None
    splitting = Splitting(Y, knowledge)
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            for iterations in (*_SURVEYS, budget - sum(_SURVEYS)):
                if estimate := splitting.run(iterations, monitor):
                    return estimate
    except (np.linalg.LinAlgError, FloatingPointError, UndecidedError):
        pass  # a variance is too near zero for eigenvalues to resolve, and the barrier method has finer means
    return None


def _affordable_iterations(knowledge: Knowledge) -> int:
    unknowns, area = require_few_unknowns(knowledge), knowledge.penalty.size
    cones = 1 + sum(not isinstance(limit, Linear) for limit in knowledge.limits)
    barrier = _BARRIER_STEPS * unknowns**2 * (unknowns / 3 + _NEWTON_ENTRY * cones)
    return int(_SHARE * barrier / (_CALLS + _SPECTRAL_ENTRY * area * (cones + len(knowledge.limits) / 10)))


class Splitting:
    """Works on X with S = T X T', for the T that brings X as near to I as the knowledge lets it."""

    def __init__(self, Y: FloatArray, knowledge: Knowledge) -> None:
        self.Y, self.knowledge, self.has_penalty = Y, knowledge, bool(knowledge.penalty.any())
        shape = len(knowledge.limits) + self.has_penalty, *Y.shape
        require_memory(8.0 * (2 * MEMORY + 10) * shape[0] * Y.size, f"{shape[0]} limits on the covariance")
        variances = np.where(Y.diagonal() > 0, Y.diagonal(), Y.diagonal().max() or 1.0)
        self.T, self.T_inverse = np.diag(variances**-0.5), np.diag(variances**0.5)
        self.X, self.U = np.eye(len(Y)), np.zeros(shape)

    def run(self, iterations: int, monitor: Monitor) -> Estimate | None:
        self._choose_units()
        cuts, Y = self._cuts(), self.T.T @ self.Y @ self.T
        z, anderson = self.X + self.U, Anderson(self.U.size)
        wanted, record, recorded_at = monitor.tol, np.inf, 0
        for iteration in range(iterations):
            if monitor.should_stop():
                monitor.gap = np.inf
                S = self._in_callers_units(self.X)
                return checked(S, self.knowledge.limits, monitor)._replace(converged=False)
            self.U = np.array([cut(each) for cut, each in zip(cuts, z, strict=True)])
            self.X = _proximal_point((z - 2 * self.U).sum(axis=0) - Y, len(cuts))
            projected = z - self.U
            step = self.X - projected
            length = float(np.linalg.norm(step))
            monitor.factorizations += 1 + len(self.knowledge.limits)
            if length <= wanted:
                if estimate := self._proved(projected, monitor):
                    return estimate
                wanted = length / 3
            elif monitor.is_observed:
                self._proved(projected, monitor)  # for its figures
            if length < record / 2:
                record, recorded_at = length, iteration
            if iteration - recorded_at > _PATIENCE or length <= EPSILON:
                break
            z = anderson.next_point(z, step, length)
        return None

    def _choose_units(self) -> None:
        """A triangle whitens; but a penalty allows only a diagonal, and a condition limit only a number."""
        S = self._in_callers_units(self.X)
        R = inverse(S)
        if R is None:
            raise UndecidedError
        scale = S.diagonal() ** 0.25 / R.diagonal() ** 0.25
        if any(isinstance(limit, MaxCondition) for limit in self.knowledge.limits):
            T = np.exp(np.log(scale).mean()) * np.eye(len(S))
        else:
            T = np.diag(scale) if self.has_penalty else np.linalg.cholesky(S)
        T_inverse = np.linalg.inv(T / scale[:, None]) / scale
        forth, back = T_inverse @ self.T, self.T_inverse @ T
        self.X, self.U = forth @ self.X @ forth.T, back.T @ self.U @ back
        self.T, self.T_inverse = T, T_inverse

    def _cuts(self) -> list[Callable[[FloatArray], FloatArray]]:
        cuts = [limit.cut(self.T, self.T_inverse) for limit in self.knowledge.limits]
        if self.has_penalty:
            penalty = rescaled(self.knowledge.penalty, self.T.diagonal())
            cuts.append(lambda z: np.minimum(np.maximum(z, -penalty), penalty))
        return cuts

    def _in_callers_units(self, X: FloatArray) -> FloatArray:
        return symmetric_part(self.T @ X @ self.T.T)

    def _proved(self, projected: FloatArray, monitor: Monitor) -> Estimate | None:
        """The estimate, if it meets the limits and their multipliers prove it best.

        With those added to Y, the gap is that of a problem with no limits, plus the multipliers' slack.
        """
        X, count = projected[-1] if self.has_penalty else self.X, len(self.knowledge.limits)
        S, pull = self._in_callers_units(X), self.U[:count].sum(axis=0)
        pulled = self.Y + symmetric_part(self.T_inverse.T @ pull @ self.T_inverse)
        is_stationary = Judge(pulled, self.knowledge.penalty).is_optimal(S, monitor)
        slack = float(np.vdot(self.U[:count], projected[:count] - X))
        monitor.objective -= float(np.vdot(pull, X))
        monitor.gap += abs(slack)
        if not is_stationary or abs(slack) > monitor.tol:
            return None
        estimate = checked(S, self.knowledge.limits, monitor, _AIM)
        return estimate if estimate.converged else None


def _proximal_point(pull: FloatArray, weight: float) -> FloatArray:
    """The X with  weight X - inv(X) = pull."""
    values, vectors = np.linalg.eigh(pull)
    larger = (np.abs(values) + np.hypot(values, 2 * weight**0.5)) / 2  # a root that has no cancellation
    root: FloatArray = vectors * np.sqrt(np.where(values > 0, larger / weight, 1 / larger))
    return root @ root.T
