"""The Newton steps for hundreds of columns: pivots, working sets, outdated factors and sparse rows."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.special import expit

import convexdet as cd
from tests.estimation.checks import assert_optimal_outcomes, regressors

pytestmark = pytest.mark.filterwarnings("ignore::convexdet.DependentColumnsWarning")


def assert_balanced(pull, coef, weight):
    """The lasso's conditions: the data's pull is the weight off zero, and no more than that on it."""
    balanced = np.where(coef, weight * np.sign(coef), np.clip(pull, -weight, weight))
    np.testing.assert_allclose(pull, balanced, atol=1e-5 * weight)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("share", [0.2, 1e-2, 1e-4])
@pytest.mark.parametrize("shape", [(200, 60), (400, 250), (50, 400)])
def test_a_lasso_on_correlated_columns_takes_few_steps(shape, share, unit):
    rng = np.random.default_rng(0)
    A = regressors(rng, *shape, correlation=0.95)
    y = A[:, :10] @ rng.standard_normal(10) + rng.standard_normal(len(A))
    weight = share * unit * np.abs((y - y.mean()) @ A).max()
    fit = cd.fit_linear(A * unit, y, cd.Gaussian(1.0), prior=cd.Laplace(1 / weight), intercept=True)
    assert_balanced(unit * (y - fit.predict(A * unit)) @ A, fit.coef, weight)
    assert fit.report.iterations <= 12


@pytest.mark.parametrize("columns", [20, 150])
def test_a_perfect_nonnegative_fit_has_exact_zeros(columns):
    rng = np.random.default_rng(1)
    A, truth = regressors(rng, 400, columns), rng.choice([0.0, 0.0, 1.5], columns)
    coef = cd.fit_linear(A, A @ truth, bounds=(0, None)).coef
    np.testing.assert_allclose(coef, truth, rtol=1e-9, atol=0)


@pytest.mark.parametrize("shape", [(12, 15), (600, 200)])
@pytest.mark.parametrize("seed", range(3))
def test_nonnegative_coefficients_that_are_huge_and_cancel(shape, seed):
    rng = np.random.default_rng(seed)
    A = rng.standard_normal((shape[0], 3)) @ rng.standard_normal((3, shape[1]))
    A, y = A + 1e-6 * rng.standard_normal(shape), rng.standard_normal(shape[0])
    coef = cd.fit_linear(A, y, bounds=(0, None)).coef
    found, rounding = np.linalg.norm(y - A @ coef), 1e-14 * np.linalg.norm(np.abs(A) @ coef)
    assert found == pytest.approx(optimize.nnls(A, y, maxiter=10**4)[1], rel=1e-8, abs=rounding)


def test_bounded_fits_name_a_dependent_column_but_not_a_rare_one():
    rng = np.random.default_rng(2)
    A, y = regressors(rng, 500, 120), rng.standard_normal(500)
    A[:, 7] = np.arange(500) == 1
    A[:, 90] = A[:, 3] - A[:, 7]
    with pytest.warns(cd.DependentColumnsWarning, match="^column 90 is"):
        cd.fit_linear(A, y, bounds=(0, None))


@pytest.mark.parametrize("prior", [None, cd.Gaussian(0.5)], ids=repr)
def test_one_factor_serves_all_the_steps(prior):
    rng = np.random.default_rng(3)
    U = regressors(rng, 2000, 200)
    fit = cd.fit_logistic(U, rng.logistic(size=2000) < U[:, 0], prior=prior)
    np.testing.assert_allclose(fit.residuals @ U, 0 if prior is None else 4 * fit.coef, atol=1e-5)
    assert fit.report.factorizations <= 2 and fit.report.iterations <= 8


def test_an_outdated_factor_does_not_hide_a_separation():
    rng = np.random.default_rng(4)
    U, labels = regressors(rng, 1200, 150), rng.random(1200) < 0.5
    U[:, 77] = np.arange(1200) == np.argmax(labels)
    with pytest.raises(cd.UnboundedError, match="column 77"):
        cd.fit_logistic(U, labels)


def test_a_full_set_of_categories_needs_no_careful_pass():
    rng = np.random.default_rng(5)
    shares = 1 / np.arange(1, 41) ** 2
    U = np.eye(40)[rng.choice(40, 20_000, p=shares / shares.sum())]
    y = rng.standard_normal(20_000)
    with pytest.warns(cd.DependentColumnsWarning, match="^column 39 is"):
        fit = cd.fit_linear(U, y, intercept=True, weights=np.full(20_000, 0.1))
    np.testing.assert_allclose(fit.predict(np.eye(40)), y @ U / U.sum(axis=0), atol=1e-12)
    assert fit.report.factorizations == 1


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array, sparse.coo_array])
@pytest.mark.parametrize("shape", [(60, 900), (900, 150), (400, 380)])
@pytest.mark.parametrize("offset", [None, 1.7e9])
def test_sparse_ridge_solves_the_normal_equations(form, shape, offset):
    rng = np.random.default_rng(6)
    A, y = rng.standard_normal(shape) * (rng.random(shape) < 0.03), rng.standard_normal(shape[0])
    if offset:
        A[:, 5] = offset + rng.integers(9, size=len(A))
    fit = cd.fit_linear(form(A), y, cd.Gaussian(1.0), prior=cd.Gaussian(2.0), intercept=True)
    X = A - A[0] - (A - A[0]).mean(axis=0)
    np.testing.assert_allclose(
        fit.coef, X.T @ np.linalg.solve(X @ X.T + np.eye(len(X)) / 4, y - y.mean()), atol=1e-7
    )


def test_wide_rows_that_are_nearly_dependent():
    rng = np.random.default_rng(7)
    A, y = regressors(rng, 200, 30, correlation=1 - 1e-8).T, rng.standard_normal(30)
    least_norm = np.linalg.pinv(A) @ y
    np.testing.assert_allclose(cd.fit_linear(A, y).coef, least_norm, atol=1e-9 * np.abs(least_norm).max())


def test_a_barrier_that_least_squares_would_cross():
    rng = np.random.default_rng(8)
    A = regressors(rng, 1000, 8)
    y = A.sum(axis=1) + rng.uniform(-1, 1, 1000) + 3
    assert np.abs(cd.fit_linear(A, y - 3).residuals).max() > 1.001
    v = (cd.fit_linear(A, y, cd.LogBarrier(1.001, loc=3.0)).residuals - 3) / 1.001
    np.testing.assert_allclose(v / (1 - v**2) @ A, 0, atol=1e-4)


@pytest.mark.parametrize(("level", "slope"), [(-6, 1), (0, 30)], ids=["rare", "nearly separated"])
def test_samples_grow_until_they_tell_enough(level, slope):
    rng = np.random.default_rng(9)
    U = rng.standard_normal((70_000, 10))
    fit = cd.fit_logistic(U, rng.logistic(size=len(U)) < level + slope * U[:, 0])
    np.testing.assert_allclose(fit.residuals @ U, 0, atol=1e-5)
    assert fit.report.iterations <= 18


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("entry", [np.nan, np.inf])
def test_predict_refuses_a_bad_entry_under_a_zero_coefficient(form, entry):
    fit = cd.fit_linear(np.eye(2), [1, -1], bounds=(0, None))
    with pytest.raises(ValueError, match=r"X\[1, 1\] is"):
        fit.predict(form([[1.0, 2.0], [3.0, entry]]))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_working_columns_whose_squares_do_not_fit_in_a_double(form, unit):
    rng = np.random.default_rng(10)
    A, y = rng.standard_normal((200, 110)) * (rng.random((200, 110)) < 0.05), rng.standard_normal(200)
    coef = cd.fit_linear(form(A * unit), y, bounds=(0, None)).coef
    np.testing.assert_allclose(coef * unit, optimize.nnls(A, y)[0], atol=1e-6)


def test_a_prepared_lasso_gives_the_answers_of_single_fits():
    rng = np.random.default_rng(11)
    A, known = regressors(rng, 300, 120, correlation=0.9), {"prior": cd.Laplace(0.3), "intercept": True}
    prepared = cd.prepare_linear(A, cd.Gaussian(1.0), **known)
    fits = [(y, prepared.fit(y)) for y in rng.standard_normal((3, 300))]
    for y, fit in fits:
        assert_balanced(fit.residuals @ A, fit.coef, 1 / 0.3)
        np.testing.assert_array_equal(prepared.fit(y).coef, fit.coef)
    assert fits[-1][1].report.factorizations == 0


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array])
def test_a_stored_zero_does_not_make_a_column_full(form):
    rng = np.random.default_rng(12)
    A, y = (
        np.column_stack([5 + rng.standard_normal((90, 2)), np.repeat(np.eye(30), 3, axis=0)]),
        rng.random(90),
    )
    stored = form(A)
    stored.data[stored.data == A[7, 1]] = A[7, 1] = 0.0
    fits = [
        cd.fit_linear(X, y, cd.Gaussian(1.0), prior=cd.Gaussian(1.0), intercept=True) for X in (stored, A)
    ]
    np.testing.assert_allclose(fits[0].coef, fits[1].coef, atol=1e-9)


def test_a_tall_polynomial_keeps_its_digits_when_the_rows_are_shared():
    t, truth = np.arange(20_000) % 41.0, np.arange(1.0, 11.0)
    A = np.vander(t, 10)  # whole numbers under 2^53, as are the targets
    noise = np.where(np.arange(20_000) < 41 * 486, (-1.0) ** (np.arange(20_000) // 41), 0.0)
    np.testing.assert_allclose(cd.fit_linear(A, A @ truth + noise).coef, truth, rtol=1e-9)


@pytest.mark.parametrize("columns", [30, 90])
@pytest.mark.parametrize("seed", range(3))
def test_a_kink_one_rounding_beyond_a_bound(columns, seed):
    rng = np.random.default_rng(seed)
    U, y = regressors(rng, 100, columns, correlation=0.99), rng.poisson(2, 100)
    known = {"prior": cd.Deadzone(np.nextafter(0.1, 1), 30.0), "bounds": (-0.1, 0.3)}
    assert_optimal_outcomes(cd.fit_poisson(U, y, link="log", **known), U, y, "log", **known)


@pytest.mark.parametrize("prior", [None, cd.Laplace(4.0)], ids=repr)
@pytest.mark.parametrize("seed", range(20))
def test_rates_from_columns_that_are_mostly_or_wholly_zero(prior, seed):
    rng = np.random.default_rng(seed)
    U = rng.integers(3, size=(12, 40)) * (rng.random((12, 40)) < 0.2)
    y = rng.integers(1, 4, 12) * U.any(axis=1)
    known = {"prior": prior, "bounds": prior and (-1, 1), "intercept": False}
    assert_optimal_outcomes(cd.fit_poisson(sparse.csr_array(U), y, **known), U, y, "identity", **known)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_rounding_in_large_columns_does_not_keep_small_ones_out(kind):
    rng = np.random.default_rng(0)
    A = rng.standard_normal((100, 3000)) * (rng.random((100, 3000)) < 0.2)
    A[:, :2500] = A[:, :1]
    units = np.where(np.arange(3000) < 2500, 1e9, 1e-9)
    for y in A[:, 0] + A[:, -1] + rng.standard_normal((4, 100)):
        fit = cd.fit_linear(kind(A * units), y, cd.Gaussian(1.0), prior=cd.Laplace(0.2 / units))
        assert_balanced(fit.residuals @ A, fit.coef, 5.0)


def wide_counts(seed, shape, share, mean):
    rng = np.random.default_rng(seed)
    U = rng.standard_normal(shape) * (rng.random(shape) < share)
    C = np.round(rng.standard_normal((3, shape[1])))
    return U, rng.poisson(mean, len(U)), (C, [0.04, -np.inf, -1], [0.04, 0, 1])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("link", "mean"), [("identity", 1), ("log", 1e4)])
def test_wide_counts_under_constraints_are_met_without_drifting(link, mean, seed):
    U, y, constraints = wide_counts(seed, (8, 130), 0.3, mean)
    fit = cd.fit_poisson(U, y, link=link, intercept=False, constraints=constraints)
    np.testing.assert_allclose(fit.predict(U), y, rtol=1e-7, atol=1e-6)
    assert constraints[0][0] @ fit.coef == pytest.approx(0.04, abs=1e-9)


def test_bounds_that_allow_some_rate_only_a_sliver_of_the_mean():
    for seed in range(12):
        U, y, constraints = wide_counts(seed, (8, 130), 0.05, 1e4)
        U[0] = -np.eye(130)[0]
        U[1:, 1:8] += np.eye(7)
        fit = cd.fit_poisson(U, y, intercept=False, bounds=(-1, None), constraints=constraints)
        np.testing.assert_allclose(fit.predict(U), [1, *y[1:]], rtol=1e-5)
        assert constraints[0][0] @ fit.coef == pytest.approx(0.04, abs=1e-6)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("nugget", [0.1, 1e-13])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_correlated_prior_of_any_condition(store, nugget, unit):
    """The formula in the space of the rows never inverts the covariance."""
    rng = np.random.default_rng(0)
    A, y = rng.standard_normal((150, 40)) * (rng.random((150, 40)) < 0.2), rng.standard_normal(150)
    cov = np.exp(-(np.subtract.outer(np.arange(40), np.arange(40)) ** 2) / 50) + nugget * np.eye(40)
    expected = 0.3 + cov @ A.T @ np.linalg.solve(A @ cov @ A.T + np.eye(150), y - 0.3 * A.sum(axis=1))
    prior = cd.Gaussian(cov=cov * unit**2, loc=0.3 * unit)
    fit = cd.fit_linear(store(A / unit), y, cd.Gaussian(1.0), prior=prior)
    assert fit.coef / unit == pytest.approx(expected, abs=1e-9)
    assert nugget < 0.1 or fit.report[:2] == (1, 1)


def test_a_weak_lasso_takes_one_step():
    rng = np.random.default_rng(0)
    A = regressors(rng, 600, 150)
    y = A[:, :10].sum(axis=1) + rng.standard_normal(600)
    fit = cd.fit_linear(A, y, cd.Gaussian(1.0), prior=cd.Laplace(0.5), intercept=True)
    assert_balanced((y - fit.predict(A)) @ A, fit.coef, 2.0)
    assert fit.report[:2] == (1, 1)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("store", [sparse.csr_array, sparse.csc_array])
def test_a_sparse_ridge_takes_one_step(store, unit):
    rng = np.random.default_rng(0)
    A, y = rng.standard_normal((900, 400)) * (rng.random((900, 400)) < 0.02), rng.standard_normal(900)
    A[:, 7] = 1e4 + rng.standard_normal(900)
    centered = A - A.mean(axis=0)
    expected = np.linalg.solve(centered.T @ centered + np.eye(400), y @ centered)
    fit = cd.fit_linear(store(A / unit), y, cd.Gaussian(1.0), prior=cd.Gaussian(unit), intercept=True)
    assert fit.coef / unit == pytest.approx(expected, abs=1e-7)
    assert fit.report[:2] == (1, 0)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("columns", range(1, 10))
def test_each_layout_of_the_rows(columns, unit):
    """Thin or not, centred on the intercept, on a constant column or not at all."""
    rng = np.random.default_rng(columns)
    A, y = rng.standard_normal((301, columns)), rng.standard_normal(301)
    assert cd.fit_linear(A * unit, y).coef * unit == pytest.approx(np.linalg.lstsq(A, y)[0], abs=1e-12)
    shifted = A + 1e6
    expected = np.linalg.lstsq(np.column_stack([shifted - 1e6, np.ones(301)]), y)[0][:-1]
    own = cd.fit_linear(np.insert(shifted, 1, 3.0, axis=1) * unit, y).coef
    for coef in (cd.fit_linear(shifted * unit, y, intercept=True).coef, np.delete(own, 1)):
        assert coef * unit == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("scale", [1e-2, 1e4, 1e9])
def test_the_errors_of_a_wide_ridge_are_those_of_the_exact_inverse(scale, intercept):
    rng = np.random.default_rng(0)
    A, weights = (rng.normal(size=(3, 10)) + 5) * np.geomspace(1e-2, 1e2, 10), np.array([1.0, 2.0, 0.5])
    noise, prior = cd.Gaussian(scale=1), cd.Gaussian(scale=scale)
    fit = cd.fit_linear(A, rng.normal(size=3), noise, prior=prior, intercept=intercept, weights=weights)
    exact = np.vectorize(Fraction)
    X = exact(np.column_stack([np.ones(3)] * intercept + [A]))
    hessian = X.T * exact(weights) @ X + np.diag([0] * intercept + [Fraction(scale) ** -2] * 10)
    inverse = exact(np.eye(len(hessian)))
    for j in range(len(hessian)):  # Gauss-Jordan elimination
        factors = (hessian[:, j] - (np.arange(len(hessian)) == j).astype(object)) / hessian[j, j]
        hessian, inverse = hessian - np.outer(factors, hessian[j]), inverse - np.outer(factors, inverse[j])
    np.testing.assert_allclose(fit.stderr**2, inverse.diagonal()[intercept:].astype(float), rtol=1e-6)


def test_the_errors_of_a_very_wide_fit_need_no_square_matrix():
    A = np.random.default_rng(0).normal(size=(4, 300_000))
    fit = cd.fit_logistic(A, [0, 1, 0, 1], prior=cd.Gaussian(scale=1))
    assert 0.999 < fit.stderr.min() < fit.stderr.max() <= 1


def test_classes_that_barely_separate_are_fitted_under_a_weak_prior():
    rng = np.random.default_rng(8)
    A, y = rng.normal(size=(1600, 800)) * (rng.random((1600, 800)) < 10 / 800), rng.random(1600) < 0.5
    fit = cd.fit_logistic(sparse.csr_array(A), y, intercept=False, prior=cd.Gaussian(1e6), max_iter=800)
    slopes = expit(A @ fit.coef) - y
    # The prior alone makes the objective strongly convex, so the gradient bounds the distance from its least.
    gradient = A.T @ slopes + fit.coef / 1e12
    assert 1e12 * gradient @ gradient / 2 <= 1e-4
