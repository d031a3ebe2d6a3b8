"""Globally robust design, against the NumPy and SciPy code that a user would write."""

from functools import cache

import numpy as np

import convexdet as cd
from benchmarks.job import Call, Job, peer


def scipy_cost(sigma_assumed, variance_assumed, sigma, variance):
    """The paper's cost, from the roots of the log-likelihood ratio and ``scipy.stats.norm``."""
    from scipy.stats import norm

    null, signal = sigma_assumed**2, sigma_assumed**2 + variance_assumed
    a, b, c = 1 / null - 1 / signal, 10 / signal, -25 / signal - np.log(signal / null)
    root, spread = np.sqrt(b * b - 4 * a * c), np.sqrt(variance + sigma**2)
    lower, upper = (-b - root) / (2 * a), (-b + root) / (2 * a)
    miss = norm.cdf((upper - 5) / spread) - norm.cdf((lower - 5) / spread)
    return (norm.cdf(lower / sigma) + norm.sf(upper / sigma) + miss) / 2


def appendix_b(rng, size=251):
    from scipy.stats import norm

    return {"sigma": np.linspace(0.5, 3, size), "laws": [*(norm(mean, 0.25) for mean in (1.5, 1, 2.5)), None]}


def our_tables(data):
    cost = cd.gaussian_detection_cost()
    return [list(cd.compare_criteria(cost, data.sigma, law).expected_costs.values()) for law in data.laws]


def tables_from_costs(costs, data):
    regrets, tables = costs - np.diag(costs), []
    for law in data.laws:
        weights = np.ones(len(costs)) if law is None else law.pdf(data.sigma)
        values = [costs.max(axis=1), regrets.max(axis=1), regrets.sum(axis=1), regrets @ weights]
        tables.append(costs[np.argmin(values, axis=1)] @ weights / weights.sum())
    return tables


def two_parameters(rng, size):
    axes = np.linspace(0.5, 3, size), np.linspace(4, 12, size)
    return {"grid": np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)}


def largest_regret(data, design):
    truths = data.grid.T
    return (scipy_cost(*design, *truths) - scipy_cost(*truths, *truths)).max()


def every_design(data):
    truths = data.grid.T
    optimal, blocks = scipy_cost(*truths, *truths), np.array_split(data.grid, len(data.grid) // 16)
    worst = [(scipy_cost(*block.T[:, :, None], *truths) - optimal).max(axis=1) for block in blocks]
    return data.grid[np.concatenate(worst).argmin()]


def two_parameter_job(size):
    return Job(
        "GRM, two parameters",
        f"{size}×{size} grid",
        lambda rng: two_parameters(rng, size),
        Call(
            lambda data: cd.globally_robust(cd.gaussian_detection_cost(signal_variance=None), data.grid),
            lambda result, data: result.design,
        ),
        [peer("SciPy, every design", "scipy.stats", every_design)],
        largest_regret,
        memory=True,
    )


def scalar_search(data):
    from scipy.optimize import minimize_scalar

    optimal = scipy_cost(data.scan, 8, data.scan, 8)

    def worst(design):
        return (scipy_cost(design, 8, data.scan, 8) - optimal).max()

    return minimize_scalar(worst, bounds=(0.5, 3), options={"xatol": 1e-9}).x


def drifting_counts(drift):
    """Three hypotheses on 50 outcomes, whose spread is the unknown parameter."""
    P = np.exp(-(((np.arange(50.0)[:, None] - [15, 25, 30]) / ([3, 5, 4] * drift ** np.arange(3))) ** 2))
    return P / P.sum(axis=0)


def least_worst_regret(costs, grid):
    return grid[(costs - costs.diagonal()).max(axis=1).argmin()]


def model_costs(grid):
    models = np.array([drifting_counts(drift) for drift in grid])
    wrong = 1 - np.eye(3)[models.argmax(axis=2)]
    return wrong.reshape(len(grid), -1) @ models.reshape(len(grid), -1).T / 3


def mismatch(design, truth):
    return truth + np.log(design / truth) ** 2 * design


def prior_costs(grid):
    """For any two laws whose likelihood ratio rises."""
    from scipy.optimize.elementwise import find_root

    (null, signal), levels = normal_pair(), np.log((1 - grid) / grid)
    threshold = find_root(lambda x, level: signal.logpdf(x) - null.logpdf(x) - level, (-9, 9), args=(levels,))
    return (1 - grid) * null.sf(threshold.x)[:, None] + grid * signal.cdf(threshold.x)[:, None]


def grid_job(name, size, ends, cost, table):
    """Against the whole table of costs in NumPy, without any check."""
    return Job(
        f"GRM, {name}",
        f"{size:,} values",
        lambda rng: {"grid": np.linspace(*ends, size)},
        Call(lambda data: cd.globally_robust(cost(), data.grid).design),
        [peer("NumPy, every design", "scipy.optimize", lambda d: least_worst_regret(table(d.grid), d.grid))],
        lambda data, design: np.array([design]),
    )


def unknown_prior():
    return cd.unknown_prior_cost(normal_pair())


@cache
def normal_pair():
    from scipy.stats import norm

    return norm(0), norm(2)


JOBS = [
    *(
        grid_job(
            "a caller's cost", size, (0.5, 3), lambda: mismatch, lambda grid: mismatch(grid[:, None], grid)
        )
        for size in (20, 1000)
    ),
    grid_job("a caller's model", 100, (0.7, 1.5), lambda: cd.detection_cost(drifting_counts), model_costs),
    grid_job("an unknown prior", 100, (0.05, 0.8), unknown_prior, prior_costs),
    Job(
        "the paper's appendix B",
        "251×251, 4 tables",
        appendix_b,
        Call(our_tables),
        [
            peer(
                "scipy.stats.norm, the costs alone",
                "scipy.stats",
                lambda data: scipy_cost(data.sigma[:, None], 8, data.sigma, 8),
                tables_from_costs,
            )
        ],
        lambda data, tables: np.array(tables),
        goal=5,
    ),
    two_parameter_job(41),
    two_parameter_job(251),
    Job(
        "GRM, continuous parameter",
        "σ from 0.5 to 3",
        lambda rng: {"scan": np.linspace(0.5, 3, 1001)},
        Call(
            lambda data: cd.globally_robust(cd.gaussian_detection_cost(), bounds=(0.5, 3)),
            lambda result, data: result.design,
        ),
        [peer("SciPy minimize_scalar over a scan", "scipy.optimize", scalar_search)],
        lambda data, design: (
            scipy_cost(design, 8, data.scan, 8) - scipy_cost(data.scan, 8, data.scan, 8)
        ).max(),
    ),
]
