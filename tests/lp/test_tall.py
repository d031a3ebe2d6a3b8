"""Dense programs with far more rows than columns, which are first solved on a few of their rows."""

import numpy as np
import pytest

import convexdet as cd
from tests.lp.checks import assert_proved
from tests.lp.problems import FAMILIES


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("shape", [(1500, 12), (5000, 3)])
def test_every_status_is_proved(family, shape):
    for seed in range(3):
        lp = FAMILIES[family][0](np.random.default_rng(seed), *shape).model(False)
        assert_proved(lp, lp.solve())


def test_minimax_polynomial_equioscillates():
    """Neighbouring rows are nearly parallel, so pivoting on all of them takes thousands of steps."""
    t = np.linspace(-1, 1, 2000)
    basis, target, ones = np.polynomial.chebyshev.chebvander(t, 18), abs(t - 0.2), np.ones((len(t), 1))
    A = np.block([[basis, -ones], [-basis, -ones]])
    result = cd.linprog(np.eye(20)[-1], A, np.r_[target, -target], bounds=(None, None))
    error = basis @ result.x[:-1] - target
    peaks = error[abs(error) > result.fun * (1 - 1e-9)]
    assert abs(error).max() == pytest.approx(result.fun, rel=1e-9)
    assert np.count_nonzero(np.diff(np.sign(peaks))) >= 19
    assert result.nit < 300


def test_a_limit_on_iterations_holds_across_the_rounds():
    A = np.random.default_rng(0).normal(size=(1500, 12))
    result = cd.LinearProgram(np.ones(12), A, None, 1, None, None).solve(max_iter=30)
    assert (result.status, result.report.iterations) == (cd.Status.LIMIT, 30)
