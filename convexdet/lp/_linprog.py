"""A drop-in for ``scipy.optimize.linprog``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from convexdet._core.base.monitor import Monitor
from convexdet._core.lp.border import linprog_answer, linprog_program
from convexdet._core.lp.solve import solve_linear
from convexdet._errors import MESSAGES, Status
from convexdet._inputs import as_vector
from convexdet.lp._linprog_inputs import converted_program, require_continuous
from convexdet.lp._linprog_options import check_method, own_options
from convexdet.lp._linprog_result import LinprogResult
from convexdet.lp._solution import STATUSES

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from numpy.typing import ArrayLike

_OPTIMAL = Status.OPTIMAL


def linprog(
    c: ArrayLike,
    A_ub: Any = None,
    b_ub: ArrayLike | None = None,
    A_eq: Any = None,
    b_eq: ArrayLike | None = None,
    bounds: Any = (0, None),
    method: str | None = None,
    callback: Callable[[Any], object] | None = None,
    options: Mapping[str, Any] | None = None,
    x0: ArrayLike | None = None,
    integrality: ArrayLike | None = None,
) -> LinprogResult:
    """Minimize ``c @ x`` subject to ``A_ub @ x <= b_ub``, ``A_eq @ x == b_eq`` and bounds, as SciPy does.

    Parameters
    ----------
    c : array_like of shape (n,)
    A_ub, A_eq : array_like or sparse matrix with n columns, optional
    b_ub, b_eq : array_like, optional
        An entry for each row of the matrix.
    bounds : pair, sequence of n pairs or scipy.optimize.Bounds
        ``(lower, upper)``, where ``None`` leaves a side open. By default ``x >= 0``.
    method : str, optional
        Any of SciPy's names. They all give the same solver, which chooses its method by the problem.
    callback : callable, optional
        Called before each iteration with ``nit``, ``fun`` and the fields of `Progress`. Returning true stops
        the solve.
    options : dict, optional
        ``maxiter``, ``time_limit``, ``disp`` and ``tol``; of HiGHS's three tolerances the least becomes
        ``tol``. SciPy's other options are accepted and have no effect. An unknown one warns.
    x0 : array_like of shape (n,), optional
        Checked, and as with SciPy's default method not used. `LinearProgram.prepare` gives warm starts.
    integrality : array_like, optional
        Must be all zero.

    Returns
    -------
    LinprogResult
        With a vertex in ``x`` where there is an optimum.

    Raises
    ------
    ValueError
        For NaN, shapes that disagree, or integer variables. Crossed bounds are infeasible, as in SciPy.

    Examples
    --------
    >>> from convexdet import linprog
    >>> result = linprog([-1, 4], A_ub=[[-3, 1], [1, 2]], b_ub=[6, 4], bounds=[(None, None), (-3, None)])
    >>> result.fun, result.x, result.ineqlin.marginals
    (-22.0, array([10., -3.]), array([ 0., -1.]))
    """
    if method is not None:
        check_method(method)
    if integrality is not None:
        require_continuous(integrality)
    monitor = Monitor(None if options is None and callback is None else own_options(options, callback))
    program = linprog_program(c, A_ub, b_ub, A_eq, b_eq, bounds) or converted_program(
        c, A_ub, b_ub, A_eq, b_eq, bounds
    )
    if isinstance(program, str):
        return _without_optimum(Status.INFEASIBLE, monitor, None, f" {program}")
    if x0 is not None:
        as_vector(x0, "x0", program.columns)
    solution = solve_linear(program, monitor)
    if options and 0 < monitor.iterations == monitor.max_iter:  # to SciPy, a limit that is used up is reached
        return _without_optimum(Status.LIMIT, monitor, None)
    if solution.code:
        return _without_optimum(STATUSES[solution.code], monitor, solution.certificate)
    x, pending = linprog_answer(program, solution)
    return LinprogResult(
        message=MESSAGES[0],
        success=True,
        status=_OPTIMAL,
        fun=solution.objective,
        x=x,
        nit=monitor.iterations,
        certificate=None,
        report=monitor.report(),
        _pending=pending,
    )


def _without_optimum(status: Status, monitor: Monitor, certificate: Any, detail: str = "") -> LinprogResult:
    return LinprogResult(
        message=MESSAGES[status].format(monitor.stop_reason or "max_iter was reached") + detail,
        success=False,
        status=status,
        fun=None,
        x=None,
        nit=monitor.iterations,
        certificate=certificate,
        report=monitor.report(),
        _pending=(None, 0, 0),
    )
