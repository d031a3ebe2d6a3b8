"""Detectors for hypotheses of which each is known only to lie in a `DistributionSet`."""

from __future__ import annotations

import warnings
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from convexdet._core.base.monitor import Monitor
from convexdet._errors import ConvergenceError, SolverError, not_converged
from convexdet._inputs import FloatArray
from convexdet.detection.detector import Detector, new_detector
from convexdet.detection.goals import Goal, Limit, false_alarm_goal
from convexdet.detection.inputs import error_loss
from convexdet.detection.set_cdf_bands import between_cdf_bands
from convexdet.detection.set_game import Saddle
from convexdet.detection.set_saddle import find_saddle, having_reached
from convexdet.detection.set_slopes import alarm_by_slopes, minimax_by_slopes
from convexdet.distributions import DistributionSet
from convexdet.distributions._emptiness import flattened
from convexdet.distributions._knowledge import Band, Curved
from convexdet.distributions._queries import nearest

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from convexdet.distributions._region import Region

_CALLER = 5  # frames from a warning up to the code that called a design
_WEIGHTY = 1e-6  # a smaller weight in a least favourable prior is the residue of a barrier
_MEMBER_TOL = 1e-8
_SURE = 0.999  # a likelier alarm differs from a certain one by the residue of a barrier
_AGREEMENT = 100  # in tols: a detector and its saddle, each as inexact as its solves, differ by less


def design(sets: Sequence[DistributionSet], goal: Goal, monitor: Monitor) -> Detector:
    """The best detector for a goal that must hold for the worst members."""
    regions = _regions(sets)
    with _partial_as_detector(sets, goal, monitor):
        if not goal.is_minimax:
            _refuse_curved(regions)
            return _finished(find_saddle(regions, goal, monitor), sets, goal, monitor)
        saddle = (
            between_cdf_bands(regions, 1.0, 0.0)
            or minimax_by_slopes(regions, monitor)
            or find_saddle(regions, goal, monitor)
        )
        m, prior = len(sets), saddle.weights / saddle.weights.sum()
        overlapping = np.flatnonzero(prior > _WEIGHTY).tolist()
        with having_reached(saddle.T):
            P = _least_favorable(saddle, regions, monitor)
        distance = abs(P[:, overlapping] - P[:, overlapping[:1]]).sum(axis=0).max()
        if len(overlapping) > 1 and distance <= _WEIGHTY:
            _warn_of_overlap(overlapping, m, _CALLER)
            if len(overlapping) == m:
                saddle = saddle._replace(T=np.full(saddle.T.shape, 1 / m))
        return _finished(saddle, sets, goal, monitor, least_favorable_prior=prior, least_favorable_P=P)


def neyman_pearson(sets: Sequence[DistributionSet], false_alarm: float, monitor: Monitor) -> Detector:
    """The test with the least worst miss, of those whose worst false alarm is within the limit."""
    regions, goal = _regions(sets), false_alarm_goal(false_alarm)
    with _partial_as_detector(sets, goal, monitor):
        if false_alarm == 0:
            saddle = _never_false(regions, goal, monitor)
        else:
            saddle = (
                between_cdf_bands(regions, 0.0, false_alarm)
                or alarm_by_slopes(regions, false_alarm)
                or find_saddle(regions, goal, monitor)
            )
        with having_reached(saddle.T):
            P, alarm = _least_favorable(saddle, regions, monitor), saddle.T[1]
            if any(isinstance(piece, Curved) for region in regions for piece in region.knowledge):
                # A barrier leaves alarms that cost nothing at the optimum, but catch nothing either.
                alarm = alarm * (regions[1].tight_model.upper[: len(alarm)] > 0)
            if 0 < false_alarm < 1 and abs(P[:, 0] - P[:, 1]).sum() <= _WEIGHTY:
                _warn_of_overlap([0, 1], 2, _CALLER - 1)
                alarm = np.full(len(alarm), false_alarm)
            elif false_alarm > 0:
                alarm = _within_limit(alarm, false_alarm, regions, monitor)
        T = np.array([np.where(saddle.T[1] == alarm, saddle.T[0], 1 - alarm), alarm])
        return _finished(saddle._replace(T=T), sets, goal, monitor, least_favorable_P=P)


