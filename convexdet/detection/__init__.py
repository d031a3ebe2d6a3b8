"""Detector design: rules that decide between hypotheses from one discrete or binned observation."""

from convexdet.detection.binning import bin_counts, discretize
from convexdet.detection.closed_form import bayes_detector, likelihood_ratio_detector, ml_detector
from convexdet.detection.design import design_detector, minimax_detector, neyman_pearson, robust_detector
from convexdet.detection.detector import Detector
from convexdet.detection.roc_curve import ROC, roc

__all__ = [
    "ROC",
    "Detector",
    "bayes_detector",
    "bin_counts",
    "design_detector",
    "discretize",
    "likelihood_ratio_detector",
    "minimax_detector",
    "ml_detector",
    "neyman_pearson",
    "robust_detector",
    "roc",
]
