"""Each kind of knowledge, stated twice: for a `DistributionSet`, and as cvxpy constraints.

A kind takes the set so far, a member ``c`` that it must keep, and a generator. It returns the smaller set and
a function from cvxpy's (p, mass) to constraints, which are homogeneous so that they serve cones too.
"""

import numpy as np
import pytest
from scipy.stats import beta

import convexdet as cd

cp = pytest.importorskip("cvxpy")


def _between(F, lower, upper):
    return lambda p, mass: [F @ p >= lower * mass, F @ p <= upper * mass]


def mean(known, c, rng):
    m = known.support @ c
    return known.with_mean(m, m), lambda p, mass: [known.support @ p == m * mass]


def expectation(known, c, rng):
    f = np.cos(rng.uniform(1, 4) * known.support)
    limits = f @ c - 0.05 * rng.random(), f @ c + 0.05 * rng.random()
    return known.with_expectation(f, *limits), _between(f, *limits)


def probability(known, c, rng):
    event = rng.random(len(c)) < 0.4
    limits = 0.9 * c[event].sum(), min(1.05 * c[event].sum(), 1)
    return known.with_probability(event, *limits), _between(1.0 * event, *limits)


def conditional(known, c, rng):
    event, given = rng.random((2, len(c))) < 0.5
    given[c.argmax()] = True
    share = c[event & given].sum() / c[given].sum()
    low, high = 0.9 * share, min(1.1 * share, 1)
    return known.with_conditional(event, given, low, high), lambda p, mass: [
        (event & given) @ p >= low * (given @ p),
        (event & given) @ p <= high * (given @ p),
    ]


def linear(known, c, rng):
    A = rng.normal(size=(3, len(c)))
    limits = A @ c - 0.1 * rng.random(3), A @ c + 0.1 * rng.random(3)
    return known.with_linear(A, *limits), _between(A, *limits)


def smoothness(known, c, rng):
    A = np.diff(np.eye(len(c)), axis=0)
    limits = A @ c - 0.2 / len(c), A @ c + 0.2 / len(c)
    return known.with_linear(A, *limits), _between(A, *limits)


def band(known, c, rng):
    lower, upper = c * rng.uniform(0.6, 0.9), c * rng.uniform(1.1, 1.5)
    return known.with_band(lower, upper), lambda p, mass: [p >= lower * mass, p <= upper * mass]


def contamination(known, c, rng):
    epsilon = rng.uniform(0.01, 0.1)
    return known.with_contamination(c, epsilon), lambda p, mass: [p >= (1 - epsilon) * c * mass]


def total_variation(known, c, rng):
    radius = rng.uniform(0.01, 0.1)
    return known.with_total_variation(c, radius), lambda p, mass: [
        cp.norm1(p - c * mass) <= 2 * radius * mass
    ]


def samples(known, c, rng):
    counts = np.diff((2000 * c.cumsum()).round(), prepend=0)
    below, tail = counts.cumsum()[:-1], 0.05 / (len(c) - 1) / 2
    lower = np.nan_to_num(beta.ppf(tail, below, 2001 - below), nan=0.0)
    upper = np.nan_to_num(beta.isf(tail, below + 1, 2000 - below), nan=1.0)
    return known.with_samples(counts), lambda p, mass: [
        cp.cumsum(p)[:-1] >= lower * mass,
        cp.cumsum(p)[:-1] <= upper * mass,
    ]


def min_variance(known, c, rng):
    x = known.support
    least = rng.uniform(0.7, 0.98) * (x**2 @ c - (x @ c) ** 2)
    return known.with_min_variance(least), lambda p, mass: [
        cp.quad_over_lin(x @ p, mass) <= x**2 @ p - least * mass
    ]


def min_entropy(known, c, rng):
    nats = -rng.uniform(0.9, 0.99) * c[c > 0] @ np.log(c[c > 0])
    return known.with_min_entropy(nats), lambda p, mass: [
        cp.sum(cp.rel_entr(p, mass * np.ones(len(c)))) <= -nats * mass
    ]


def max_kl(known, c, rng):
    radius = 10 ** rng.uniform(-3, -1)
    return known.with_max_kl(c, radius), lambda p, mass: [cp.sum(cp.rel_entr(p, c * mass)) <= radius * mass]


FLAT = [
    mean,
    expectation,
    probability,
    conditional,
    linear,
    smoothness,
    band,
    contamination,
    total_variation,
    samples,
]
CURVED = [min_variance, min_entropy, max_kl]


def bump(x, centre, width=0.4):
    p = np.exp(-0.5 * ((x - centre) / width) ** 2)
    return p / p.sum()


def stated(kinds, x, member, rng):
    """The set with these kinds of knowledge, and the function that gives its cvxpy constraints."""
    known, parts = cd.DistributionSet(x), []
    for kind in kinds:
        known, part = kind(known, member, rng)
        parts.append(part)
    return known, lambda p, mass=1.0: [
        p >= 0,
        cp.sum(p) == mass,
        *(c for part in parts for c in part(p, mass)),
    ]


def least(objective, constraints):
    return cp.Problem(cp.Minimize(objective), constraints).solve(
        cp.CLARABEL, tol_feas=1e-9, tol_gap_rel=1e-9, tol_gap_abs=1e-9
    )
