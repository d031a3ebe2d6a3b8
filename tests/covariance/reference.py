"""Checks that owe nothing to the solver."""

import numpy as np
import pytest


def objective(Y, S, l1=0.0):
    return np.vdot(S, Y) - np.linalg.slogdet(S)[1] + (l1 * np.abs(S - np.diag(S.diagonal()))).sum()


def as_matrix(bound, n):
    return bound * np.eye(n) if np.ndim(bound) == 0 else bound


def assert_feasible(fit, knowledge, slack=2e-8):
    S, R, n = fit.precision, fit.covariance, len(fit.precision)
    assert (S == S.T).all() and (R == R.T).all() and np.linalg.eigvalsh(S)[0] > 0
    assert np.abs(S @ R - np.eye(n)).max() < 1e-13 * n * np.linalg.cond(S)
    assert not S[knowledge.get("zeros", False)].any()
    assert np.linalg.eigvals(S @ as_matrix(knowledge.get("lower", 0), n)).real.max() <= 1 + slack
    if "upper" in knowledge:
        assert np.linalg.eigvals(S @ as_matrix(knowledge["upper"], n)).real.min() >= 1 - slack
    assert np.linalg.cond(S) <= knowledge.get("max_condition", np.inf) * (1 + slack)
    for c, most in knowledge.get("max_variance", []):
        assert c @ R @ c <= most * (1 + slack)
    for M, low, high in knowledge.get("constraints", []):
        value, room = np.vdot(M, S), slack * np.abs(M).sum() * S.max()
        assert (low is None or value >= low - room) and (high is None or value <= high + room)
    if "basis" in knowledge:
        columns = np.reshape(knowledge["basis"], (-1, n * n)).T
        assert (
            np.abs(columns @ np.linalg.lstsq(columns, S.ravel(), rcond=None)[0] - S.ravel()).max()
            < 1e-10 * S.max()
        )


def assert_stationary(fit, Y, zeros=False, l1=0.0, tol=1e-6):
    """inv(S) - Y is a subgradient of the penalty at S."""
    S = fit.precision
    penalty = np.where(zeros, 1e300, l1) * (1 - np.eye(len(S)))
    pull = np.linalg.inv(S) - Y
    assert np.where(S == 0, np.abs(pull) - penalty, np.abs(pull - penalty * np.sign(S))).max() <= tol
    assert_feasible(fit, {"zeros": zeros})


def assert_recedes(direction, Y, fixed=False):
    assert np.abs(direction).max() == 1 and not direction[fixed].any()
    assert np.linalg.eigvalsh(direction)[0] > -1e-8 and abs(np.vdot(direction, Y)) <= 1e-8 * np.trace(Y)


def least_objective(Y, knowledge):
    """By cvxpy with Clarabel."""
    cp = pytest.importorskip("cvxpy")
    n, identity = len(Y), np.eye(len(Y))
    S = cp.Variable((n, n), symmetric=True)
    limits = [np.outer(c, c) / most << S for c, most in knowledge.get("max_variance", [])]
    for M, low, high in knowledge.get("constraints", []):
        limits += [cp.trace(M @ S) >= low] if low is not None else []
        limits += [cp.trace(M @ S) <= high] if high is not None else []
    if "zeros" in knowledge:
        limits.append(S[np.triu(knowledge["zeros"])] == 0)
    if "lower" in knowledge:
        limits.append(np.linalg.inv(as_matrix(knowledge["lower"], n)) >> S)
    if "upper" in knowledge:
        limits.append(np.linalg.inv(as_matrix(knowledge["upper"], n)) << S)
    if "max_condition" in knowledge:
        level = cp.Variable()
        limits += [level * identity << S, knowledge["max_condition"] * level * identity >> S]
    if "basis" in knowledge:
        limits.append(sum(cp.Variable() * B for B in knowledge["basis"]) == S)
    penalty = cp.sum(cp.abs(cp.multiply(knowledge.get("l1", 0.0) * (1 - identity), S)))
    return cp.Problem(cp.Minimize(cp.trace(S @ Y) - cp.log_det(S) + penalty), limits).solve("CLARABEL")
