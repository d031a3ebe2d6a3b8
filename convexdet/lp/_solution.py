"""The result of solving a `LinearProgram`."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

import numpy as np

from convexdet._core.lp.border import pack_solution
from convexdet._errors import MESSAGES, Status
from convexdet._result import Result, cached_property, read_only

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from convexdet._core.base.monitor import Monitor
    from convexdet._core.model.program import Solution
    from convexdet._inputs import FloatArray
    from convexdet._options import Report

STATUSES = tuple(Status)
_VALUES, _DUALS, _RAY, _BASIS = range(4)  # the parts of a packed solution


class LinearSolution(Result):
    """How a linear program ended, with the evidence.

    The point and its duals are ``None`` when the program is infeasible, and the duals when it is unbounded.
    After ``LIMIT`` or ``NUMERICAL`` they are where the solver stood, which need not be feasible.

    Attributes
    ----------
    status : Status
    fun : float
        The objective, offset included; infinite where the program is infeasible or unbounded.
    report : Report
    """

    _shown = ("message", "fun", "x")
    status: Status
    fun: float
    report: Report
    _packed: bytes
    _columns: int
    _size: int
    _sign: float
    _stop_reason: str | None

    @property
    def success(self) -> bool:
        """Whether the status is ``OPTIMAL``."""
        return self.status is Status.OPTIMAL

    @property
    def message(self) -> str:
        """The status as a sentence."""
        return MESSAGES[self.status].format(self._stop_reason)

    @property
    def x(self) -> FloatArray | None:
        """The variables."""
        return None if self.status is Status.INFEASIBLE else self._by_column(_VALUES)

    @property
    def row_values(self) -> FloatArray | None:
        """``A @ x``."""
        return None if self.status is Status.INFEASIBLE else self._by_row(_VALUES)

    @cached_property
    def row_duals(self) -> FloatArray | None:
        """The derivative of ``fun`` with respect to each row's active limit."""
        return self._in_own_sense(self._by_row(_DUALS))

    @cached_property
    def reduced_costs(self) -> FloatArray | None:
        """``c - A.T @ row_duals``: the derivative of ``fun`` with respect to each active bound."""
        return self._in_own_sense(self._by_column(_DUALS))

    @property
    def certificate(self) -> FloatArray | None:
        """Why there is no optimum: Farkas multipliers, one per row, or a ray, one entry per variable.

        The least of ``y @ z`` over the row limits exceeds the most of ``(A.T @ y) @ x`` over the bounds, so
        ``z = A @ x`` is impossible. Along a ray every limit keeps holding and the objective improves.
        """
        if self.status is Status.INFEASIBLE:
            return self._by_row(_RAY)
        return self._by_column(_RAY) if self.status is Status.UNBOUNDED else None

    @property
    def basis(self) -> NDArray[np.int8] | None:
        """For each variable, then each row: 0 basic, 1 at its lower limit, 2 at its upper, 3 free at zero.

        ``None`` unless the solve ended on an optimal vertex.
        """
        states = np.frombuffer(self._packed, np.int8)[_BASIS * 8 * self._size :]
        return states if self.success and len(states) == self._size else None

    def _by_column(self, part: int) -> FloatArray:
        return np.frombuffer(self._packed, float, self._columns, part * 8 * self._size)

    def _by_row(self, part: int) -> FloatArray:
        return np.frombuffer(self._packed, float, self._size, part * 8 * self._size)[self._columns :]

    def _in_own_sense(self, duals: FloatArray) -> FloatArray | None:
        if self.status in (Status.INFEASIBLE, Status.UNBOUNDED):
            return None
        return duals if self._sign > 0 else read_only(0.0 - duals)


_WITHOUT_OPTIMUM = {Status.INFEASIBLE.value: inf, Status.UNBOUNDED.value: -inf}


def translate(solution: Solution, sign: float, monitor: Monitor) -> LinearSolution:
    """The result for a solution of the program that minimizes ``sign`` times the caller's objective."""
    code = solution.code
    result = LinearSolution.__new__(LinearSolution)
    fields = result.__dict__  # filled directly, since a warm re-solve takes less time than __init__ would
    fields["status"] = STATUSES[code]
    fields["fun"] = sign * _WITHOUT_OPTIMUM.get(code, solution.objective) + 0.0
    fields["report"] = monitor.report()
    fields["_packed"] = pack_solution(solution)
    fields["_columns"] = solution.columns
    fields["_size"] = solution.size
    fields["_sign"] = sign
    fields["_stop_reason"] = monitor.stop_reason
    return result
