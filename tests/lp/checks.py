"""Optimality conditions and certificates, recomputed in NumPy. Each check is a proof of the status."""

from types import SimpleNamespace

import numpy as np
from scipy import sparse

from convexdet import Status


def stacked_limits(lp):
    return np.concatenate([lp.lower, lp.row_lower]), np.concatenate([lp.upper, lp.row_upper])


def with_rows(lp, x):
    """The variables and then the rows, and the sizes of their terms."""
    return np.concatenate([x, lp.A @ x]), np.concatenate([abs(x), abs(lp.A) @ abs(x)])


def assert_feasible(lp, x, tol):
    (lower, upper), (value, size) = stacked_limits(lp), with_rows(lp, x)
    assert (np.maximum(lower - value, value - upper) <= tol * (1 + size)).all(), "a limit is broken"


def assert_optimal(lp, result, tol=1e-7):
    assert_feasible(lp, result.x, tol)
    (lower, upper), (value, _), y = stacked_limits(lp), with_rows(lp, result.x), result.row_duals
    size = 1 + np.concatenate([abs(lp.c) + abs(lp.A).T @ abs(y), abs(y)])
    dual = np.concatenate([lp.c - lp.A.T @ y, y])
    assert (abs(np.concatenate([result.reduced_costs, y]) - dual) <= tol * size).all(), "c != A'y + d"
    leaned_on = np.where(dual > 0, lower, upper)
    # Rounding in a dual must not be multiplied by the distance to a limit that stands in for infinity.
    open_side = np.isinf(leaned_on) | ((abs(dual) <= tol * size) & (tol * abs(leaned_on) > 1 + abs(value)))
    assert (abs(dual) <= tol * size)[open_side].all(), "a dual has the wrong sign"
    gap = dual @ (value - np.where(open_side, value, leaned_on))  # no feasible point is better by more
    rounding = 1e-14 * abs(y) @ (abs(lp.A) @ abs(result.x))
    assert gap <= tol * (1 + abs(lp.c) @ abs(result.x)) + rounding, "the duality gap is open"


def assert_basic(lp, result, tol=1e-7):
    """The basis is square and regular, the rest lie on their limits, and its members have no dual."""
    (lower, upper), (value, size), basis = stacked_limits(lp), with_rows(lp, result.x), result.basis
    assert basis is not None, "there is no basis"
    m, basic = lp.A.shape[0], basis == 0
    assert basic.sum() == m, "the basis is not square"
    resting = np.choose(basis, [value, lower, upper, 0 * value])
    assert (abs(value - resting) <= tol * (1 + size)).all(), "a nonbasic variable is off its limit"
    dual, terms = (
        np.concatenate([result.reduced_costs, result.row_duals]),
        abs(lp.A).T @ abs(result.row_duals),
    )
    assert (abs(dual) <= tol * (1 + np.append(terms, np.zeros(m))))[basic].all(), (
        "a basic variable has a dual"
    )
    if isinstance(lp.A, np.ndarray) and m and (lp.A % 1 == 0).all():  # where the rank is beyond doubt
        kernel = lp.A[~basic[-m:]][:, basic[:-m]]
        assert kernel.size == 0 or np.linalg.matrix_rank(kernel) == len(kernel), "the basis is singular"


def assert_farkas(lp, y, tol=1e-8):
    """The least of y'z over the row limits exceeds the most of (A'y)'x over the bounds."""
    lower, upper = stacked_limits(lp)
    slope, size = np.concatenate([-(lp.A.T @ y), y]), np.concatenate([abs(lp.A).T @ abs(y), 0 * y])
    limit = np.where(slope > 0, lower, upper)
    finite = np.isfinite(limit)
    assert (abs(slope) <= tol * size)[~finite].all(), "the multipliers lean on an open side"
    assert slope[finite] @ limit[finite] > 1e-14 * abs(slope[finite]) @ abs(limit[finite]), "no contradiction"


def assert_ray(lp, ray, tol=1e-8):
    (lower, upper), (direction, size) = stacked_limits(lp), with_rows(lp, ray)
    stopped = np.isfinite(np.where(direction > 0, upper, lower))
    assert (abs(direction) <= tol * size)[stopped].all(), "a limit stops the ray"
    assert lp.c @ ray < -1e-14 * abs(lp.c) @ abs(ray), "the ray does not improve"


def assert_proved(lp, result, vertex=True, tol=1e-7):
    """``lp`` minimizes, and has the attributes of a LinearProgram."""
    if result.status == Status.OPTIMAL:
        assert_optimal(lp, result, tol)
        if vertex:
            assert_basic(lp, result, tol)
    elif result.status == Status.INFEASIBLE:
        assert_farkas(lp, result.certificate)
    else:
        assert result.status == Status.UNBOUNDED, f"the status is {Status(result.status).name}"
        assert_ray(lp, result.certificate)
        assert_feasible(lp, result.x, tol)


def in_first_units(result, row, column, cost=1.0):
    """The result of ``problem.in_units(row, column, cost)`` as one of ``problem``."""

    def times(array, factor):
        return None if array is None else array * factor

    return SimpleNamespace(
        status=result.status,
        basis=result.basis,
        x=times(result.x, column),
        row_duals=times(result.row_duals, row / cost),
        reduced_costs=times(result.reduced_costs, 1 / (column * cost)),
        certificate=times(result.certificate, row if result.status == Status.INFEASIBLE else column),
    )


def assert_same_model(lp, other):
    for name in ("c", "row_lower", "row_upper", "lower", "upper", "offset", "maximize"):
        np.testing.assert_array_equal(getattr(lp, name), getattr(other, name), name)
    assert lp.shape == other.shape
    assert (sparse.csc_array(lp.A) != sparse.csc_array(other.A)).nnz == 0
