"""Detectors over sets, where a solve is hard to finish or is stopped."""

import pickle

import numpy as np
import pytest

import convexdet as cd

X = np.linspace(-1, 1, 12)
FREE = cd.DistributionSet(X)
NOMINAL = np.exp(2 * X) / np.exp(2 * X).sum()
SETS = {
    "moments": [FREE.with_mean(0.3, 0.4).with_expectation(X**2, 0.2, 0.3), FREE.with_mean(-0.9, -0.5)],
    "curved": [FREE.with_max_kl(NOMINAL, 0.1).with_mean(0.3, 0.5), FREE.with_mean(-0.9, -0.5)],
}
DESIGNS = {
    "robust": cd.robust_detector,
    "alarm": lambda sets, **options: cd.neyman_pearson(sets, 0.1, **options),
    "limited": lambda sets, **options: cd.design_detector(sets, min_detection=[0.5, 0], **options),
}


def with_zeros(rng, n):
    p = rng.dirichlet(np.full(n, 2.0))
    p[rng.permutation(n)[: n // 3]] = 0.0
    return p / p.sum()


@pytest.mark.parametrize("false_alarm", [1e-6, 1e-8])
@pytest.mark.parametrize("n", [3, 5, 12])
@pytest.mark.parametrize("draw", [with_zeros, lambda rng, n: rng.dirichlet(np.full(n, 0.5))])
def test_rare_false_alarms_over_a_kl_ball_are_proved(draw, n, false_alarm):
    free = cd.DistributionSet(range(n))
    for seed in range(12):
        rng = np.random.default_rng(seed)
        sets = [free.with_max_kl(draw(rng, n), 0.01), free.with_contamination(draw(rng, n), 0.05)]
        detector = cd.neyman_pearson(sets, false_alarm)
        P = detector.least_favorable_P
        assert all(known.contains(p) for known, p in zip(sets, P.T, strict=True))
        assert detector.D[1, 0] <= false_alarm * (1 + 1e-8)
        assert detector.objective == pytest.approx(cd.neyman_pearson(P, false_alarm).objective, abs=1e-7)


@pytest.mark.parametrize(
    ("kind", "design"), [(k, d) for k in SETS for d in DESIGNS if (k, d) != ("curved", "limited")]
)
def test_a_stop_at_any_iteration_raises_with_a_truthful_detector(kind, design):
    sets, solve = SETS[kind], DESIGNS[design]
    finished = solve(sets)
    for options in [{"time_limit": 0}, *({"max_iter": k} for k in range(finished.report.iterations))]:
        with pytest.raises(cd.ConvergenceError, match=next(iter(options))) as stop:
            solve(sets, **options)
        partial = pickle.loads(pickle.dumps(stop.value)).partial
        assert partial.T.min() >= 0
        assert partial.T.sum(axis=0) == pytest.approx(1)
        assert partial.worst_case(sets) == pytest.approx(partial.D, abs=1e-7)
    assert partial.objective == pytest.approx(finished.objective, abs=1e-6)


def test_a_stop_on_groups_of_outcomes_gives_a_detector_for_all_outcomes():
    x = np.linspace(-1, 1, 500)
    free = cd.DistributionSet(x).with_band(0.5 / len(x), 2 / len(x))
    with pytest.raises(cd.ConvergenceError) as stop:
        cd.robust_detector([free.with_mean(0.1, 0.2), free.with_mean(-0.2, -0.1)], max_iter=2)
    assert stop.value.partial.T.shape == (2, len(x))
