"""Whether the likelihood has a maximizer.

It has none exactly when S can grow for ever along some D ⪰ 0 that costs nothing: tr(DY) = 0, D is zero
wherever S is zero or penalized, and no limit stops it. That needs a singular Y.
"""

import numpy as np
from numpy.typing import NDArray

from convexdet._core.base.monitor import Monitor
from convexdet._core.logdet.symmetric import unit_diagonal
from convexdet._errors import UnboundedError
from convexdet._inputs import FloatArray
from convexdet.covariance.feasibility import least_shift
from convexdet.covariance.formulation import candidate_scales, formulate
from convexdet.covariance.knowledge import Knowledge
from convexdet.covariance.limits import Floor, Lower
from convexdet.covariance.matrices import is_singular, rescaled
from convexdet.covariance.sample import Sample
from convexdet.covariance.system import ONE

_MOST_VISITS = 8  # a variable that has been in this many cliques starts no other
_INVOLVED = 1e-8  # a variable's share of a direction, below which it is rounding


def free_direction(Y: FloatArray, knowledge: Knowledge, monitor: Monitor) -> FloatArray | None:
    """Such a D, or None if there is none."""
    keywords = {limit.keyword for limit in knowledge.limits}
    if "max_condition" in keywords and Y.any():
        return None
    # A lower limit forbids growth along its range, just as the data do along theirs. Floors forbid nothing.
    Y = sum((limit.matrix for limit in knowledge.limits if isinstance(limit, Lower)), Y)
    if not is_singular(Y):
        return None
    limits = tuple(limit for limit in knowledge.limits if not isinstance(limit, Lower | Floor))
    cone = Knowledge(np.where(knowledge.penalty > 0, np.inf, 0.0), limits, knowledge.basis)
    if knowledge.basis is None and not limits:
        direction = singular_clique(Y, cone.penalty == 0)
        if direction is not None or not cone.penalty.any() or np.count_nonzero(cone.penalty == 0) == len(Y):
            return direction
    scale = candidate_scales(Y, cone._replace(limits=()))[0]
    system = formulate(cone, scale)
    system.add_row(-rescaled(Y, 1 / scale), 0.0)
    system.impose([system.unit(ONE)])
    search = least_shift(system, monitor, needs_room=False)
    return None if search.is_empty else rescaled(system.matrix(search.x), 1 / scale)


def singular_clique(Y: FloatArray, joined: NDArray[np.bool_]) -> FloatArray | None:
    """D = v v' with Y v = 0, for v on variables that are all joined. The search for them is greedy."""
    unit, scale = unit_diagonal(Y)
    visits = np.zeros(len(Y), int)
    strength = np.where(joined, np.abs(unit), -1.0)
    for first in np.argsort(unit.diagonal(), kind="stable"):
        if visits[first] >= _MOST_VISITS:
            continue
        clique, candidates = [first], strength[first].copy()
        candidates[first] = -1.0
        while candidates.max() >= 0:
            clique.append(candidates.argmax())
            candidates[strength[clique[-1]] < 0] = candidates[clique[-1]] = -1.0
        visits[clique] += 1
        block = unit[np.ix_(clique, clique)]
        if is_singular(block):
            v = np.zeros(len(Y))
            v[clique] = np.linalg.eigh(block)[1][:, 0] / scale[clique]
            return np.outer(v, v)
    return None


def no_maximizer(sample: Sample, direction: FloatArray) -> UnboundedError:
    shares = direction.diagonal() * sample.scale**2
    involved = np.flatnonzero(shares > _INVOLVED * shares.max())
    constant = involved[sample.Y.diagonal()[involved] == 0]
    if constant.size:
        cause = f"variable {sample.describe(constant[:1])} has no variance"
        cure = "Drop it, or give lower or max_condition"
    else:
        cause = f"the sample covariance is singular: a combination of variables {sample.describe(involved)}"
        cause += " has no variance"
        if sample.count is not None and sample.count <= sample.n:
            cause += f" (there are {sample.count:g} samples of {sample.n} variables)"
        cure = "A positive l1, lower or max_condition gives it one, and so may more zeros or more samples"
    message = (
        f"the likelihood has no maximizer, because {cause}, and nothing keeps the fit from following. {cure}"
    )
    return UnboundedError(message, direction / np.abs(direction).max())
