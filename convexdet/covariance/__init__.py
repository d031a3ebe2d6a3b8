"""Maximum-likelihood covariance matrices under prior knowledge."""

from convexdet.covariance.fit import fit_covariance
from convexdet.covariance.result import CovarianceFit

__all__ = ["CovarianceFit", "fit_covariance"]
