"""The fits as scikit-learn estimators, for ``Pipeline``, ``GridSearchCV`` and the rest."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ImportError(
        "this needs scikit-learn: `pip install scikit-learn`, or install the extra convexdet[sklearn]"
    )

from convexdet.sklearn._covariance import CovarianceEstimator
from convexdet.sklearn._regression import (
    LinearRegressor,
    LogisticClassifier,
    PoissonRegressor,
    SeparationWarning,
)

__all__ = [
    "CovarianceEstimator",
    "LinearRegressor",
    "LogisticClassifier",
    "PoissonRegressor",
    "SeparationWarning",
]
