"""Input as it really comes, the results' manners, and the options."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import convexdet as cd

X = np.arange(6.0)
Q = np.array([1, 1, 2, 2, 1, 1]) / 8
FREE = cd.DistributionSet(X)
FLAT = FREE.with_mean(3, 4).with_expectation(np.cos, 0.1, 0.2)
ROUND = FLAT.with_max_kl(Q, 0.5)
CALLS = {
    "dual": FLAT.max_entropy,
    "likelihood": lambda **options: FLAT.max_likelihood([9, 1, 1, 0, 0, 1], **options),
    "linear": lambda **options: FLAT.bound(np.sin, **options),
    "curved": lambda **options: ROUND.bound(np.sin, **options),
    "conditional": lambda **options: ROUND.conditional_bound(X > 3, X > 1, **options),
    "envelope": FLAT.cdf_bounds,
    "detector": lambda **options: cd.robust_detector([ROUND, FREE.with_mean(0, 1)], **options),
}


@pytest.mark.parametrize(
    "convert",
    [list, np.float32, pd.Series, lambda a: np.repeat(a, 2)[::2], lambda a: np.reshape(a, (-1, 1))],
)
def test_any_array_like_gives_the_same_answer(convert):
    known = cd.DistributionSet(convert(X)).with_mean(3, np.int64(4)).with_expectation(convert(X**2), None, 12)
    expected = FREE.with_mean(3, 4).with_expectation(X**2, None, 12).min_kl(Q)
    assert np.array_equal(known.min_kl(convert(Q)).p, expected.p)


def test_sparse_and_dense_limits_agree():
    A = np.diff(np.eye(40), axis=0)
    answers = [
        cd.DistributionSet(range(40)).with_linear(form(A), -0.002, 0).with_mean(None, 14).bound(np.sin)
        for form in (np.array, sparse.coo_array, sparse.csr_matrix)
    ]
    assert answers[0] == answers[1] == answers[2]


def test_a_set_keeps_its_own_copies():
    x, f = X.copy(), X**2
    known = cd.DistributionSet(x).with_expectation(f, 4, 4)
    before = known.max_entropy().p
    x[:], f[:] = 0, 0
    assert np.array_equal(known.max_entropy().p, before) and np.array_equal(known.support, X)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cd.DistributionSet([]), "at least one point"),
        (lambda: cd.DistributionSet([0, np.nan]), r"support\[1\] is nan"),
        (lambda: cd.DistributionSet([[0, 1], [1, 0]]).with_mean(0, 1), "support of n values"),
        (lambda: FREE.with_mean(2, 1), "lower = 2.0 is above upper = 1.0"),
        (lambda: FREE.with_mean(np.nan, 1), "lower must"),
        (lambda: FREE.with_expectation([1, 2], 0, 1), "f must have 6 entries"),
        (lambda: FREE.with_expectation(X + 1j, 0, 1), "complex"),
        (lambda: FREE.with_probability(X, 0, 1), r"event\[2\] is 2"),
        (lambda: FREE.with_probability(X > 1, 30, 40), "no probability"),
        (lambda: FREE.with_conditional(X > 1, X > 9, 0, 1), "given must be true"),
        (lambda: FREE.with_linear(np.ones((2, 5)), 0, 1), "6 columns"),
        (lambda: FREE.with_band(0.5, [1, 1, 0.1, 1, 1, 1]), r"lower\[2\]"),
        (lambda: FREE.with_contamination(2 * Q, 0.1), "nominal must sum to 1"),
        (lambda: FREE.with_contamination(Q, 1.5), "epsilon must lie between"),
        (lambda: FREE.with_total_variation(Q, -1), "radius must be nonnegative"),
        (lambda: FREE.with_samples(Q), "whole numbers"),
        (lambda: FREE.with_samples(8 * Q, 95), "confidence"),
        (lambda: FREE.min_kl(Q - [1, -1, 0, 0, 0, 0]), r"q\[0\] is -0.875"),
        (lambda: FREE.max_likelihood(np.ma.masked_less(X, 1)), "masked"),
        (lambda: cd.DistributionSet(pd.Series(X)).min_kl(pd.Series(Q)[::-1]), "indexes of support and q"),
        (lambda: FREE.max_likelihood(0 * X), "all zero"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_contains():
    assert FREE.contains(Q) and not FREE.contains(2 * Q) and not FREE.contains([2, -1, 0, 0, 0, 0])
    assert FREE.with_mean(2.5, 2.5).contains(Q) and not FREE.with_mean(2.501, None).contains(Q)
    assert not cd.DistributionSet(X + 1.7e9).with_mean(1.7e9 + 2.501, None).contains(Q)


def test_results_and_sets_are_immutable_picklable_and_readable():
    for result in (ROUND, ROUND.max_entropy(), ROUND.bound(X), ROUND.cdf_bounds()):
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
        assert type(result).__name__ in repr(result)
        with pytest.raises(AttributeError):
            result.support = X
    assert not ROUND.max_entropy().p.flags.writeable and not ROUND.cdf_bounds().lower.flags.writeable
    assert pickle.loads(pickle.dumps(ROUND)).bound(X) == ROUND.bound(X)


def test_samples_follow_the_distribution():
    answer = FLAT.max_entropy()
    draws = answer.sample(20_000, rng=1)
    assert np.array_equal(draws, answer.sample(20_000, rng=np.random.default_rng(1)))
    assert np.bincount(draws.astype(int)) / 20_000 == pytest.approx(answer.p, abs=0.01)


@pytest.mark.parametrize("name", CALLS)
def test_options(name, capsys):
    call, seen = CALLS[name], []
    assert call(callback=seen.append, verbose=True).report.iterations == len(seen) > 0
    assert len(capsys.readouterr().out.splitlines()) == len(seen) + 1
    assert call(tol=1e-3).report.iterations <= len(seen)
    assert call(tol=1e-11).report.gap <= 1e-9
    for options, reason in [
        ({"max_iter": 1}, "max_iter"),
        ({"time_limit": 0}, "time_limit"),
        ({"callback": lambda _: True}, "callback"),
    ]:
        with pytest.raises(cd.ConvergenceError, match=reason):
            call(**options)
    with pytest.raises(ZeroDivisionError):
        call(callback=lambda _: 1 / 0)


@pytest.mark.resources
def test_a_band_on_the_cdf_takes_memory_in_proportion():
    n = 3000
    known = cd.DistributionSet(range(n)).with_samples(np.arange(n) % 7)
    tracemalloc.start()
    known.max_entropy()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * 8 * n


def test_an_answer_serves_as_a_distribution_on_its_own_support():
    answer = FLAT.max_entropy()
    assert FREE.with_total_variation(answer, 0.1).min_kl(answer).p == pytest.approx(answer.p)
    with pytest.raises(ValueError, match="q must be a distribution on the support of this set"):
        cd.DistributionSet(X + 1).min_kl(answer)


def test_masked_rows_and_nameless_knowledge_are_refused():
    with pytest.raises(ValueError, match="A has masked values"):
        FREE.with_linear(np.ma.masked_equal(X, 2), 0, 5)
    with pytest.raises(ValueError, match="name must be a string"):
        FREE.with_mean(1, 2, name=None)


def test_nothing_can_be_deleted_from_a_set():
    with pytest.raises(AttributeError, match="immutable"):
        del FLAT.support
