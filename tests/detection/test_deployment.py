import ctypes
import math
import pickle
import shutil
import subprocess

import numpy as np
import pytest
from scipy.stats import norm, poisson

import convexdet as cd
from tests.detection import problems
from tests.detection.reference import LECTURE_P

LAST_RANDOM = 2**32 - 1
needs_gcc = pytest.mark.skipif(shutil.which("gcc") is None, reason="gcc is absent")


def compiled(detector, folder):
    """The header's function, included twice to try its guard."""
    kind, argument = ("int", ctypes.c_int) if detector.edges is None else ("double", ctypes.c_double)
    (folder / "rule.h").write_text(detector.to_c("rule"))
    wrapper = f"int call({kind} x, uint32_t random) {{ return rule(x, random); }}\n"
    (folder / "call.c").write_text('#include "rule.h"\n' * 2 + wrapper)
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-shared", "-fPIC"]
    subprocess.run(["gcc", *flags, "call.c", "-o", "call.so"], cwd=folder, check=True)
    call = ctypes.CDLL(str(folder / "call.so")).call
    call.argtypes = [argument, ctypes.c_uint32]
    return call


def test_simulated_decisions_reproduce_d():
    rng, draws = np.random.default_rng(0), 100_000
    P = problems.model(rng, "overlapping", 5, 3)
    detector = cd.minimax_detector(P)
    assert not detector.is_deterministic
    for j in range(3):
        decisions = detector.decide(rng.choice(5, draws, p=P[:, j]), rng)
        assert np.bincount(decisions) / draws == pytest.approx(detector.D[:, j], abs=2 / math.sqrt(draws))


def test_a_used_detector_pickled_by_the_first_release_still_randomizes():
    detector, loaded = cd.minimax_detector(LECTURE_P), cd.Detector.__new__(cd.Detector)
    loaded.__setstate__(vars(detector) | {"_decisions": detector.T.argmax(axis=0).astype(np.intc)})
    assert not loaded.is_deterministic and set(loaded.decide([1] * 50, rng=0)) == {0, 1}
    assert loaded.evaluate(LECTURE_P) == pytest.approx(detector.D)


def test_decide_keeps_the_shape_and_follows_the_seed():
    detector = cd.minimax_detector(LECTURE_P)
    assert detector.decide(2) == 1
    assert detector.decide([]).shape == (0,)
    outcomes = np.ones((20, 3), np.uint8)
    np.testing.assert_array_equal(
        detector.decide(outcomes, 5), detector.decide(outcomes.tolist(), 5), strict=True
    )


def test_the_figures_of_a_rule_of_one_s_own():
    T, values = np.array([[1, 0.5, 0, 0], [0, 0.5, 1, 1]]), [10, 8]
    detector = cd.Detector(T, LECTURE_P)
    assert detector.error_probabilities == pytest.approx([0.2, 0.15])
    assert detector.detection_probabilities == pytest.approx([0.8, 0.85])
    assert detector.bias(values) == pytest.approx([-0.4, 0.3])
    assert detector.mse(values) == pytest.approx([0.8, 0.6])
    assert detector.mae(values) == pytest.approx([0.4, 0.3])
    assert detector.worst_case([LECTURE_P, np.full((4, 2), 0.25)]).tolist() == [
        [0.375, 0.375],
        [0.625, 0.625],
    ]


def test_a_worst_error_is_one_scenario_s_total_and_not_a_sum_of_worst_entries():
    first, second = np.eye(3), np.eye(3)
    first[:, 0], second[:, 0] = [0.9, 0.1, 0], [0.9, 0, 0.1]
    detector = cd.design_detector([first, second], prior=[1, 1, 1])
    assert detector.D[:, 0] == pytest.approx([0.9, 0.1, 0.1])
    assert detector.error_probabilities[0] == pytest.approx(0.1)


