"""Globally robust design: choosing the parameter to tune for, when the true one is uncertain."""

from convexdet.detection.regret import regret_detector
from convexdet.regret.design import compare_criteria, globally_robust
from convexdet.regret.gaussian import GaussianCost, gaussian_detection_cost
from convexdet.regret.model import ModelCost, detection_cost
from convexdet.regret.prior import UnknownPriorCost, unknown_prior_cost
from convexdet.regret.results import Comparison, RobustDesign

__all__ = [
    "Comparison",
    "GaussianCost",
    "ModelCost",
    "RobustDesign",
    "UnknownPriorCost",
    "compare_criteria",
    "detection_cost",
    "gaussian_detection_cost",
    "globally_robust",
    "regret_detector",
    "unknown_prior_cost",
]
