"""Inputs on which fits tend to go wrong, and guards on the work that usual ones take."""

import tracemalloc

import numpy as np
import pytest
from scipy import optimize, sparse
from threadpoolctl import threadpool_limits

import convexdet as cd
from tests.estimation.checks import (
    assert_optimal_linear,
    assert_optimal_outcomes,
    assert_stationary,
    regressors,
)
from tests.estimation.test_densities import EXPONENTIAL, GAMMA

RNG = np.random.default_rng(0)
A, TRUTH = regressors(RNG, 300, 6), RNG.standard_normal(6)
Y = A @ TRUTH + RNG.standard_t(2, 300)
CUSP = cd.Penalty(
    lambda v: abs(v) ** 1.5, lambda v: 1.5 * np.sign(v) * abs(v) ** 0.5, lambda v: 0.75 * abs(v) ** -0.5
)
QUARTIC = cd.Penalty(lambda v: v**4, lambda v: 4 * v**3, lambda v: 12 * v**2)
ignore_dependence = pytest.mark.filterwarnings("ignore::convexdet.DependentColumnsWarning")


@pytest.mark.parametrize("size", [1e8, 1e15, 1e100])
@pytest.mark.parametrize(
    ("noise", "prior"),
    [
        (cd.Huber(), None),
        (cd.Huber(1, 1), cd.Laplace(1)),
        (cd.Laplace(), None),
        (cd.Laplace(1), cd.Gaussian(1)),
    ],
)
def test_the_size_of_an_outlier_does_not_matter(noise, prior, size):
    near, far = (
        cd.fit_linear(A, np.append(first, Y[1:]), noise, prior=prior, intercept=True) for first in (1e3, size)
    )
    np.testing.assert_allclose(far.coef, near.coef, atol=1e-6)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_columns_whose_squares_do_not_fit_in_a_double(unit):
    np.testing.assert_allclose(cd.fit_linear(A * unit, Y).coef * unit, cd.fit_linear(A, Y).coef)


@pytest.mark.parametrize("density", [cd.Huber(1, 1e-7), CUSP, QUARTIC, GAMMA, EXPONENTIAL], ids=repr)
def test_penalties_with_flat_parts_cusps_and_walls(density):
    assert_optimal_linear(cd.fit_linear(A, Y, density, intercept=True), A, Y, density, intercept=True)
    fit = cd.fit_linear(A, Y, cd.Gaussian(1), prior=density)
    assert_optimal_linear(fit, A, Y, cd.Gaussian(1), prior=density)


def test_a_barrier_with_hardly_any_room():
    noise = cd.LogBarrier(1.0001 * cd.fit_linear(A, Y, cd.Uniform()).noise.scale)
    assert_optimal_linear(cd.fit_linear(A, Y, noise), A, Y, noise)


@ignore_dependence
@pytest.mark.parametrize("columns", [60, 400])
def test_kernels_that_are_dependent_to_rounding(columns):
    kernels = np.exp(-(np.subtract.outer(np.linspace(0, 1, 80), np.linspace(0, 1, columns)) ** 2) / 0.02)
    y = kernels[:, 10] + kernels[:, 40] + 1e-3 * np.sin(np.arange(80) ** 2)
    fit = cd.fit_linear(kernels, y, bounds=(0, None))
    assert np.linalg.norm(fit.residuals) == pytest.approx(optimize.nnls(kernels, y)[1], rel=1e-8)
    noise, prior = cd.Gaussian(1e-3), cd.Laplace(1.0)
    assert_optimal_linear(cd.fit_linear(kernels, y, noise, prior=prior), kernels, y, noise, prior=prior)


def test_isotonic_regression():
    y = np.linspace(0, 1, 100) + 0.3 * np.sin(np.arange(100) ** 2)
    rising = (np.diff(np.eye(100), axis=0), 0, None)
    assert_optimal_linear(
        cd.fit_linear(np.eye(100), y, constraints=rising), np.eye(100), y, cd.Gaussian(), constraints=rising
    )


