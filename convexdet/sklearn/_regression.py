"""The three regression models as estimators."""

import warnings
from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, log_expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from convexdet._errors import UnboundedError
from convexdet._inputs import (
    FloatArray,
    as_broadcast,
    as_matrix,
    is_pandas,
    refuse_masked,
    require_same_index,
)
from convexdet.estimation import Density, Fit, Gaussian, fit_linear, fit_logistic, fit_poisson
from convexdet.estimation._matrices import centered
from convexdet.sklearn._validation import validated

_ARRAYS = {"accept_sparse": ["csr", "csc"], "dtype": np.float64}


class SeparationWarning(UserWarning):
    """The classes are separated, so `LogisticClassifier` used a prior in place of maximum likelihood."""


class _LinearModel(BaseEstimator):  # type: ignore[misc]
    """The estimators' parameters are the fits' keywords, but that ``intercept`` is ``fit_intercept``."""

    coef_: FloatArray
    intercept_: Any  # a number, or for a classifier an array of one

    def _read(self, X: Any, y: Any, weights: Any, **checks: Any) -> tuple[Any, Any]:
        """A data frame stays one, so that summaries and messages have its names."""
        require_same_index(X=X, y=y, sample_weight=weights)
        refuse_masked(y, "y")
        rows, y = validated(self, X, y, **_ARRAYS, **checks)
        return X if is_pandas(X) and isinstance(rows, np.ndarray) else rows, y

    def _solve(self, solver: Callable[..., Fit], X: Any, y: Any, weights: Any, **changed: Any) -> None:
        arguments = self.get_params(deep=False) | changed
        fit = solver(X, y, weights=weights, intercept=arguments.pop("fit_intercept"), **arguments)
        self.result_, self.n_iter_ = fit, max(fit.report.iterations, 1)
        self.coef_, self.intercept_ = fit.coef.copy(), fit.intercept

    def _new_rows(self, X: ArrayLike) -> Any:
        if not hasattr(self, "coef_"):
            check_is_fitted(self)
        return validated(self, X, reset=False, **_ARRAYS)

    def _predictor(self, X: ArrayLike) -> FloatArray:
        predictor: FloatArray = self._new_rows(X) @ np.ravel(self.coef_) + self.intercept_
        return predictor

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LinearRegressor(RegressorMixin, _LinearModel):  # type: ignore[misc]
    """A linear model with any noise and prior.

    Parameters
    ----------
    noise : Density, optional
        Gaussian, which is least squares, unless given.
    fit_intercept : bool, default True
    prior, bounds, constraints, tol, max_iter
        As in `convexdet.fit_linear`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
    n_iter_ : int
    result_ : LinearFit

    Examples
    --------
    >>> from convexdet import Laplace
    >>> model = LinearRegressor(Laplace()).fit([[0], [1], [2], [3], [4]], [0, 1, 50, 3, 4])
    >>> model.predict([[10]]).round(6)
    array([10.])
    """

    def __init__(
        self,
        noise: Density | None = None,
        *,
        prior: Density | None = None,
        fit_intercept: bool = True,
        bounds: Any = None,
        constraints: Any = None,
        tol: float = 1e-8,
        max_iter: int | None = None,
    ) -> None:
        self.noise = noise
        self.prior = prior
        self.fit_intercept = fit_intercept
        self.bounds = bounds
        self.constraints = constraints
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A weight of 2 repeats its row."""
        X, y = self._read(X, y, sample_weight, y_numeric=True)
        self._solve(fit_linear, X, y, sample_weight, noise=Gaussian() if self.noise is None else self.noise)
        return self

    def predict(self, X: ArrayLike) -> FloatArray:
        """The fitted value for each row."""
        return self._predictor(X)


class PoissonRegressor(RegressorMixin, _LinearModel):  # type: ignore[misc]
    """Poisson counts. For rates, fit counts / exposure with the exposure as ``sample_weight``.

    Parameters
    ----------
    link : {"identity", "log"}, default "identity"
    fit_intercept : bool, default True
    prior, bounds, constraints, tol, max_iter
        As in `convexdet.fit_poisson`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
    n_iter_ : int
    result_ : PoissonFit

    Examples
    --------
    >>> PoissonRegressor(link="log").fit([[0], [1], [2]], [1, 2, 4]).predict([[3]]).round(6)
    array([8.])
    """

    def __init__(
        self,
        *,
        link: Literal["identity", "log"] = "identity",
        prior: Density | None = None,
        fit_intercept: bool = True,
        bounds: Any = None,
        constraints: Any = None,
        tol: float = 1e-8,
        max_iter: int | None = None,
    ) -> None:
        self.link = link
        self.prior = prior
        self.fit_intercept = fit_intercept
        self.bounds = bounds
        self.constraints = constraints
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A weight of 2 repeats its row."""
        X, y = self._read(X, y, sample_weight, y_numeric=True)
        self._solve(fit_poisson, X, y, sample_weight)
        return self

    def predict(self, X: ArrayLike) -> FloatArray:
        """The mean count for each row."""
        rows = self._new_rows(X)
        return self.result_.predict(rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags


class LogisticClassifier(ClassifierMixin, _LinearModel):  # type: ignore[misc]
    """The logistic model for two classes. For more, wrap it in ``OneVsRestClassifier``.

    Parameters
    ----------
    prior : Density, None or "auto", default "auto"
        ``"auto"`` is maximum likelihood wherever that exists. On separated classes, where None raises
        `UnboundedError`, it warns and puts a unit Gaussian prior on the standardized coefficients.
    fit_intercept : bool, default True
    bounds, constraints, tol, max_iter
        As in `convexdet.fit_logistic`.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    coef_ : ndarray of shape (1, n_features)
    intercept_ : ndarray of shape (1,)
    n_iter_ : int
    result_ : LogisticFit
        For the probability of ``classes_[1]``.

    Examples
    --------
    >>> model = LogisticClassifier().fit([[0], [0], [0], [1], [1], [1]], list("aababb"))
    >>> model.predict_proba([[1]]).round(6)
    array([[0.333333, 0.666667]])
    """

    def __init__(
        self,
        *,
        prior: Density | Literal["auto"] | None = "auto",
        fit_intercept: bool = True,
        bounds: Any = None,
        constraints: Any = None,
        tol: float = 1e-8,
        max_iter: int | None = None,
    ) -> None:
        self.prior = prior
        self.fit_intercept = fit_intercept
        self.bounds = bounds
        self.constraints = constraints
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A weight of 2 repeats its row."""
        X, y = self._read(X, y, sample_weight)
        if y.dtype.kind not in "biu":  # whole numbers always are, and the check sorts them all
            check_classification_targets(y)
        self.classes_ = np.unique(y)
        labels = y == self.classes_[-1]
        if len(self.classes_) > 2:
            raise ValueError(f"Only binary classification is supported. y has {len(self.classes_)} classes")
        weights = as_broadcast(
            np.asarray(1 if sample_weight is None else sample_weight), "sample_weight", len(labels)
        )
        if (labels & (weights != 0)).any() != (~labels & (weights != 0)).any():
            raise ValueError("y must have two classes, but only one class has any weight")
        automatic = self.prior == "auto"
        try:
            self._solve(fit_logistic, X, labels, sample_weight, prior=None if automatic else self.prior)
        except UnboundedError as error:
            if not automatic:
                raise
            self._solve(fit_logistic, X, labels, sample_weight, prior=Gaussian(1 / _spreads(X, weights)))
            warnings.warn(f"{error}. This fit uses {self.result_.prior}", SeparationWarning, stacklevel=2)
        self.coef_, self.intercept_ = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)
        return self

    def decision_function(self, X: ArrayLike) -> FloatArray:
        """The log odds of ``classes_[1]`` for each row."""
        return self._predictor(X)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likelier class for each row."""
        second = self._predictor(X) > 0
        return np.take(self.classes_, second.astype(int))

    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """The probability of each class, of shape (n_samples, 2)."""
        return expit(np.outer(self._predictor(X), [-1.0, 1.0]))

    def predict_log_proba(self, X: ArrayLike) -> FloatArray:
        """Its logarithm, accurate also where the probability underflows."""
        return log_expit(np.outer(self._predictor(X), [-1.0, 1.0]))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _spreads(X: Any, weights: FloatArray) -> FloatArray:
    """The columns' standard deviations, with 1 for a constant column."""
    kept = np.flatnonzero(weights)
    columns, shares = centered(as_matrix(X, "X")[kept])[0], weights[kept] / weights.sum()
    variances = (columns * columns).T @ shares - (columns.T @ shares) ** 2
    return np.sqrt(np.where(variances > 0, variances, 1.0))
