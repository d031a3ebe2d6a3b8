"""Detectors over sets of distributions. Building the sets is timed too."""

from functools import partial

import numpy as np
from scipy.special import betaincinv

import convexdet as cd
from benchmarks.job import Call, Job, peer

SAMPLES = 100_000


def hypotheses(rng, outcomes, count):
    x = np.linspace(-1, 1, outcomes)
    centres = np.linspace(-0.6, 0.6, count) + rng.normal(0, 0.02, count)
    P = (1 + ((x[:, None] - centres) / rng.uniform(0.3, 0.4, count)) ** 2) ** -3
    return {"x": x, "P": P / P.sum(axis=0)}


def gaussian_hypotheses(rng, outcomes, count):
    """Their tails hold next to no mass."""
    x = np.linspace(-1, 1, outcomes)
    P = np.exp(-0.5 * ((x[:, None] - np.linspace(-0.5, 0.5, count)) / rng.uniform(0.15, 0.25, count)) ** 2)
    return {"x": x, "P": P / P.sum(axis=0)}


def rough_hypotheses(rng, outcomes, count):
    """Neighbouring outcomes are unlike."""
    data = hypotheses(rng, outcomes, count)
    P = data["P"] * rng.gamma(4, size=(outcomes, count))
    return data | {"P": P / P.sum(axis=0)}


def _moment_limits(x, p):
    F = np.array([x, x**2, x**3, x**4])
    return F, F @ p - 0.005, F @ p + 0.005


def _moment_cone(cp, x, p, q, mass):
    F, lower, upper = _moment_limits(x, p)
    return [F @ q >= lower * mass, F @ q <= upper * mass]


def _counts(p):
    return np.random.default_rng(0).multinomial(SAMPLES, p)


def clopper_pearson(counts):
    below, tail = counts.cumsum(), 0.025 / (len(counts) - 1)
    below, total = below[:-1], below[-1]
    lower = np.nan_to_num(betaincinv(below, total - below + 1, tail)) * (below > 0)
    upper = 1 - np.nan_to_num(betaincinv(total - below, below + 1, tail)) * (below < total)
    return lower, upper


def _cdf_cone(cp, x, p, q, mass):
    (lower, upper), sums = clopper_pearson(_counts(p)), cp.cumsum(q)[:-1]
    return [sums >= lower * mass, sums <= upper * mass]


# Each neighbourhood of a nominal p: as a set, and as cvxpy's constraints on q = mass * member.
NEIGHBOURHOODS = {
    "contamination": (
        lambda s, p: s.with_contamination(p, 0.03),
        lambda cp, x, p, q, mass: [q >= 0.97 * p * mass],
    ),
    "bands": (
        lambda s, p: s.with_band(0.85 * p, 1.2 * p),
        lambda cp, x, p, q, mass: [q >= 0.85 * p * mass, q <= 1.2 * p * mass],
    ),
    "overlapping bands": (
        lambda s, p: s.with_band(0.4 * p, 2.2 * p),
        lambda cp, x, p, q, mass: [q >= 0.4 * p * mass, q <= 2.2 * p * mass],
    ),
    "bands and moments": (
        lambda s, p: s.with_band(0.85 * p, 1.2 * p).with_linear(*_moment_limits(s.support, p)),
        lambda cp, x, p, q, mass: [
            q >= 0.85 * p * mass,
            q <= 1.2 * p * mass,
            *_moment_cone(cp, x, p, q, mass),
        ],
    ),
    "total variation": (
        lambda s, p: s.with_total_variation(p, 0.03),
        lambda cp, x, p, q, mass: [cp.sum(cp.pos(q - p * mass)) <= 0.03 * mass],
    ),
    "moments": (lambda s, p: s.with_linear(*_moment_limits(s.support, p)), _moment_cone),
    "samples": (lambda s, p: s.with_samples(_counts(p)), _cdf_cone),
    "KL balls": (
        lambda s, p: s.with_max_kl(p, 0.01),
        lambda cp, x, p, q, mass: [cp.sum(cp.rel_entr(q, p * mass)) <= 0.01 * mass],
    ),
}


def robust(kind, count, outcomes=2000, family=hypotheses, note=""):
    around, cone = NEIGHBOURHOODS[kind]

    def ours(data):
        return cd.robust_detector([around(cd.DistributionSet(data.x), p) for p in data.P.T])

    def theirs(data):
        import cvxpy as cp

        Q, masses = cp.Variable((outcomes, count), nonneg=True), cp.Variable(count, nonneg=True)
        limits = [cp.sum(Q, axis=0) == masses, cp.sum(masses) == outcomes]
        for j, p in enumerate(data.P.T):
            limits += cone(cp, data.x, p, Q[:, j], masses[j])
        return 1 - cp.Problem(cp.Minimize(cp.sum(cp.max(Q, axis=1))), limits).solve(cp.CLARABEL) / outcomes

    return Job(
        f"robust detector over {kind}",
        f"{outcomes:,}×{count}{note}",
        partial(family, outcomes=outcomes, count=count),
        Call(ours, lambda detector, data: detector.worst_error),
        [peer("cvxpy, Clarabel", "cvxpy", theirs)],
        lambda data, error: np.array([error]),
        goal=5,
        scale=1.0,
    )


def least_mse(outcomes, count=4):
    around, values = NEIGHBOURHOODS["moments"][0], np.arange(count)

    def ours(data):
        sets = [around(cd.DistributionSet(data.x), p) for p in data.P.T]
        return cd.design_detector(sets, loss="mse", values=values).objective

    def theirs(data):
        import cvxpy as cp

        Q, masses = cp.Variable((outcomes, count), nonneg=True), cp.Variable(count, nonneg=True)
        limits = [cp.sum(Q, axis=0) == masses, cp.sum(masses) == outcomes]
        for j, p in enumerate(data.P.T):
            limits += _moment_cone(cp, data.x, p, Q[:, j], masses[j])
        risk = cp.sum(cp.min(Q @ (values[:, None] - values) ** 2, axis=1))
        return cp.Problem(cp.Maximize(risk), limits).solve(cp.CLARABEL) / outcomes

    return Job(
        "least mean-square error over moments",
        f"{outcomes:,}×{count}",
        partial(hypotheses, outcomes=outcomes, count=count),
        Call(ours),
        [peer("cvxpy, Clarabel", "cvxpy", theirs)],
        lambda data, risk: np.array([risk]),
        scale=1.0,
    )


JOBS = [
    *(robust(kind, count) for kind in NEIGHBOURHOODS for count in (2, 4)),
    robust("bands and moments", 4, family=gaussian_hypotheses, note=", Gaussian"),
    robust("bands and moments", 4, family=rough_hypotheses, note=", rough"),
    robust("moments", 4, 100),
    robust("moments", 8, 300),
    least_mse(1000),
]