def worst_case(T: FloatArray, sets: Sequence[DistributionSet]) -> FloatArray:
    """The largest entries of D off the diagonal, and the least on it."""
    regions, monitor = _regions(sets), Monitor()
    if (len(regions), len(regions[0].support)) != T.shape:
        raise ValueError(
            f"uncertainty must hold {len(T)} sets on {T.shape[1]} points for this detector, "
            f"not {len(regions)} on {len(regions[0].support)}"
        )
    return _worst_entries(T, regions, monitor)[0]


def worst_risks(T: FloatArray, sets: Sequence[DistributionSet], loss: FloatArray) -> FloatArray:
    """For each hypothesis j, the worst of ``loss[:, j] @ T @ p`` over its set."""
    return _worst_risks(T, _regions(sets), loss, Monitor())


def _regions(sets: Sequence[Any]) -> list[Region]:
    for j, member in enumerate(sets):
        if not isinstance(member, DistributionSet):
            raise ValueError(
                f"uncertainty mixes DistributionSets with others: [{j}] is a {type(member).__name__}"
            )
        if not np.array_equal(member.support, sets[0].support):
            raise ValueError(f"uncertainty[{j}] must have the same support as uncertainty[0]")
    if len(sets) < 2:
        raise ValueError("uncertainty must hold a DistributionSet for each of at least 2 hypotheses")
    return [member._region for member in sets]


def _refuse_curved(regions: list[Region]) -> None:
    for j, region in enumerate(regions):
        for piece in region.knowledge:
            if isinstance(piece, Curved):
                raise ValueError(
                    f"uncertainty[{j}] has the curved limit {piece.name}, "
                    "which only robust_detector and neyman_pearson take"
                )


def _never_false(regions: list[Region], goal: Goal, monitor: Monitor) -> Saddle:
    """Alarm on just the outcomes that the null rules out, which is best against the uniform alternative."""
    null, n = flattened(regions[0], monitor).pinned(monitor), len(regions[0].support)
    if null.box:  # a solve could not tell its tiny limits from zero
        T = np.array([null.box[1] > 0, null.box[1] == 0], float)
    else:
        T = find_saddle([null, null.knowing(Band("", 1 / n, 1 / n))], goal, monitor).T
    return Saddle(T.round(), np.zeros(2), np.zeros((n, 2)))


def _within_limit(alarm: FloatArray, limit: float, regions: list[Region], monitor: Monitor) -> FloatArray:
    """Scale away what a solve has left above the limit on false alarms.

    The sure alarms, which catch the most for their cost, are spared. Only where the excess is a large share
    of a tiny limit can that miss more. The worst false alarm is convex in the scale, so below its chord.
    """
    null, alternative = regions
    if (reached := _worst(null, alarm, monitor)) <= limit:
        return alarm
    scaled, sure = alarm * (limit / reached), alarm * (alarm > _SURE)
    if (base := _worst(null, sure, monitor)) >= limit:
        return scaled
    spared = sure + (alarm - sure) * ((limit - base) / (reached - base))
    if reached <= limit * (1 + monitor.tol):
        return spared
    return min(scaled, spared, key=lambda choice: _worst(alternative, 1 - choice, monitor))


def _least_favorable(saddle: Saddle, regions: list[Region], monitor: Monitor) -> FloatArray:
    """The saddle's distributions. A hypothesis without weight has none, and gets its worst member."""
    P = np.empty(saddle.T.shape[::-1])
    for j, region in enumerate(regions):
        if not saddle.weights[j]:
            P[:, j] = region.extreme(saddle.T[j], monitor)
            continue
        P[:, j] = p = region.as_member(saddle.masses[:, j] / saddle.weights[j])
        if not region.contains(p, _MEMBER_TOL):  # dividing by a small weight has magnified the residuals
            P[:, j] = nearest(region, p + _MEMBER_TOL / len(p), monitor).p
    return P


def _warn_of_overlap(hypotheses: list[int], m: int, stacklevel: int) -> None:
    result = "the detector ignores the outcome" if len(hypotheses) == m else "that fixes the worst error"
    message = f"the sets of hypotheses {hypotheses} overlap, so no detector tells them apart: {result}"
    warnings.warn(message, UserWarning, stacklevel)