@pytest.mark.parametrize("scale", [1e-2, 1, 1e5])
@pytest.mark.parametrize("noise", [cd.Gaussian(1), cd.Huber(1, 0.1)], ids=repr)
def test_a_wide_lasso_from_empty_to_interpolating(noise, scale):
    wide, prior = regressors(np.random.default_rng(1), 30, 250), cd.Laplace(scale)
    fit = cd.fit_linear(wide, Y[:30], noise, prior=prior, intercept=True)
    assert_optimal_linear(fit, wide, Y[:30], noise, prior=prior, intercept=True)
    assert np.count_nonzero(fit.coef) < 30


def test_wide_least_squares_has_the_least_norm_even_with_repeated_rows():
    wide, y = np.tile(A[:, :4].T, (2, 1)), Y[:8]
    with pytest.warns(cd.DependentColumnsWarning, match="columns 4, 5,"):
        np.testing.assert_allclose(cd.fit_linear(wide, y).coef, np.linalg.pinv(wide) @ y, atol=1e-12)


def test_exact_recovery():
    signal = np.append(TRUTH[:1], np.zeros(39))
    measure = np.random.default_rng(2).standard_normal((12, 40)) * 10.0 ** np.arange(-6, 6)[:, None]
    fit = cd.fit_exact(measure, measure @ signal, cd.Laplace())
    assert np.flatnonzero(fit.coef).tolist() == [0] and fit.coef[0] == pytest.approx(TRUTH[0], rel=1e-12)
    prior, free = cd.Huber(1, 1e-3), (np.full(6, -np.inf), np.full(6, np.inf))
    assert_stationary(cd.fit_exact(A.T, TRUTH, prior), A.T, free, intercept=False, prior=prior)
    np.testing.assert_allclose(cd.fit_exact(A.T, TRUTH).coef, np.linalg.pinv(A.T) @ TRUTH, atol=1e-12)
    np.testing.assert_allclose(cd.fit_exact(A, A @ TRUTH).coef, TRUTH)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("prior", [None, cd.Laplace(1.0)], ids=repr)
def test_emission_tomography(prior, store):
    rng = np.random.default_rng(3)
    rays = rng.random((200, 120)) * (rng.random((200, 120)) < 0.05)
    counts, known = (
        rng.poisson(rays @ rng.choice([0, 0, 4], 120)),
        {"intercept": False, "bounds": (0, None), "prior": prior},
    )
    assert_optimal_outcomes(cd.fit_poisson(store(rays), counts, **known), rays, counts, "identity", **known)


def test_starts_far_from_the_answer():
    counts = np.random.default_rng(4).poisson(1e6, 300)
    fit = cd.fit_poisson(A + 3, counts, link="log", intercept=False)
    assert_optimal_outcomes(fit, A + 3, counts, "log", intercept=False)
    known = {"constraints": (np.ones((1, 6)), 20, None)}
    assert_optimal_outcomes(cd.fit_poisson(A, counts % 5, link="log", **known), A, counts % 5, "log", **known)
    assert_optimal_outcomes(
        cd.fit_logistic(A, Y > 0, bounds=(30, None)), A, Y > 0, "logit", bounds=(30, None)
    )


@pytest.fixture(scope="module")
def tall():
    """Sorted by its first column, with offsets."""
    rng = np.random.default_rng(5)
    U = regressors(rng, 40_000, 8)
    U = U[np.argsort(U[:, 0])]
    return rng, U + 100, U[:, :3].sum(axis=1)


