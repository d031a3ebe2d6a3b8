"""Dense programs with far more columns than rows, which are sifted."""

import numpy as np
import pytest

import convexdet as cd
from tests.lp.checks import assert_proved


@pytest.mark.parametrize("status", [cd.Status.OPTIMAL, cd.Status.INFEASIBLE, cd.Status.UNBOUNDED])
@pytest.mark.parametrize("seed", range(3))
def test_every_status_is_proved(status, seed):
    """A few columns decide each, and a first sample is unlikely to hold them."""
    rng = np.random.default_rng(seed)
    A, c, upper = rng.normal(size=(6, 900)), rng.random(900), np.where(rng.random(900) < 0.2, 0, np.inf)
    A[0], b, upper[401] = abs(A[0]), np.append(-1.0, rng.normal(size=5)), np.inf
    if status != cd.Status.INFEASIBLE:
        A[0, 401], c[401] = -1.0, -1e3 if status == cd.Status.UNBOUNDED else 1.0
    lower = seed * rng.normal(size=900)
    lp = cd.LinearProgram(c, A, b + A @ lower, b + A @ lower, lower, lower + upper)
    solution = lp.solve()
    assert solution.status == status
    assert_proved(lp, solution)
