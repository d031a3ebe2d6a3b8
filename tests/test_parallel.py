"""Pickling, thread limits, and work spread over threads, forks and a cluster."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from scipy.stats import norm

import convexdet as cd

RNG = np.random.default_rng(0)
A = RNG.normal(size=(60, 3))
Y = A @ [1, 2, 3] + RNG.laplace(size=60)
P = RNG.dirichlet(np.ones(12), 3).T
SIGMA = np.linspace(0.5, 3, 26)


def known():
    return cd.DistributionSet(np.linspace(-1, 1, 20)).with_expectation(lambda x: x**2, 0.5, 0.6)


def program():
    return cd.LinearProgram([1, 2], [[1, 1]], [1], [2], [0, 0], [5, 5])


# A call, and what a user would then read from its result.
CALLS = {
    "linprog": (lambda: cd.linprog([1, 2], [[-1, -1]], [-1]), lambda result: result.ineqlin.marginals),
    "program": (program, lambda lp: lp.solve().x),
    "prepared program": (lambda: program().prepare(), lambda solver: solver.solve(c=[3, 1]).x),
    "solution": (lambda: program().solve(), lambda solution: solution.row_duals),
    "density": (lambda: cd.Huber(2, 3), lambda density: density.logpdf(Y)),
    "linear": (lambda: cd.fit_linear(A, Y, cd.Laplace()), lambda fit: fit.stderr),
    "prepared fit": (lambda: cd.prepare_linear(A, cd.Huber()), lambda prepared: prepared.fit(Y).coef),
    "exact": (lambda: cd.fit_exact(A.T, Y[:3], cd.Laplace()), lambda fit: fit.coef),
    "logistic": (lambda: cd.fit_logistic(A[:, :1], Y > 0), lambda fit: fit.conf_int()),
    "poisson": (lambda: cd.fit_poisson(A, abs(Y).round()), lambda fit: fit.predict(A)),
    "covariance": (lambda: cd.fit_covariance(A, l1=0.05), lambda fit: fit.covariance),
    "set": (known, lambda knowledge: knowledge.max_entropy().p),
    "distribution": (lambda: known().max_entropy(), lambda distribution: distribution.cdf),
    "bounds": (lambda: known().bound(np.exp), lambda bounds: bounds.argmax.p),
    "envelope": (lambda: known().cdf_bounds(), np.array),
    "detector": (lambda: cd.minimax_detector(P), lambda detector: detector.decide(range(12), rng=0)),
    "roc": (lambda: cd.roc(P[:, :2]), lambda curve: curve.detector_at(0.1).T),
    "design": (lambda: cd.globally_robust(cd.gaussian_detection_cost(), SIGMA), lambda best: best.regret),
}


def answer(name):
    call, read = CALLS[name]
    return read(call())


@pytest.mark.parametrize("name", CALLS)
def test_problems_and_results_pickle(name):
    call, read = CALLS[name]
    np.testing.assert_array_equal(read(pickle.loads(pickle.dumps(call()))), answer(name))


@pytest.mark.parametrize(
    ("call", "kind", "field"),
    [
        (lambda: known().with_mean(0.9, 1, name="far").max_entropy(), cd.InfeasibleError, "certificate"),
        (lambda: cd.fit_logistic(A, A[:, 0] > 0), cd.UnboundedError, "direction"),
        (lambda: cd.fit_logistic(A[:, :1], Y > 0, max_iter=1), cd.ConvergenceError, "partial"),
    ],
)
def test_errors_pickle(call, kind, field):
    with pytest.raises(kind) as caught:
        call()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (kind, str(caught.value))
    assert getattr(copy, field) is not None
    assert repr(vars(copy)) == repr(vars(caught.value))


def test_threads_give_the_serial_answers():
    names = list(CALLS) * 8
    with ThreadPoolExecutor(4) as pool:
        for name, threaded in zip(names, pool.map(answer, names), strict=True):
            np.testing.assert_array_equal(threaded, answer(name))


LARGE_SOLVES = """
import glob, hashlib, numpy as np, convexdet as cd
{limit}
def thread_times():
    files = glob.glob("/proc/self/task/*/schedstat")  # whose first figure is the thread's time on a CPU
    return {{file: int(open(file).read().split()[0]) for file in files}}
rng = np.random.default_rng(0)
A, noise, sigma = rng.normal(size=(30_000, 20)), rng.logistic(size=30_000), np.linspace(0.5, 3, 500)
y, before = A[:, 0] + noise, thread_times()
answers = [
    cd.gaussian_detection_cost()(sigma[:, None], sigma),
    cd.fit_logistic(A, y > 0).coef,
    cd.fit_linear(A, y, cd.Laplace()).coef,
    cd.fit_covariance(A[:1000].reshape(250, 80), l1=0.1).precision,
]
print(sum(time - before.get(task, 0) > 1e5 for task, time in thread_times().items()))
print(hashlib.sha256(b"".join(each.tobytes() for each in answers)).hexdigest())
"""
THREADPOOLCTL = """
import time, scipy.linalg, threadpoolctl
cd.linprog
threadpoolctl.threadpool_limits(1)
time.sleep(0.5)  # OpenBLAS's new threads spin for a while before they sleep
"""


def large_solves(threads, limit=""):
    """How many threads worked, and a digest of the answers."""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    command = [sys.executable, "-c", LARGE_SOLVES.format(limit=limit)]
    busy, digest = subprocess.check_output(command, env=environment | {"OMP_NUM_THREADS": threads}).split()
    return int(busy), digest


@pytest.mark.resources
@pytest.mark.skipif(not os.path.exists("/proc/self/schedstat"), reason="reads /proc")
def test_thread_limits_are_respected_and_change_no_answer():
    serial = large_solves("1")
    assert serial[0] == 1
    assert large_solves("3", THREADPOOLCTL) == serial
    assert large_solves("3")[1] == serial[1]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_child_forked_after_a_threaded_solve_still_solves():
    table = partial(cd.gaussian_detection_cost(), np.linspace(0.5, 3, 500)[:, None], np.linspace(0.5, 3, 500))
    expected = table()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(table).get(timeout=60), expected)


def test_a_dask_cluster_gives_the_serial_answers():
    distributed = pytest.importorskip("distributed")
    edges, cost = np.linspace(-3, 6, 40), cd.gaussian_detection_cost()
    own = cd.detection_cost(lambda sigma: cd.discretize([norm(0, sigma), norm(3, sigma + 1)], edges))
    fit, targets = partial(cd.fit_linear, A, noise=cd.Laplace()), [Y + k * A[:, 0] for k in range(4)]
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(
            **settings, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        executor = client.get_executor()
        designs = [
            cd.globally_robust(each, SIGMA, criterion="mad", executor=executor) for each in (cost, own)
        ]
        fits = list(executor.map(fit, targets))
        with pytest.raises(cd.UnboundedError):
            executor.submit(cd.fit_logistic, A, A[:, 0] > 0).result()
    for each, spread in zip((cost, own), designs, strict=True):
        assert spread.regret == pytest.approx(
            cd.globally_robust(each, SIGMA, criterion="mad").regret, abs=1e-15
        )
    assert [each.coef.tolist() for each in fits] == [fit(y).coef.tolist() for y in targets]