@pytest.mark.parametrize(
    "design", [cd.ml_detector, cd.minimax_detector, lambda P: cd.robust_detector([P, P]), cd.roc]
)
def test_results_are_immutable_picklable_and_their_own(design):
    P = LECTURE_P.copy()
    result = design(P)
    P[:] = np.nan
    assert "nan" not in str(vars(result))
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert not any(value.flags.writeable for value in vars(result).values() if isinstance(value, np.ndarray))
    with pytest.raises(AttributeError, match="immutable"):
        result.T = None


def test_both_tails_keep_their_digits():
    P = cd.discretize([norm(), norm(1)], [-30, -10, 10, 30])
    assert P[:, 0] == pytest.approx([norm.sf(30), norm.sf(10), 1, norm.sf(10), norm.sf(30)], rel=1e-12, abs=0)


def test_bins_agree_on_which_side_an_edge_is():
    edges, counts = [0, 1, 2], np.arange(4)
    assert cd.discretize([poisson(1)], edges)[:3, 0] == pytest.approx(poisson(1).pmf(counts[:3]))
    assert cd.bin_counts(counts, edges).tolist() == [1, 1, 1, 1]
    assert cd.ml_detector(np.eye(4)).binned(edges).decide(counts).tolist() == [0, 1, 2, 3]


@needs_gcc
def test_the_header_decides_as_decide_does_at_every_edge(tmp_path):
    edges = np.r_[-np.inf, np.sort(np.random.default_rng(0).normal(size=60)), 1e300, np.inf]
    detector = cd.ml_detector(problems.model(np.random.default_rng(1), "overlapping", 64, 3)).binned(edges)
    call = compiled(detector, tmp_path)
    points = np.r_[edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)]
    for random in (0, LAST_RANDOM):
        assert [call(x, random) for x in points] == detector.decide(points).tolist()
    assert call(math.nan, 0) == -1


@needs_gcc
@pytest.mark.parametrize("false_alarm", [1e-12, 1e-3, 0.17])
def test_the_header_rounds_toward_no_alarm(false_alarm, tmp_path):
    detector = cd.neyman_pearson(LECTURE_P, false_alarm)
    call = compiled(detector, tmp_path)
    for outcome, chance in enumerate(detector.T[1]):
        first_alarm = 2**32 - math.floor(chance * 2**32)
        assert first_alarm == 0 or call(outcome, first_alarm - 1) == 0
        assert first_alarm > LAST_RANDOM or call(outcome, first_alarm) == 1
    assert call(-1, 0) == call(4, 0) == -1


@needs_gcc
def test_a_header_of_one_region_compiles(tmp_path):
    assert compiled(cd.bayes_detector(LECTURE_P, [0, 1]).binned([0, 1, 2]), tmp_path)(0.5, 0) == 1


@pytest.mark.parametrize("name", ["", "2x", "a b", "f(){}", "x\n", "naïve", "int", "uint32_t", "__x", None])
def test_a_name_must_be_a_free_c_identifier(name):
    with pytest.raises(ValueError, match="C identifier"):
        cd.ml_detector(LECTURE_P).to_c(name)


@pytest.mark.parametrize("count", [0, 1, 2, 7, 8, 1000])
def test_bins_agree_with_numpy_s_search(count):
    rng = np.random.default_rng(count)
    edges = np.sort(rng.normal(size=count).round(2))
    x = np.concatenate([rng.normal(size=20_000).round(2), [-np.inf, np.inf]])
    bins = np.searchsorted(edges, x)
    assert np.array_equal(cd.bin_counts(x, edges), np.bincount(bins, minlength=count + 1))
    P = rng.dirichlet(np.ones(count + 1), 3).T
    decided = cd.ml_detector(P).binned(edges).decide(x.reshape(2, -1).T)
    assert np.array_equal(decided, P.argmax(axis=1)[bins].reshape(2, -1).T)


def rule_with_open_outcomes(rng, n, m, share):
    T = np.eye(m)[rng.integers(m, size=n)]
    is_open = rng.random(n) < share
    T[is_open] = rng.dirichlet(np.ones(m), is_open.sum())
    return T.T


