"""Each kind of knowledge with each query, against cvxpy with Clarabel, and the published example."""

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, milp
from scipy.special import rel_entr, xlogy

import convexdet as cd
from benchmarks.jobs import distributions as jobs
from convexdet.demo.distributions import prior_information
from tests.distributions import kinds
from tests.distributions.kinds import CURVED, FLAT, cp, least, stated
from tests.support import PUBLIC_DATA, needs_public_data

X = np.linspace(-1, 1, 20)
MIXES = [[kind] for kind in FLAT + CURVED] + [
    [kinds.mean, kinds.band, kinds.max_kl, kinds.min_variance],
    [kinds.mean, kinds.total_variation, kinds.probability],
    [kinds.samples, kinds.total_variation, kinds.min_entropy, kinds.conditional],
]


def near(value):
    return pytest.approx(value, abs=1e-6)


@pytest.fixture(params=MIXES, ids=lambda mix: "+".join(kind.__name__ for kind in mix))
def case(request):
    """A set, cvxpy's constraints for it, a variable, and a generator."""
    rng = np.random.default_rng(MIXES.index(request.param))
    return *stated(request.param, X, kinds.bump(X, 0.3), rng), cp.Variable(len(X)), rng


def test_max_entropy(case):
    known, constraints, p, _ = case
    answer = known.max_entropy()
    assert known.contains(answer)
    assert -answer.entropy == near(least(-cp.sum(cp.entr(p)), constraints(p)))


def test_min_kl(case):
    known, constraints, p, _ = case
    q = kinds.bump(X, -0.2, 0.3)
    answer = known.min_kl(q)
    assert known.contains(answer)
    assert rel_entr(answer.p, q).sum() == near(least(cp.sum(cp.rel_entr(p, q)), constraints(p)))


def test_max_likelihood(case):
    known, constraints, p, rng = case
    counts = rng.multinomial(40, kinds.bump(X, -0.2, 0.3))
    answer, seen = known.max_likelihood(counts), counts > 0
    assert known.contains(answer)
    expected = least(-counts[seen] / 40 @ cp.log(p[seen]), constraints(p))
    assert -xlogy(counts / 40, answer.p).sum() == near(expected)


def test_bound(case):
    known, constraints, p, rng = case
    f = rng.normal(size=len(X))
    bounds = known.bound(f)
    assert bounds == near((least(f @ p, constraints(p)), -least(-f @ p, constraints(p))))
    assert known.contains(bounds.argmin) and known.contains(bounds.argmax)
    assert (bounds.argmin.expect(f), bounds.argmax.expect(f)) == bounds


def test_conditional_bound(case):
    known, constraints, p, _ = case
    event, given, mass = X > 0.4, X > -0.1, cp.Variable(nonneg=True)
    cone = [*constraints(p, mass), given @ p == 1]
    bounds = known.conditional_bound(event, given)
    assert bounds == near((least(event @ p, cone), -least(-(event @ p), cone)))
    assert known.contains(bounds.argmin) and known.contains(bounds.argmax)


def test_cdf_bounds(case):
    known, constraints, p, _ = case
    lower, upper = known.cdf_bounds()
    assert lower[13] == near(least(cp.sum(p[:14]), constraints(p)))
    assert upper[6] == near(-least(-cp.sum(p[:7]), constraints(p)))
    assert np.transpose([lower, upper]) == near(np.array([known.bound(x >= X) for x in X]))


@needs_public_data
def test_the_lecture_example():
    table = np.genfromtxt(
        PUBLIC_DATA / "published" / "bv_example_7_2_computed.csv", delimiter=",", names=True
    )
    flattest, (lower, upper) = prior_information().max_entropy(), prior_information().cdf_bounds()
    assert flattest.entropy == pytest.approx(4.38629433772685, abs=1e-13)
    assert flattest.p == pytest.approx(table["p_maxent"], rel=1e-10)
    assert flattest.cdf == pytest.approx(table["cdf_maxent"], rel=1e-10)
    assert lower == pytest.approx(table["cdf_lower"], abs=1e-9)
    assert upper == pytest.approx(table["cdf_upper"], abs=1e-9)


def test_the_work_on_the_lecture_example():
    known = prior_information()
    assert known.max_entropy().report.iterations <= 6
    assert known.cdf_bounds().report.iterations <= 1000
    assert known.with_min_entropy(4).bound(lambda x: x**4).report.iterations <= 30


def test_a_large_support_starts_from_a_sample():
    x = np.linspace(-8, 8, 50_001)
    answer = cd.DistributionSet(x).with_mean(0.5, 0.5).with_expectation(x**2, None, 1.25).max_entropy()
    np.testing.assert_allclose(answer.p, kinds.bump(x, 0.5, 1.0), rtol=1e-8)
    assert answer.report.iterations <= 12


