"""Input as it comes, bad input, the options and the result."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import convexdet as cd
from tests.covariance.problems import correlation, lags

X = np.random.default_rng(0).integers(-9, 9, size=(30, 4)).cumsum(axis=1)
Y, EYE = np.cov(X.T, bias=True), np.eye(4)
FRAME = pd.DataFrame(X, columns=list("abcd"))
MASK = lags(4) == 2
METHODS = {"sweeps": {"l1": 0.05}, "barrier": {"basis": [lags(9) == k for k in range(3)], "upper": 1.2}}


@pytest.mark.parametrize(
    "samples",
    [X.tolist(), X.astype(np.float32), np.asfortranarray(X), X.repeat(2, 1)[:, ::2], FRAME.astype("Int64")],
)
def test_forms_of_samples(samples):
    assert_array_equal(cd.fit_covariance(samples, l1=1).precision, cd.fit_covariance(1.0 * X, l1=1).precision)


@pytest.mark.parametrize(
    "zeros",
    [
        [(2, 0), (1, 3), (0, 2)],
        {(0, 2), (1, 3)},
        zip([0, 1], [2, 3], strict=True),
        [("a", "c"), ("d", "b")],
        np.triu(MASK),
        MASK.astype(int),
        sparse.csr_array(MASK),
    ],
)
def test_forms_of_zeros(zeros):
    assert cd.fit_covariance(FRAME, zeros=zeros).edges == [(0, 1), (0, 3), (1, 2), (2, 3)]


@pytest.mark.parametrize(
    "knowledge",
    [
        {"zeros": [], "l1": 0, "max_variance": [], "constraints": []},
        {"lower": 0, "upper": np.inf, "max_condition": np.inf, "constraints": [(EYE, None, None)]},
        {"lower": 0 * EYE, "upper": 1e6, "max_variance": [(EYE[0], 1e6)], "constraints": [(EYE, 0, 1e6)]},
    ],
)
def test_knowledge_that_says_nothing(knowledge):
    assert_allclose(cd.fit_covariance(X, **knowledge).covariance, Y, rtol=1e-12)


@pytest.mark.parametrize("mean", [None, 0, [1, 2, 3, 4]])
def test_mean_and_log_likelihood(mean):
    fit = cd.fit_covariance(X, mean=mean, l1=2)
    assert_allclose(fit.mean, X.mean(axis=0) if mean is None else mean)
    density = stats.multivariate_normal(fit.mean, fit.covariance)
    assert fit.log_likelihood == pytest.approx(density.logpdf(X).sum(), rel=1e-12)


def test_a_sample_covariance_in_place_of_samples():
    assert cd.fit_covariance(sample_covariance=Y).log_likelihood is None
    fit = cd.fit_covariance(sample_covariance=Y, n_samples=30)
    assert fit.log_likelihood == pytest.approx(cd.fit_covariance(X).log_likelihood)


def test_one_variable():
    assert cd.fit_covariance([1, 3]).covariance.tolist() == [[1.0]]


def test_rounding_in_a_singular_sample_covariance_is_forgiven():
    exact = correlation(20, 5)
    single = cd.fit_covariance(sample_covariance=exact.astype(np.float32), l1=0.1)
    assert single.objective == pytest.approx(
        cd.fit_covariance(sample_covariance=exact, l1=0.1).objective, abs=1e-4
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"samples": None}, "either samples or sample_covariance"),
        ({"sample_covariance": Y}, "not both"),
        ({"samples": [[1, 2], [3, np.nan]]}, r"samples\[1, 1\] is nan"),
        ({"samples": np.empty((0, 3))}, "a row for each sample"),
        ({"samples": 1e200 * X}, "variances must lie between"),
        ({"samples": 1e-200 * X}, "variances must lie between"),
        ({"samples": 1j * X}, "complex"),
        ({"samples": None, "sample_covariance": X}, "must be square"),
        ({"samples": None, "sample_covariance": [[1, 0.5], [0.4, 1]]}, r"symmetric, but .*\[0, 1\] is 0.5"),
        ({"samples": None, "sample_covariance": [[1e-12, 1.01], [1.01, 1e12]]}, "eigenvalue -0.01"),
        ({"samples": None, "sample_covariance": [[1, 0], [0, -1e-30]]}, r"semidefinite.*\[1, 1\]"),
        ({"samples": None, "sample_covariance": [[0, 1e-9], [1e-9, 1]]}, "has no variance"),
        ({"n_samples": 7}, "30 rows"),
        ({"mean": [1, 2]}, "mean must have 4 entries"),
        ({"zeros": [(0, 4)]}, r"zeros\[0, 1\] is 4"),
        ({"zeros": [(0, 1.5)]}, "indices from 0 to 3"),
        ({"zeros": [(1, 1)]}, "diagonal"),
        ({"zeros": [(0, 1, 2)]}, "pairs"),
        ({"zeros": MASK[:2, :2]}, "mask of shape"),
        ({"zeros": [("a", "z")]}, "names 'z'"),
        ({"l1": -1}, "l1 must not be negative"),
        ({"l1": [1, 2, 3, 4]}, "l1 must be a number or have shape"),
        ({"lower": np.diag([1, -1, 1, 1])}, "not convex"),
        ({"lower": FRAME.cov().iloc[::-1, ::-1]}, "different orders"),
        ({"upper": np.ones((4, 4))}, "upper must be positive definite"),
        ({"upper": np.eye(3)}, r"upper must have shape \(4, 4\)"),
        ({"lower": 2, "upper": 1}, "lower is 2 times upper"),
        ({"max_condition": 0.5}, "at least 1"),
        ({"max_variance": (EYE[0], 1)}, r"list of \(c, alpha\)"),
        ({"max_variance": [(EYE[0], 0)]}, "must be positive"),
        ({"constraints": [(EYE, 2, 1)]}, r"constraints\[0\] has an empty range"),
        ({"basis": [EYE, np.triu(Y)]}, r"basis\[1\] must be symmetric"),
        ({"basis": []}, "at least one"),
        ({"basis": [EYE], "l1": 0.1}, "does not combine"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        cd.fit_covariance(**({"samples": FRAME} | arguments))


def test_the_result_is_its_own():
    given, mean = Y.copy(), np.zeros(4)
    fit = cd.fit_covariance(sample_covariance=given, mean=mean, lower=given, upper=given)
    assert_array_equal(given, Y)
    assert given.flags.writeable and mean.flags.writeable and not fit.covariance.flags.writeable
    with pytest.raises(AttributeError):
        fit.precision = EYE
    assert repr(pickle.loads(pickle.dumps(fit))) == repr(fit)
    assert "precision=[[" in repr(fit)


@pytest.mark.parametrize("method", METHODS)
class TestOptions:
    def fit(self, method, **options):
        return cd.fit_covariance(sample_covariance=correlation(9), **METHODS[method], **options)

    @pytest.mark.parametrize(
        "options", [{"max_iter": 0}, {"max_iter": 4}, {"time_limit": 0}, {"callback": lambda _: True}]
    )
    def test_a_stop_leaves_a_definite_estimate(self, method, options):
        with pytest.raises(cd.ConvergenceError, match=next(iter(options))) as raised:
            self.fit(method, **options)
        assert np.linalg.eigvalsh(raised.value.partial.precision)[0] > 0

    def test_the_gap_bounds_the_error(self, method):
        loose, tight = self.fit(method, tol=1e-2), self.fit(method, tol=1e-11)
        assert loose.report.iterations < tight.report.iterations
        assert -1e-11 <= loose.objective - tight.objective <= loose.report.gap + 1e-11

    def test_watching_changes_nothing(self, method, capsys):
        seen = []
        fit = self.fit(method, verbose=True, callback=seen.append)
        assert_array_equal(fit.precision, self.fit(method).precision)
        assert len(seen) == fit.report.iterations == len(capsys.readouterr().out.splitlines()) - 1

    def test_an_exception_in_the_callback_comes_through(self, method):
        with pytest.raises(ZeroDivisionError):
            self.fit(method, callback=lambda progress: 1 / (3 - progress.iteration) < 0)

    def test_threads_give_the_serial_answer(self, method):
        with ThreadPoolExecutor(4) as pool:
            for fit in pool.map(self.fit, 8 * [method]):
                assert_array_equal(fit.precision, self.fit(method).precision)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_sweeps_report_in_the_callers_units(unit):
    fit = cd.fit_covariance(sample_covariance=Y * unit, zeros=MASK, tol=1e-3)
    assert fit.report.dual_residual == pytest.approx(np.abs(fit.covariance - Y * unit)[~MASK].max(), abs=0)


def test_the_barrier_reports_in_the_callers_units():
    def stopped(unit):
        with pytest.raises(cd.ConvergenceError) as caught:
            cd.fit_covariance(sample_covariance=Y * unit, basis=[lags(4) == k for k in range(3)], max_iter=4)
        return caught.value.partial.report.dual_residual

    assert 0 < stopped(2.0**40) == stopped(1.0) * 2.0**40


def test_one_variance_limit_has_a_closed_form():
    c = np.array([1.0, -2, 0, 1])
    fit = cd.fit_covariance(X, max_variance=[(EYE[0], 1e9), (c, 3)])
    pull = fit.covariance @ c
    assert fit.report.iterations == 0
    assert c @ pull == pytest.approx(3)
    assert_allclose(Y - fit.covariance, np.outer(pull, pull) * (c @ Y @ c - 3) / 9, rtol=1e-9)


def test_labelled_masked_and_single_precision_matrices():
    with pytest.raises(ValueError, match="l1 and the data list the variables in different orders"):
        cd.fit_covariance(FRAME, l1=FRAME.cov().abs()[::-1])
    with pytest.raises(ValueError, match="zeros has masked values"):
        cd.fit_covariance(X, zeros=np.ma.masked_equal([(0, 1), (1, 2)], 2))
    singular = FRAME[:3].cov() / 7
    single, double = (
        cd.fit_covariance(sample_covariance=singular.astype(t), l1=1) for t in ("Float32", float)
    )
    assert_allclose(single.precision, double.precision, atol=1e-5)


@pytest.mark.parametrize("count", [300, 5000])
def test_the_sample_covariance_of_sorted_rows_with_an_offset(count):
    X = np.sort(np.random.default_rng(0).standard_t(3, size=(count, 4)), axis=0) + 1e9
    fit = cd.fit_covariance(X)
    assert_allclose(fit.covariance, np.cov(X.T - 1e9, bias=True), rtol=1e-13)
    assert_array_equal(fit.mean, 1e9 + (X - 1e9).mean(axis=0))


@pytest.mark.parametrize("mean", [None, 0.0])
@pytest.mark.parametrize("entry", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("row", [0, 700, 1202])
def test_a_sample_that_is_not_finite_is_named_wherever_it_is(row, entry, mean):
    samples = np.random.default_rng(0).normal(size=(1203, 3))
    samples[row, 1] = entry
    with pytest.raises(ValueError, match=rf"samples\[{row}, 1\] is {entry}"):
        cd.fit_covariance(samples, mean=mean)
