"""Standard errors against their formulas, and what else a result offers."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import convexdet as cd
from tests.estimation.checks import log_cosh, regressors
from tests.support import PUBLIC_DATA, needs_public_data

RNG = np.random.default_rng(0)
A = regressors(RNG, 60, 3) + np.array([0, 5, -2])
X = np.column_stack([np.ones(60), A])
Y = A @ [1, -1, 0.5] + RNG.standard_t(4, 60)
COUNTS = RNG.poisson(6 + A[:, 0])
LABELS = 1.0 * (RNG.logistic(size=60) < A[:, 0])
WEIGHTS = RNG.integers(0, 4, 60)
COV = 0.5 ** np.abs(np.subtract.outer(np.arange(60), np.arange(60)))

FITS = {
    **{
        repr(noise): lambda A, rows, noise=noise, **known: cd.fit_linear(
            A, Y[rows], noise, intercept=True, **known
        )
        for noise in (
            cd.Gaussian(),
            cd.Laplace(),
            cd.Quantile(0.3),
            cd.Uniform(),
            cd.Huber(),
            cd.Deadzone(0.1),
            log_cosh(),
        )
    },
    "logistic": lambda A, rows, **known: cd.fit_logistic(A, LABELS[rows], **known),
    "identity": lambda A, rows, **known: cd.fit_poisson(A, COUNTS[rows], **known),
    "log": lambda A, rows, **known: cd.fit_poisson(
        A, COUNTS[rows], link="log", exposure=1 + LABELS[rows], **known
    ),
}
each_fit = pytest.mark.parametrize("solve", FITS.values(), ids=FITS)


def assert_errors(fit, hessian):
    expected = np.sqrt(np.diag(np.linalg.inv(hessian)))
    np.testing.assert_allclose([fit.intercept_stderr, *fit.stderr], expected, rtol=1e-9)


def test_least_squares_is_r_s_lm():
    fit = cd.fit_linear(A, Y, intercept=True)
    squares = fit.residuals @ fit.residuals
    assert_errors(fit, X.T @ X * 56 / squares)
    assert fit.log_likelihood == pytest.approx(
        stats.norm(0, np.sqrt(squares / 60)).logpdf(fit.residuals).sum()
    )
    expected = np.transpose(stats.t(56, fit.coef, fit.stderr).interval(0.9))
    np.testing.assert_allclose(fit.conf_int(0.9), expected)


def test_known_noise_and_gaussian_priors_give_the_posterior_covariance():
    assert_errors(cd.fit_linear(A, Y, cd.Gaussian(2.0), intercept=True), X.T @ X / 4)
    fit = cd.fit_linear(A, Y, cd.Gaussian(cov=COV), prior=cd.Gaussian(cov=COV[:3, :3]), intercept=True)
    assert_errors(fit, X.T @ np.linalg.solve(COV, X) + np.pad(np.linalg.inv(COV[:3, :3]), (1, 0)))
    likelihood = stats.multivariate_normal(cov=COV).logpdf(fit.residuals)
    assert fit.log_likelihood == pytest.approx(likelihood)
    assert fit.log_posterior == pytest.approx(
        likelihood + stats.multivariate_normal(cov=COV[:3, :3]).logpdf(fit.coef)
    )


def test_outcomes_are_r_s_glm():
    exposure = np.linspace(1, 2, 60)
    fit = cd.fit_logistic(A, LABELS)
    assert_errors(fit, X.T * (fit.predict(A) * (1 - fit.predict(A))) @ X)
    np.testing.assert_allclose(fit.conf_int(), np.transpose(stats.norm(fit.coef, fit.stderr).interval(0.95)))
    for link, power in (("identity", -1), ("log", 1)):
        fit = cd.fit_poisson(A, COUNTS, link=link, exposure=exposure)
        assert_errors(fit, X.T * (exposure * fit.predict(A) ** power) @ X)
        np.testing.assert_allclose(fit.residuals, COUNTS - exposure * fit.predict(A), atol=1e-12)
        assert fit.log_likelihood == pytest.approx(
            stats.poisson.logpmf(COUNTS, exposure * fit.predict(A)).sum()
        )


def test_huber_s_scale_is_a_fixed_point():
    fit = cd.fit_linear(A, Y, cd.Huber(), intercept=True)
    assert fit.noise.scale == pytest.approx(np.median(np.abs(fit.residuals)) / 0.6745, rel=1e-7)
    np.testing.assert_allclose(fit.coef, cd.fit_linear(A, Y, fit.noise, intercept=True).coef)


@needs_public_data
def test_huber_is_r_s_rlm():
    """The figures are from ``summary(MASS::rlm(stack.loss ~ ., stackloss, acc = 1e-12, maxit = 500))``."""
    data = pd.read_csv(PUBLIC_DATA / "published" / "stackloss.csv")
    fit = cd.fit_linear(data.iloc[:, 1:], data.STACKLOSS, cd.Huber(), intercept=True)
    np.testing.assert_allclose(
        [fit.intercept, *fit.coef], [-41.0264853733, 0.8293857703, 0.9260594155, -0.1278463180], rtol=1e-6
    )
    np.testing.assert_allclose(
        [fit.intercept_stderr, *fit.stderr],
        [9.8068722944, 0.1111749623, 0.3033934033, 0.1288463457],
        rtol=1e-6,
    )


@pytest.mark.parametrize(
    "noise", [cd.Gaussian(), cd.Laplace(), cd.Uniform(), cd.Huber(), cd.Deadzone(0.0)], ids=repr
)
def test_a_perfect_fit_has_scale_zero(noise):
    fit = cd.fit_linear(A, A @ [0.1, 0.2, 0.3] + 7, noise, intercept=True)
    np.testing.assert_allclose(fit.coef, [0.1, 0.2, 0.3], rtol=1e-12)
    assert fit.noise.scale == 0 and fit.log_likelihood == np.inf and fit.summary()


def test_huber_s_scale_vanishes_when_most_points_are_exact():
    y = A @ [1, 2, 3]
    y[::10] += 50
    fit = cd.fit_linear(A, y, cd.Huber())
    np.testing.assert_allclose(fit.coef, [1, 2, 3], rtol=1e-12)
    assert fit.noise.scale == 0


@pytest.mark.parametrize(
    ("fit", "reason"),
    [
        (lambda: cd.fit_linear(A, Y, bounds=(0, None)), "bound is active, on column 0"),
        (lambda: cd.fit_linear(A, Y, constraints=([1, 1, 1], 3, None)), "constraint is active"),
        (lambda: cd.fit_logistic(A, LABELS, prior=cd.Laplace(1.0)), "prior has a kink"),
        (lambda: cd.fit_linear(A, Y, cd.Uniform()), "Uniform"),
        (lambda: cd.fit_linear(A[:3], Y[:3]), "no degrees of freedom"),
        (lambda: cd.fit_poisson([0, 1, 2, 3], [0, 0, 4, 8]), "boundary"),
        (lambda: cd.fit_poisson(1e8 + np.arange(4), [0, 0, 4, 8]), "boundary"),
        (lambda: cd.fit_exact(A[:2], Y[:2]), "no noise"),
    ],
)
def test_errors_are_nan_with_a_reason(fit, reason):
    result = fit()
    assert np.isnan(result.stderr).all() and np.isnan(result.conf_int()).all() and reason in result.summary()


@each_fit
def test_slack_limits_change_nothing(solve):
    free, limited = (
        solve(A, slice(None)),
        solve(A, slice(None), bounds=(-99, 99), constraints=([1, 1, 1], None, 99)),
    )
    np.testing.assert_allclose([limited.coef, limited.stderr], [free.coef, free.stderr], rtol=1e-6)


@each_fit
def test_weights_repeat_rows(solve):
    rows = np.repeat(np.arange(60), WEIGHTS)
    weighted, repeated = solve(A, slice(None), weights=WEIGHTS), solve(A[rows], rows)
    np.testing.assert_allclose([weighted.coef, weighted.stderr], [repeated.coef, repeated.stderr], rtol=1e-6)
    np.testing.assert_allclose(weighted.residuals[rows], repeated.residuals, atol=1e-6)
    assert weighted.log_likelihood == pytest.approx(repeated.log_likelihood)


@each_fit
def test_sparse_equals_dense(solve):
    dense, stored = solve(A, slice(None)), solve(sparse.coo_matrix(A), slice(None))
    np.testing.assert_allclose([stored.coef, stored.stderr], [dense.coef, dense.stderr], rtol=1e-6)
    np.testing.assert_allclose(stored.predict(sparse.csr_array(A)), dense.predict(A), atol=1e-6)


@each_fit
@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
def test_dependent_columns_are_named(solve, store):
    wide = np.column_stack([A[:, :2], A[:, 0] - 0.3 * A[:, 1] + 2, np.zeros(60), A[:, 2]])
    with pytest.warns(cd.DependentColumnsWarning, match="columns 2, 3 ") as caught:
        fit = solve(store(wide), slice(None))
    assert caught[0].filename == __file__
    plain = solve(A, slice(None))
    np.testing.assert_allclose(fit.residuals, plain.residuals, atol=1e-6)
    np.testing.assert_allclose(fit.stderr, np.insert(plain.stderr, 2, [np.nan] * 2), rtol=1e-5)


@each_fit
def test_results_are_immutable_values(solve):
    given = A.copy()
    fit = solve(given, slice(None), bounds=(-99, 99))
    given[:] = 0
    copy = pickle.loads(pickle.dumps(fit)) if not isinstance(fit.noise, cd.Penalty) else fit
    assert copy.summary() == solve(A, slice(None), bounds=(-99, 99)).summary() and "coef=[" in repr(copy)
    with pytest.raises(AttributeError):
        fit.intercept = 0
    assert not any(array.flags.writeable for array in (copy.coef, copy.residuals, copy.stderr))


def test_large_regressors_that_change_are_noticed():
    large = np.tile(A, (1000, 1))
    fit = cd.fit_linear(large, np.tile(Y, 1000))
    large[7] += 1
    with pytest.raises(RuntimeError, match="changed since the fit"):
        fit.summary()


def test_names_carry_through():
    frame = pd.DataFrame(A, columns=["age", "dose", "mass"]).convert_dtypes()
    fit = cd.fit_linear(frame, pd.Series(Y))
    assert fit.names == ("age", "dose", "mass") and "\ndose " in fit.summary()
    np.testing.assert_array_equal(fit.predict(frame[["mass", "age", "dose"]]), fit.predict(A))
    with pytest.raises(ValueError, match="must have the columns"):
        fit.predict(frame.rename(columns={"age": "year"}))
    with pytest.warns(UserWarning, match="'twice'"):
        cd.fit_linear(frame.assign(twice=2 * frame.age), Y)
    with pytest.raises(cd.UnboundedError, match="'dose'"):
        cd.fit_logistic(frame, frame.dose > 5)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"noise": cd.Gaussian(cov=COV), "intercept": True},
        {"noise": cd.Gaussian(1.0), "prior": cd.Laplace(0.1), "bounds": (-0.5, None)},
        {"noise": cd.Huber(), "weights": WEIGHTS},
        {"noise": cd.Laplace(), "intercept": True},
    ],
)
def test_prepared_fits_equal_fresh_ones_even_from_threads(arguments):
    given, targets = A.copy(), list(np.random.default_rng(1).standard_normal((12, 60)))
    prepared = cd.prepare_linear(given, **arguments)
    given[:] = 0
    with ThreadPoolExecutor(3) as pool:
        fits = list(pool.map(prepared.fit, targets))
    fits[0] = pickle.loads(pickle.dumps(prepared)).fit(targets[0])
    for y, fit in zip(targets, fits, strict=True):
        fresh = cd.fit_linear(A, y, **arguments)
        np.testing.assert_array_equal(
            np.append(fit.coef, fit.residuals), np.append(fresh.coef, fresh.residuals)
        )


def test_prepared_least_squares_factors_once():
    prepared = cd.prepare_linear(A)
    assert [prepared.fit(y).report.factorizations for y in (Y, LABELS, COUNTS)] == [1, 0, 0]


def test_no_counts_at_all_give_no_errors():
    assert np.isnan(cd.fit_poisson(A, np.zeros(60)).stderr).all()


@pytest.mark.parametrize("unit", [2.0**-30, 2.0**30])
def test_the_general_program_reports_in_the_callers_units(unit):
    def stopped(unit):
        with pytest.raises(cd.ConvergenceError) as caught:
            wide = np.tile(A[:2], 20)
            cd.fit_exact(wide, Y[:2] * unit, cd.Huber(scale=unit), bounds=(-9 * unit, None), max_iter=1)
        return caught.value.partial

    plain, scaled = stopped(1.0), stopped(unit)
    assert scaled.report.primal_residual == pytest.approx(np.abs(scaled.residuals).max(), abs=0)
    assert scaled.report.gap == pytest.approx(plain.report.gap)
    assert scaled.report.dual_residual * unit == pytest.approx(plain.report.dual_residual)
