"""The options that every iterating call takes, and the figures that it reports."""

from collections.abc import Callable
from typing import NamedTuple, TypedDict


class Progress(NamedTuple):
    """What a ``callback`` receives before each iteration. The figures are those of the running loop."""

    iteration: int
    objective: float
    gap: float
    primal_residual: float
    dual_residual: float
    seconds: float

    def as_log_line(self) -> str:
        """The line that ``verbose=True`` prints, under a header at the first iteration."""
        header = f"{'iter':>6} {'objective':>16} {'gap':>9} {'primal':>9} {'dual':>9} {'seconds':>8}\n"
        line = "{:6d} {:16.8e} {:9.2e} {:9.2e} {:9.2e} {:8.3f}".format(*self)
        return line if self.iteration else header + line


class Report(NamedTuple):
    """The work that a solve did and the accuracy that it reached, in the caller's units."""

    iterations: int
    factorizations: int
    gap: float
    primal_residual: float
    dual_residual: float
    seconds: float


class Options(TypedDict, total=False):
    """Keyword arguments of every call that iterates.

    Attributes
    ----------
    tol : float, default 1e-8
        Relative accuracy of the objective and the constraints.
    max_iter : int, optional
        Limit on the iterations of all the loops that the call runs, simplex pivots included.
    time_limit : float, optional
        Limit in seconds.
    verbose : bool, default False
        Print a line for each iteration.
    callback : callable, optional
        Called with a `Progress` before each iteration; returning true stops the solve.
    """

    tol: float
    max_iter: int | None
    time_limit: float | None
    verbose: bool
    callback: Callable[[Progress], object] | None
