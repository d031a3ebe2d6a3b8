"""The public collections, with default settings. The files that take long are left to the benchmarks."""

import csv

import pytest

import convexdet as cd
from tests.lp.checks import assert_farkas, assert_optimal, assert_proved
from tests.support import PUBLIC_DATA, needs_public_data

pytestmark = needs_public_data

FOLDER = PUBLIC_DATA / "lp"
MOST_NONZEROS = 50_000
LARGE_FACTORS = {"dfl001", "qap12"}
MOST_FACTORIZATIONS = 50


def files(*collections):
    reference = FOLDER / "reference.csv"
    rows = csv.DictReader(reference.read_text().splitlines()) if reference.exists() else []
    chosen = [
        row
        for row in rows
        if row["set"] in collections
        and (row["set"] == "infeasible" or int(row["nnz"]) <= MOST_NONZEROS)
        and row["name"] not in LARGE_FACTORS
    ]
    return pytest.mark.parametrize("facts", chosen, ids=[row["name"] for row in chosen])


def read(facts):
    [path] = (FOLDER / facts["set"]).glob(f"{facts['name']}.mps*")
    return cd.read_mps(path)


@files("netlib", "kennington")
def test_optimal(facts):
    lp = read(facts)
    result = lp.solve(vertex=False)
    assert result.status == cd.Status.OPTIMAL
    assert result.fun == pytest.approx(float(facts["objective"]), rel=1e-7)
    assert result.report.factorizations <= MOST_FACTORIZATIONS
    assert_optimal(lp, result, tol=1e-6)


@files("infeasible")
@pytest.mark.filterwarnings("ignore:.*alternative set")
def test_infeasible(facts):
    lp = read(facts)
    result = lp.solve(vertex=False)
    assert result.status == cd.Status.INFEASIBLE
    assert_farkas(lp, result.certificate)


def test_an_early_crossover_that_goes_astray_is_given_up():
    lp = read({"set": "netlib", "name": "grow15"})
    result = lp.solve()
    assert result.report.iterations <= 100
    assert_proved(lp, result, tol=1e-6)
