import numpy as np
import pytest
from scipy.stats import norm

import convexdet as cd
from tests.detection import problems, reference
from tests.detection.reference import LECTURE_P

SIGMAS = np.linspace(0.5, 3, 251)


def exact_cost(detector, edges, sigma):
    """Of a binned detector, from the normal distributions themselves."""
    limits = np.r_[-np.inf, edges, np.inf][:, None]
    null, signal = norm.cdf(limits / sigma), norm.cdf((limits - 5) / np.sqrt(8 + sigma**2))
    return (detector.T[1] @ np.diff(null, axis=0) + detector.T[0] @ np.diff(signal, axis=0)) / 2


@pytest.mark.parametrize(
    ("criterion", "summary", "figure"), [("grm", np.max, 0.01585), ("mad", np.mean, 0.00597)]
)
def test_the_paper_s_regrets_are_cut(criterion, summary, figure):
    edges = np.linspace(-15, 20, 1399)
    limits = np.r_[-np.inf, edges, np.inf][:, None]
    models = np.diff(norm.cdf(limits, [0, 5], np.sqrt(SIGMAS[:, None, None] ** 2 + [0, 8])), axis=1).clip(0)
    detector = cd.regret_detector(models, criterion=criterion)
    assert detector.objective == pytest.approx(summary(detector.regret))
    assert detector.objective == pytest.approx(figure, abs=5e-6)
    regret = exact_cost(detector, edges, SIGMAS) - cd.gaussian_detection_cost()(SIGMAS, SIGMAS)
    assert summary(regret) == pytest.approx(figure, abs=1e-4)
    assert detector.report.iterations <= 60


@pytest.mark.parametrize("criterion", ["grm", "minimax", "mad", "med"])
@pytest.mark.parametrize("n", [7, 120])
def test_each_criterion_with_priors_and_a_loss(criterion, n):
    rng = np.random.default_rng(n)
    models = np.array([problems.model(rng, "heavy-tailed", n, 3) for _ in range(5)])
    prior, loss, weights = rng.dirichlet(np.ones(3), 5), rng.normal(size=(3, 3)), rng.dirichlet(np.ones(5))
    detector = cd.regret_detector(models, criterion=criterion, prior=prior, loss=loss, weights=3 * weights)
    prices = np.einsum("sj,ij,skj->sik", prior, loss, models)
    rows, bayes = prices.reshape(5, -1), prices.min(axis=1).sum(axis=1)
    offsets = 0 * bayes if criterion == "minimax" else bayes
    if criterion in ("mad", "med"):
        mean = weights[None] if criterion == "med" else np.full((1, 5), 0.2)
        rows, offsets = mean @ rows, mean @ bayes
    level = -np.ones((len(rows), 1))
    best = reference.solve_rows(3, n, np.arange(3 * n + 1) == 3 * n, np.hstack([rows, level]), offsets)[-1]
    assert detector.objective == pytest.approx(best, rel=1e-7)
    np.testing.assert_allclose(detector.regret, (prices * detector.T).sum(axis=(1, 2)) - bayes, atol=1e-14)


def test_a_wholly_unknown_prior_gives_the_minimax_test():
    first = np.linspace(0, 1, 301)
    for scenarios in (LECTURE_P, [LECTURE_P] * 301):
        detector = cd.regret_detector(scenarios, prior=np.c_[first, 1 - first])
        np.testing.assert_allclose(detector.T, cd.minimax_detector(LECTURE_P).T, atol=1e-12)


def test_one_scenario_leaves_no_regret():
    P = problems.model(np.random.default_rng(0), "gaussian", 500, 3)
    assert cd.regret_detector([P]).objective <= 1e-14


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"criterion": "best"}, "criterion must be one of"),
        ({"criterion": "med"}, "needs weights"),
        ({"criterion": "med", "weights": [1, -1]}, r"weights\[1\] is -1"),
        ({"criterion": "med", "weights": norm()}, "a number for each scenario"),
        ({"prior": np.ones((3, 2))}, r"prior must have shape \(2,\) or \(2, 2\)"),
        ({"prior": [[1, 1], [0, 0]]}, r"prior\[1\] must not be all zero"),
        ({"loss": [0, 1]}, "loss must have shape"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        cd.regret_detector([LECTURE_P] * 2, **arguments)
