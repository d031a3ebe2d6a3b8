"""Shared by the tests: the public data, and the hard cases."""

import json
from pathlib import Path

import pytest

PUBLIC_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
needs_public_data = pytest.mark.skipif(not PUBLIC_DATA.is_dir(), reason="../shared/data is absent")


def hard_cases(*problems):
    """Parametrize a test's ``case`` over the entries of hard_cases.json for these kinds of problem."""
    cases = json.loads(Path(__file__).with_name("hard_cases.json").read_text())
    chosen = [case for case in cases if case["problem"] in problems]
    return pytest.mark.parametrize("case", chosen, ids=[case["id"] for case in chosen])


def expected_objective(case):
    expect = case["expect"]
    return pytest.approx(expect["objective"], rel=expect["rtol"], abs=expect["atol"])