@pytest.mark.parametrize("rare", [False, True])
def test_tall_fits_take_few_steps_on_any_number_of_threads(tall, rare):
    rng, U, signal = tall
    if rare:  # a column that a sample misses
        U = np.column_stack([U, np.isin(np.arange(len(U)), np.arange(20_130, 20_150))])
    X = np.column_stack([np.ones(len(U)), U - U.mean(axis=0)])
    noisy, labels = signal + rng.standard_t(2, len(U)), rng.logistic(size=len(U)) < signal
    counts = rng.poisson(30 + signal)
    for solve, slopes, most in [
        (lambda: cd.fit_linear(U, noisy, intercept=True), lambda fit: fit.residuals, 2),
        (
            lambda: cd.fit_linear(U, noisy, cd.Huber(1, 1), intercept=True),
            lambda fit: np.clip(fit.residuals, -1, 1),
            8,
        ),
        (lambda: cd.fit_logistic(U, labels), lambda fit: fit.residuals, 10),
        (lambda: cd.fit_poisson(U, counts), lambda fit: fit.residuals / fit.predict(U), 8),
    ]:
        with threadpool_limits(2):
            fit = solve()
        assert np.abs(slopes(fit) @ X).max() < 1e-3 and fit.report.iterations <= most
        with threadpool_limits(1):
            np.testing.assert_array_equal(solve().coef, fit.coef)


def test_many_means_on_the_boundary(tall):
    rng, U, signal = tall
    counts = rng.poisson(np.maximum(signal, 0))[::10]
    fit = cd.fit_poisson(U[::10], counts)
    assert fit.predict(U[::10]).min() >= 0 and fit.report.iterations <= 12
    assert_optimal_outcomes(fit, U[::10], counts, "identity")


@pytest.mark.resources
@pytest.mark.parametrize("prior", [cd.Gaussian(1.0), cd.Laplace(1.0)], ids=repr)
def test_large_sparse_data_stay_sparse(prior):
    rng, size = np.random.default_rng(6), 20_000
    U = sparse.csr_array(
        (rng.standard_normal(5 * size), rng.integers(size, size=(2, 5 * size))), shape=(size, size)
    )
    labels = rng.logistic(size=size) < U @ rng.standard_normal(size)
    tracemalloc.start()
    fit = cd.fit_logistic(U, labels, prior=prior)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7 and fit.report.factorizations == 0 and fit.report.iterations <= 20
    pull = U.T @ fit.residuals
    balanced = (
        fit.coef
        if isinstance(prior, cd.Gaussian)
        else np.where(fit.coef, np.sign(fit.coef), np.clip(pull, -1, 1))
    )
    np.testing.assert_allclose(pull, balanced, atol=1e-5)


@ignore_dependence
@pytest.mark.parametrize("unit", [1e-12, 1.0, 1e12])
@pytest.mark.parametrize("entry", [0.0, 3.0])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("noise", [cd.Gaussian(1.0), cd.Huber(scale=1.0), cd.Quantile(0.2, 1.0)])
@pytest.mark.parametrize("prior", [None, cd.Laplace, cd.Gaussian])
def test_a_coefficient_that_only_a_constraint_sees(unit, entry, form, noise, prior):
    def fit(unit):
        units = np.array([1, 1, unit])
        known = {
            "prior": prior and prior(1 / units),
            "constraints": (units, 5, 5),
            "bounds": (None, 9 / units),
        }
        columns = np.column_stack([A[:40, :2], np.full(40, entry)]) * units
        return cd.fit_linear(form(columns), Y[:40], noise, intercept=True, **known).coef * units

    found = fit(unit)
    assert found.sum() == pytest.approx(5, rel=1e-9)
    assert found == pytest.approx(fit(2.0), abs=1e-6)


def test_quantile_errors_ignore_the_size_of_outliers():
    near, far = (np.where(np.arange(300) < 9, size, Y) for size in (1e3, 1e30))
    assert cd.fit_linear(A, far, cd.Laplace()).stderr == pytest.approx(
        cd.fit_linear(A, near, cd.Laplace()).stderr
    )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("prior", [cd.Gaussian, cd.Laplace, cd.Uniform, lambda scale: cd.Huber(0.1, scale)])
def test_equations_and_coefficients_in_units_of_their_own(form, prior):
    rows, columns = np.logspace(-12, 12, 4), np.logspace(9, -9, 6)
    plain = cd.fit_exact(A[:4], A[:4] @ TRUTH, prior(9.0))
    mixed = cd.fit_exact(form(A[:4] * np.outer(rows, 1 / columns)), A[:4] @ TRUTH * rows, prior(9 * columns))
    assert mixed.coef / columns == pytest.approx(plain.coef, abs=1e-6)


