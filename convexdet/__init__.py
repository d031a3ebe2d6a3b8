"""Convex estimation, detector design and linear programming.

Names load on first use, so that a program pays only for the part that it calls.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.1"

if TYPE_CHECKING:
    from convexdet._errors import *  # noqa: F403
    from convexdet._options import *  # noqa: F403
    from convexdet.covariance import *  # noqa: F403
    from convexdet.detection import *  # noqa: F403
    from convexdet.distributions import *  # noqa: F403
    from convexdet.estimation import *  # noqa: F403
    from convexdet.lp import *  # noqa: F403
    from convexdet.regret import *  # noqa: F403

_NAMES = {
    "_errors": "ConvergenceError InfeasibleError SolverError Status UnboundedError",
    "_options": "Options Progress Report",
    "covariance": "CovarianceFit fit_covariance",
    "detection": """
        Detector ROC bayes_detector bin_counts design_detector discretize likelihood_ratio_detector
        minimax_detector ml_detector neyman_pearson robust_detector roc
    """,
    "distributions": "Bounds CdfBounds Distribution DistributionSet",
    "estimation": """
        Deadzone Density Gaussian Huber Laplace LogBarrier Penalty Quantile Uniform
        DependentColumnsWarning ExactFit Fit LinearFit LogisticFit PoissonFit PreparedLinear
        fit_exact fit_linear fit_logistic fit_poisson prepare_linear
    """,
    "lp": "LinearProgram LinearSolution LinprogResult PreparedProgram linprog read_mps",
    "regret": """
        Comparison GaussianCost ModelCost RobustDesign UnknownPriorCost compare_criteria detection_cost
        gaussian_detection_cost globally_robust regret_detector unknown_prior_cost
    """,
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'convexdet' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"convexdet.{_HOMES[name]}"), name)
        return value

    def __dir__():
        return [*__all__, "__version__"]
