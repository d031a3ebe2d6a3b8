"""Dense linear programs, and the ways in which they are stated."""

from functools import partial

import numpy as np
from scipy import sparse

import convexdet as cd
from benchmarks.job import Call, Job, peer
from benchmarks.lp_peers import LP, highs, piqp, violation


def measured(rng, rows, columns):
    """Correlated columns in unequal units, and those units."""
    units = 10.0 ** rng.uniform(-1, 1, columns)
    return (rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))) * units, units


def standard_form(rng, rows, columns):
    """A x = b and x >= 0, with primal and dual interior points."""
    A, units = measured(rng, rows, columns)
    c = A.T @ rng.normal(size=rows) + rng.uniform(0.1, 1, columns) * units
    return {"c": c, "A_eq": A, "b_eq": A @ (rng.exponential(size=columns) / units)}


def polytope(rng, rows, columns):
    """A x <= b in free variables."""
    A, units = measured(rng, rows, columns)
    b = A @ (rng.normal(size=columns) / units) + rng.uniform(0.1, 1, rows)
    return {"c": -A.T @ rng.random(rows), "A_ub": A, "b_ub": b, "bounds": (None, None)}


def resources(rng, rows, columns):
    """The most profit from activities between 0 and 1, under budgets."""
    A = rng.lognormal(size=(rows, columns))
    profit = A.mean(axis=0) * rng.uniform(0.5, 1.5, columns)
    return {"c": -profit, "A_ub": A, "b_ub": A.sum(axis=1) / 4, "bounds": (0, 1)}


def packing(rng, rows, columns):
    """Unbounded activities, few of which are worth using."""
    return {"c": -rng.random(columns), "A_ub": rng.random((rows, columns)), "b_ub": 1 + rng.random(rows)}


def factor_rows(rng, rows, columns):
    """The standard form, with rows that a few common factors nearly explain."""
    factors = rng.normal(size=(rows, 10)) @ rng.normal(size=(10, columns))
    A = (factors + rng.normal(size=(rows, columns))) * 10.0 ** rng.uniform(-2, 2, columns)
    c = A.T @ rng.normal(size=rows) + rng.exponential(size=columns)
    return {"c": c, "A_eq": A, "b_eq": A @ rng.exponential(size=columns)}


def as_lists(rng, rows, columns):
    return {name: array.tolist() for name, array in standard_form(rng, rows, columns).items()}


def shipping(rng, rows, columns, container=sparse.csr_array):
    """Sources of limited supply, and sinks whose demand must be met: both of SciPy's matrices."""
    sources = rows // 2
    sinks = columns // sources
    demand = rng.uniform(1, 10, sinks)
    return {
        "c": np.linalg.norm(rng.random((sources, 1, 2)) - rng.random((sinks, 2)), axis=2).ravel(),
        "A_ub": container(np.kron(np.eye(sources), np.ones(sinks))),
        "b_ub": 1.2 * demand.sum() * rng.dirichlet(np.full(sources, 5.0)),
        "A_eq": container(np.kron(np.ones(sources), np.eye(sinks))),
        "b_eq": demand,
    }


def as_lp(data):
    given = data.arguments
    A = sparse.vstack([sparse.csr_array(given[name]) for name in ("A_ub", "A_eq") if name in given])
    b_ub, b_eq = given.get("b_ub", []), given.get("b_eq", [])
    lower, upper = given.get("bounds", (0, None))
    bounds = -np.inf if lower is None else lower, np.inf if upper is None else upper
    return LP(given["c"], A, np.append(np.full(len(b_ub), -np.inf), b_eq), np.append(b_ub, b_eq), *bounds)


def objective(data, x):
    return np.dot(data.arguments["c"], x) if violation(as_lp(data), x) <= 1e-6 else np.inf


def scipy_linprog(data):
    from scipy.optimize import linprog

    return linprog(**data.arguments)


def our_linprog(data):
    return cd.linprog(**data.arguments)


def our_model(data):
    c, A, b = data.arguments.values()
    return cd.LinearProgram(c, A, b, b, 0, None).solve()


def linprog_job(name, make, rows, columns, peers, solve=our_linprog, **settings):
    def arguments(rng, size=rows):
        return {"arguments": make(rng, size, size * columns // rows)}

    ours = Call(solve, lambda result, data: result.x)
    return Job(name, f"{rows:,}×{columns:,}", arguments, ours, peers, objective, **settings)


SCIPY = peer("SciPy linprog", "scipy.optimize", scipy_linprog, lambda result, data: result.x)
DENSE = [piqp(as_lp, dense=True), highs(as_lp), highs(as_lp, presolve="off"), highs(as_lp, solver="ipx")]
SPARSE = [highs(as_lp, presolve="off"), highs(as_lp), piqp(as_lp), SCIPY]


JOBS = [
    linprog_job("dense LP", standard_form, 10, 20, DENSE, headline=True),
    linprog_job(
        "dense LP", standard_form, 400, 1000, DENSE, goal=5, headline=True, sizes=(4, 12, 40, 120, 400)
    ),
    linprog_job("dense LP", standard_form, 40, 100, DENSE),
    linprog_job("dense LP", standard_form, 100, 250, DENSE),
    linprog_job("dense LP", standard_form, 30, 3000, DENSE[1:] + DENSE[:1]),
    linprog_job("dense LP", standard_form, 150, 200, DENSE),
    linprog_job("dense LP, correlated rows", factor_rows, 400, 1000, DENSE[:1], goal=5),
    linprog_job("LinearProgram, stated and solved", standard_form, 10, 20, DENSE, our_model),
    linprog_job("dense LP, packing", packing, 200, 200, DENSE),
    linprog_job("dense LP, inequalities", polytope, 200, 50, DENSE),
    linprog_job("dense LP, inequalities", polytope, 30, 10, DENSE),
    linprog_job("dense LP, inequalities", polytope, 5000, 20, DENSE),
    linprog_job("dense LP, inequalities", polytope, 1000, 200, DENSE),
    linprog_job("dense LP, boxed", resources, 10, 1000, DENSE[2::-1]),
    linprog_job("dense LP, boxed", resources, 200, 200, DENSE),
    linprog_job("linprog on lists", as_lists, 10, 20, [SCIPY]),
    linprog_job("linprog on sparse matrices", shipping, 10, 25, SPARSE),
    linprog_job("linprog on sparse matrices", shipping, 200, 10_000, SPARSE),
    linprog_job(
        "linprog on arrays of mostly zeros", partial(shipping, container=np.array), 100, 2500, SPARSE
    ),
]