@pytest.mark.parametrize("share", [0, 0.05, 1])
@pytest.mark.parametrize(("n", "m"), [(1, 2), (9, 5), (1100, 3), (40_000, 2), (300, 37)])
def test_judging_a_rule_agrees_with_the_product(n, m, share):
    rng = np.random.default_rng(n)
    T, models = (
        rule_with_open_outcomes(rng, n, m, share),
        rng.dirichlet(np.ones(n), (3, m)).swapaxes(1, 2).copy(),
    )
    detector, D = cd.Detector(T, models[0]), T @ models
    np.testing.assert_allclose(detector.evaluate(models[1]), D[1], rtol=1e-12)
    worst = np.where(np.eye(m), D.min(axis=0), D.max(axis=0))
    for uncertainty in models, list(models), [np.asfortranarray(P) for P in models]:
        np.testing.assert_allclose(detector.worst_case(uncertainty), worst, rtol=1e-12)


@pytest.mark.parametrize(("entry", "cause"), [(-1e-9, "negative"), (np.nan, "finite"), (0.5, "sum to 1")])
@pytest.mark.parametrize("place", [0, 20_000, -1])
def test_judging_refuses_a_fault_anywhere_in_a_large_model(place, entry, cause):
    P = np.full((40_000, 3), 1 / 40_000)
    detector, faulty = cd.ml_detector(P), P.copy()
    faulty[1, 2] += faulty[place, 2]
    faulty[place, 2] = entry
    with pytest.raises(ValueError, match=cause):
        detector.evaluate(faulty)
    with pytest.raises(ValueError, match=rf"uncertainty\[1\].*{cause}"):
        detector.worst_case([P, faulty])


def test_a_lone_entry_just_under_one_is_a_sure_decision_and_counts_as_it_is():
    T = np.array([[1 - 1e-7, 1, 0, 0], [0, 0, 1, 1]])
    detector = cd.Detector(T, LECTURE_P)
    assert detector.is_deterministic
    assert detector.decide([0, 1, 2]).tolist() == [0, 0, 1]
    np.testing.assert_allclose(detector.D, T @ LECTURE_P, rtol=1e-15)


def test_many_decisions_use_one_uniform_for_each_open_outcome_in_turn():
    rng = np.random.default_rng(0)
    T, outcomes = rule_with_open_outcomes(rng, 50, 3, 0.2), rng.integers(50, size=300_001)
    expected, is_open = T.argmax(axis=0)[outcomes], T.max(axis=0)[outcomes] < 1
    draws = np.random.default_rng(1).random(is_open.sum())
    expected[is_open] = (draws >= T.cumsum(axis=0)[:-1, outcomes[is_open]]).sum(axis=0)
    detector = cd.Detector(T, np.full((50, 3), 0.02))
    binned, measurements = detector.binned(np.arange(49)), outcomes - 0.5
    assert np.array_equal(detector.decide(outcomes, 1), expected)
    assert np.array_equal(binned.decide(measurements, 1), expected)
    outcomes[200_000], measurements[200_000] = 50, np.nan
    with pytest.raises(ValueError, match=r"outcomes\[200000\] is 50"):
        detector.decide(outcomes)
    with pytest.raises(ValueError, match=r"measurements\[200000\] is nan"):
        binned.decide(measurements)


def test_a_design_over_sets_with_merged_outcomes_decides_and_is_judged():
    x = np.linspace(-3, 3, 400)
    P = np.exp(-((x[:, None] - [-0.5, 0.5]) ** 2) / 2)
    P /= P.sum(axis=0)
    sets = [
        cd.DistributionSet(x).with_mean(p @ x - 0.1, p @ x + 0.1).with_band(0.7 * p, 1.5 * p) for p in P.T
    ]
    detector, outcomes = cd.robust_detector(sets), np.arange(400)
    assert not detector.is_deterministic
    assert (detector.T[detector.decide(outcomes, 0), outcomes] > 0).all()
    np.testing.assert_allclose(detector.evaluate(P), detector.T @ P, rtol=1e-12)