@pytest.mark.parametrize("noise", [cd.Laplace, cd.Uniform])
@pytest.mark.parametrize("prior", [None, cd.Gaussian(0.3)])
def test_measurements_in_units_of_their_own(noise, prior):
    rows, y = np.logspace(-9, 9, 20), A[:20] @ TRUTH + np.sin(np.arange(20))
    mixed = cd.fit_linear(A[:20] * rows[:, None], y * rows, noise(rows), prior=prior)
    assert mixed.coef == pytest.approx(cd.fit_linear(A[:20], y, noise(1.0), prior=prior).coef, abs=1e-6)


@ignore_dependence
@pytest.mark.parametrize("offset", [0.0, 1.7e9])
@pytest.mark.parametrize("link", ["identity", "log"])
@pytest.mark.parametrize("seed", range(8))
def test_few_counts_and_many_columns(offset, link, seed):
    rng = np.random.default_rng(seed)
    U, y = rng.integers(-2, 3, (6, 12)), np.append(rng.poisson(1, 5), 1)
    known = {"link": link, "prior": cd.Quantile(0.2, 30.0), "bounds": (-9, None)}
    fit = cd.fit_poisson(U + offset, y, **known)
    assert fit.coef.min() >= -9
    assert fit.residuals == pytest.approx(y - fit.predict(U + offset), abs=1e-3)
    assert fit.log_posterior == pytest.approx(
        cd.fit_poisson(U[::-1], y[::-1], **known).log_posterior, abs=1e-5
    )


@ignore_dependence
@pytest.mark.parametrize("seed", range(8))
def test_rates_without_an_intercept_do_not_drift(seed):
    U, y = np.random.default_rng(seed).standard_normal((3, 12)), [2, 0, 5]
    fit = cd.fit_poisson(U, y, intercept=False, constraints=(np.ones(12), 1, None))
    assert fit.predict(U) == pytest.approx(y, abs=1e-7)
    assert np.abs(fit.coef).max() < 1e3


def test_a_count_whose_rate_can_only_be_zero():
    with pytest.raises(cd.InfeasibleError, match="link"):
        cd.fit_poisson([[1, 1], [-2, -2], [3, 3]], [5, 0, 1], intercept=False, prior=cd.Gaussian(30.0))


@ignore_dependence
@pytest.mark.parametrize("noise", [cd.Laplace(), cd.Quantile(0.2), cd.Uniform()])
@pytest.mark.parametrize("seed", range(6))
def test_a_bounded_copy_of_a_free_column_changes_nothing(noise, seed):
    rng = np.random.default_rng(seed)
    X, y, lower = np.round(rng.normal(size=(80, 3))), np.round(3 * rng.normal(size=80)), [None, 0, 0]
    plain = cd.fit_linear(X, y, noise, intercept=True, bounds=(lower, None))
    copied = cd.fit_linear(X[:, [0, 1, 2, 0]], y, noise, intercept=True, bounds=([*lower, 0], None))
    assert copied.log_likelihood == pytest.approx(plain.log_likelihood, rel=1e-9)
    assert np.abs(copied.coef).max() < 1e3


@ignore_dependence
def test_a_distant_bound_on_a_column_of_zeros():
    X, bounds = sparse.csr_array([[0, 0], [0, 0], [1, 0]]), ([0, None], [0.5, 1e19])
    assert cd.fit_linear(X, [1.25, -1, -1], cd.Quantile(0.2), bounds=bounds).coef[0] == 0