def test_a_sample_that_misses_the_mass_does_no_harm():
    x = np.arange(20_000)
    answer = cd.DistributionSet(x).with_probability(x == 7, 0.5, None).max_entropy()
    np.testing.assert_allclose(answer.p, np.where(x == 7, 0.5, 0.5 / 19_999), rtol=1e-9)


def test_ties_and_disorder_in_the_support():
    known = cd.DistributionSet([2, 0, 1, 0]).with_band([0.1, 0.2, 0.1, 0.1], None)
    lower, upper = known.cdf_bounds()
    assert lower == pytest.approx([1, 0.3, 0.4, 0.3]) and upper == pytest.approx([1, 0.8, 0.9, 0.8])
    assert known.max_entropy().cdf == pytest.approx([1, 0.5, 0.75, 0.5])


def test_points_in_the_plane():
    points = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    known = cd.DistributionSet(points).with_expectation(lambda z: z[:, 0], 0.2, 0.2)
    known = known.with_probability(lambda z: z[:, 1] == 1, 0.7, 0.7)
    assert known.max_entropy().p == pytest.approx(np.outer([0.8, 0.2], [0.3, 0.7]).ravel())
    assert known.bound(lambda z: z.prod(axis=1)) == pytest.approx((0, 0.2))
    assert known.max_entropy().sample(5, rng=0).shape == (5, 2)


def test_cdf_bounds_under_contamination_are_those_of_the_free_part():
    x = np.linspace(-1, 1, 400)
    nominal, free = kinds.bump(x, 0.0), cd.DistributionSet(x)
    mixed = free.with_contamination(nominal, 0.25).with_mean(0.1, 0.1).cdf_bounds()
    expected = 0.75 * nominal.cumsum() + 0.25 * np.array(free.with_mean(0.4, 0.4).cdf_bounds())
    assert np.array(mixed) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("shuffled", [False, True])
def test_cdf_bounds_on_many_points_are_cantelli_s(shuffled):
    x = np.linspace(-20, 20, 2001)
    x = np.random.default_rng(0).permutation(x) if shuffled else x
    bounds = cd.DistributionSet(x).with_mean(0, 0).with_expectation(x**2, 1, 1).cdf_bounds()
    left = (x < -0.1) & (x > -19)
    assert bounds.upper[left] == pytest.approx(1 / (1 + x[left] ** 2), abs=2e-4)
    assert bounds.report.iterations < 4 * len(x)


@pytest.mark.parametrize(("limits", "unit"), [(1, 1.0), (4, 1e-9), (6, 1e9)])
def test_bounds_from_samples_and_moments_need_no_whole_program(limits, unit, monkeypatch):
    data = jobs.sampled_bound_job(300, limits).data(limits)
    known = cd.DistributionSet(data.x).with_samples(data.samples)
    with pytest.raises(cd.InfeasibleError):
        known.with_mean(0.9, None).bound(data.f)
    monkeypatch.delattr("convexdet.distributions._model.solve_linear")
    known = known.with_linear(unit * data.F, unit * data.lower, unit * data.upper)
    bounds = known.bound(unit * data.f)
    for sign, end, member in zip((1, -1), bounds, (bounds.argmin, bounds.argmax), strict=True):
        lp = jobs.over_cdf(data, sign * data.f)
        best = milp(lp.c, bounds=lp[4:], constraints=LinearConstraint(*lp[1:4])).fun
        assert sign * end / unit == pytest.approx(best, abs=1e-8)
        assert known.contains(member, 1e-11)


@pytest.mark.parametrize(("points", "unit"), [(10, 1.0), (60, 1e-9), (900, 1e9)])
def test_bounds_from_moments_need_no_general_solver(points, unit, monkeypatch):
    data = jobs.bound_job(points, 6, None).data(points)
    monkeypatch.delattr("convexdet.distributions._model.solve_linear")
    known = cd.DistributionSet(data.x).with_linear(unit * data.F, unit * data.lower, unit * data.upper)
    bounds = known.bound(unit * np.sin(5 * data.x))
    for sign, end, member in zip((1, -1), bounds, (bounds.argmin, bounds.argmax), strict=True):
        lp = jobs.over_masses(data, sign * np.sin(5 * data.x))
        best = milp(lp.c, constraints=LinearConstraint(*lp[1:4])).fun
        assert sign * end / unit == pytest.approx(best, abs=1e-7)
        assert known.contains(member, 1e-11) and np.count_nonzero(member.p) <= 7
