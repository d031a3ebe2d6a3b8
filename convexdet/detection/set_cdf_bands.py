"""Binary tests between two bands around a CDF, without a linear program.

Plotted against each other, the two CDFs form a rising path that must meet a rectangle for each outcome. The
shortest such path is the least favourable pair at every threshold (Huber and Strassen, Ann. Statist. 1,
1973). Its slope is their likelihood ratio, so the test decides alike along each straight stretch.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from convexdet._core.detectors.binary import threshold_test
from convexdet._core.entropy.cdf_band import taut_path
from convexdet.detection.set_game import Saddle
from convexdet.distributions._knowledge import CdfBand

if TYPE_CHECKING:
    from convexdet.distributions._region import Region


def between_cdf_bands(regions: list[Region], slope: float, level: float) -> Saddle | None:
    """The test whose worst false alarm is level + slope * its worst miss, if the sets are two such bands."""
    null, alternative = regions[0].only, regions[-1].only
    if not (len(regions) == 2 and isinstance(null, CdfBand) and isinstance(alternative, CdfBand)):
        return None
    n = len(null.order)
    # The start, each rectangle's upper left corner, each one's lower right corner, and the end.
    x = np.concatenate([[0.0], null.lower, null.upper, [1.0]])
    y = np.concatenate([[0.0], alternative.upper, alternative.lower, [1.0]])
    sides, passed = np.repeat([1.0, -1.0], n), np.concatenate([np.arange(n), np.arange(1, n + 1)])
    order = np.argsort(x + y, kind="stable")
    corners = order[taut_path(x[order], y[order], sides[order])]
    x, y, lengths = x[corners], y[corners], np.diff(passed[corners])
    stretches = np.column_stack([np.diff(x), np.diff(y)])
    if min(lengths.min(), stretches.min()) <= 0:  # limits that rounding has made to meet
        return None
    rule, D, _, prior = threshold_test(stretches, slope, level)

    # Each outcome's CDFs are where the path enters its rectangle.
    entry = np.maximum(np.interp(null.lower, x, x + y), np.interp(alternative.lower, y, x + y))
    T, masses = np.empty((2, n)), np.empty((n, 2))
    T[:, null.order] = rule.repeat(lengths, axis=1)
    for j, along in enumerate((x, y)):
        masses[null.order, j] = prior[j] * np.diff(np.interp(entry, x + y, along), prepend=0.0, append=1.0)
    return Saddle(T, prior, masses, float(D[0, 1]))
