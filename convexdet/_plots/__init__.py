"""The pictures behind each result's ``plot``. Each draws on the given or new axes, and returns them."""

from convexdet._plots.canvas import require_matplotlib, save
from convexdet._plots.detection import roc
from convexdet._plots.distributions import cdf_envelope, distribution
from convexdet._plots.estimation import coefficients, fit, precision_graph
from convexdet._plots.regret import cost_curves

__all__ = [
    "cdf_envelope",
    "coefficients",
    "cost_curves",
    "distribution",
    "fit",
    "precision_graph",
    "require_matplotlib",
    "roc",
    "save",
]