@contextmanager
def _partial_as_detector(sets: Sequence[DistributionSet], goal: Goal, monitor: Monitor) -> Iterator[None]:
    """A stopped design hands over the T that it had reached, or else a guess, with its true worst cases."""
    try:
        yield
    except ConvergenceError as stop:
        if isinstance(stop.partial, Detector):
            raise
        regions, T, fields = _regions(sets), stop.partial, None
        shape = len(sets), len(sets[0].support)
        if isinstance(T, np.ndarray) and T.shape == shape:
            with suppress(SolverError):
                fields = _judged(T, regions, goal, Monitor())
        if fields is None:  # a guess fares alike under every distribution, so no solve is needed
            anything = [region.knowing() for region in regions]
            fields = _judged(np.full(shape, 1 / len(sets)), anything, goal, Monitor())
        stop.partial = new_detector(**fields, _sets=tuple(sets), report=monitor.report())
        raise


def _finished(
    saddle: Saddle, sets: Sequence[DistributionSet], goal: Goal, monitor: Monitor, **proof: Any
) -> Detector:
    """The saddle's detector, unless it misses the saddle's value or a limit, or a solve was cut short."""
    residuals, slack = (monitor.primal_residual, monitor.dual_residual), _AGREEMENT * monitor.tol
    regions = [member._region for member in sets]
    with having_reached(saddle.T):
        fields = _judged(saddle.T, regions, goal, monitor)
        is_met = all(_meets(limit, slack, fields, regions, monitor) for limit in goal.limits)
    monitor.primal_residual, monitor.dual_residual = residuals
    monitor.gap = 0.0 if saddle.value is None else abs(fields["objective"] - saddle.value)
    detector = new_detector(**fields, **proof, _sets=tuple(sets), report=monitor.report())
    if monitor.stop_reason or not is_met or monitor.gap > slack * np.abs(goal.loss).max():
        raise not_converged(monitor.stop_reason, detector)
    return detector


def _meets(
    limit: Limit, slack: float, fields: dict[str, Any], regions: list[Region], monitor: Monitor
) -> bool:
    """The worst errors bound a limit's risk, and settle most without a solve."""
    j, loss = limit.hypothesis, limit.loss
    extra, most = np.maximum(loss - loss[j], 0.0), limit.bound + slack * np.abs(loss).max()
    if loss[j] + min(extra @ fields["D"][:, j], extra.max() * fields["error_probabilities"][j]) <= most:
        return True
    return bool(_worst(regions[j], loss @ fields["T"], monitor) <= most)


def _judged(T: FloatArray, regions: list[Region], goal: Goal, monitor: Monitor) -> dict[str, Any]:
    """A detector's fields, from T's own worst cases and not from the solve that found it."""
    D, errors = _worst_entries(T, regions, monitor)
    is_error = np.array_equal(goal.loss, error_loss(len(T)))
    risks = (
        errors
        if is_error
        else np.max([_worst_risks(T, regions, loss, monitor) for loss in goal.losses], axis=0)
    )
    objective = float(risks.max() if goal.prior is None else (risks * goal.prior).sum())
    return {"T": T, "D": D, "error_probabilities": errors, "objective": objective}


def _worst_entries(T: FloatArray, regions: list[Region], monitor: Monitor) -> tuple[FloatArray, FloatArray]:
    """The worst D, and each hypothesis's worst error probability, summed directly."""
    m = len(T)
    D, errors = np.empty((m, m)), np.empty(m)
    for j, region in enumerate(regions):
        wrong = np.delete(T, j, axis=0).sum(axis=0)
        p = region.extreme(-wrong, monitor)
        errors[j], D[:, j] = (p * wrong).sum(), (T * p).sum(axis=1)
        for i in range(m if m > 2 else 0):
            if i != j:
                D[i, j] = _worst(region, T[i], monitor)
    return np.minimum(D, 1.0), np.minimum(errors, 1.0)


def _worst_risks(T: FloatArray, regions: list[Region], loss: FloatArray, monitor: Monitor) -> FloatArray:
    return np.array(
        [_worst(region, costs, monitor) for region, costs in zip(regions, loss.T @ T, strict=True)]
    )


def _worst(region: Region, costs: FloatArray, monitor: Monitor) -> float:
    return float((region.extreme(-costs, monitor) * costs).sum())
