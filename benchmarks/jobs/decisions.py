"""Closed-form detectors and the use of a detector, against NumPy that checks the same input."""

import json
from functools import partial

import numpy as np

import convexdet as cd
from benchmarks.job import Call, Job, peer
from benchmarks.jobs.detection import errors, overlapping


def numpy_job(name, shape, make, ours, theirs, score=lambda data, answer: 1.0 * answer, goal=2):
    return Job(name, shape, make, Call(ours), [peer("NumPy", "numpy", theirs)], score, goal=goal)


def checked(models):
    models = np.asarray(models)
    if not (models.min() >= 0 and abs(np.ones(models.shape[-2]) @ models - 1).max() <= 1e-6):
        raise ValueError("the columns are no distributions")
    return models


def numpy_bayes(data):
    return np.eye(data.P.shape[1])[(data.P * data.prior).argmax(axis=1)].T


def bayes_job(n, m):
    return numpy_job(
        "Bayes detector",
        f"{n:,}×{m}",
        lambda rng: overlapping(rng, n, m) | {"prior": rng.dirichlet(np.full(m, 5))},
        lambda data: cd.bayes_detector(data.P, data.prior).T,
        numpy_bayes,
        lambda data, T: errors(data, T)[0] @ data.prior,
        goal=1,
    )


def numpy_ratio_test(data):
    P = checked(data.P)
    is_null = P[:, 0] > 2 * P[:, 1]
    return np.array([is_null, ~is_null], float) @ P


def closed_form_jobs(n):
    yield numpy_job(
        "likelihood-ratio detector and its D",
        f"{n:,} outcomes",
        partial(overlapping, n=n, m=2),
        lambda data: cd.likelihood_ratio_detector(data.P, 2).D,
        numpy_ratio_test,
    )
    yield numpy_job(
        "maximum-likelihood detector and its D",
        f"{n:,}×4",
        partial(overlapping, n=n, m=4),
        lambda data: cd.ml_detector(data.P).D,
        lambda data: np.eye(4)[checked(data.P).argmax(axis=1)].T @ data.P,
    )


def numpy_worst_case(data):
    D = data.detector.T @ checked(data.models)
    return np.where(np.eye(D.shape[1]), D.min(axis=0), D.max(axis=0))


def judging_jobs(n, scenarios):
    def make(rng):
        data = overlapping(rng, n, 4, scenarios)
        return data | {"detector": cd.minimax_detector(data["P"])}

    yield numpy_job(
        "worst case of a detector",
        f"{n:,}×4, {scenarios} scenarios",
        make,
        lambda data: data.detector.worst_case(data.models),
        numpy_worst_case,
    )
    yield numpy_job(
        "evaluating a detector",
        f"{n:,}×4",
        make,
        lambda data: data.detector.evaluate(data.P),
        lambda data: data.detector.T @ checked(data.P),
    )


def observations(rng, bins, size, design=cd.ml_detector):
    detector, edges = design(overlapping(rng, bins, 4)["P"]), np.linspace(-3, 3, bins - 1)
    return {
        "x": rng.normal(size=size),
        "outcomes": rng.integers(bins, size=size),
        "edges": edges,
        "detector": detector,
        "binned": detector.binned(edges),
        "table": np.where(detector.T.max(axis=0) == 1, detector.T.argmax(axis=0), -1),
        "sums": detector.T.cumsum(axis=0)[:-1],
    }


def numpy_decisions(data):
    """Draws only where the table leaves the decision open. It refuses large outcomes by itself."""
    if data.outcomes.min() < 0:
        raise ValueError("an outcome is negative")
    decisions = data.table[data.outcomes]
    if len(places := np.flatnonzero(decisions < 0)):
        draws = np.random.default_rng(0).random(len(places))
        decisions[places] = (draws >= data.sums[:, data.outcomes[places]]).sum(axis=0)
    return decisions


def numpy_binned_decisions(data):
    if np.isnan(data.x).any():
        raise ValueError("a measurement is NaN")
    return data.table[data.edges.searchsorted(data.x)]


def deciding_jobs(bins, size):
    shape, make = f"{size:,} in {bins:,} bins", partial(observations, bins=bins, size=size)
    yield numpy_job(
        "randomized decisions",
        shape,
        partial(make, design=cd.minimax_detector),
        lambda data: data.detector.decide(data.outcomes, 0),
        numpy_decisions,
    )
    yield numpy_job(
        "deciding measurements",
        shape,
        make,
        lambda data: data.binned.decide(data.x),
        numpy_binned_decisions,
    )
    yield numpy_job(
        "counting in bins",
        shape,
        make,
        lambda data: cd.bin_counts(data.x, data.edges),
        lambda data: np.diff(np.sort(data.x).searchsorted(data.edges, "right"), prepend=0, append=size),
    )


def numpy_discretize(data):
    """Each tail from its own end, so that both keep their digits."""
    columns, edges = [], np.concatenate([[-np.inf], data.edges, [np.inf]])
    for law in data.laws:
        below, above = law.cdf(edges), law.sf(edges)
        columns.append(np.where(below[1:] < 0.5, below[1:] - below[:-1], above[:-1] - above[1:]))
    return np.column_stack(columns)


def discretize_job(bins):
    def make(rng):
        from scipy.stats import norm

        return {
            "laws": [norm(*each) for each in rng.uniform(1, 2, (4, 2))],
            "edges": np.linspace(-9, 9, bins - 1),
        }

    return numpy_job(
        "discretizing",
        f"{bins:,}×4",
        make,
        lambda data: cd.discretize(data.laws, data.edges),
        numpy_discretize,
    )


def through_plain_json(data):
    names = "T", "D", "error_probabilities", "least_favorable_prior", "least_favorable_P"
    text = json.dumps({name: getattr(data.detector, name).tolist() for name in names})
    return {name: np.array(value) for name, value in json.loads(text).items()}["T"]


def storage_job(n):
    return numpy_job(
        "a detector to JSON and back",
        f"{n:,}×4",
        lambda rng: {"detector": cd.minimax_detector(overlapping(rng, n, 4)["P"])},
        lambda data: cd.Detector.from_json(data.detector.to_json()).T,
        through_plain_json,
    )


JOBS = [
    bayes_job(100, 4),
    bayes_job(1_000_000, 4),
    *closed_form_jobs(100),
    *closed_form_jobs(100_000),
    *judging_jobs(100, 5),
    *judging_jobs(10_000, 20),
    *deciding_jobs(20, 100),
    *deciding_jobs(200, 1_000_000),
    discretize_job(100),
    discretize_job(10_000),
    storage_job(1000),
]
