"""How near each job is to its floor: the work that its method cannot avoid, at this machine's best rates.

A floor is the longer of the time to read the data and the time for the arithmetic, plus that to make the
result's arrays. The rates are those of NumPy's BLAS on all cores: an inner product as large as the data, and
a large matrix product. Chains of dependent steps are not counted, and they are what small jobs wait for.
"""

import argparse
from collections.abc import Callable
from functools import cache
from timeit import Timer
from typing import NamedTuple

import numpy as np

from benchmarks.judging import race
from benchmarks.race import add_selection, duration, machine, selected

HEADER = "| Job | Shape | Unavoidable work | Floor | convexdet | Times the floor |\n|---|---|---|--:|--:|--:|"
PRODUCT_ORDER = 1500
RESULT_ARRAYS = 3


class Work(NamedTuple):
    words: str
    entries: int  # of the data
    passes: float
    flops: float = 0


def passes_and_grams(passes, grams):
    """For a fit. Its first pass checks the input, and its last confirms the answer on every row."""

    def work(data, result):
        rows, columns = data.A.shape
        words = f"{passes} passes" + {0: "", 1: ", a Gram matrix"}.get(grams, f", {grams} Gram matrices")
        return Work(words, data.A.size, passes, (grams * (columns + 1) + 4 * passes) * rows * (columns + 1))

    return work


def covariance_work(data, fit):
    n, sweeps = len(data.Y), fit.report.iterations
    flops = 4 / 3 * n**3 + 2 * sweeps * n * np.count_nonzero(fit.precision)
    return Work(f"a factor of Y, an inverse, {sweeps} products with S", n * n, 3, flops)


def detector_work(data, detector):
    passes = 2 + detector.report.factorizations
    entries = sum(P.size for P in data.models)
    return Work(f"{passes} passes", entries, passes, 2 * passes * entries)


def entropy_work(data, distribution):
    limits, points = data.F.shape
    words = f"{distribution.report.iterations + 1} passes, a Gram matrix"
    return Work(words, data.F.size, distribution.report.iterations + 1, limits * limits * points)


def cdf_work(data, bounds):
    programs = 2 * (len(data.x) - 1)
    return Work(
        f"a pass for each of {programs:,} programs", data.F.size, programs, 2 * programs * data.F.size
    )


def dense_lp_work(data, solution):
    rows, columns = sorted(data.arguments.get("A_eq", data.arguments.get("A_ub")).shape)
    steps = max(solution.report.factorizations, 1)
    words = f"{steps} Gram matrices and factors" if steps > 1 else "a Gram matrix and its factor"
    return Work(words, rows * columns, steps, steps * rows * rows * (columns + rows / 3))


def squares_work(data, fit):
    """Least squares that names its dependent columns needs the Gram matrix of the shorter side."""
    short, long = sorted(data.A.shape)
    return Work("2 passes, a Gram matrix and its factor", data.A.size, 2, short * short * (long + short / 3))


WORK: dict[str, Callable] = {
    "covariance": covariance_work,
    "minimax detector": detector_work,
    "robust detector": detector_work,
    "maximum entropy": entropy_work,
    "CDF bounds": cdf_work,
    "dense LP": dense_lp_work,
    "logistic": passes_and_grams(4, 1),
    "Poisson": passes_and_grams(4, 1),
    "Huber fit": passes_and_grams(4, 1),
    "least absolute deviations": passes_and_grams(3, 0),
    "Chebyshev fit": passes_and_grams(3, 0),
    **dict.fromkeys(["least squares", "nonnegative least squares", "ridge"], squares_work),
}


def kind_of(job):
    return job.name.partition(",")[0]


def best_seconds(action, number):
    return min(Timer(action).repeat(7, number)) / number


@cache
def seconds_per_pass(entries):
    size = max(entries, 4000)  # a shorter one would time the call
    vector = np.ones(size)
    return best_seconds(lambda: vector @ vector, 1 + 2_000_000 // size) * entries / size


@cache
def seconds_per_flop():
    A, B = np.ones((2, PRODUCT_ORDER, PRODUCT_ORDER))
    return best_seconds(lambda: A @ B, 1) / (2 * PRODUCT_ORDER**3)


def floor_of(work):
    arrays = RESULT_ARRAYS * best_seconds(lambda: np.empty(4), 1000)
    return arrays + max(work.passes * seconds_per_pass(work.entries), work.flops * seconds_per_flop())


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.floors", description=__doc__)
    add_selection(parser)
    arguments = parser.parse_args()
    print(HEADER)
    for area, index, job in selected(
        arguments, lambda job: (job.headline or arguments.pattern) and kind_of(job) in WORK
    ):
        data = job.data(arguments.seed)
        work = WORK[kind_of(job)](data, job.ours.solve(job.ours.setup(data)))
        floor, ours = floor_of(work), race(area, index, arguments.seed, with_peers=False)[0].seconds
        cells = [job.name, job.shape, work.words, duration(floor), duration(ours), f"{ours / floor:.1f}"]
        print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\n{machine()} A product runs at {1e-9 / seconds_per_flop():.0f} Gflop/s.")


if __name__ == "__main__":
    main()
