"""The best of all randomized detectors under the criteria of globally robust design."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from convexdet._core.base.monitor import Monitor
from convexdet._inputs import FloatArray, as_array
from convexdet.detection.detector import Detector
from convexdet.detection.inputs import as_distribution, as_scenarios, as_square, error_loss

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from convexdet._options import Options


def regret_detector(
    scenarios: Any,
    *,
    criterion: str = "grm",
    prior: ArrayLike | None = None,
    loss: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    **options: Unpack[Options],
) -> Detector:
    """The best of all randomized detectors."""
    monitor, models = Monitor(options), as_scenarios(scenarios, "scenarios")
    m = models.shape[2]
    cost = _as_priors(prior, len(models), m)[:, None] * (
        error_loss(m) if loss is None else as_square(loss, "loss", m)
    )
    from convexdet.detection.scenarios import design_for_regret

    return design_for_regret(models, cost, criterion, weights, monitor)


def _as_priors(prior: Any, count: int, m: int) -> FloatArray:
    table = np.ones(m) if prior is None else as_array(prior, "prior")
    return np.array([as_distribution(row, "prior", m) for row in np.broadcast_to(table, (count, m))])
