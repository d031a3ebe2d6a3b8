import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import convexdet as cd
from benchmarks.jobs.detection import uniform_families
from tests.detection import problems, reference
from tests.detection.reference import LECTURE_P
from tests.detection.sweep import assert_is_rule, check_design, random_case
from tests.support import expected_objective, hard_cases

seeds = st.integers(0, 2**32)
VALUES = np.array([0.0, 1.0, 3.0])
LOSSES = ["error", "mse", "mae", "bias", [[0, 2, -1], [1, 0.5, 4], [3, 1, 0]]]


def assert_proved(detector, models, rel=1e-10):
    """The Bayes error of a mixture of the models bounds every detector's worst error from below."""
    assert_is_rule(detector.T)
    errors = ((1 - np.eye(len(detector.T))) * (detector.T @ np.asarray(models))).sum(axis=1).max(axis=0)
    P, prior = detector.least_favorable_P, detector.least_favorable_prior
    np.testing.assert_allclose(detector.error_probabilities, errors, rtol=1e-12)
    np.testing.assert_allclose([*P.sum(axis=0), prior.sum()], 1, rtol=1e-12)
    assert np.all(np.max(models, axis=0) * (1 + 1e-12) >= P)
    assert detector.worst_error == pytest.approx(reference.bayes_error(P, prior), rel=rel, abs=0)


def randomized(detector):
    return np.count_nonzero(detector.T.max(axis=0) < 1)


@pytest.mark.parametrize(
    "design", [cd.minimax_detector, cd.design_detector, lambda P: cd.robust_detector([P, P])]
)
def test_the_lecture_s_detector(design):
    detector = design(LECTURE_P)
    np.testing.assert_allclose(detector.T, [[1, 2 / 3, 0, 0], [0, 1 / 3, 1, 1]], rtol=1e-12)
    assert detector.error_probabilities == pytest.approx([1 / 6, 1 / 6], rel=1e-12)
    assert detector.least_favorable_prior == pytest.approx([1 / 3, 2 / 3], rel=1e-12)


@hard_cases("minimax_detector")
def test_hard_case(case):
    detector = cd.minimax_detector(case["data"]["P"])
    assert detector.objective == expected_objective(case)
    assert_proved(detector, [case["data"]["P"]])


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("prior", [None, [2, 1, 0]])
@pytest.mark.parametrize("loss", LOSSES, ids=str)
def test_each_objective(loss, prior, count):
    models = problems.scenarios(np.random.default_rng(3), "overlapping", count, 12, 3)
    assert check_design(models, loss=loss, prior=prior, values=VALUES) == "optimal"


def test_the_mean_bias_of_many_hypotheses():
    models = problems.scenarios(np.random.default_rng(3), "heavy-tailed", 2, 30, 9)
    assert check_design(models, loss="bias", prior=np.ones(9), values=np.arange(9)) == "optimal"


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize(
    "limit",
    [
        {"min_detection": [0.9, 0, 0]},
        {"min_detection": [0, 1, 0]},
        {"max_error": [[9, 1, 0.01], [0.05, 9, 1], [1, 1, 9]]},
        {"max_error": [[0, 0, 0], [1, 0, 1], [1, 1, 0]]},
        {"max_bias": [0.1, np.inf, np.inf]},
        {"max_mse": [np.inf, np.inf, 0.3]},
        {"max_mae": [0.1, 2, 3]},
    ],
    ids=str,
)
def test_each_limit_binds(limit, count):
    models = problems.scenarios(np.random.default_rng(3), "overlapping", count, 100, 3)
    assert check_design(models, values=VALUES, **limit) == "optimal"
    assert cd.design_detector(models, values=VALUES, **limit).objective > cd.robust_detector(models).objective


@pytest.mark.parametrize("seed", range(60))
def test_random_designs(seed):
    _, models, wishes = random_case(seed, largest=150)
    assert check_design(models, **wishes) in ("optimal", "infeasible")


@pytest.mark.parametrize("seed", [109, 5296])
def test_scenarios_with_nearly_identical_hypotheses(seed):
    _, models, wishes = random_case(seed, largest=300)
    assert check_design(models, **wishes) == "optimal"


