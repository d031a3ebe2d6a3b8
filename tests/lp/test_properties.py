"""What must not change an answer, and answers that are exactly known."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.lp.exact import solve_exactly
from tests.lp.problems import FAMILIES, draw
from tests.lp.sweep import sweep

problems = st.builds(draw, st.sampled_from(list(FAMILIES)), st.integers(0, 10**6))
generators = st.integers(0, 10**6).map(np.random.default_rng)


def assert_same_answer(problem, changed, as_sparse, cost=1.0):
    first, second = problem.model().solve(), changed.model(as_sparse).solve()
    assert second.status == first.status
    assert second.fun / cost == pytest.approx(first.fun, rel=1e-7, abs=1e-7)


def test_random_problems_of_every_family_are_proved():
    tally = sweep(980, largest=100)
    assert {outcome for _, outcome in tally} == {"optimal", "infeasible", "unbounded"}


@pytest.mark.parametrize("family", FAMILIES)
def test_small_problems_agree_with_rational_arithmetic(family):
    for seed in range(12):
        problem = draw(family, seed, largest=6)
        (status, optimum), result = solve_exactly(problem), problem.model(seed % 2).solve()
        assert result.status == status
        assert optimum is None or result.fun == pytest.approx(float(optimum), rel=1e-12, abs=1e-12)


@given(problems, generators, st.booleans())
def test_units(problem, rng, as_sparse):
    row, column, cost = (10.0 ** rng.uniform(-12, 12, size) for size in (*problem.A.shape, None))
    assert_same_answer(problem, problem.in_units(row, column, cost), as_sparse, cost)


@given(problems, generators, st.booleans())
def test_permutations(problem, rng, as_sparse):
    assert_same_answer(problem, problem.select(*map(rng.permutation, problem.A.shape)), as_sparse)


@given(problems, generators, st.booleans())
def test_duplicate_rows_and_columns(problem, rng, as_sparse):
    m, n = problem.A.shape
    doubled = problem.select(np.append(np.arange(m), rng.integers(m, size=m)), np.tile(np.arange(n), 2))
    assert_same_answer(problem, doubled._replace(lower=doubled.lower / 2, upper=doubled.upper / 2), as_sparse)


@given(
    st.sampled_from(["optimal", "degenerate", "infeasible", "unbounded"]),
    st.integers(0, 10**6),
    st.booleans(),
)
@example("infeasible", 785, True)
def test_offsets_like_unix_time(family, seed, as_sparse):
    problem = draw(family, seed)
    origin = 1_700_000_000.0 * (np.random.default_rng(seed).random(len(problem.c)) < 0.5)
    first, second = problem.model().solve(), problem.shifted(origin).model(as_sparse).solve()
    assert second.status == first.status
    if first.success:  # the objective is right to 1e-12 of its terms
        assert problem.c @ (second.x - origin) == pytest.approx(
            first.fun, abs=1e-12 * origin.max() * abs(problem.c).sum() + 1e-7
        )


@given(problems, st.sampled_from([1e9, 1e12, 1e15, 1e20, 1e30]), st.booleans())
@example(draw("optimal", 1425), 1e15, True)
@example(draw("barely infeasible", 73), 1e9, True)
def test_huge_bounds_in_place_of_infinity(problem, huge, as_sparse):
    if problem.model().solve().fun > -np.inf:
        boxed = problem._replace(
            lower=np.maximum(problem.lower, -huge), upper=np.minimum(problem.upper, huge)
        )
        assert_same_answer(problem, boxed, as_sparse)
