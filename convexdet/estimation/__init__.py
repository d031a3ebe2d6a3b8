"""Maximum-likelihood and maximum a posteriori estimation, with any noise, prior and linear constraints."""

from convexdet.estimation._densities import Deadzone, Gaussian, Huber, Laplace, LogBarrier, Quantile, Uniform
from convexdet.estimation._density import Density
from convexdet.estimation._dependence import DependentColumnsWarning
from convexdet.estimation._exact import ExactFit, fit_exact
from convexdet.estimation._fit import Fit
from convexdet.estimation._linear import PreparedLinear, fit_linear, prepare_linear
from convexdet.estimation._linear_fit import LinearFit
from convexdet.estimation._logistic import LogisticFit, fit_logistic
from convexdet.estimation._penalty import Penalty
from convexdet.estimation._poisson import PoissonFit, fit_poisson

__all__ = [
    "Deadzone",
    "Density",
    "DependentColumnsWarning",
    "ExactFit",
    "Fit",
    "Gaussian",
    "Huber",
    "Laplace",
    "LinearFit",
    "LogBarrier",
    "LogisticFit",
    "Penalty",
    "PoissonFit",
    "PreparedLinear",
    "Quantile",
    "Uniform",
    "fit_exact",
    "fit_linear",
    "fit_logistic",
    "fit_poisson",
    "prepare_linear",
]
