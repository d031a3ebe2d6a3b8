"""The pictures behind each result's ``plot``. They read results, and compute nothing of their own."""

from convexdet._plots.canvas import require_matplotlib, save
from convexdet._plots.regret import cost_curves

__all__ = ["cost_curves", "require_matplotlib", "save"]
