"""The estimators keep scikit-learn's contract, and give what the fits give."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.covariance import EmpiricalCovariance
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import convexdet as cd
from convexdet.sklearn import (
    CovarianceEstimator,
    LinearRegressor,
    LogisticClassifier,
    PoissonRegressor,
    SeparationWarning,
)

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 3))
SIGNAL = X @ [1.0, -0.5, 0.0]
VALUES, COUNTS = SIGNAL + RNG.laplace(size=120), RNG.poisson(np.exp(SIGNAL / 2))
LABELS = SIGNAL + RNG.logistic(size=120) > 0
WEIGHTS = RNG.integers(0, 4, 120)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", [LinearRegressor, LogisticClassifier, PoissonRegressor, CovarianceEstimator])
def test_scikit_learns_own_checks(kind):
    results = check_estimator(kind(), on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize(
    ("kind", "fit", "y", "keywords"),
    [
        (LinearRegressor, cd.fit_linear, VALUES, {"noise": cd.Quantile(0.3), "bounds": (0, None)}),
        (LogisticClassifier, cd.fit_logistic, LABELS, {}),
        (LogisticClassifier, cd.fit_logistic, LABELS, {"prior": cd.Laplace(0.1)}),
        (PoissonRegressor, cd.fit_poisson, COUNTS, {"link": "log"}),
    ],
)
def test_models_only_adapt(kind, fit, y, keywords):
    model = kind(**keywords).fit(X, y, sample_weight=WEIGHTS)
    direct = fit(X, y, intercept=True, weights=WEIGHTS, **keywords)
    assert_array_equal(np.ravel(model.coef_), direct.coef)
    predicted = model.predict_proba(X)[:, 1] if kind is LogisticClassifier else model.predict(X)
    assert_allclose(predicted, direct.predict(X), rtol=1e-12)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (LinearRegressor(cd.Laplace(1.0)), VALUES),
        (LogisticClassifier(), LABELS),
        (PoissonRegressor(), COUNTS),
    ],
)
def test_a_search_rejects_a_prior_that_drowns_the_data(model, y):
    name = f"{type(model).__name__.lower()}__prior"
    grid = {name: [cd.Laplace(1e-6), cd.Gaussian(1.0)]}
    search = GridSearchCV(make_pipeline(StandardScaler(), model), grid, cv=3, error_score="raise").fit(X, y)
    assert search.best_params_[name] == cd.Gaussian(1.0)


def test_a_search_over_the_covariance_penalty():
    search = GridSearchCV(
        make_pipeline(StandardScaler(), CovarianceEstimator()), {"covarianceestimator__l1": [9, 0.01]}
    )
    assert search.fit(X.cumsum(axis=1)).best_index_ == 1


def test_covariance_without_knowledge_is_the_empirical_one():
    ours, theirs = CovarianceEstimator().fit(X[:60]), EmpiricalCovariance().fit(X[:60])
    assert ours.score(X[60:]) == pytest.approx(theirs.score(X[60:]), rel=1e-12)
    assert_allclose(ours.mahalanobis(X), theirs.mahalanobis(X))


def test_zeros_by_column_name():
    model = CovarianceEstimator(zeros=[("a", "c")]).fit(pd.DataFrame(X, columns=list("abc")))
    assert model.result_.edges == [(0, 1), (1, 2)]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_separated_classes_get_a_prior_that_ignores_units(form):
    separated, units = SIGNAL > 0, np.array([1e-6, 1.0, 1e6])
    with pytest.warns(SeparationWarning):
        plain, scaled = (
            LogisticClassifier().fit(X, separated),
            LogisticClassifier().fit(form(X * units), separated),
        )
    assert_allclose(scaled.coef_ * units, plain.coef_, rtol=1e-5)
    with pytest.raises(cd.UnboundedError):
        LogisticClassifier(prior=None).fit(X, separated)


def test_three_classes_through_one_against_the_rest():
    classes = np.digitize(VALUES, [-1, 1])
    assert OneVsRestClassifier(LogisticClassifier()).fit(X, classes).score(X, classes) > 0.45


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_separated_classes_get_a_prior_that_ignores_offsets(form):
    with pytest.warns(SeparationWarning, match="along columns 0, 1"):
        plain, shifted = (LogisticClassifier().fit(form(X + offset), SIGNAL > 0) for offset in (0, 1.7e9))
    assert_allclose(shifted.coef_, plain.coef_, atol=1e-5)


@pytest.mark.parametrize("kind", [LinearRegressor, LogisticClassifier, PoissonRegressor])
def test_labels_and_masks_count_as_in_the_fits(kind):
    frame = pd.DataFrame(X, columns=list("abc"))
    assert kind().fit(frame, LABELS).result_.names == tuple("abc")
    with pytest.raises(ValueError, match="indexes of X and y disagree"):
        kind().fit(frame, pd.Series(LABELS)[::-1])
    with pytest.raises(ValueError, match="X has masked values"):
        kind().fit(np.ma.masked_greater(X, 2), LABELS)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, pd.DataFrame])
def test_plain_input_is_still_checked(form):
    model = LinearRegressor().fit(form(X), pd.Series(VALUES))
    assert_allclose(model.predict(form(X)), LinearRegressor().fit(X.tolist(), VALUES).predict(X), rtol=1e-12)
    with pytest.raises(ValueError, match="has 2 features"):
        model.predict(form(X[:, :2].copy()))
    with pytest.raises(ValueError, match="NaN"):
        model.predict(form(np.where(X > 2, np.nan, X)))
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        model.fit(form(X), VALUES[1:])