@pytest.mark.parametrize("kind", problems.KINDS)
def test_large_minimax_designs_are_proved_vertices(kind):
    P = problems.model(np.random.default_rng(0), kind, 5000, 5)
    detector = cd.minimax_detector(P)
    assert_proved(detector, [P], rel=1e-9)
    assert randomized(detector) <= 4


@pytest.mark.parametrize(("kind", "count"), [("gaussian", 8), ("isolated", 8), ("overlapping", 150)])
def test_large_robust_designs_are_proved(kind, count):
    rng = np.random.default_rng(1)
    P = problems.model(rng, kind, 600, 3)
    models = [problems.normalized(P * rng.lognormal(0, 0.2, P.shape)) for _ in range(count)]
    detector = cd.robust_detector(models)
    assert_proved(detector, models)
    np.testing.assert_allclose(detector.D, detector.worst_case(models), rtol=1e-12)


def test_limits_hold_in_each_of_many_scenarios():
    rng = np.random.default_rng(2)
    models = [problems.gaussians(15, np.arange(3) + rng.normal(0, 0.1, 3), reach=1) for _ in range(70)]
    assert check_design(models, min_detection=[0.8, 0, 0]) == "optimal"
    assert check_design(models, min_detection=[0.8, 0.8, 0]) == "infeasible"


@given(
    seeds, st.sampled_from([1e-6, 1e-12, 1e-15, 1e-40, 1e-200]), st.sampled_from([6, 400]), st.integers(1, 3)
)
def test_tiny_errors_keep_their_digits(seed, error, n, count):
    rng = np.random.default_rng(seed)
    models = [problems.nearly_perfect(rng, n, 3, error) for _ in range(count)]
    detector = cd.robust_detector(models)
    assert 0 < detector.worst_error < 2 * error
    assert_proved(detector, models, rel=1e-9)


def test_distant_gaussians():
    P = problems.gaussians(3000, np.array([0, 16, 32.5, 90]))
    detector = cd.minimax_detector(P)
    assert_proved(detector, [P], rel=1e-9)
    assert detector.worst_error == pytest.approx(6.2e-16, rel=0.05, abs=0)
    assert detector.error_probabilities[3] < 1e-30


@pytest.mark.parametrize("false_alarm", [0, 1e-15, 1e-6, 0.3, 1])
def test_a_limit_on_false_alarms_agrees_with_the_sort(false_alarm):
    P = problems.gaussians(500, np.array([0, 9.0]))
    expected = cd.neyman_pearson(P, false_alarm).objective
    limited = cd.design_detector(P, prior=[0, 1], max_error=[[1, 1], [false_alarm, 1]])
    for detector in (limited, cd.neyman_pearson([P, P], false_alarm)):
        assert detector.objective == pytest.approx(expected, rel=1e-9, abs=0)
        assert detector.D[1, 0] <= false_alarm * (1 + 1e-9)


@pytest.mark.parametrize("n", [6, 2000])
def test_a_hypothesis_without_weight_makes_no_needless_errors(n):
    detector = cd.minimax_detector(problems.model(np.random.default_rng(0), "isolated", n, 3))
    assert detector.least_favorable_prior[2] == 0
    assert not detector.D[2, :2].any()
    assert not detector.D[:2, 2].any()


def test_the_outcomes_in_a_far_tail_are_decided_sensibly():
    P = problems.gaussians(41, np.array([0, 1, 2.0]), reach=30)
    assert np.all(np.diff(cd.minimax_detector(P).T.argmax(axis=0)) >= 0)


@given(seeds, st.integers(-12, 12), st.sampled_from([0, 1.7e9]))
def test_units_and_offsets_of_the_values_change_nothing(seed, exponent, offset):
    P, unit = problems.model(np.random.default_rng(seed), "heavy-tailed", 90, 3), 2.0 ** (3 * exponent)
    plain = cd.design_detector(P, loss="mse", values=VALUES, max_bias=[0.2, 9, 9])
    other = cd.design_detector(
        P, loss="mse", values=(VALUES + offset) * unit, max_bias=np.array([0.2, 9, 9]) * unit
    )
    assert other.objective == pytest.approx(plain.objective * unit**2, rel=1e-10, abs=0)


