"""A point inside the knowledge, the equalities that it hides, or the finding that it allows nothing.

The search minimizes a shift t that loosens every inequality, over points of a fixed size. The system is
homogeneous, so x = 0 with t = 1 is a perfect start, and no bound on S is needed. If the least t is negative
the set has an interior; if positive it is empty. If it is zero, the multipliers show the directions in which
every feasible point is on the boundary: those become equalities, and the search repeats (facial reduction,
Borwein and Wolkowicz).
"""

from typing import NamedTuple

import numpy as np

from convexdet._core.base.monitor import Monitor
from convexdet._core.logdet.barrier import Margin
from convexdet._core.logdet.cone import Cone
from convexdet._errors import Status
from convexdet._inputs import FloatArray
from convexdet.covariance.estimate import UndecidedError
from convexdet.covariance.system import LEADING, ONE, SHIFT, Block, System

RESOLUTION = 1e-10  # limits that are nearer than this, relative to their size, touch
_FINAL_GAP = 1e-12
_USABLE_GAP = 1e-8  # a search that rounding stops short of the final gap still shows the face
_TIGHT = 1e4  # multiplier over slack, above which a direction is on the boundary
_FACE_NOISE = 1e-6  # the error of equalities that come from multipliers


class Search(NamedTuple):
    x: FloatArray
    gap: float
    cones: list[Cone]

    @property
    def is_inside(self) -> bool:
        return bool(self.x[SHIFT] < -RESOLUTION)

    @property
    def is_empty(self) -> bool:
        return bool(self.x[SHIFT] - self.gap > RESOLUTION)


def size_form(system: System) -> FloatArray:
    """What the search holds fixed: the mean of ``one`` and S's diagonal, plus t / 2. So t stays above -1."""
    n = system.structure.n
    return system.linear_form(np.eye(n), 1.0) / (n + 1) + system.unit(SHIFT) / 2


def least_shift(system: System, monitor: Monitor, *, needs_room: bool = True) -> Search:
    equations = system.equations([size_form(system)])
    cones = system.cones()
    search = Margin(system.structure, cones, len(system.blocks), equations, system.unit(SHIFT))
    search.resolution, search.needs_room = RESOLUTION, needs_room
    status, x = search.run(
        system.unit(SHIFT), 1 / sum(cone.degree for cone in cones), _FINAL_GAP, 0.0, monitor
    )
    if status != Status.OPTIMAL and (status == Status.LIMIT or search.best_gap > _USABLE_GAP):
        raise UndecidedError
    return Search(x, search.best_gap, cones)


def interior_point(system: System, monitor: Monitor) -> FloatArray | None:
    """A point strictly inside the inequalities, after turning into equalities those that leave no room."""
    system.require_positive_one()
    while ONE not in system.pivots:
        search = least_shift(system, monitor)
        if search.is_inside:
            system.rows.pop()
            x: FloatArray = search.x / search.x[ONE]
            x[SHIFT] = 0.0
            return x
        if search.is_empty or not _restrict_to_face(system, search.cones):
            break
    return None


def _restrict_to_face(system: System, cones: list[Cone]) -> bool:
    """Move what is tight into the equalities. False if that makes S singular or ``one`` zero."""
    slack, dual = cones[-1].slack_and_dual()
    tight_rows = dual > _TIGHT * slack
    splits = [_split(cone) for cone in cones[:-1]]
    if tight_rows[-1] or splits[0][0].size:
        return False
    equalities = [row for row, tight in zip(system.rows, tight_rows, strict=True) if tight]
    system.rows = [row for row, tight in zip(system.rows, tight_rows, strict=True) if not tight]
    blocks = []
    for block, (tight, loose) in zip(system.blocks, splits, strict=True):
        equalities += _vanishing(system, block, tight, loose)
        if loose.size:
            blocks.append(block.on_subspace(loose) if tight.size else block)
    if not equalities:
        raise UndecidedError
    system.blocks = blocks
    system.impose([np.where(system.unit(SHIFT), 0.0, row) for row in equalities], _FACE_NOISE)
    return True


def _split(cone: Cone) -> tuple[FloatArray, FloatArray]:
    """Orthonormal bases of the directions in which a matrix inequality is tight, and of the rest."""
    slack, dual = (entries.reshape(cone.degree, -1) for entries in cone.slack_and_dual())
    slacks, vectors = np.linalg.eigh(slack)
    tight = np.einsum("ik,ik->k", vectors, dual @ vectors) > _TIGHT * np.abs(slacks)
    return vectors[:, tight], vectors[:, ~tight]


def _vanishing(system: System, block: Block, tight: FloatArray, loose: FloatArray) -> list[FloatArray]:
    """The equalities  F(x) tight = 0."""
    basis = np.hstack([tight, loose])
    turned = block.on_subspace(basis)
    assert turned.T is not None
    equalities = []
    for a in range(tight.shape[1]):
        for b in range(a, len(basis)):
            row = system.linear_form(block.sign * np.outer(turned.T[:, a], turned.T[:, b]))
            row[:LEADING] = turned.constants[:, a, b]
            equalities.append(row)
    return equalities