@pytest.mark.parametrize("scale", [30.0, 300.0, 3000.0])
def test_a_weak_prior_follows_a_huge_outlier_part_of_the_way(scale):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        A, y = rng.standard_normal((5, 10)), np.append(1e12, rng.standard_normal(4))
        fit = cd.fit_linear(A, y, cd.Laplace(1.0), prior=cd.Gaussian(scale), intercept=True)
        # Stationarity gives the rows' slopes, which must be those of their residuals.
        slopes, residuals = np.linalg.lstsq(A.T, fit.coef / scale**2)[0], y - A @ fit.coef - fit.intercept
        is_off = abs(residuals) > 1e-9 * scale**2
        assert slopes[is_off] == pytest.approx(np.sign(residuals[is_off]))
        assert abs(slopes).max() <= 1 + 1e-9
        assert abs(slopes.sum()) < 1e-8


@pytest.mark.parametrize("size", [1e10, 1e14])
@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
def test_a_huber_lasso_far_out_in_its_tails_is_a_quantile_lasso(size, unit):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 20))
    y = X[:, :3].sum(axis=1) + rng.standard_t(3, 200)
    limit = cd.fit_linear(X, y, cd.Laplace(1 / 1.345), prior=cd.Laplace(0.1), intercept=True)
    fit = cd.fit_linear(
        X, size * unit * y, cd.Huber(1.345, unit), prior=cd.Laplace(0.1 * unit), intercept=True
    )
    assert fit.coef / (size * unit) == pytest.approx(limit.coef, abs=1e-7)


def test_equalities_hold_on_nearly_dependent_columns():
    rng = np.random.default_rng(29)
    X = np.vander(rng.random(200), 16)[:, :-1]
    C = rng.normal(size=(3, 15)).round() * (rng.random((3, 15)) < 0.2)
    values = C.sum(axis=1) / 2
    fit = cd.fit_linear(X, rng.poisson(1e4, 200), cd.Laplace(), constraints=(C, values, values))
    assert np.all(abs(C @ fit.coef - values) <= 1e-14 * (abs(C) @ abs(fit.coef)))


def test_a_weak_prior_decides_along_an_equality():
    X, y = np.array([[1, 0], [0, 0], [1, 0]]), [0.5, 0.75, -0.75]
    known = {"prior": cd.Gaussian(30.0), "constraints": ([[1, 1], [2, -1]], [0.5, 0.15], [0.5, None])}
    fits = [cd.fit_linear(form(X), y, cd.Laplace(0.5), **known) for form in (np.asarray, sparse.csr_array)]
    assert fits[0].log_posterior == pytest.approx(fits[1].log_posterior, rel=1e-8)


@pytest.mark.parametrize("noise", [cd.Gaussian(1.0), cd.Quantile(0.8, 1.0)])
@pytest.mark.parametrize("constraints", [0, 300])
def test_far_more_hinges_than_coefficients(noise, constraints):
    rng = np.random.default_rng(constraints)
    A, C = rng.normal(size=(250, 3)), rng.normal(size=(constraints, 3))
    y = A @ [3, -2, 1] + rng.standard_t(3, 250)
    known = {"prior": cd.Gaussian(0.3), "constraints": (C, -1, 1) if constraints else None}
    fit = cd.fit_linear(A, y, noise, intercept=True, **known)
    assert fit.report.factorizations == 1
    assert_optimal_linear(fit, A, y, noise, intercept=True, **known)


@pytest.mark.parametrize("unit", [1.0, 1e-9, 1e9])
def test_a_step_to_the_constraints_leaves_no_positive_count_at_rate_zero(unit):
    """A row with count zero holds the least rate at zero, and a row like it has a positive count."""
    for seed in range(10):
        rng = np.random.default_rng(seed)
        U, y = rng.integers(0, 3, (60, 2)) / unit, rng.poisson(1, 60)
        C, coef = rng.normal(size=(2, 2)), 3 * unit * rng.normal(size=2)
        rates = cd.fit_poisson(U, y, constraints=(C, C @ coef, C @ coef)).predict(U)
        mean_ratio = np.sum(y[y > 0] / rates[y > 0]) / 60  # one, unless the intercept can fall no further
        assert mean_ratio <= 1 + 1e-6
        assert mean_ratio >= 1 - 1e-6 or rates.min() <= 1e-6
