"""From knowledge to a `System`: the choice of units, the unknowns, and the limit on their number."""

import numpy as np

from convexdet._core.base.memory import require_memory
from convexdet._core.logdet.structure import Basis, Entries, Structure
from convexdet._inputs import FloatArray
from convexdet.covariance.knowledge import Knowledge
from convexdet.covariance.matrices import rank_threshold, rescaled
from convexdet.covariance.system import System

MOST_UNKNOWNS = 12_000  # the Newton matrix then takes 1.1 GiB, and each step half a trillion operations
_MATRICES_PER_LIMIT = 18  # of order n: a block's constants, slack, multiplier, their steps and workspace
_UNLIKE = 1e4  # the ratio of variances from which units taken from the data may not suit the knowledge


def count_unknowns(knowledge: Knowledge) -> int:
    if knowledge.basis is not None:
        return len(knowledge.basis)
    return (int(np.isfinite(knowledge.penalty).sum()) + len(knowledge.penalty)) // 2


def require_few_unknowns(knowledge: Knowledge) -> int:
    unknowns = count_unknowns(knowledge)
    if unknowns > MOST_UNKNOWNS:
        raise MemoryError(
            f"this knowledge needs the barrier method, whose limit is {MOST_UNKNOWNS:,} unknowns in S (154 "
            f"variables with no known zeros), and there are {unknowns:,}: their Newton matrix would take "
            f"{8 * unknowns**2 / 2**30:.3g} GiB of memory. zeros and l1 alone have no such limit, nor have "
            "numbers as lower, upper and max_condition alone"
        )
    return unknowns


def formulate(knowledge: Knowledge, scale: FloatArray) -> System:
    unknowns, n = require_few_unknowns(knowledge), len(scale)
    matrices = _MATRICES_PER_LIMIT * (2 + sum(limit.keyword != "constraints" for limit in knowledge.limits))
    require_memory(8.0 * (unknowns**2 + matrices * n**2), f"the barrier method on {unknowns:,} unknowns")
    system = System(_structure(knowledge, scale), scale)
    for limit in knowledge.limits:
        limit.state(system)
        system.stated += 1
    system.impose([source.row for source in system.given_equalities])
    return system


def _structure(knowledge: Knowledge, scale: FloatArray) -> Structure:
    if knowledge.basis is None:
        return Entries(np.isfinite(knowledge.penalty))
    flat = rescaled(knowledge.basis, scale).reshape(len(knowledge.basis), -1)
    flat = flat[flat.any(axis=1)]
    flat /= np.abs(flat).max(axis=1, keepdims=True)
    # Orthonormal combinations of the caller's matrices, which keep their common zeros.
    _, lengths, mixtures = np.linalg.svd(np.linalg.qr(flat.T, mode="r"), full_matrices=False)
    independent = lengths > rank_threshold(len(flat)) * lengths.max(initial=0.0)
    orthonormal = (mixtures[independent] / lengths[independent, None]) @ flat
    return Basis(orthonormal.reshape(-1, len(scale), len(scale)))


def candidate_scales(Y: FloatArray, knowledge: Knowledge) -> list[FloatArray]:
    """Guesses at the fitted standard deviations: the data's, then equal ones if those are unlike.

    Newton's method is indifferent to units, but the judgement that two limits touch is not.
    """
    variances = Y.diagonal()
    typical = np.exp(np.log(variances[variances > 0]).mean()) if variances.any() else 1.0
    guess = _adjusted(np.where(variances > 0, variances, typical), knowledge)
    levels = [guess.max(), guess.min()] if guess.max() > _UNLIKE * guess.min() else []
    return [np.sqrt(guess), *(np.sqrt(_adjusted(np.full(len(Y), level), knowledge)) for level in levels)]


def _adjusted(variances: FloatArray, knowledge: Knowledge) -> FloatArray:
    if knowledge.basis is not None:
        variances = _pooled(variances, knowledge.basis.diagonal(axis1=1, axis2=2).T)
    for limit in 2 * knowledge.limits:  # twice, since one limit's change can upset another
        variances = limit.adjust(variances)
    return variances


def _pooled(variances: FloatArray, diagonals: FloatArray) -> FloatArray:
    """Variances that respect the ratios which a basis fixes between diagonal entries of S."""
    sizes = np.abs(diagonals).max(axis=1)
    sizes[sizes == 0] = 1.0
    group = np.unique(np.round(diagonals / sizes[:, None], 9), axis=0, return_inverse=True)[1].ravel()
    pooled: FloatArray = (np.bincount(group, variances * sizes) / np.bincount(group))[group] / sizes
    return pooled
