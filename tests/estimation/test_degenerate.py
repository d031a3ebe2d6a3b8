"""Seeded families on which Newton's system is all but singular, or the multipliers are not unique."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

import convexdet as cd
from tests.estimation.checks import assert_optimal_linear, assert_optimal_outcomes


def separated(seed):
    """Labels that ``truth`` separates, and a wide box and constraints that allow it."""
    rng = np.random.default_rng(seed)
    U, truth, C = rng.standard_normal((20, 12)), rng.standard_normal(12), rng.standard_normal((3, 12))
    U *= (rng.random(U.shape) < 0.3) * 10 ** rng.uniform(-2, 2, 12)
    return U, U @ truth > 0, truth, (C, C @ truth - [0, 0, 1], C @ truth + [0, 0, np.inf])


@pytest.mark.parametrize("width", [5.0, 300.0])
def test_separated_classes_in_a_box_keep_their_constraints(width):
    for seed in range(25):
        U, y, truth, (C, lower, upper) = separated(seed)
        fit = cd.fit_logistic(U, y, prior=cd.Uniform(width), constraints=(C, lower, upper))
        values, slack = C @ fit.coef, 1e-9 * width
        assert np.all((lower - slack <= values) & (values <= upper + slack))
        assert -fit.log_likelihood <= np.logaddexp(0, -np.abs(U @ truth)).sum()


@pytest.mark.parametrize("columns", [6, 60])
@pytest.mark.parametrize("prior", [cd.Gaussian(), cd.Huber(1.0, 2.0), cd.LogBarrier(0.01), cd.Uniform()])
def test_equations_that_the_prior_already_meets(prior, columns):
    A = np.random.default_rng(0).standard_normal((3, columns))
    assert not cd.fit_exact(A, np.zeros(3), prior, bounds=(0, None)).coef.any()


@pytest.mark.parametrize("rows", [25, 100])
@pytest.mark.parametrize("prior", [cd.Gaussian(2.0, loc=0.3), cd.Huber(1.0, 4.0), cd.LogBarrier(5.0)])
def test_more_equations_than_unknowns_on_their_bounds(prior, rows):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        A, x = rng.standard_normal((rows, rows // 2)), rng.standard_normal(rows // 2)
        A[:, -1] = A[:, 0]
        bounds = np.minimum(x, 0), None
        fit = cd.fit_exact(A, A @ x, prior, bounds=bounds)
        np.testing.assert_allclose(fit.coef[1:-1], x[1:-1], atol=1e-8)
        total, lower = x[0] + x[-1], bounds[0]  # the twins share it as equally as their bounds allow
        first = np.clip(total / 2, lower[0], total - lower[-1])
        np.testing.assert_allclose(fit.coef[[0, -1]], [first, total - first], atol=1e-6)


@pytest.mark.parametrize("rows", [5, 30])
def test_the_least_norm_takes_one_factorization(rows):
    rng = np.random.default_rng(rows)
    A, y, scale = rng.standard_normal((rows, 40)), rng.standard_normal(rows), rng.uniform(0.1, 10, 40)
    fit = cd.fit_exact(A * 1e-9, y, cd.Gaussian(scale * 1e9, loc=2e9))
    expected = 2 + scale * (np.linalg.pinv(A * scale) @ (y - 2 * A.sum(axis=1)))
    np.testing.assert_allclose(fit.coef * 1e-9, expected, rtol=1e-9)
    assert (fit.report.iterations, fit.report.factorizations) == (0, 1)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_the_narrowest_solution_of_many_unknowns(store, unit):
    rng = np.random.default_rng(1)
    A, y, C = rng.standard_normal((20, 60)), 5 * rng.standard_normal(20), rng.standard_normal((2, 60))
    lower = np.where(np.arange(60) < 10, 0.1, np.where(np.arange(60) < 20, 0.3, -np.inf))
    limits = {"bounds": (lower * unit, None), "constraints": (C, None, -unit)}
    fit = cd.fit_exact(store(A), y * unit, cd.Uniform(loc=0.1 * unit), **limits)
    ones = np.ones((60, 1))
    best = linprog(
        np.eye(61)[-1],
        np.block([[np.eye(60), -ones], [-np.eye(60), -ones], [C, np.zeros((2, 1))]]),
        np.repeat([0.1, -0.1, -1], [60, 60, 2]),
        np.column_stack([A, np.zeros(20)]),
        y,
        [*((low, None) for low in lower), (0, None)],
    ).fun
    assert fit.prior.scale == pytest.approx(best * unit, rel=1e-9)
    np.testing.assert_allclose(A @ fit.coef, y * unit, atol=1e-10 * unit)
    with pytest.raises(cd.InfeasibleError, match="prior"):
        cd.fit_exact(store(A), y * unit, cd.Uniform(0.99 * best * unit, loc=0.1 * unit), **limits)


@pytest.mark.parametrize("columns", [20, 150])
@pytest.mark.parametrize("noise", [cd.Laplace(0.05), cd.Deadzone(0.5, 0.05)])
def test_kinks_far_steeper_than_the_prior(noise, columns):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        A, y = rng.standard_normal((4, columns)) * 10 ** rng.uniform(-1, 2, columns), 10 * rng.random(4)
        prior = cd.Gaussian(500.0, loc=1e-3)
        assert_optimal_linear(cd.fit_linear(A, y, noise, prior=prior), A, y, noise, prior=prior)


@pytest.mark.parametrize("levels", [8, 100])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_the_median_of_each_of_many_groups(store, levels):
    rng = np.random.default_rng(levels)
    y = rng.standard_cauchy((levels, 31))
    fit = cd.fit_linear(
        store(np.repeat(np.eye(levels), 31, axis=0)), y.ravel(), cd.Laplace(), bounds=(-0.1, None)
    )
    np.testing.assert_allclose(fit.coef, np.maximum(np.median(y, axis=1), -0.1), atol=1e-12)


def test_the_report_is_of_the_point_returned():
    """The interior-point method aims past the tolerance, and its last iterates may be worse than its best."""
    for seed in range(10):
        rng = np.random.default_rng(seed)
        A, y = rng.integers(0, 2, (10, 150)), rng.poisson(4, 10)
        fit = cd.fit_linear(A, y, cd.Quantile(0.1, 30.0), prior=cd.Gaussian(400.0), bounds=(0, None))
        assert max(fit.report.gap, fit.report.dual_residual) < 1e-8


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("scale", [1e-4, 0.1, 100.0])
def test_the_least_huber_penalty(scale, unit):
    rng = np.random.default_rng(2)
    A, y, scales = rng.standard_normal((12, 50)), rng.standard_normal(12), scale * rng.uniform(1, 2, 50)
    fit = cd.fit_exact(A / unit, y, cd.Huber(1.0, scales * unit, loc=0.01 * unit))
    np.testing.assert_allclose(A @ fit.coef / unit, y, atol=1e-12)
    slopes = np.clip((fit.coef / unit - 0.01) / scales, -1, 1) / scales
    np.testing.assert_allclose(np.linalg.pinv(A) @ A @ slopes, slopes, atol=1e-8 / scale)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_least_norm_of_sparse_equations_needs_no_factor(unit):
    rng = np.random.default_rng(3)
    A, y = sparse.random(40, 200, 0.1, format="csr", random_state=rng), rng.standard_normal(40)
    rows = 10 ** rng.uniform(-4, 4, 40)
    fit = cd.fit_exact(sparse.diags(rows * unit) @ A, rows * y)
    np.testing.assert_allclose(fit.coef * unit, np.linalg.pinv(A.toarray()) @ y, atol=1e-9)
    assert fit.report.factorizations == 0


@pytest.mark.parametrize("noise", [cd.Deadzone(0.3, 1.0), cd.Quantile(0.8, 2.0)])
def test_a_sparse_ridge_whose_factor_would_fill(noise):
    rng = np.random.default_rng(4)
    A, y = sparse.random(800, 2000, 0.005, format="csr", random_state=rng), 5 + rng.standard_t(3, 800)
    arguments = {"prior": cd.Gaussian(0.7, loc=0.05), "intercept": True, "weights": rng.integers(1, 3, 800)}
    fit = cd.fit_linear(A, y, noise, **arguments)
    by_factors = cd.fit_linear(A, y, noise, bounds=(-1e3, None), **arguments)
    assert fit.report.factorizations == 0 < by_factors.report.factorizations
    assert fit.log_posterior == pytest.approx(by_factors.log_posterior, rel=1e-8)
    np.testing.assert_allclose(fit.residuals, y - A @ by_factors.coef - by_factors.intercept, atol=1e-4)


@pytest.mark.parametrize(("scale", "is_factored"), [(0.3, False), (30.0, True)])
def test_a_banded_ridge_is_factored_only_under_a_weak_prior(scale, is_factored):
    A = sparse.diags_array([1.0, 2.0, 1.0], offsets=[0, 1, 2], shape=(400, 402), format="csr")
    y, noise, prior = np.random.default_rng(8).standard_t(3, 400), cd.Laplace(1.0), cd.Gaussian(scale)
    fit = cd.fit_linear(A, y, noise, prior=prior)
    by_factors = cd.fit_linear(A, y, noise, prior=prior, bounds=(-1e6, None))
    assert (fit.report.factorizations > 0) == is_factored
    assert fit.log_posterior == pytest.approx(by_factors.log_posterior, rel=1e-8)


def test_a_bound_outranks_a_constraint_that_agrees_with_it_but_for_rounding():
    for gain, x in np.random.default_rng(5).standard_normal((20, 2)):
        limits = {"bounds": (x, None), "constraints": ([gain], gain * x, gain * x)}
        assert x <= cd.fit_linear([1.0, 2.0], [0, 1], cd.Laplace(), **limits).coef[0] <= x + 1e-14


@pytest.mark.parametrize("scale", [1e-14, 1e-4, 1.0])
def test_the_intercept_is_free_however_strong_the_prior(scale):
    rng = np.random.default_rng(6)
    A, y = rng.standard_normal((31, 3)), np.append(1e12, rng.standard_normal(30))
    fit = cd.fit_linear(A, y, cd.Quantile(0.2, 1.0), prior=cd.Gaussian(scale), intercept=True)
    assert fit.intercept == pytest.approx(np.sort(y - A @ fit.coef)[6], abs=1e-9)


@pytest.mark.parametrize("noise", [cd.Gaussian(1.0), cd.Huber(scale=1.0)])
def test_many_empty_columns_under_several_constraints(noise):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        A = rng.standard_normal((6, 90)) * (rng.random((6, 90)) < 0.08)
        y, C = rng.standard_normal(6), rng.standard_normal((2, 90))
        known = {"prior": cd.Laplace(10.0), "constraints": (C, [0.01, -np.inf], [0.01, 0.01])}
        assert_optimal_linear(cd.fit_linear(A, y, noise, **known), A, y, noise, **known)


@pytest.mark.parametrize("bounds", [None, (-9.0, np.array([0.3, 0.1 + 0.2, 9.0]))])
def test_a_start_whose_rate_cancels_to_rounding(bounds):
    """The first row is a contrast of two columns, at equal sizes of which the search would begin."""
    for size in np.linspace(0.1, 3, 30):
        U = np.array([[-1.0, 1.0, 0.0], [0.0, 0.0, 1.0], [0.5, 0.5, 1.0]])
        U[:, 0] *= size if bounds is None else 1.0
        y = np.array([2.0, 1.0, 3.0]) * size
        fit = cd.fit_poisson(U, y, intercept=False, bounds=bounds)
        assert_optimal_outcomes(fit, U, y, "identity", intercept=False, bounds=bounds)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_wide_sparse_counts_are_fitted_exactly():
    """Which columns count as dependent changes as a zero count loses its curvature."""
    for seed in range(60):
        rng = np.random.default_rng(seed)
        U, y = rng.random((3, 30)) * (rng.random((3, 30)) < 0.3), np.array([2.0, 0.0, 1.0])
        assert cd.fit_poisson(sparse.csr_array(U), y).predict(U) == pytest.approx(y, abs=1e-7)


@pytest.mark.parametrize("columns", [0, 2])
def test_one_row_leaves_only_the_intercept_to_fit(columns):
    fit = cd.fit_linear(np.ones((1, columns)), [3.0], cd.Laplace(1.0), prior=cd.Gaussian(1.0), intercept=True)
    assert fit.intercept == pytest.approx(3.0) and not fit.coef.any()


@pytest.mark.parametrize("link", ["logit", "identity"])
def test_powers_that_rounding_cannot_tell_apart(link):
    """The fit is no worse than that of the first eight powers, in a basis that is well conditioned."""
    for seed in range(40):
        rng = np.random.default_rng(seed)
        t = rng.random(100)
        U, basis = np.vander(t, 26, True)[:, 1:], np.polynomial.chebyshev.chebvander(2 * t - 1, 8)[:, 1:]
        fit = cd.fit_logistic if link == "logit" else cd.fit_poisson
        y = rng.logistic(size=100) < 3 * t - 1.5 if link == "logit" else rng.poisson(0.5 + 2 * t)
        with pytest.warns(cd.DependentColumnsWarning):
            found = fit(U, y)
        mean = found.predict(U)
        assert mean == pytest.approx(y - found.residuals, abs=0.05)
        assert found.log_likelihood >= fit(basis, y).log_likelihood


@pytest.mark.parametrize("intercept", [False, True])
def test_a_prior_whose_mode_overflows_the_rates(intercept):
    rng = np.random.default_rng(0)
    U, y = rng.standard_normal((30, 3)), rng.poisson(2.0, 30)
    known = {"prior": cd.Gaussian(100.0, loc=500.0), "intercept": intercept}
    assert_optimal_outcomes(cd.fit_poisson(U, y, link="log", **known), U, y, "log", **known)


@pytest.mark.parametrize(("noise", "spread"), [(cd.Gaussian(1.0), 1), (cd.Quantile(0.8, 1.0), 0)])
def test_constraints_that_leave_only_zero(noise, spread):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        A, C = 5 + spread * rng.normal(size=(40, 3)) * [100, 1, 0.01], rng.normal(size=(30, 3))
        y, prior = A.sum(axis=1) + rng.normal(size=40), cd.Huber(1.0, 100.0)
        fit = cd.fit_linear(A, y, noise, prior=prior, constraints=(C, 0, None), intercept=not spread)
        assert np.abs(fit.coef).max() < 1e-12


def test_kinked_noise_and_a_smooth_prior_on_thousands_of_rows_with_an_offset():
    rng, cov = np.random.default_rng(0), np.exp(-(np.subtract.outer(range(9), range(9)) ** 2) / 50)
    A, prior = rng.normal(size=(2100, 9)), cd.Gaussian(cov=cov + 1e-6 * np.eye(9))
    y, A = A @ rng.normal(size=9) / 3, A + 1e6
    fit = cd.fit_linear(A, y, cd.Laplace(1.0), prior=prior)
    # The rows on their kinks must be able to balance the slopes of the others, and of the prior.
    on = np.abs(fit.residuals) < 1e-7
    pull = np.linalg.solve(prior.cov, fit.coef) - np.sign(fit.residuals[~on]) @ A[~on]
    slopes = np.linalg.lstsq(A[on].T, pull, rcond=None)[0]
    assert np.abs(slopes).max() <= 1 and slopes @ A[on] == pytest.approx(pull, abs=1e-2)
