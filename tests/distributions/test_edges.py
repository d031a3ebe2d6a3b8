"""Zeros, boundaries, sets without an interior, empty sets, and awkward units."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import entr, rel_entr

import convexdet as cd
from tests.support import expected_objective, hard_cases

X = np.arange(8.0)
FREE = cd.DistributionSet(X)
Q = np.array([1, 2, 3, 4, 3, 1, 1, 1]) / 16
TILTED = FREE.with_mean(5, None).min_kl(Q).p


def on(**masses):
    p = np.zeros(8)
    p[[int(name[1]) for name in masses]] = list(masses.values())
    return p


# Sets with one member, which no solver can approach from inside.
POINTS = {
    "mean at the end": (FREE.with_mean(7, None), on(p7=1)),
    "least variance": (FREE.with_mean(4.25, 4.25).with_expectation(X**2, 18.25, 18.25), on(p4=0.75, p5=0.25)),
    "least variance, in a ball": (
        FREE.with_mean(4.25, 4.25).with_expectation(X**2, None, 18.25).with_max_kl(Q, 3),
        on(p4=0.75, p5=0.25),
    ),
    "mean past the end by rounding": (FREE.with_mean(np.nextafter(7, 8), None), on(p7=1)),
    "a sure event, but for rounding": (FREE.with_probability(X >= 0, 0, 1 - 1e-16).with_mean(7, 7), on(p7=1)),
    "most variance": (FREE.with_min_variance(12.25), on(p0=0.5, p7=0.5)),
    "most variance for a mean": (FREE.with_mean(1.75, 1.75).with_min_variance(9.1875), on(p0=0.75, p7=0.25)),
    "most entropy": (FREE.with_min_entropy(np.log(8)), np.full(8, 1 / 8)),
    "no radius": (FREE.with_max_kl(Q, 0).with_total_variation(Q, 0).with_contamination(Q, 0), Q),
    "full floor": (FREE.with_band(Q, None).with_min_entropy(1), Q),
    "a ball that touches a plane": (
        FREE.with_mean(5, None).with_max_kl(Q, rel_entr(TILTED, Q).sum()),
        TILTED,
    ),
}


@hard_cases("min_kl")
def test_hard_cases(case):
    data = case["data"]
    known = cd.DistributionSet(range(len(data["q"]))).with_linear(data["F"], data["lower"], data["upper"])
    if case["expect"]["status"] == "infeasible":
        with pytest.raises(cd.InfeasibleError) as raised:
            known.min_kl(data["q"])
        assert raised.value.conflict == ["with_linear", "q"]
    else:
        answer = known.min_kl(data["q"])
        assert known.contains(answer)
        assert rel_entr(answer.p, data["q"]).sum() == expected_objective(case)


@pytest.mark.parametrize("name", POINTS)
def test_every_query_finds_the_only_member(name):
    known, p = POINTS[name]
    bounds, ratio = known.bound(np.sin), known.conditional_bound(X > 4, X > 2)
    members = [known.max_entropy(), known.min_kl(Q), known.max_likelihood(p * (1 + X))]
    for member in [*members, bounds.argmin, bounds.argmax, ratio.argmin, ratio.argmax]:
        assert member.p == pytest.approx(p, abs=1e-6)
        assert known.contains(member)
    assert np.array(known.cdf_bounds()) == pytest.approx(np.array([p.cumsum()] * 2), abs=1e-6)


@pytest.mark.parametrize("name", POINTS)
def test_a_detector_against_the_only_member(name):
    known, p = POINTS[name]
    other = FREE.with_max_kl(Q[::-1] ** 2 / (Q**2).sum(), 0.01)
    expected = cd.robust_detector([FREE.with_band(p, p), other]).worst_error
    assert cd.robust_detector([known, other]).worst_error == pytest.approx(expected, abs=1e-6)


def test_forced_zeros_are_exact():
    known = FREE.with_probability(X > 5, 0, 0).with_mean(3, 3)
    for answer in (
        known.max_entropy(),
        known.with_min_variance(4).max_entropy(),
        known.max_likelihood(X < 3),
    ):
        assert not answer.p[6:].any()


def test_a_ball_keeps_the_zeros_of_its_centre():
    bounds = FREE.with_max_kl(on(p1=0.5, p2=0.5), 5).bound(X)
    assert bounds == pytest.approx((1, 2), abs=1e-8) and not bounds.argmax.p[3:].any()


@pytest.mark.parametrize("radius", [1e-12, 1e-9, 1e-6])
def test_a_tiny_ball(radius):
    mean, deviation = Q @ X, np.sqrt(Q @ X**2 - (Q @ X) ** 2)
    lower, upper = FREE.with_max_kl(Q, radius).bound(X)
    assert (upper - lower) / 2 == pytest.approx(deviation * np.sqrt(2 * radius), rel=1e-3)
    assert lower < mean < upper


@pytest.mark.parametrize("rare", [1e-6, 1e-12, 1e-30])
def test_a_rare_event_keeps_its_digits(rare):
    known = FREE.with_probability(X == 7, None, rare)
    assert known.max_entropy().p[7] == pytest.approx(rare, rel=1e-8, abs=0)
    assert known.bound(X == 7).upper == pytest.approx(rare, rel=1e-8, abs=0)


@pytest.mark.parametrize("rare", [1e-6, 1e-12])
def test_a_rare_event_that_was_observed(rare):
    for known in (FREE.with_probability(X == 7, None, rare), FREE.with_band(None, np.where(X == 7, rare, 1))):
        assert known.max_likelihood(X).p[7] == pytest.approx(rare, rel=1e-6, abs=0)


def test_a_conditional_on_a_rare_event():
    rare = 1e-13 * on(p6=1, p7=3)
    known = FREE.with_band(rare, np.where(rare, 2 * rare, 1)).with_mean(2, 3)
    assert known.conditional_bound(X == 6, X >= 6) == pytest.approx((1 / 7, 2 / 5))


def test_a_far_tail_in_a_band():
    x = np.linspace(-12, 12, 200)
    q = np.exp(-(x**2) / 2) / np.exp(-(x**2) / 2).sum()
    known = cd.DistributionSet(x).with_band(0.5 * q, 2 * q).with_mean(0.1, 0.2)
    assert known.bound(x > 9) == pytest.approx(np.array([0.5, 2]) * q[x > 9].sum(), rel=1e-6, abs=0)
    assert known.contains(known.min_kl(q)) and known.contains(known.with_min_variance(1.2).max_entropy())


def test_high_powers_of_a_wide_support():
    x = np.linspace(0, 1000, 60)
    p = np.exp(-x / 100) / np.exp(-x / 100).sum()
    known = cd.DistributionSet(x)
    for power in range(1, 7):
        known = known.with_expectation(x**power, p @ x**power, p @ x**power)
    assert known.max_entropy().p == pytest.approx(p, rel=1e-6)
    assert known.max_likelihood(1000 * p + (x == 0)).p == pytest.approx(p, abs=1e-3)
    lower, upper = known.cdf_bounds()
    assert (lower <= p.cumsum() + 1e-9).all() and (p.cumsum() <= upper + 1e-9).all()
    assert (lower[9], upper[9]) == pytest.approx(known.bound(x <= x[9]), abs=1e-8)


@pytest.mark.parametrize("width", [0, 0.01])
@pytest.mark.parametrize(("x", "centre"), [(np.linspace(0, 1000, 101), 0), (np.linspace(100, 200, 101), 140)])
def test_every_query_meets_steep_or_nearly_dependent_limits(x, centre, width):
    p = np.exp(-abs(x - centre) / 20) / np.exp(-abs(x - centre) / 20).sum()
    F = x ** np.arange(1, 7)[:, None]
    known = cd.DistributionSet(x).with_linear(F, (1 - width) * F @ p, (1 + width) * F @ p)
    for member in (
        known.max_likelihood((1000 * p).round()),
        known.with_band(0.5 * p, None).max_entropy(),
        known.with_min_entropy(1).bound(x > centre + 30).argmax,
    ):
        assert abs(F @ member.p / (F @ p) - 1).max() <= width + 1e-8


def test_high_moments_on_the_boundary():
    x, p = np.arange(200.0), np.zeros(200)
    p[150:152] = 0.25, 0.75
    F = x ** np.arange(1, 7)[:, None]
    known = cd.DistributionSet(x).with_linear(F, F @ p, F @ p)
    assert known.min_kl(np.exp(-x / 5) / np.exp(-x / 5).sum()).p == pytest.approx(p, abs=1e-6)


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.sampled_from([(1e-12, 0), (1e12, 0), (1, 1.7e9), (-3, 1e6)]), st.permutations(range(8)))
def test_units_offsets_and_order_change_nothing(change, order):
    def answers(unit, offset, order):
        x = unit * X[order] + offset
        known = cd.DistributionSet(x).with_mean(*sorted([4 * unit + offset, 5 * unit + offset]))
        curved = known.with_min_variance(7 * unit**2)
        members = [known.max_entropy(), curved.min_kl(Q[order]), curved.max_likelihood(16 * Q[order])]
        bounds = curved.bound(unit * np.sin(X[order])), known.bound(unit * np.sin(X[order]))
        return np.concatenate([*(d.p[np.argsort(order)] for d in members), *np.sort(np.array(bounds) / unit)])

    assert answers(*change, order) == pytest.approx(answers(1, 0, range(8)), abs=1e-7)


def test_repeated_knowledge_changes_nothing():
    once = FREE.with_mean(5, 5).with_max_kl(Q, 0.7)
    twice = once.with_mean(5, 5).with_expectation(2 * X + 1, 11, 11).with_max_kl(Q, 0.7)
    assert twice.bound(np.sin) == pytest.approx(once.bound(np.sin), abs=1e-8)
    assert twice.max_entropy().p == pytest.approx(once.max_entropy().p, abs=1e-7)


BYSTANDERS = FREE.with_probability(X == 3, None, 0.9, name="idle").with_min_entropy(0.01, name="loose")
EMPTY = {
    "beyond the support": FREE.with_mean(7.001, None, name="a"),
    "barely": FREE.with_probability(X < 2, 0.5, None, name="a").with_probability(
        X > 1, 0.500001, None, name="b"
    ),
    "moments": BYSTANDERS.with_mean(5, 6, name="a").with_expectation(X**2, None, 20, name="b"),
    "crossed bands": BYSTANDERS.with_band(0.1, None, name="a").with_band(None, 2 * Q - 0.05, name="b"),
    "a speck": FREE.with_band(1e-11, None, name="a").with_probability(X > 5, 0, 0, name="b"),
    "heavy floor": BYSTANDERS.with_band(0.2, None, name="a"),
    "far balls": BYSTANDERS.with_max_kl(Q, 0.01, name="a").with_max_kl(Q[::-1], 0.01, name="b"),
    "ball and plane": BYSTANDERS.with_total_variation(Q, 0.1, name="a").with_mean(6, None, name="b"),
    "samples": BYSTANDERS.with_samples(1600 * Q, name="a").with_min_variance(8, name="b"),
    "variance": BYSTANDERS.with_min_variance(12.3, name="a"),
    "entropy": BYSTANDERS.with_min_entropy(2.1, name="a"),
}
QUERIES = [
    lambda s: s.max_entropy(),
    lambda s: s.min_kl(Q),
    lambda s: s.max_likelihood(X),
    lambda s: s.bound(X),
    lambda s: s.conditional_bound(X > 4, X > 2),
    lambda s: s.cdf_bounds(),
    lambda s: cd.robust_detector([s, FREE.with_contamination(Q, 0.1)]),
    lambda s: cd.neyman_pearson([FREE.with_contamination(Q, 0.01), s], 0.1),
]


@pytest.mark.parametrize("name", EMPTY)
def test_an_empty_set_names_what_conflicts(name):
    expected = [letter for letter in "ab" if f" {letter}" in repr(EMPTY[name]).split("knowing")[1]]
    for query in QUERIES:
        with pytest.raises(cd.InfeasibleError) as raised:
            query(EMPTY[name])
        assert raised.value.conflict == expected


def test_the_certificate_proves_a_conflict():
    F, lower, upper = np.array([X, np.cos(X), 1e6 * X**2]), np.array([5, -2, 0]), np.array([6, 2, 2e7])
    with pytest.raises(cd.InfeasibleError) as raised:
        cd.DistributionSet(X).with_linear(F, lower, upper).max_entropy()
    y = raised.value.certificate
    assert y[1] == 0
    assert np.minimum(y * lower, y * upper).sum() > (y @ F).max()


@pytest.mark.parametrize(
    "known",
    [
        BYSTANDERS.with_probability(X > 5, 0, 0, name="a"),
        BYSTANDERS.with_linear([X, X**2], [4.25, 18.25], [4.25, 18.25], name="a"),
        BYSTANDERS.with_max_kl(on(p1=0.5, p2=0.5), 1, name="a"),
    ],
)
def test_an_impossible_observation_or_condition(known):
    with pytest.raises(cd.InfeasibleError, match=r"counts\[7\]") as raised:
        known.max_likelihood(on(p7=3))
    assert raised.value.conflict == ["a", "counts"]
    with pytest.raises(cd.InfeasibleError, match="given has probability 0") as raised:
        known.conditional_bound(X == 7, X > 5)
    assert raised.value.conflict == ["a", "given"]


def test_a_conditional_ignores_members_that_rule_its_condition_out():
    known = FREE.with_conditional(X == 7, X > 5, 0.25, 0.5)
    for subset in (known, known.with_min_entropy(1)):
        bounds = subset.conditional_bound(X == 7, X > 5)
        assert bounds == pytest.approx((0.25, 0.5), abs=1e-7)
        assert bounds.argmin.p[6:].sum() > 1e-3 and bounds.argmax.p[6:].sum() > 1e-3


def test_one_point():
    known = cd.DistributionSet([3]).with_mean(3, 3).with_samples([5]).with_max_kl([1], 0.1)
    assert known.max_entropy().p == known.max_likelihood([2]).p == [1]
    assert known.bound([4]) == (4, 4) and np.array_equal(known.cdf_bounds(), [[1], [1]])


@pytest.mark.parametrize("epsilon", [1e-13, 1e-18])
def test_a_tiny_contamination_keeps_its_digits(epsilon):
    bounds = FREE.with_contamination(on(p0=1 - 1e-14, p1=1e-14), epsilon).bound(X > 0)
    assert bounds == pytest.approx((1e-14, 1e-14 + epsilon), rel=1e-12, abs=0)


@pytest.mark.parametrize("seed", range(8))
def test_detector_for_one_distribution_whose_conditional_holds_but_for_rounding(seed):
    p = np.random.default_rng(seed).dirichlet(np.ones(8))
    share = p[5:].sum() / p[2:].sum()
    point = FREE.with_contamination(p, 0).with_conditional(X > 4, X > 1, share, share)
    exact = cd.minimax_detector(np.column_stack([p, Q]))
    assert cd.robust_detector([point, FREE.with_band(Q, Q)]).worst_error == pytest.approx(exact.worst_error)


@pytest.mark.parametrize(
    ("n", "moments", "atoms"),
    [
        (200, 4, [14, 135]),
        (200, 5, [84, 120]),
        (1000, 4, [169, 806]),
        (30, 6, [8, 25, 27]),
        (300, 8, [182, 193, 247, 269]),
        (100, 8, [62, 90, 92]),
    ],
)
def test_moments_of_a_few_atoms_allow_no_other_distribution(n, moments, atoms):
    """The square of the polynomial that vanishes on the atoms has mean zero."""
    x, p = np.arange(n) * 1e3, np.zeros(n)
    p[atoms] = np.arange(1, len(atoms) + 1) / np.arange(1, len(atoms) + 1).sum()
    known = cd.DistributionSet(x)
    for power in range(1, moments + 1):
        known = known.with_expectation(x**power, p @ x**power, p @ x**power)
    for answer in known.max_entropy(), known.min_kl(np.random.default_rng(0).dirichlet(np.ones(n))):
        assert answer.p == pytest.approx(p, abs=1e-6)


@pytest.mark.parametrize("radius", [0.01, 0.3])
def test_the_greatest_entropy_in_a_ball_with_zeros_is_a_power_of_its_centre(radius):
    """The zeros must be exact: just above them the divergence is infinite, and below them the entropy."""
    q = on(p0=0.7, p2=0.2, p3=0.09, p6=0.01)
    found = FREE.with_max_kl(q, radius).max_entropy()
    assert not found.p[q == 0].any()
    power = np.log(found.p[0] / found.p[2]) / np.log(q[0] / q[2])
    assert 0 < power < 1
    assert found.p == pytest.approx(q**power / (q**power).sum(), abs=1e-7)
    assert rel_entr(found.p, q).sum() == pytest.approx(radius, abs=1e-8)
    assert found.entropy == pytest.approx(entr(found.p).sum())


@pytest.mark.parametrize("rate", [5, 60, 200])
def test_bounds_on_a_steep_function_keep_their_digits(rate):
    """For a given mean, a convex function is least on one point and greatest on the ends."""
    x = np.arange(-50, 51) / 50
    known = cd.DistributionSet(x).with_mean(0.1, 0.1).with_probability(x > 0.5, 0, 0)
    expected = np.exp(0.1 * rate), (0.4 * np.exp(-rate) + 1.1 * np.exp(0.5 * rate)) / 1.5
    assert known.bound(np.exp(rate * x)) == pytest.approx(expected, rel=1e-8)
    free = cd.DistributionSet(x).with_mean(0.1, 0.1)
    assert free.bound(-np.exp(rate * x)).upper == pytest.approx(-expected[0], rel=1e-8)


@pytest.mark.parametrize("rare", [1e-10, 1e-30, 1e-200])
@pytest.mark.parametrize("radius", [0.05, 50])
def test_observed_points_share_a_tiny_probability(rare, radius):
    """They leave the others as they would be without them."""
    centre = np.append(Q[:6] / Q[:6].sum(), [rare / 4, rare / 4])
    known, counts = FREE.with_mean(2, 2.5).with_max_kl(centre, radius), np.array([5, 1, 1, 2, 0, 3, 1, 3])
    rest = known.with_probability(X >= 6, 0, 0).max_likelihood(counts * (X < 6)).p
    event = known.with_probability(X >= 6, None, rare).max_likelihood(counts).p
    band = known.with_band(None, np.where(X >= 6, rare, 1)).max_likelihood(counts).p
    assert np.array([event[6:], band[6:]]) / rare == pytest.approx(np.array([[0.25, 0.75], [1, 1]]), rel=1e-6)
    assert event == pytest.approx(rest, abs=1e-6) and band == pytest.approx(rest, abs=1e-6)
    alone = known.with_probability(X >= 6, None, rare).max_likelihood(counts * (X != 6)).p
    assert alone[6:] / rare == pytest.approx([0, 1], abs=1e-6)
