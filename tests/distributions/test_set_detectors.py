"""Detectors over sets, against the lecture's program in cvxpy and against Huber's test."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import norm

import convexdet as cd
from benchmarks.jobs import sets as jobs
from tests.distributions import kinds
from tests.distributions.kinds import CURVED, FLAT, bump, cp, least, stated

X = np.linspace(-1, 1, 12)
FREE = cd.DistributionSet(X)
by_kind = pytest.mark.parametrize("kind", FLAT + CURVED, ids=lambda kind: kind.__name__)


def hypotheses(kind, m):
    rng = np.random.default_rng(m)
    mix = [kind] if kind in (kinds.band, kinds.contamination, kinds.total_variation) else [kinds.mean, kind]
    return zip(
        *(stated(mix, X, bump(X, centre, 0.3), rng) for centre in np.linspace(-0.5, 0.5, m)), strict=True
    )


def cones(constraints):
    Q, masses = cp.Variable((len(X), len(constraints))), cp.Variable(len(constraints), nonneg=True)
    return Q, masses, [c for j, part in enumerate(constraints) for c in part(Q[:, j], masses[j])]


def box_risk(costs, lower, upper):
    """The worst expectation of cvxpy's costs over a band, by the lecture's dual."""
    level = cp.Variable()
    return level + lower @ (costs - level) + (upper - lower) @ cp.pos(costs - level)


@by_kind
@pytest.mark.parametrize("m", [2, 3])
def test_the_least_favourable_members_prove_the_minimax_detector(kind, m):
    sets, constraints = hypotheses(kind, m)
    detector = cd.robust_detector(sets)
    P, prior = detector.least_favorable_P, detector.least_favorable_prior
    assert all(known.contains(p) for known, p in zip(sets, P.T, strict=True))
    assert 1 - (P * prior).max(axis=1).sum() == pytest.approx(detector.worst_error, abs=1e-8)
    p = cp.Variable(len(X))
    assert detector.error_probabilities[1] == pytest.approx(
        1 - least(detector.T[1] @ p, constraints[1](p)), abs=1e-6
    )
    assert detector.worst_case(sets) == pytest.approx(detector.D)


@by_kind
def test_neyman_pearson(kind):
    sets, constraints = hypotheses(kind, 2)
    detector, (Q, masses, cone) = cd.neyman_pearson(sets, 0.15), cones(constraints)
    assert detector.D[1, 0] <= 0.15 + 1e-12
    expected = -least(0.15 * masses[0] - cp.sum(cp.min(Q, axis=1)), [*cone, masses[1] == 1])
    assert detector.D[0, 1] == detector.objective == pytest.approx(expected, abs=1e-6)
    assert all(known.contains(p) for known, p in zip(sets, detector.least_favorable_P.T, strict=True))


def test_contamination_gives_hubers_clipped_likelihood_ratio():
    x, epsilon = np.linspace(-4, 5, 90), 0.08
    null, alternative = bump(x, 0, 1), bump(x, 1.5, 1.2)
    ratio = alternative / null
    high = brentq(lambda c: (1 - epsilon) * np.maximum(null, alternative / c).sum() - 1, 1, 1e6)
    low = brentq(lambda c: (1 - epsilon) * np.maximum(alternative, c * null).sum() - 1, 1e-6, 1)
    worst = (1 - epsilon) * np.column_stack(
        [np.maximum(null, alternative / high), np.maximum(alternative, low * null)]
    )
    sets = [cd.DistributionSet(x).with_contamination(p, epsilon) for p in (null, alternative)]
    detector = cd.robust_detector(sets)
    assert detector.worst_error == pytest.approx(cd.minimax_detector(worst).worst_error, abs=1e-12)
    assert (np.diff(detector.T[1, np.argsort(ratio)]) >= 0).all()
    for level in (0.02, 0.2):  # below epsilon, the test randomizes wherever the ratio is clipped
        expected = cd.neyman_pearson(worst, level).objective
        assert cd.neyman_pearson(sets, level).objective == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("kind", [kinds.band, kinds.contamination, kinds.total_variation])
@pytest.mark.parametrize("m", [2, 3])
def test_the_short_cut_agrees_with_the_program(kind, m):
    sets, _ = hypotheses(kind, m)
    quick, general = cd.robust_detector(sets), cd.robust_detector([s.with_mean(-1, 1) for s in sets])
    assert quick.worst_error == pytest.approx(general.worst_error, abs=1e-12)
    assert quick.report.iterations < general.report.iterations


@pytest.mark.parametrize(
    ("m", "design"),
    [
        (2, cd.robust_detector),
        (2, lambda sets: cd.neyman_pearson(sets, 0.02)),
        (3, cd.robust_detector),
        (3, lambda sets: cd.design_detector(sets, prior=[1, 2, 3], min_detection=[0.8, 0, 0])),
    ],
)
def test_the_exchange_method_agrees_with_the_whole_game(m, design):
    x = np.linspace(-1, 1, 320)
    sets = [
        cd.DistributionSet(x).with_mean(c - 0.01, c).with_expectation((x - c) ** 2, None, 0.02)
        for c in np.linspace(-0.6, 0.6, m)
    ]
    sets[0] = sets[0].with_probability(x > 0.9, 0, 0)
    few, whole = design(sets), design([s.with_band(None, 1 - 1e-14) for s in sets])
    assert few.objective == pytest.approx(whole.objective, abs=1e-10)
    assert few.D.sum() - few.D.trace() == pytest.approx(whole.D.sum() - whole.D.trace(), abs=1e-7)


@pytest.mark.filterwarnings("ignore:the sets")
@pytest.mark.parametrize("seed", range(12))
def test_the_taut_path_agrees_with_the_program(seed):
    rng = np.random.default_rng(seed)
    n, level = rng.choice([1, 2, 5, 30]), rng.choice([1e-3, 0.1, 0.7, 1])
    free = cd.DistributionSet(rng.integers(n, size=n))
    sets = [free.with_samples(rng.multinomial(10 ** rng.integers(6), p)) for p in rng.dirichlet([0.3] * n, 2)]
    for design in (cd.robust_detector, lambda sets: cd.neyman_pearson(sets, level)):
        quick, general = design(sets), design([s.with_mean(None, None) for s in sets])
        assert quick.report.iterations == 0
        assert quick.objective == pytest.approx(general.objective, abs=1e-10)
        assert all(known.contains(p) for known, p in zip(sets, quick.least_favorable_P.T, strict=True))
        assert design(list(quick.least_favorable_P[None])).objective == pytest.approx(
            quick.objective, abs=1e-10
        )


@pytest.mark.parametrize("loss", ["error", "mse", "bias"])
@pytest.mark.parametrize("prior", [None, [0.5, 0.3, 0.2]])
def test_designs_with_limits(loss, prior):
    values, nominal = np.array([0.0, 1, 3]), [bump(X, centre, 0.3) for centre in (-0.6, 0, 0.6)]
    sets = [FREE.with_band(0.8 * p, 1.3 * p) for p in nominal]
    detector = cd.design_detector(
        sets, loss=loss, prior=prior, values=values, min_detection=[0.85, 0, 0], max_mae=0.7
    )
    T, deviation = cp.Variable((3, len(X)), nonneg=True), values[:, None] - values

    def risks(matrix):
        return cp.hstack([box_risk(matrix[:, j] @ T, 0.8 * p, 1.3 * p) for j, p in enumerate(nominal)])

    matrices = {"error": [1 - np.eye(3)], "mse": [deviation**2], "bias": [deviation, -deviation]}[loss]
    risk = cp.maximum(risks(matrices[0]), risks(matrices[-1]))
    limits = [cp.sum(T, axis=0) == 1, risks(1 - np.eye(3))[0] <= 0.15, risks(abs(deviation)) <= 0.7]
    assert detector.objective == pytest.approx(
        least(cp.max(risk) if prior is None else risk @ prior, limits), abs=1e-6
    )
    assert detector.D[0, 0] >= 0.85 - 1e-9 and detector.mae(values).max() <= 0.7 + 1e-9


def test_conflicting_limits_are_named():
    sets = [FREE.with_contamination(bump(X, centre), 0.05) for centre in (-0.2, 0.2)]
    with pytest.raises(cd.InfeasibleError, match=r"min_detection\[0\].*max_error\[0, 1\]") as raised:
        cd.design_detector(
            sets, values=[0, 1], min_detection=[0.9, 0], max_error=[[1, 0.1], [1, 1]], max_mse=0.99
        )
    assert raised.value.conflict == ["min_detection", "max_error"]


def test_a_hypothesis_without_weight_is_not_sacrificed():
    P = np.array([[0.6, 0.4, 0, 0], [0.4, 0.6, 0, 0], [0, 0, 0.5, 0.5]])
    sets = [cd.DistributionSet(range(4)).with_band(0.9 * p, 1.1 * p) for p in P]
    assert cd.robust_detector(sets).error_probabilities == pytest.approx([0.44, 0.44, 0])
    balls = [cd.DistributionSet(range(4)).with_max_kl(p, 0.1) for p in P]
    for pair in (sets[1:], balls[1:]):
        assert cd.neyman_pearson(pair, 0.3).error_probabilities == pytest.approx([0, 0], abs=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_no_optimal_detector_has_a_smaller_total_error(seed):
    rng = np.random.default_rng(seed)
    nominal = rng.integers(1, 4, (4, len(X))) * (rng.random((4, len(X))) < 0.6) + np.eye(4, len(X))
    nominal /= nominal.sum(axis=1, keepdims=True)
    nominal[1] = 0.6 * nominal[0] + 0.4 * nominal[1]  # a close pair leaves the others without weight
    detector = cd.robust_detector([FREE.with_band(0.8 * p, 1.3 * p) for p in nominal])
    T = cp.Variable((4, len(X)), nonneg=True)
    limits = [box_risk(1 - T[j], 0.8 * p, 1.3 * p) <= detector.worst_error for j, p in enumerate(nominal)]
    total = sum(box_risk(T[i], 0.8 * p, 1.3 * p) for j, p in enumerate(nominal) for i in range(4) if i != j)
    expected = least(total, [cp.sum(T, axis=0) == 1, *limits])
    assert detector.D.sum() - detector.D.trace() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("m", [2, 4])
def test_moments_on_many_outcomes_are_proved(m):
    x = np.linspace(-1, 1, 2000)
    F = np.array([x, x**2, x**3, x**4])
    moments = [F @ bump(x, centre, 0.2) for centre in np.linspace(-0.6, 0.6, m)]
    sets = [cd.DistributionSet(x).with_linear(F, z - 0.005, z + 0.005) for z in moments]
    detector = cd.robust_detector(sets)
    P, prior = detector.least_favorable_P, detector.least_favorable_prior
    assert all(known.contains(p) for known, p in zip(sets, P.T, strict=True))
    assert 1 - (P * prior).max(axis=1).sum() == pytest.approx(detector.worst_error, abs=1e-10)
    assert detector.report.iterations <= 500 * m**2


@pytest.mark.parametrize("mix", ["bbb", "sss", "sbs", "bb"])  # bands with a mean, and samples
@pytest.mark.parametrize("limited", [False, True])
def test_the_game_on_groups_agrees_with_the_whole(mix, limited):
    x, rng, m = np.linspace(-1, 1, 500), np.random.default_rng(0), len(mix)
    free, sets = cd.DistributionSet(x), []
    for kind, centre in zip(mix, np.linspace(-0.5, 0.5, m), strict=True):
        p = bump(x, centre, 0.25)
        band = free.with_band(0.9 * p, 1.2 * p).with_mean(p @ x - 0.002, p @ x + 0.002)
        sets.append(band if kind == "b" else free.with_samples(rng.multinomial(10**6, p)))
    wishes = {"prior": np.arange(1, m + 1), "min_detection": np.eye(m)[0] * 0.9} if limited else {}
    grouped = cd.design_detector(sets, **wishes)
    whole = cd.design_detector(
        [s.with_total_variation(np.full(500, 0.002), 1) for s in sets[:1]] + sets[1:], **wishes
    )
    assert grouped.objective == pytest.approx(whole.objective, abs=1e-10)
    assert pytest.approx(whole.D, abs=1e-8) == grouped.D
    if not limited:
        P, prior = grouped.least_favorable_P, grouped.least_favorable_prior
        assert all(known.contains(p) for known, p in zip(sets, P.T, strict=True))
        assert 1 - (P * prior).max(axis=1).sum() == pytest.approx(grouped.worst_error, abs=1e-11)


@pytest.mark.parametrize("is_rough", [False, True])
@pytest.mark.parametrize(
    "around",
    [
        lambda s, p, rng: s.with_band(0.3 * p, 2.5 * p),
        lambda s, p, rng: s.with_samples(rng.multinomial(5000, p)),
    ],
    ids=["overlapping bands", "noisy samples"],
)
def test_tied_designs_are_proved_without_the_whole_game(around, is_rough, monkeypatch):
    monkeypatch.delattr("convexdet.detection.set_saddle._whole_game")
    rng = np.random.default_rng(0)
    x = rng.permutation(np.linspace(-1, 1, 1500))
    nominal = [
        bump(x, centre, 0.25) * (1 + is_rough * rng.random(len(x))) for centre in (-0.3, -0.1, 0.1, 0.3)
    ]
    sets = [around(cd.DistributionSet(x), p / p.sum(), rng) for p in nominal]
    detector = cd.robust_detector(sets)
    P, prior = detector.least_favorable_P, detector.least_favorable_prior
    assert all(known.contains(p, 1e-10) for known, p in zip(sets, P.T, strict=True))
    assert 1 - (P * prior).max(axis=1).sum() == pytest.approx(detector.worst_error, abs=1e-11)


@pytest.mark.parametrize("family", [jobs.gaussian_hypotheses, jobs.rough_hypotheses])
def test_bands_with_moments_are_proved_without_the_whole_game(family, monkeypatch):
    data, (around, _) = family(np.random.default_rng(2), 700, 3), jobs.NEIGHBOURHOODS["bands and moments"]
    sets = [around(cd.DistributionSet(data["x"]), p) for p in data["P"].T]
    whole = cd.robust_detector([sets[0].with_total_variation(data["P"][:, 0], 1), *sets[1:]])
    monkeypatch.delattr("convexdet.detection.set_saddle._whole_game")
    detector = cd.robust_detector(sets)
    P, prior = detector.least_favorable_P, detector.least_favorable_prior
    assert all(known.contains(p, 1e-10) for known, p in zip(sets, P.T, strict=True))
    assert 1 - (P * prior).max(axis=1).sum() == pytest.approx(detector.worst_error, abs=1e-11)
    assert pytest.approx(whole.D, abs=1e-8) == detector.D
    assert detector.report.factorizations < 70  # later rounds start from the last basis


def test_the_exchange_method_breaks_ties_as_the_whole_game_does(monkeypatch):
    data, (around, _) = jobs.hypotheses(np.random.default_rng(0), 40, 5), jobs.NEIGHBOURHOODS["moments"]
    sets = [around(cd.DistributionSet(data["x"]), p) for p in data["P"].T]
    whole = cd.robust_detector([known.with_band(None, 1 - 1e-14) for known in sets])
    monkeypatch.delattr("convexdet.detection.set_saddle._whole_game")
    few = cd.robust_detector(sets)
    assert few.objective == pytest.approx(whole.objective, abs=1e-10)
    assert few.D.sum() - few.D.trace() == pytest.approx(whole.D.sum() - whole.D.trace(), abs=1e-7)


@pytest.mark.parametrize("around", ["with_contamination", "with_total_variation"])
def test_clipped_neyman_pearson_tests_are_proved_without_the_whole_game(around, monkeypatch):
    monkeypatch.delattr("convexdet.detection.set_saddle._whole_game")
    x = np.linspace(-1, 1, 1000)
    sets = [getattr(cd.DistributionSet(x), around)(bump(x, centre, 0.3), 0.05) for centre in (-0.4, 0.4)]
    for false_alarm in (0.01, 0.5):
        detector = cd.neyman_pearson(sets, false_alarm)
        P = detector.least_favorable_P
        assert all(known.contains(p, 1e-10) for known, p in zip(sets, P.T, strict=True))
        assert detector.D[1, 0] <= false_alarm * (1 + 1e-12)
        assert detector.objective == pytest.approx(cd.neyman_pearson(P, false_alarm).objective, abs=1e-11)


@pytest.mark.parametrize("prior", [None, [0.3, 0.7]])
def test_units_and_offsets_of_the_loss_change_nothing(prior):
    sets, _ = hypotheses(kinds.band, 2)
    loss = np.array([[0, 1], [3, 0]])
    expected = cd.design_detector(sets, loss=loss, prior=prior).D
    for changed in (1e-12 * loss, 1e12 * loss, loss + 1.7e9, loss - 1.7e9):
        assert pytest.approx(expected, abs=1e-12) == cd.design_detector(sets, loss=changed, prior=prior).D


def test_tiny_errors_keep_their_digits():
    x = np.linspace(-14, 14, 60)
    null, alternative = bump(x, -7, 1), bump(x, 7, 1)
    sets = [cd.DistributionSet(x).with_band(0.5 * p, 2 * p) for p in (null, alternative)]
    for uncertainty in (sets, [s.with_mean(-8, 8) for s in sets]):
        assert cd.robust_detector(uncertainty).worst_error == pytest.approx(
            2 * null[x > 0].sum(), rel=1e-6, abs=0
        )


@pytest.mark.parametrize(
    "widen", [lambda p: FREE.with_total_variation(p, 0.4), lambda p: FREE.with_max_kl(p, 1)]
)
def test_overlapping_sets_give_the_trivial_detector_and_say_so(widen):
    sets = [widen(bump(X, centre)) for centre in (-0.2, 0.2)]
    with pytest.warns(UserWarning, match="overlap") as record:
        minimax, test = cd.robust_detector(sets), cd.neyman_pearson(sets, 0.1)
    assert [warning.filename for warning in record] == [__file__] * 2
    assert (minimax.T == 0.5).all() and (test.T[1] == 0.1).all()


@pytest.mark.parametrize("n", [300, 900])
def test_a_known_null_on_many_outcomes(n):
    x = np.linspace(-1, 1, n)
    free, known = cd.DistributionSet(x), np.full(n, 1 / n)
    detector = cd.robust_detector([free.with_band(known, known), free.with_mean(0.4, 0.5)])
    P = detector.least_favorable_P
    assert P[:, 0] == pytest.approx(known) and 0.4 - 1e-9 <= x @ P[:, 1] <= 0.5
    assert cd.minimax_detector(P).worst_error == pytest.approx(detector.worst_error)
    null = free.with_probability(x > 0.5, 0, 0)
    assert np.array_equal(cd.neyman_pearson([null, free.with_mean(0.7, 0.8)], 0).T[1], x > 0.5)


def test_no_false_alarm_within_a_band_of_tiny_probabilities():
    x = np.linspace(-1, 1, 450)
    free, p = cd.DistributionSet(x), np.exp(-((x + 0.6) ** 2) / 0.05) * (x < 0.9)
    null = free.with_band(0.9 * p / p.sum(), 1.1 * p / p.sum())
    assert np.array_equal(cd.neyman_pearson([null, free.with_mean(0.95, 1)], 0).T[1], p == 0)


@pytest.mark.parametrize("sides", [(1, 1), (1, 0), (0, 1)])
def test_a_known_null_that_misses_a_moment_by_rounding(sides, monkeypatch):
    p = bump(X, 0, 0.3)
    null = FREE.with_band(*(p if side else None for side in sides))
    sets = [null.with_expectation(100 + X, *[(100 + X) @ p + 2e-13] * 2), FREE.with_mean(0.7, 0.8)]
    assert cd.neyman_pearson(sets, 0).D[1, 0] == 0
    assert cd.design_detector(sets, prior=[0, 1], min_detection=[0.9, 0]).D[0, 0] == pytest.approx(0.9)
    monkeypatch.setattr(type(null._region), "pinned", lambda region, _: region)
    with pytest.raises(cd.ConvergenceError):  # the game then has no null, and its detector breaks the limit
        cd.neyman_pearson(sets, 0)


@pytest.mark.parametrize("narrow", [lambda s: s, lambda s: s.with_min_entropy(1)])
def test_the_ends_of_the_false_alarm_range(narrow):
    null = narrow(FREE.with_probability(X > 0.7, 0, 0))
    alternative = FREE.with_max_kl(bump(X, 0.8), 0.01)
    never = cd.neyman_pearson([null, alternative], 0)
    assert np.array_equal(never.T[1], X > 0.7) and never.D[1, 0] == 0
    assert cd.neyman_pearson([null, alternative], 1).D[0, 1] == pytest.approx(0, abs=1e-9)


def test_bad_uncertainty_names_its_cause():
    ball = FREE.with_max_kl(bump(X, 0), 0.1)
    for call, message in [
        (lambda: cd.robust_detector([FREE]), "at least 2"),
        (lambda: cd.robust_detector([FREE, bump(X, 0)]), "mixes"),
        (lambda: cd.robust_detector([FREE, cd.DistributionSet(X + 1)]), "same support"),
        (lambda: cd.design_detector([FREE, ball], prior=[1, 1]), "with_max_kl"),
        (lambda: cd.ml_detector(np.eye(2)).worst_case([FREE, FREE]), "2 sets on 2 points"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_limits_from_samples_keep_a_guarantee_that_a_histogram_breaks():
    rng, edges = np.random.default_rng(0), np.linspace(-4, 6, 31)
    P, bins = cd.discretize([norm(0), norm(3)], edges), cd.DistributionSet(range(32))
    broken = np.zeros(2)
    for _ in range(30):
        counts = np.column_stack([rng.multinomial(1000, p) for p in P.T])
        designs = counts / 1000, [bins.with_samples(column) for column in counts.T]
        broken += [cd.neyman_pearson(design, 0.02).evaluate(P)[1, 0] > 0.02 for design in designs]
    assert broken[0] >= 10 and broken[1] <= 1


@pytest.mark.parametrize("level", np.linspace(0.02, 0.3, 15))
def test_rounding_above_the_false_alarm_limit_makes_no_sure_alarm_random(level):
    sets = [FREE.with_band(0.8 * p, 1.3 * p) for p in (bump(X, -0.5, 0.3), bump(X, 0.5, 0.3))]
    detector = cd.neyman_pearson(sets, level)
    assert np.count_nonzero(detector.T.min(axis=0)) == 1
    assert detector.D[1, 0] == pytest.approx(level, rel=1e-15, abs=0)
