"""Racing the contestants of one job, and deciding whose answers count."""

from typing import NamedTuple

import numpy as np

from benchmarks.job import UnavailableError, jobs_of
from benchmarks.timing import run_contestant

TOLERANCE = 1e-6  # an answer counts if its score is this near the best, relatively
LONGEST_SECONDS = 10.0  # a longer run is cut off; in a collection a miss counts as this long
SHIFT_SECONDS = 0.01  # of the geometric mean, so that the smallest cases do not decide it
CUT_OFF_FACTOR = 1.5  # a peer that takes this much longer than a right peer cannot win
_COLLECTION_RUNS = {}  # a peer goes through a collection once, however many rows compare with it


class Standing(NamedTuple):
    """How one contestant did. Without ``finished``, ``seconds`` is the time at which it was cut off."""

    name: str
    seconds: float
    finished: bool
    error: float  # the largest, over the cases that were not missed
    misses: list[str]
    right: bool
    case_seconds: dict
    case_iterations: dict


def race(area, job_index, seed=0, size=None, *, with_peers=True, longest=LONGEST_SECONDS, note=print):
    """Our `Standing`, then those of the installed peers. ``note`` hears what was skipped or went wrong."""
    job = jobs_of(area)[job_index]
    variants = list(job.cases) or [size]
    runs, cap = [], longest
    for index, call in enumerate([job.ours, *job.peers] if with_peers else [job.ours]):
        key = (job.name, call.name, seed, cap)
        try:
            timings = _COLLECTION_RUNS.get(key) or run_contestant(
                area, job_index, index, seed, variants, cap if index else LONGEST_SECONDS
            )
        except UnavailableError as error:
            if index == 0:
                raise
            note(f"{call.name} is skipped: {error}")
            continue
        if job.cases and index:
            _COLLECTION_RUNS[key] = timings
        for problem in {timing.problem for timing in timings} - {""}:
            note(f"{call.name} failed on {job.title}: {problem}")
        runs.append((call.name, cap, timings))
        standings = _standings(job, variants, runs)
        if not job.cases and (rival := fastest_peer(standings)):
            cap = min(longest, CUT_OFF_FACTOR * rival.seconds)
    return standings


def fastest_peer(standings):
    """The fastest right peer, else the one that ran longest before it was cut off, else None."""
    right = [peer for peer in standings[1:] if peer.right]
    cut_off = [peer for peer in standings[1:] if not peer.finished]
    return min(right or cut_off, key=lambda peer: peer.seconds, default=None)


def _standings(job, variants, runs):
    by_variant = zip(*(timings for _, _, timings in runs), strict=True)
    errors = np.array([_errors(timings, job.scale) for timings in by_variant]).T
    return [_standing(job, variants, *run, error) for run, error in zip(runs, errors, strict=True)]


def _errors(timings, scale):
    """Each contestant's relative error on one variant; inf where it has no feasible answer."""
    answered = [timing for timing in timings if np.isfinite(timing.score).all()]
    if not answered:
        return [np.inf] * len(timings)
    if answered[0].optimum is not None:
        best = answered[0].optimum
    elif np.ndim(answered[0].score):
        best = next((timing for timing in answered if timing is not timings[0]), answered[0]).score
    else:
        best = min(timing.score for timing in answered)
    size = max(np.max(np.abs(best)), scale, np.finfo(float).tiny)
    return [
        np.max(np.abs(timing.score - np.asarray(best))) / size if np.isfinite(timing.score).all() else np.inf
        for timing in timings
    ]


def _standing(job, variants, name, cap, timings, errors):
    seconds, right = np.array([timing.seconds for timing in timings]), errors <= TOLERANCE
    if not job.cases:
        finished = bool(np.isfinite(seconds[0]) or timings[0].problem)
        return Standing(
            name, seconds[0] if finished else cap, finished, errors[0], [], bool(right[0]), {}, {}
        )
    right &= seconds <= LONGEST_SECONDS
    seconds = np.where(right, seconds, LONGEST_SECONDS)
    mean = np.exp(np.log(seconds + SHIFT_SECONDS).mean()) - SHIFT_SECONDS
    misses = [case for case, solved in zip(variants, right, strict=True) if not solved]
    by_case = dict(zip(variants, seconds, strict=True))
    iterations = {case: timing.iterations for case, timing in zip(variants, timings, strict=True)}
    error = errors[right].max(initial=0)
    return Standing(name, mean, True, error, misses, bool(right.any()), by_case, iterations)
