"""Solve many random linear programs, prove each answer in NumPy, and print a tally.

    python -m tests.lp.sweep [--count 100000] [--first 0] [--largest 150]

The seed decides whether a problem is dense or sparse, whether a vertex is asked for, and whether its rows,
variables and costs are put in units from 1e-12 to 1e12. The answer is judged in the first units,
and that of a small problem also against rational arithmetic.
"""

import sys
from argparse import ArgumentParser
from collections import Counter

import numpy as np

from convexdet import Status
from tests.lp.checks import assert_proved, in_first_units
from tests.lp.exact import assert_exact
from tests.lp.hostile import HOSTILE, draw_hostile
from tests.lp.problems import FAMILIES, draw

OUTCOMES = ["optimal", "infeasible", "unbounded", "no vertex", "no answer", "unproved"]
NAMES = [*FAMILIES, *HOSTILE]
MOST_EXACT_ENTRIES = 12


def trial(family, seed, largest):
    """One of OUTCOMES, and what went wrong."""
    problem = (draw if family in FAMILIES else draw_hostile)(family, seed, largest)
    rng = np.random.default_rng(seed)
    as_sparse, vertex, rescaled = bool(seed & 1), not seed & 2, bool(seed & 4)
    units = [10.0 ** (rescaled * rng.uniform(-12, 12, size)) for size in (*problem.A.shape, None)]
    result = problem.in_units(*units).model(as_sparse).solve(vertex)
    how = f"{problem.A.shape}, {as_sparse=}, {vertex=}, {rescaled=}"
    if result.status in (Status.LIMIT, Status.NUMERICAL):
        return "no answer", how
    try:
        assert family in HOSTILE or result.status in FAMILIES[family][1], (
            f"the status is {result.status.name}"
        )
        result = in_first_units(result, *units)
        assert_proved(problem, result, vertex and result.basis is not None, tol=1e-7 if vertex else 1e-6)
        if problem.A.size <= MOST_EXACT_ENTRIES:
            assert_exact(problem, result)
    except AssertionError as error:
        return "unproved", f"{how}: {str(error).splitlines()[0]}"
    if vertex and result.status == Status.OPTIMAL and result.basis is None:
        return "no vertex", how
    return result.status.name.lower(), ""


def sweep(count, first=0, largest=150):
    tally = Counter()
    for k in range(first, first + count):
        family, seed = NAMES[k % len(NAMES)], k // len(NAMES)
        outcome, fault = trial(family, seed, largest)
        tally[family, outcome] += 1
        if fault:
            print(f"{outcome}: trial({family!r}, {seed}, {largest}) {fault}", file=sys.stderr)
    return tally


def main():
    parser = ArgumentParser(description=__doc__)
    for name, default in [("--count", 100_000), ("--first", 0), ("--largest", 150)]:
        parser.add_argument(name, type=int, default=default)
    tally = sweep(**vars(parser.parse_args()))
    print("| Family | " + " | ".join(OUTCOMES) + " |\n|---|" + "--:|" * len(OUTCOMES))
    for family in NAMES:
        print(f"| {family} | " + " | ".join(f"{tally[family, outcome]:,}" for outcome in OUTCOMES) + " |")
    return any(outcome == "unproved" for _, outcome in tally)


if __name__ == "__main__":
    sys.exit(main())
