"""SciPy's own tests of ``linprog``, with ours in its place."""

import pytest

import convexdet as cd

suite = pytest.importorskip("scipy.optimize.tests.test_linprog")


@pytest.fixture(autouse=True)
def our_linprog(monkeypatch):
    monkeypatch.setattr(suite, "linprog", cd.linprog)


class TestDropIn(suite.LinprogHiGHSTests):
    method = "highs"
    options = {}  # noqa: RUF012

    # These test HiGHS itself: that it refuses callbacks, its option values and crossover, and its integers.
    test_callback = test_invalid_option_values = test_crossover = test_integrality_without_highs = None