@pytest.mark.parametrize("unit", [1e-250, 1e-12, 1e12, 1e250])
@pytest.mark.parametrize("n", [10, 500])
def test_the_unit_of_the_loss_changes_nothing(unit, n):
    P, loss = problems.model(np.random.default_rng(0), "heavy-tailed", n, 3), np.array(LOSSES[-1])
    plain, other = (cd.design_detector(P, loss=loss * factor, min_detection=0.6) for factor in (1, unit))
    np.testing.assert_allclose(other.T, plain.T, atol=1e-9)


def test_an_offset_of_the_loss_changes_no_decision():
    P = problems.model(np.random.default_rng(0), "overlapping", 30, 3)
    np.testing.assert_allclose(cd.design_detector(P, loss=1e12 + 1 - np.eye(3)).T, cd.minimax_detector(P).T)


@given(seeds, st.sampled_from(list(problems.KINDS)))
def test_permuting_and_splitting_outcomes_changes_no_error(seed, kind):
    rng = np.random.default_rng(seed)
    P = problems.model(rng, kind, 40, 4)
    split = rng.permutation(np.vstack([P / 4, 0 * P, 3 * P / 4]))[:, rng.permutation(4)]
    assert cd.minimax_detector(split).worst_error == pytest.approx(
        cd.minimax_detector(P).worst_error, rel=1e-9
    )


@given(seeds, st.sampled_from([1e-2, 1e-7]))
def test_a_detector_s_own_figures_are_limits_that_can_be_met(seed, error):
    P = problems.nearly_perfect(np.random.default_rng(seed), 30, 3, error)
    first = cd.minimax_detector(P)
    again = cd.design_detector(P, min_detection=first.detection_probabilities, max_error=first.D)
    assert again.worst_error == pytest.approx(first.worst_error, rel=1e-7, abs=0)


@pytest.mark.parametrize("n", [8, 3000])
def test_a_conflict_is_named_and_proved_without_bystanders(n):
    P = problems.gaussians(n, np.array([0, 1, 9.0]))
    with pytest.raises(
        cd.InfeasibleError, match=r": min_detection\[0\] = 0.9, min_detection\[1\] = 0.9$"
    ) as caught:
        cd.design_detector(P, values=VALUES, min_detection=[0.9, 0.9, 0.5], max_mse=4, max_error=0.9)
    assert caught.value.conflict == ["min_detection"]
    weights = np.append(caught.value.certificate, 0)
    assert reference.bayes_error(P, weights) > 0.1 * weights.sum()


@pytest.mark.parametrize(
    ("limits", "conflict"),
    [
        ({"min_detection": 1}, ["min_detection"]),
        ({"min_detection": [0, 0.5], "max_error": [[1, 1], [0, 1]]}, ["min_detection", "max_error"]),
        ({"min_detection": 5 / 6 + 1e-9, "max_mae": 0.9}, ["min_detection"]),
        ({"max_bias": [0.01, 1], "max_mse": [1, 0.01]}, ["max_bias", "max_mse"]),
    ],
)
def test_conflicts(limits, conflict):
    with pytest.raises(cd.InfeasibleError) as caught:
        cd.design_detector(LECTURE_P, values=[0, 1], **limits)
    assert caught.value.conflict == conflict


@pytest.mark.parametrize("kind", ["overlapping", "gaussian", "identical"])
def test_work_does_not_grow_with_the_outcomes(kind):
    for n in (2000, 50_000):
        report = cd.minimax_detector(problems.model(np.random.default_rng(0), kind, n, 4)).report
        assert report.iterations <= 120
        assert report.factorizations <= 50


def test_thousands_of_ties_between_several_decisions_take_few_steps():
    """They need block rows, and so the interior-point loop."""
    P = problems.model(np.random.default_rng(0), "tied", 10_000, 8)
    detector = cd.minimax_detector(P)
    assert_proved(detector, [P])
    assert detector.report.iterations <= 80


