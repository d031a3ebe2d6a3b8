"""The public collections of linear programs, and generated ones of other structures."""

import csv
from dataclasses import replace

import numpy as np

import convexdet as cd
from benchmarks.job import PUBLIC_DATA, Call, Job
from benchmarks.lp_families import FAMILIES, facility_location, set_cover
from benchmarks.lp_peers import LP, highs, violation

FEASIBLE = 1e-6
REFERENCE = PUBLIC_DATA / "lp" / "reference.csv"


def reference(collection):
    """The published facts of each file, by its name."""
    with REFERENCE.open() as file:
        return {row["name"]: row for row in csv.DictReader(file) if row["set"] == collection}


def score(data, x):
    return data.lp.c @ x + data.offset if violation(data.lp, x) <= FEASIBLE else np.inf


def ours(vertex):
    return Call(
        lambda model: model.solve(vertex),
        lambda result, data: result.x if result.status == cd.Status.OPTIMAL else np.nan * data.lp.c,
        lambda data: cd.LinearProgram(*data.lp, data.offset),
    )


def highs_solvers(*solvers):
    return [highs(lambda data: data.lp, solver=solver) for solver in solvers]


def read(collection, name):
    [path] = (REFERENCE.parent / collection).glob(f"{name}.mps*")
    model = cd.read_mps(path)
    lp = LP(model.c, model.A, model.row_lower, model.row_upper, model.lower, model.upper)
    return {"lp": lp, "offset": model.offset}


def names_in(collection):
    return list(reference(collection)) if REFERENCE.exists() else ["absent"]


def collection_job(collection, vertex):
    def make(rng, name):
        optimum = float(reference(collection)[name]["objective"])
        return {**read(collection, name), "optimum": optimum}

    return Job(
        collection.title(),
        f"vertex={vertex}",
        make,
        ours(vertex),
        highs_solvers("simplex") if vertex else highs_solvers("simplex", "ipx", "hipo"),
        score,
        goal=1 if vertex else 2,
        headline=True,
        scale=1.0,
        cases=names_in(collection),
    )


def infeasible_job():
    def make(rng, name):
        return read("infeasible", reference("infeasible")[name]["name"])

    def for_status(call):
        def solve(prepared):
            call.solve(prepared)
            return prepared[0].getModelStatus()

        return replace(call, solve=solve, answer=lambda status, data: status.name == "kInfeasible")

    return Job(
        "Netlib's infeasible programs",
        "status",
        make,
        replace(ours(True), answer=lambda result, data: result.status == cd.Status.INFEASIBLE),
        [for_status(call) for call in highs_solvers("simplex", "ipx")],
        lambda data, is_right: 0.0 if is_right else np.inf,
        cases=names_in("infeasible"),
    )


def family_job(family, rows):
    def make(rng):
        return {"lp": family(rng, rows).expanded(), "offset": 0.0}

    name = f"sparse LP, {family.__name__.replace('_', ' ')}"
    return Job(name, f"{rows:,} rows", make, ours(False), highs_solvers("simplex", "ipx", "hipo"), score)


JOBS = [
    *(collection_job(name, vertex) for vertex in (False, True) for name in ("netlib", "kennington")),
    infeasible_job(),
    *(family_job(family, rows) for family, rows in FAMILIES.items()),
    family_job(set_cover, 4_000),
    family_job(facility_location, 80_000),
]
