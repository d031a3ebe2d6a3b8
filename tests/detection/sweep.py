"""Random designs against the reference: ``python -m tests.detection.sweep --count 1000 --largest 300``."""

import argparse
import traceback
from collections import Counter

import numpy as np
import pytest

import convexdet as cd
from tests.detection import problems, reference

SMALLEST_FOR_REFERENCE = 1e-6  # its tolerances are absolute


def assert_is_rule(T):
    assert T.min() >= 0
    assert T.max() <= 1
    np.testing.assert_allclose(T.sum(axis=0), 1, rtol=0, atol=1e-15)


def check_design(models, **wishes):
    """Assert that the design is right, and say how it ended."""
    best = reference.best_objective(models, **wishes)
    try:
        detector = cd.design_detector(models, **wishes)
    except cd.InfeasibleError:
        assert best is None
        return "infeasible"
    assert_is_rule(detector.T)
    limits = {key: value for key, value in wishes.items() if key not in ("loss", "prior")}
    D = detector.T @ np.array(models)
    for j, loss, bound in reference.limit_rows(len(detector.T), **limits):
        assert np.all(D[:, :, j] @ loss <= bound + 1e-9 * (D[:, :, j] @ abs(loss)))
    assert detector.objective == pytest.approx(
        reference.objective_of(detector.T, models, **wishes), abs=1e-13
    )
    if best is None:
        return "feasible, which the reference denies"
    assert detector.objective <= best + 1e-7 * (1 + abs(best))
    assert reference.possible_gain(detector, models, **wishes) < 1e-5
    return "optimal"


def random_case(seed, largest):
    rng = np.random.default_rng(seed)
    n, m, count = int(3 * (largest / 3) ** rng.random()), rng.integers(2, 6), rng.choice([1, 1, 2, 4])
    kind = rng.choice(list(problems.KINDS))
    models = np.array(problems.scenarios(rng, kind, count, n, m))
    models = [problems.normalized(P * (P > SMALLEST_FOR_REFERENCE)) for P in models]
    return kind, models, problems.wishes(rng, models) if rng.random() < 0.7 else {}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--largest", type=int, default=300)
    arguments, tally = parser.parse_args(), Counter()
    for seed in range(arguments.first, arguments.first + arguments.count):
        kind, models, wishes = random_case(seed, arguments.largest)
        try:
            tally[check_design(models, **wishes)] += 1
        except (AssertionError, cd.ConvergenceError):
            tally["failed"] += 1
            print(f"seed {seed}: {kind} {np.shape(models)} {list(wishes)}")
            traceback.print_exc(limit=-1)
    print(dict(tally))


if __name__ == "__main__":
    main()