@pytest.mark.parametrize("false_alarm", [1e-9, 3e-10, 1e-10, 3e-11])
def test_false_alarms_so_rare_that_hardly_anything_is_detected(false_alarm):
    models = np.random.default_rng(1).random((4, 30, 2))
    models /= models.sum(axis=1, keepdims=True)
    gain = cd.neyman_pearson(models, 1e-4).D[1, 1] / 1e-4  # no outcome always alarms, so the test only scales
    detector = cd.neyman_pearson(models, false_alarm)
    assert detector.D[1, 0] <= false_alarm
    assert detector.objective == pytest.approx(1 - gain * false_alarm, abs=1e-9)


@pytest.mark.parametrize("false_alarm", [1e-15, 1e-10, 1e-6, 0.1])
@pytest.mark.parametrize("shape", [0.05, 5])
def test_a_list_of_models_keeps_the_false_alarm_limit_exactly(shape, false_alarm):
    for seed in range(10):
        models = np.random.default_rng(seed).dirichlet(np.full(30, shape), (3, 2)).transpose(0, 2, 1)
        detector = cd.neyman_pearson(models, false_alarm)
        limited = cd.design_detector(models, prior=[0, 1], max_error=[[1, 1], [false_alarm, 1]])
        assert_is_rule(detector.T)
        assert detector.D[1, 0] <= false_alarm
        np.testing.assert_allclose(detector.worst_case(models), detector.D, rtol=1e-14)
        assert detector.objective == pytest.approx(limited.objective, rel=1e-9, abs=0)


@pytest.mark.parametrize("count", [1, 3])
def test_outcomes_that_tell_the_same_are_solved_as_one(count):
    rng = np.random.default_rng(count)
    coarse = np.array([rng.dirichlet(np.ones(6), 3).T for _ in range(count)])
    label, size = rng.permutation(np.arange(3000) % 6), rng.random(3000) * (np.arange(3000) % 7 > 0)
    fine = coarse[:, label] * (size / np.bincount(label, size)[label])[:, None]
    expected, detector = cd.robust_detector(coarse), cd.robust_detector(fine)
    assert pytest.approx(expected.D, abs=1e-12) == detector.worst_case(fine)
    assert detector.worst_error == pytest.approx(expected.worst_error, rel=1e-12)
    assert detector.T.min() >= 0 and detector.T.sum(axis=0) == pytest.approx(1, abs=1e-15)
    assert np.count_nonzero(detector.T) - 3000 <= np.count_nonzero(expected.T) - 6
    assert detector.report.iterations <= 2 * expected.report.iterations


@pytest.mark.parametrize("m", [4, 5])
def test_nearly_identical_hypotheses_are_guessed(m):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        base = rng.random((40, 1))
        models = [problems.normalized(base * (1 + 3e-8 * rng.random((40, m)))) for _ in range(4)]
        assert cd.robust_detector(models).worst_error == pytest.approx(1 - 1 / m, abs=3e-8)


@pytest.mark.parametrize("shape", [(1000, 6, 10), (5000, 4, 50)])
def test_a_small_face_with_many_rows_takes_few_pivots(shape):
    models = uniform_families(np.random.default_rng(2), *shape)["models"]
    detector = cd.robust_detector(models)
    bayes = reference.bayes_error(detector.least_favorable_P, detector.least_favorable_prior)
    assert detector.worst_error == pytest.approx(bayes, abs=1e-9)
    assert detector.report.iterations < 700


@pytest.mark.parametrize("seed", range(12))
def test_binary_designs_by_the_roc_agree_with_the_program(seed):
    rng = np.random.default_rng(seed)
    P = np.vstack([rng.integers(0, 4, (6, 2)), [[1, 1], [0, 1]]])
    P, unit = P / P.sum(axis=0), 10.0 ** rng.choice([-9, 0, 9])
    wishes = {
        "loss": unit * rng.uniform(0.1, 1, (2, 2)) * (1 - np.eye(2)),
        "min_detection": [rng.choice([0, 0.6, 0.95, 1]), 0],
        "max_error": [[1, rng.choice([1, 0.999])], [1, 1]],
    }
    quick, general = cd.design_detector(P, **wishes), cd.design_detector([P, P], **wishes)
    assert quick.report.iterations == 0
    assert quick.objective == pytest.approx(general.objective, rel=1e-12)
    np.testing.assert_allclose(quick.D, general.D, atol=1e-12)
