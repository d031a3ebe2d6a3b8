"""Answers that others printed, and the hard cases."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import convexdet as cd
from tests.support import PUBLIC_DATA, expected_objective, hard_cases, needs_public_data


def table(name):
    return pd.read_csv(PUBLIC_DATA / "published" / f"{name}.csv")


def published(dataset, quantity, model=""):
    answers = table("published_answers").query("dataset == @dataset and quantity == @quantity")
    chosen = answers[answers.model.str.startswith(model)]
    assert len(chosen)
    return chosen.value.astype(float).to_numpy()


def estimates(fit):
    return np.append(fit.intercept, fit.coef)


def errors(fit):
    return np.append(fit.intercept_stderr, fit.stderr)


@needs_public_data
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("name", "degree", "digits"),
    [
        ("norris", 1, 12),
        ("longley", None, 12),
        ("filip", 10, 7),
        *((f"wampler{k}", 5, digits) for k, digits in enumerate((12, 12, 11, 9, 6), 1)),
    ],
)
def test_nist_least_squares(name, degree, digits, intercept):
    data = table(f"nist_{name}")
    A = (
        data.iloc[:, 1:].to_numpy(float)
        if degree is None
        # NumPy's vectorized power can round even that of an integer, which would change the problem.
        else np.array([[float(x) ** k for k in range(1, degree + 1)] for x in data.x])
    )
    fit = cd.fit_linear(
        A if intercept else np.column_stack([np.ones(len(A)), A]), data.y, intercept=intercept
    )
    found, spread = (estimates(fit), errors(fit)) if intercept else (fit.coef, fit.stderr)
    np.testing.assert_allclose(found, published(f"nist_{name}", "coef"), rtol=10.0**-digits)
    if name in ("wampler1", "wampler2"):
        assert fit.noise.scale == 0 and not spread.any()
    elif name in ("norris", "longley"):
        np.testing.assert_allclose(spread, published(f"nist_{name}", "se"), rtol=1e-10)


@needs_public_data
@pytest.mark.parametrize("tau", [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])
def test_engel_quantiles(tau):
    data, model = table("engel"), f"quantile tau={tau}"
    fit = cd.fit_linear(data[["income"]], data.foodexp, cd.Quantile(tau), intercept=True)
    np.testing.assert_allclose(estimates(fit), published("engel", "coef", model), atol=6e-6, rtol=0)
    np.testing.assert_allclose(errors(fit), published("engel", "se_nid", model), atol=1e-5, rtol=0)


@needs_public_data
def test_stack_loss_and_barro_quantiles():
    data = table("stackloss")
    fit = cd.fit_linear(data.iloc[:, 1:], data.STACKLOSS, cd.Laplace(), intercept=True)
    np.testing.assert_allclose(estimates(fit), published("stackloss", "coef", "quantile tau=0.5"), atol=1e-8)
    fit = cd.fit_linear(data.iloc[:, 1:3], data.STACKLOSS, cd.Quantile(0.25), intercept=True)
    np.testing.assert_allclose(estimates(fit), published("stackloss", "coef", "quantile tau=0.25"), atol=1e-8)
    data = table("barro")
    for tau, columns in ((0.5, 4), (0.75, 6)):
        fit = cd.fit_linear(data.iloc[:, 1:columns], data["y.net"], cd.Quantile(tau), intercept=True)
        expected = published("barro", "coef_times_100", f"quantile tau={tau}")
        np.testing.assert_allclose(100 * estimates(fit), expected, rtol=1e-7)


@needs_public_data
def test_spector_logit():
    data = table("spector")
    fit = cd.fit_logistic(data[["GPA", "TUCE", "PSI"]], data.GRADE)
    np.testing.assert_allclose(np.roll(estimates(fit), -1), published("spector", "coef"), rtol=1e-5)
    np.testing.assert_allclose(np.roll(errors(fit), -1), published("spector", "se"), rtol=1e-5)
    assert fit.log_likelihood == pytest.approx(-12.88963422, abs=1e-8)
    assert all(name in fit.summary() for name in ("GPA", "TUCE", "PSI", "intercept"))


@needs_public_data
@pytest.mark.parametrize(
    ("rows", "expected"), [(None, -453.215783), ("Rep1", -500.888589), ("Rep2", -465.848811)]
)
def test_crabs_identity_link(rows, expected):
    data = table("crabs")
    data = data if rows is None else data.iloc[data[rows] - 1]
    U = np.column_stack([data.Width, data.Dark == "yes", data.GoodSpine == "yes"])
    fit = cd.fit_poisson(U, data.Satellites)
    assert fit.log_likelihood == pytest.approx(expected, abs=1e-6)
    assert stats.poisson.logpmf(data.Satellites, fit.predict(U)).sum() == pytest.approx(expected, abs=1e-6)


@pytest.mark.filterwarnings("ignore::convexdet.DependentColumnsWarning")
@hard_cases("lad", "chebyshev")
def test_hard_linear_cases(case):
    A, y = np.array(case["data"]["A"], float), np.array(case["data"]["y"], float)
    noise, order = (cd.Laplace(), 1) if case["problem"] == "lad" else (cd.Uniform(), np.inf)
    assert np.linalg.norm(y - A @ cd.fit_linear(A, y, noise).coef, order) == expected_objective(case)


@hard_cases("logistic", "poisson")
def test_hard_outcome_cases(case):
    U, y, is_logistic = (
        np.array(case["data"]["U"]),
        np.array(case["data"]["y"]),
        case["problem"] == "logistic",
    )
    if case["expect"]["status"] == "unbounded":
        with pytest.raises(cd.UnboundedError, match="prior") as caught:
            cd.fit_logistic(U, y)
        margins = (2 * y - 1) * (U @ caught.value.direction[:-1] + caught.value.direction[-1])
        assert margins.min() >= -1e-12 and margins.max() > 1e-3
        return
    fit = cd.fit_logistic(U, y) if is_logistic else cd.fit_poisson(U, y)
    model = stats.bernoulli if is_logistic else stats.poisson
    assert fit.log_likelihood == expected_objective(case)
    assert model.logpmf(y, fit.predict(U)).sum() == expected_objective(case)
