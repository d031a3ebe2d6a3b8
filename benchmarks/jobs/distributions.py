"""Queries of a set of distributions. Building the set is timed too."""

from functools import partial
from types import SimpleNamespace

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy import sparse
from scipy.special import entr, xlogy

import convexdet as cd
from benchmarks.job import Call, Job, peer
from benchmarks.jobs.sets import clopper_pearson
from benchmarks.lp_peers import LP, highs, highs_model, piqp

FEASIBLE = 1e-6


def mixture(rng, x):
    """Three bumps on a low floor."""
    bumps = np.exp(-0.5 * ((x[:, None] - rng.uniform(-0.8, 0.8, 3)) / rng.uniform(0.1, 0.3, 3)) ** 2)
    p = bumps @ rng.uniform(0.5, 1, 3) + 0.02
    return p / p.sum()


def moments(rng, points, limits):
    """Intervals around the polynomial moments and tail probabilities of a mixture."""
    x, tails = np.linspace(-1, 1, points), limits // 4
    F = np.vstack([chebvander(x, limits - tails).T[1:], x < rng.uniform(-0.6, 0.6, (tails, 1))])
    truth = mixture(rng, x)
    below, above = rng.uniform(0.002, 0.03, (2, limits))
    counts = rng.multinomial(5 * points, np.roll(truth, points // 10))
    return {
        "x": x,
        "F": F,
        "lower": F @ truth - below,
        "upper": F @ truth + above,
        "truth": truth,
        "counts": counts,
    }


def known(data):
    result = cd.DistributionSet(data.x)
    for f, lower, upper in zip(data.F, data.lower.tolist(), data.upper.tolist(), strict=True):
        result = result.with_expectation(f, lower, upper)
    return result


def scored(objective):
    def score(data, p):
        z = data.F @ p
        miss = max((data.lower - z).max(), (z - data.upper).max(), abs(p.sum() - 1), -p.min())
        return objective(data, np.maximum(p, 0)) if miss <= FEASIBLE else np.inf

    return score


def dual_by_lbfgsb(data):
    from scipy.optimize import minimize

    k = len(data.F)

    def tilted(y):
        logits = (y[:k] - y[k:]) @ data.F
        weights = np.exp(logits - logits.max())
        return weights / weights.sum(), logits.max() + np.log(weights.sum())

    def dual(y):
        p, normalizer = tilted(y)
        z = data.F @ p
        return normalizer - y[:k] @ data.lower + y[k:] @ data.upper, np.append(z - data.lower, data.upper - z)

    options = {"ftol": 0, "gtol": 0.1 * FEASIBLE}
    return tilted(minimize(dual, np.zeros(2 * k), jac=True, bounds=[(0, None)] * (2 * k), options=options).x)[
        0
    ]


def by_cvxpy(objective, more=lambda cp, data, p: []):
    def solve(data):
        import cvxpy as cp

        p = cp.Variable(len(data.x), nonneg=True)
        limits = [cp.sum(p) == 1, data.F @ p >= data.lower, data.F @ p <= data.upper, *more(cp, data, p)]
        cp.Problem(cp.Minimize(objective(cp, data, p)), limits).solve(cp.CLARABEL)
        return p.value

    return peer("cvxpy, Clarabel", "cvxpy", solve)


def warm_highs(data):
    import highspy

    n, engine = len(data.x), highspy.Highs()
    engine.setOptionValue("output_flag", False)
    engine.setOptionValue("simplex_strategy", 4)  # primal: a change of cost leaves the basis feasible
    A = np.vstack([np.ones(n), data.F])
    return engine, highs_model(LP(np.zeros(n), A, np.append(1, data.lower), np.append(1, data.upper)))


def envelope_by_highs(prepared):
    engine, model = prepared
    bounds = np.empty((2, model.num_col_))
    for side, sign in zip(bounds, (1.0, -1.0), strict=True):
        engine.passModel(model)
        for i in range(len(side)):
            engine.changeColCost(i, sign)
            engine.run()
            side[i] = sign * engine.getObjectiveValue()
    return bounds


def query(name, points, limits, ask, objective, peers, **fields):
    return Job(
        name,
        f"{points:,} points, {limits} limits",
        lambda rng, size=points: moments(rng, size, limits),
        Call(lambda data: ask(known(data), data), lambda result, data: getattr(result, "argmin", result).p),
        peers,
        scored(objective),
        **fields,
    )


def max_entropy(points, limits, **fields):
    peers = [peer("SciPy L-BFGS-B on the dual", "scipy.optimize", dual_by_lbfgsb)]
    peers += [by_cvxpy(lambda cp, data, p: -cp.sum(cp.entr(p)))] if points <= 1000 else []
    return query(
        "maximum entropy",
        points,
        limits,
        lambda s, data: s.max_entropy(),
        lambda data, p: -entr(p).sum(),
        peers,
        **fields,
    )


def cdf_bounds(points, limits):
    return Job(
        "CDF bounds",
        f"{points:,} points, {limits} limits",
        partial(moments, points=points, limits=limits),
        Call(lambda data: known(data).cdf_bounds(), lambda result, data: np.array(result)),
        [peer("HiGHS, warm simplex", "highspy", envelope_by_highs, setup=warm_highs)],
        lambda data, bounds: bounds,
        goal=10,
        headline=True,
        scale=1.0,
    )


def over_masses(data, cost):
    return LP(
        cost, np.vstack([np.ones(len(data.x)), data.F]), np.append(1, data.lower), np.append(1, data.upper)
    )


def over_cdf(data, cost):
    """The variables are the CDF's values, so that the limits from samples are bounds."""
    n, (lower, upper) = len(data.x), clopper_pearson(data.samples)
    steps = sparse.eye(n) - sparse.eye(n, k=-1)
    A = sparse.vstack([steps, sparse.csr_array(data.F @ steps)])
    rows = np.append(np.zeros(n), data.lower), np.append(np.full(n, np.inf), data.upper)
    return LP(cost @ steps, A, *rows, np.append(lower, 1), np.append(upper, 1))


def both_ends(solver, f, program=over_masses):
    """A peer that solves the linear programs for the least and the most of E f."""
    ends = [solver(lambda data, sign=sign: program(data, sign * f(data))) for sign in (1.0, -1.0)]
    return peer(
        ends[0].name,
        ends[0].needs,
        lambda prepared: [each.solve(part) for each, part in zip(ends, prepared, strict=True)],
        lambda results, data: [program(data, f(data)).c @ ends[0].answer(each, data) for each in results],
        lambda data: [each.setup(data) for each in ends],
    )


def bound_job(points, limits, f):
    solvers = partial(highs, presolve="off"), piqp
    return Job(
        "bounds on a probability",
        f"{points:,} points, {limits} limits",
        partial(moments, points=points, limits=limits),
        Call(lambda data: known(data).bound(f(data))),
        [both_ends(solver, f) for solver in solvers],
        lambda data, bounds: np.array(bounds),
        scale=1.0,
    )


def conditional_job(points, limits):
    def event(data):
        return 1.0 * (data.x > 0.5)

    def over_scaled_masses(data, cost):
        """The masses over P(x > 0), after Charnes and Cooper."""
        A = np.vstack([data.x > 0, data.F - data.lower[:, None], data.upper[:, None] - data.F])
        return LP(cost, A, np.eye(len(A))[0], np.append(1, np.full(2 * limits, np.inf)))

    return Job(
        "bounds on a conditional probability",
        f"{points:,} points, {limits} limits",
        partial(moments, points=points, limits=limits),
        Call(lambda data: known(data).conditional_bound(data.x > 0.5, data.x > 0)),
        [both_ends(solver, event, over_scaled_masses) for solver in (partial(highs, presolve="off"), piqp)],
        lambda data, bounds: np.array(bounds),
        scale=1.0,
    )


def sampled_bound_job(points, limits):
    """As for the peers, the limits from the samples are found before the clock starts."""

    def make(rng):
        data = moments(rng, points, limits)
        return data | {"samples": rng.multinomial(10 * points, data["truth"]), "f": np.sin(5 * data["x"])}

    def prepared(data):
        return data, cd.DistributionSet(data.x).with_samples(data.samples)

    def ours(both):
        data, sampled = both
        return sampled.with_linear(data.F, data.lower, data.upper).bound(data.f)

    return Job(
        "bounds from samples and moments",
        f"{points:,} points, {limits} limits",
        make,
        Call(ours, setup=prepared),
        [both_ends(solver, lambda data: data.f, over_cdf) for solver in (piqp, highs)],
        lambda data, bounds: np.array(bounds),
        scale=1.0,
    )


def sample_job(points, draws):
    def make(rng):
        data = SimpleNamespace(**moments(rng, points, 4))
        return {"x": data.x, "found": known(data).max_entropy()}

    return Job(
        "sampling a distribution",
        f"{draws:,} draws, {points:,} points",
        make,
        Call(lambda data: data.found.sample(draws, 0)),
        [peer("NumPy", "numpy", lambda data: np.random.default_rng(0).choice(data.x, draws, p=data.found.p))],
        lambda data, sample: sample,
    )


def contains_job(points, limits):
    """The set is built before the clock starts, as the peer's matrix is."""

    def by_numpy(data):
        p, z = data.truth, data.F @ data.truth
        is_pmf = p.min() >= -FEASIBLE and abs(p.sum() - 1) <= FEASIBLE
        return is_pmf and (z >= data.lower - FEASIBLE).all() and (z <= data.upper + FEASIBLE).all()

    return Job(
        "membership of a set",
        f"{points:,} points, {limits} limits",
        partial(moments, points=points, limits=limits),
        Call(lambda both: both[0].contains(both[1]), setup=lambda data: (known(data), data.truth)),
        [peer("NumPy", "numpy", by_numpy)],
        lambda data, is_member: np.array([float(is_member)]),
    )


def other_queries(points, limits):
    def job(name, ask, objective, stated, more=lambda cp, data, p: []):
        return query(name, points, limits, ask, objective, [by_cvxpy(stated, more)], scale=1.0)

    def tail(data):
        return 1.0 * (data.x > 0.5)

    yield job(
        "maximum likelihood in a set",
        lambda s, data: s.max_likelihood(data.counts),
        lambda data, p: -xlogy(data.counts, p).sum() / data.counts.sum(),
        lambda cp, data, p: -data.counts[data.counts > 0] / data.counts.sum() @ cp.log(p[data.counts > 0]),
    )
    yield job(
        "maximum entropy in a band",
        lambda s, data: s.with_band(0.8 * data.truth, 1.2 * data.truth).max_entropy(),
        lambda data, p: -entr(p).sum(),
        lambda cp, data, p: -cp.sum(cp.entr(p)),
        lambda cp, data, p: [p >= 0.8 * data.truth, p <= 1.2 * data.truth],
    )
    yield job(
        "least divergence",
        lambda s, data: s.min_kl(data.truth[::-1]),
        lambda data, p: xlogy(p, p / data.truth[::-1]).sum(),
        lambda cp, data, p: cp.sum(cp.rel_entr(p, data.truth[::-1])),
    )
    yield bound_job(points, limits, tail)
    yield conditional_job(points, limits)
    yield job(
        "bound in a KL ball",
        lambda s, data: s.with_max_kl(data.truth, 0.01).bound(tail(data)),
        lambda data, p: tail(data) @ p,
        lambda cp, data, p: tail(data) @ p,
        lambda cp, data, p: [cp.sum(cp.rel_entr(p, data.truth)) <= 0.01],
    )


JOBS = [
    max_entropy(100, 4, goal=10, headline=True),
    max_entropy(100_000, 20, goal=10, headline=True, sizes=(1000, 10_000, 100_000, 1_000_000)),
    max_entropy(1000, 12),
    cdf_bounds(100, 4),
    cdf_bounds(1000, 12),
    bound_job(10, 4, lambda data: 1.0 * (data.x > 0.5)),
    *other_queries(100, 4),
    *other_queries(5000, 12),
    sampled_bound_job(100, 4),
    sampled_bound_job(2000, 4),
    contains_job(100, 4),
    contains_job(100_000, 20),
    sample_job(1000, 100_000),
]
