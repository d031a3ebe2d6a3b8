"""How a solve can end without an answer."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any


class Status(IntEnum):
    """How a linear program ended. The values are those of ``scipy.optimize.linprog``."""

    OPTIMAL = 0
    LIMIT = 1
    INFEASIBLE = 2
    UNBOUNDED = 3
    NUMERICAL = 4


# For each status; a limit's has room for its reason.
MESSAGES = (
    "Optimization terminated successfully.",
    "The solve stopped early: {}.",
    "The problem is infeasible.",
    "The problem is unbounded.",
    "Rounding errors kept the solve from the accuracy asked for.",
)


class SolverError(Exception):
    """The input is well formed, but there is no answer to return."""


class InfeasibleError(SolverError):
    """The constraints contradict each other.

    Attributes
    ----------
    certificate : ndarray or None
        Multipliers that combine the constraints into a contradiction.
    conflict : list of str
        The constraints that the certificate uses, by their ``name=`` or keyword.
    """

    def __init__(self, message: str, certificate: Any = None, conflict: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.certificate = certificate
        self.conflict = list(conflict)


class UnboundedError(SolverError):
    """The objective has no optimizer: it keeps improving along ``direction``."""

    def __init__(self, message: str, direction: Any = None) -> None:
        super().__init__(message)
        self.direction = direction


class ConvergenceError(SolverError):
    """The solve stopped short of the accuracy asked for; ``partial`` is what it had reached."""

    def __init__(self, message: str, partial: Any = None) -> None:
        super().__init__(message)
        self.partial = partial


def not_converged(stop_reason: str | None, partial: Any) -> ConvergenceError:
    """The error for a solve that ended in LIMIT or NUMERICAL, given its monitor's ``stop_reason``."""
    cause = stop_reason or "rounding errors kept it from the accuracy asked for"
    return ConvergenceError(f"the solve did not converge: {cause}", partial)
