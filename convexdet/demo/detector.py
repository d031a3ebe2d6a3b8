"""The lecture's detector: four outcomes, two hypotheses."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from convexdet import likelihood_ratio_detector, minimax_detector, roc
from convexdet.demo._items import Figure, Item, Table, Value

if TYPE_CHECKING:
    from collections.abc import Iterator

    from matplotlib.axes import Axes

    from convexdet.detection import Detector

P = np.array([[0.70, 0.10], [0.20, 0.10], [0.05, 0.70], [0.05, 0.10]])
# A threshold between each two likelihood ratios, and the published false alarm and miss of its test.
THRESHOLDS = {0.25: (0.05, 0.3), 1: (0.1, 0.2), 4: (0.3, 0.1)}
EXACT = 1e-12


def run() -> Iterator[Item]:
    yield f"The outcome follows {P[:, 0].tolist()} under hypothesis 0, and {P[:, 1].tolist()} under 1."
    curve, minimax = roc(P), minimax_detector(P)
    yield Table(
        "The corners of the ROC",
        [
            Value("false alarm", curve.false_alarm, [0, 0.05, 0.1, 0.3, 1], EXACT, 2),
            Value("miss", curve.miss, [1, 0.3, 0.2, 0.1, 0], EXACT, 2),
        ],
    )
    tests = {threshold: likelihood_ratio_detector(P, threshold) for threshold in THRESHOLDS}
    yield Table(
        "False alarm and miss of the deterministic detectors",
        [
            Value(f"alarm on outcomes {_alarms(test)}", test.error_probabilities, THRESHOLDS[level], EXACT, 2)
            for level, test in tests.items()
        ],
    )
    yield Table(
        "The minimax detector, which randomizes on outcome 1",
        [
            Value("chance of deciding 0", minimax.T[0], [1, 2 / 3, 0, 0], EXACT, 4),
            Value("chance of deciding 1", minimax.T[1], [0, 1 / 3, 1, 1], EXACT, 4),
            Value("false alarm and miss", minimax.error_probabilities, [1 / 6, 1 / 6], EXACT, 4),
            Value(
                "least favourable prior", np.asarray(minimax.least_favorable_prior), [1 / 3, 2 / 3], EXACT, 4
            ),
        ],
    )
    yield Figure("lecture_roc", "The lecture's ROC and its minimax detector", partial(_draw, minimax))


def _alarms(test: Detector) -> str:
    return ", ".join(map(str, np.flatnonzero(test.T[1])))


def _draw(minimax: Detector, ax: Axes) -> None:
    roc(P).plot(ax)
    ax.plot([0, 1], [0, 1], "k--", linewidth=0.8, label="equal errors")
    ax.plot(*minimax.error_probabilities, "s", label="minimax detector")
    ax.legend()
