"""Naming the pieces of knowledge that contradict each other."""

import numpy as np

from convexdet._core.base.monitor import Monitor
from convexdet._errors import InfeasibleError
from convexdet._inputs import FloatArray
from convexdet.covariance.certificate import proof_from_multipliers
from convexdet.covariance.estimate import UndecidedError
from convexdet.covariance.feasibility import interior_point
from convexdet.covariance.formulation import MOST_UNKNOWNS, candidate_scales, count_unknowns, formulate
from convexdet.covariance.knowledge import Knowledge
from convexdet.covariance.system import System

_MET_BY_A_MULTIPLE_OF_IDENTITY = {"lower", "max_condition"}, {"upper", "max_variance", "max_condition"}


def feasible_start(Y: FloatArray, knowledge: Knowledge, monitor: Monitor) -> tuple[System, FloatArray] | None:
    """A system and a point inside it, or None if there is none in any of the candidate units."""
    undecided = False
    for scale in candidate_scales(Y, knowledge):
        system = formulate(knowledge, scale)
        try:
            start = interior_point(system, monitor)
        except UndecidedError:
            start, undecided = None, True
        if start is not None:
            return system, start
    if undecided:
        raise UndecidedError
    return None


def contradiction(Y: FloatArray, knowledge: Knowledge, monitor: Monitor) -> InfeasibleError:
    """The error for infeasible knowledge. It names a conflict from which no piece can be left out."""
    knowledge = _without_bystanders(Y, knowledge, monitor)
    free = Knowledge(np.zeros_like(Y), knowledge.limits)
    structure = (
        ["basis"] if knowledge.basis is not None else ["zeros"] * bool(np.isinf(knowledge.penalty).any())
    )
    if structure and _is_contradictory(Y, free, monitor):
        knowledge, structure = _without_bystanders(Y, free, monitor), []
    labels = structure + [limit.label for limit in knowledge.limits]
    keywords = dict.fromkeys(structure + [limit.keyword for limit in knowledge.limits])
    listed = labels[0] if len(labels) == 1 else f"{', '.join(labels[:-1])} and {labels[-1]} together"
    system = formulate(knowledge, candidate_scales(Y, knowledge)[0])
    try:
        proof = proof_from_multipliers(system, len(knowledge.limits), monitor)
    except UndecidedError:
        proof = None
    return InfeasibleError(f"no positive definite covariance meets {listed}", proof, keywords)


def _without_bystanders(Y: FloatArray, knowledge: Knowledge, monitor: Monitor) -> Knowledge:
    """Drop runs of limits, of halving length, while the contradiction stays."""
    run = len(knowledge.limits)
    while run:
        first = 0
        while first < len(knowledge.limits):
            fewer = knowledge._replace(limits=knowledge.limits[:first] + knowledge.limits[first + run :])
            if _is_contradictory(Y, fewer, monitor):
                knowledge = fewer
            else:
                first += run
        run = 0 if run == 1 else (run + 1) // 2
    return knowledge


def _is_contradictory(Y: FloatArray, knowledge: Knowledge, monitor: Monitor) -> bool:
    keywords = {limit.keyword for limit in knowledge.limits}
    if knowledge.basis is None and any(keywords <= group for group in _MET_BY_A_MULTIPLE_OF_IDENTITY):
        return False
    try:
        return count_unknowns(knowledge) <= MOST_UNKNOWNS and feasible_start(Y, knowledge, monitor) is None
    except UndecidedError:
        return False
