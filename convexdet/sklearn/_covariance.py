"""`fit_covariance` as an estimator."""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.covariance import EmpiricalCovariance

from convexdet.covariance import fit_covariance
from convexdet.sklearn._validation import validated


class CovarianceEstimator(EmpiricalCovariance):  # type: ignore[misc]
    """A Gaussian covariance under prior knowledge. ``score`` is the mean log-likelihood of held-out rows.

    Parameters
    ----------
    mean, zeros, l1, lower, upper, max_condition, max_variance, constraints, basis, tol, max_iter
        As in `convexdet.fit_covariance`.

    Attributes
    ----------
    covariance_, precision_ : ndarray of shape (n_features, n_features)
    location_ : ndarray of shape (n_features,)
    n_iter_ : int
    result_ : CovarianceFit

    Examples
    --------
    >>> CovarianceEstimator(l1=1.0).fit([[0, 0], [1, 2], [2, 1]]).precision_.round(6)
    array([[1.5, 0. ],
           [0. , 1.5]])
    """

    store_precision = True  # what the inherited methods ask before they read precision_

    def __init__(
        self,
        *,
        mean: ArrayLike | None = None,
        zeros: Any = None,
        l1: ArrayLike | None = None,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        max_condition: float | None = None,
        max_variance: Any = None,
        constraints: Any = None,
        basis: Any = None,
        tol: float = 1e-8,
        max_iter: int | None = None,
    ) -> None:
        self.mean = mean
        self.zeros = zeros
        self.l1 = l1
        self.lower = lower
        self.upper = upper
        self.max_condition = max_condition
        self.max_variance = max_variance
        self.constraints = constraints
        self.basis = basis
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Estimate from the rows of X. ``y`` is ignored."""
        checked = validated(self, X, ensure_min_samples=2 if self.mean is None else 1)
        fit = fit_covariance(X if hasattr(self, "feature_names_in_") else checked, **self.get_params())
        self.result_, self.n_iter_ = fit, max(fit.report.iterations, 1)
        self.location_, self.covariance_, self.precision_ = fit.mean, fit.covariance, fit.precision
        return self
