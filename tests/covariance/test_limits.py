"""Each kind of knowledge and each pair; knowledge without slack; knowledge that contradicts itself."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar

import convexdet as cd
from tests.covariance.problems import KEYWORDS, correlation, each_kind, entry, lags, toeplitz_basis
from tests.covariance.reference import assert_feasible, least_objective, objective

N = 5
Y, L, EYE = correlation(N), correlation(N, seed=5), np.eye(N)
GROUPS = [*combinations(KEYWORDS, 1), *combinations(KEYWORDS, 2), KEYWORDS[:-1]]
GROUPS = [group for group in GROUPS if "basis" not in group or not {"zeros", "l1"} & set(group)]


def assert_agrees_with_clarabel(Y, knowledge):
    fit = cd.fit_covariance(sample_covariance=Y, **knowledge)
    assert_feasible(fit, knowledge)
    assert fit.objective == pytest.approx(objective(Y, fit.precision, knowledge.get("l1", 0.0)), abs=1e-10)
    assert fit.objective == pytest.approx(least_objective(Y, knowledge), abs=2e-6)
    return fit


@pytest.mark.parametrize("group", GROUPS, ids="+".join)
def test_kinds_and_pairs(group):
    fit = assert_agrees_with_clarabel(Y, {keyword: each_kind(N)[keyword] for keyword in group})
    assert fit.objective > objective(Y, np.linalg.inv(Y)) + 1e-3
    assert fit.report.factorizations <= 55


@pytest.mark.parametrize("count", [3, 15])
@pytest.mark.parametrize(
    "knowledge",
    [
        {"lower": 0.5, "upper": 1.5},
        {"max_condition": 2.5},
        {"max_condition": 2.5, "lower": 0.9},
        {"max_condition": 2.5, "upper": 0.9},
        {"max_condition": 9, "lower": 0.5, "upper": 2 * EYE},
        {"lower": 0.7 * L, "upper": 2 * L},
    ],
)
def test_closed_forms(knowledge, count):
    assert assert_agrees_with_clarabel(correlation(N, count), knowledge).report.iterations == 0


@pytest.mark.parametrize("shape", [EYE, L], ids=["numbers", "matrices"])
def test_clipping_keeps_small_eigenvalues_beside_huge_ones(shape):
    scale = np.array([1e6, 1e-6, 1, 1e-3, 1e3])
    both = np.outer(scale, scale)
    bounds = {"sample_covariance": Y * both, "lower": 1e-9 * shape, "upper": 1e11 * shape}
    closed, barrier = cd.fit_covariance(**bounds), cd.fit_covariance(**bounds, l1=1e-12 * both)
    assert closed.report.iterations == 0 < barrier.report.iterations
    assert_allclose(closed.precision * both, barrier.precision * both, atol=1e-6)


def test_the_penalty_gives_exact_zeros_under_limits():
    Y = correlation(10)
    free = cd.fit_covariance(sample_covariance=Y, l1=0.2)
    limit = np.linalg.cond(free.precision) * (1 - 1e-6)
    fit = cd.fit_covariance(sample_covariance=Y, l1=0.2, max_condition=limit)
    assert fit.edges == free.edges and len(fit.edges) < 30


@pytest.mark.parametrize("spread", [1e-3, 1e-6])
def test_limits_on_nearly_dependent_variables(spread):
    """A congruence turns the problem into a well-conditioned one."""
    T, c = spread**0.5 * EYE + np.ones((N, N)) / N, np.arange(N) - 1.0
    easy = cd.fit_covariance(sample_covariance=Y, max_variance=[(T @ c, 0.2)])
    hard = cd.fit_covariance(sample_covariance=T @ Y @ T, max_variance=[(c, 0.2)])
    assert hard.objective == pytest.approx(easy.objective + 2 * np.linalg.slogdet(T)[1], abs=1e-6)


@pytest.mark.parametrize(
    ("knowledge", "R"),
    [
        ({"lower": L, "upper": L}, L),
        ({"lower": L, "upper": L, "l1": 0.1, "max_condition": 1e3}, L),
        ({"lower": 0.5 ** lags(N), "upper": 0.5 ** lags(N), "zeros": lags(N) > 1}, 0.5 ** lags(N)),
        ({"lower": 2, "upper": 2, "basis": toeplitz_basis(N)}, 2 * EYE),
        ({"max_condition": 1, "l1": 0.1}, EYE),
        ({"max_condition": 1, "max_variance": [(EYE[0], 0.5)]}, EYE / 2),
        ({"lower": 0.5, "max_variance": [(c, 0.5) for c in EYE]}, EYE / 2),
        ({"upper": 2, "constraints": [(EYE, None, N / 2)]}, 2 * EYE),
    ],
)
def test_knowledge_that_leaves_one_answer(knowledge, R):
    fit = cd.fit_covariance(sample_covariance=Y, **knowledge)
    assert_feasible(fit, knowledge)
    assert_allclose(fit.covariance, R, atol=1e-7)


def test_bounds_that_meet_in_some_directions():
    """With lower = I, the fixed variables stay apart, and the others have the closed form."""
    upper, root = np.diag([1.0, 1, 2, 2, 2]), np.linalg.cholesky(L)
    fit = cd.fit_covariance(sample_covariance=root @ (2 * Y) @ root.T, lower=L, upper=root @ upper @ root.T)
    expected = EYE.copy()
    expected[2:, 2:] = cd.fit_covariance(sample_covariance=2 * Y[2:, 2:], lower=1, upper=2).covariance
    assert_allclose(fit.covariance, root @ expected @ root.T, atol=1e-7)


@pytest.mark.parametrize(
    "constraints",
    [[(L, 4, None), (L, None, 4)], [(L, 4, 4), (2 * L, 8, 8)], [(L, 4, 4), (0 * L, 0, 0), (L, 4, 9)]],
)
def test_an_equality_however_it_is_written(constraints):
    once = assert_agrees_with_clarabel(Y, {"constraints": [(L, 4, 4)]})
    fit = cd.fit_covariance(sample_covariance=Y, constraints=constraints)
    assert_allclose(fit.precision, once.precision, atol=1e-7)


def test_dependent_basis_matrices():
    basis = toeplitz_basis(N)[:2]
    fit = cd.fit_covariance(sample_covariance=Y, basis=[*basis, basis[0] + basis[1], 0 * EYE])
    assert_allclose(fit.precision, cd.fit_covariance(sample_covariance=Y, basis=basis).precision, atol=1e-8)
    assert fit.edges == [(i, i + 1) for i in range(N - 1)]


CAP = [(entry(N, i, i), None, 1) for i in range(2)]
CONFLICTS = [
    ({"lower": L, "upper": 0.99 * L + 0.001 * EYE}, "lower and upper"),
    ({"lower": 2, "upper": 1}, "lower and upper"),
    (
        {"lower": L, "upper": 9, "max_variance": [(EYE[1], 5), (EYE[0], 1 - 1e-6)]},
        "lower and max_variance[1]",
    ),
    ({"lower": 0.5 * L, "upper": 0.6 * L, "max_condition": 1.5}, "lower, upper and max_condition"),
    ({"constraints": [(L, 2, 2), (EYE, 1, 9), (L, 3, 3)]}, "constraints[0] and constraints[2]"),
    ({"constraints": [(entry(N, 0, 0), None, 0)], "l1": 0.1, "lower": 0.1}, "constraints[0]"),
    ({"constraints": [(0 * EYE, 1, 2)], "zeros": [(0, 1)]}, "constraints[0]"),
    ({"constraints": [*CAP, (entry(N, 0, 1), 1, None)]}, "constraints[0], constraints[1] and constraints[2]"),
    (
        {"zeros": [(0, 1)], "constraints": [(entry(N, 0, 1), 0.1, None)], "upper": 9},
        "zeros and constraints[0]",
    ),
    ({"zeros": [(0, 1)], "lower": L, "upper": L}, "zeros, lower and upper"),
    ({"basis": toeplitz_basis(N)[1:], "upper": 9}, "basis"),
]


@pytest.mark.parametrize(("knowledge", "named"), CONFLICTS, ids=[named for _, named in CONFLICTS])
def test_conflicts_are_named_and_proved(knowledge, named):
    with pytest.raises(cd.InfeasibleError) as raised:
        cd.fit_covariance(sample_covariance=Y, **knowledge)
    error = raised.value
    assert named in str(error)
    assert error.conflict == sorted((k for k in KEYWORDS if k in named), key=named.index)
    if "basis" not in named:
        total = error.certificate.sum(axis=0)
        if "zeros" in named:  # S does not see that entry, so it may be anything
            hidden = entry(N + 1, 0, 1) + entry(N + 1, 1, 0)
            total += minimize_scalar(lambda t: np.linalg.eigvalsh(total + t * hidden)[-1]).x * hidden
        values = np.linalg.eigvalsh(total)
        assert values[-1] <= 1e-8 and values[0] < -1e-9


def test_each_matrix_of_a_certificate_follows_from_its_limit():
    with pytest.raises(cd.InfeasibleError) as raised:
        cd.fit_covariance(sample_covariance=7 * Y, lower=L, max_variance=[(EYE[0], 0.5)])
    of_lower, of_variance = raised.value.certificate
    for seed in range(5):
        R = correlation(N, seed=seed)
        assert np.vdot(of_lower[:N, :N], np.linalg.inv(L + 1e-3 * R)) + of_lower[N, N] >= 0
        assert np.vdot(of_variance[:N, :N], np.linalg.inv(0.5 * R)) + of_variance[N, N] >= 0


def test_too_many_unknowns_are_refused_before_any_work():
    steps = []
    with pytest.raises(MemoryError, match="12,000 unknowns"):
        cd.fit_covariance(sample_covariance=0.5 ** lags(160), l1=0.1, upper=1, callback=steps.append)
    assert not steps
