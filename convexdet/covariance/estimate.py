"""What each method hands back."""

from collections.abc import Iterable
from typing import NamedTuple

from convexdet._core.base.monitor import Monitor
from convexdet._core.logdet.inverse import inverse
from convexdet._inputs import FloatArray
from convexdet.covariance.limits import Limit
from convexdet.covariance.matrices import symmetric_part


class Estimate(NamedTuple):
    precision: FloatArray
    covariance: FloatArray
    converged: bool = True


class UndecidedError(Exception):
    """A solve stopped before it had any point to show."""


def checked(precision: FloatArray, limits: Iterable[Limit], monitor: Monitor, aim: float = 1.0) -> Estimate:
    """An estimate that counts as converged only if it meets the limits to ``aim`` times the tolerance."""
    precision = symmetric_part(precision)
    covariance = inverse(precision)
    if covariance is None:
        raise UndecidedError
    violations = {limit: limit.violation(precision, covariance) for limit in limits}
    broken = [limit for limit, violation in violations.items() if violation > 0]
    monitor.primal_residual = max([0.0, *(limit.excess(precision, covariance) for limit in broken)])
    return Estimate(precision, covariance, all(each <= aim * monitor.tol for each in violations.values()))
