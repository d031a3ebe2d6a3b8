"""Warm re-solves, and the vertex of a very degenerate program."""

from dataclasses import replace

import numpy as np
from scipy import sparse

import convexdet as cd
from benchmarks.job import Call, Job, peer
from benchmarks.lp_peers import LP, highs, highs_model, violation

STEPS = 100


def drifting(rows, columns, density=1.0, fixed_costs=False):
    """A plan whose prices and resources wander by a few percent a step, and so end near where they began."""

    def make(rng):
        A = rng.random((rows, columns)) * (rng.random((rows, columns)) < density)
        A *= 10 ** rng.uniform(-1, 1, (rows, 1))
        turn = np.linspace(0, 2 * np.pi, STEPS, endpoint=False)[:, None]

        def wander(size):
            return 1 + 0.2 * np.sin(turn + rng.uniform(0, 7, size)) + 0.02 * rng.normal(size=(STEPS, size))

        costs = -(A / A.max(axis=1, keepdims=True)).sum(axis=0) * wander(columns)
        return {
            "A": A if density == 1 else sparse.csc_array(A),
            "costs": np.tile(costs[0], (STEPS, 1)) if fixed_costs else costs,
            "limits": A @ rng.random(columns) * wander(rows),
        }

    return make


def plan(data, step):
    return LP(data.costs[step], data.A, -np.inf, data.limits[step], 0.0, 2.0)


def prepare(data):
    solver = cd.LinearProgram(*plan(data, -1)).prepare()
    solver.solve()
    return solver, list(zip(data.costs, data.limits, strict=True))


def resolve(prepared):
    solver, steps = prepared
    return [solver.solve(c, row_upper=limits).x for c, limits in steps]


def prepare_highs(data):
    import highspy

    engine = highspy.Highs()
    engine.setOptionValue("output_flag", False)
    engine.passModel(highs_model(plan(data, -1)))
    engine.run()
    return engine, data


def resolve_highs(prepared):
    engine, data = prepared
    rows, columns = (np.arange(size, dtype=np.int32) for size in data.A.shape)
    open_side, answers = np.full(len(rows), -np.inf), []
    for c, limits in zip(data.costs, data.limits, strict=True):
        engine.changeColsCost(len(columns), columns, c)
        engine.changeRowsBounds(len(rows), rows, open_side, limits)
        engine.run()
        answers.append(engine.getSolution().col_value)
    return answers


def total_cost(data, answers):
    feasible = all(violation(plan(data, step), np.asarray(x)) <= 1e-6 for step, x in enumerate(answers))
    return np.sum(data.costs * answers) if feasible else np.inf


def tied_assignment(rng, size=300):
    ones, identity = np.ones((1, size)), sparse.identity(size)
    A = sparse.vstack([sparse.kron(identity, ones), sparse.kron(ones, identity)], format="csc")
    return {"c": rng.integers(1, 10, size * size) + 0.0, "A": A, "b": np.ones(2 * size)}


def assignment(data):
    return LP(data.c, data.A, data.b, data.b)


def integral_cost(data, x):
    is_assignment = violation(assignment(data), x) <= 1e-9 and abs(x - x.round()).max() <= 1e-9
    return data.c @ x if is_assignment else np.inf


RESOLVES = Job(
    f"prepared LP, {STEPS} re-solves",
    "20×40",
    drifting(20, 40),
    Call(resolve, setup=prepare),
    [peer("HiGHS, warm simplex", "highspy", resolve_highs, setup=prepare_highs)],
    total_cost,
    goal=5,
)

JOBS = [
    RESOLVES,
    replace(RESOLVES, shape="100×200", make=drifting(100, 200), goal=2),
    replace(RESOLVES, shape="500×1,500, sparse", make=drifting(500, 1500, 0.006), goal=2),
    replace(RESOLVES, shape="500×1,500, sparse, limits only", make=drifting(500, 1500, 0.006, True), goal=2),
    Job(
        "assignment with tied costs",
        "300×300",
        tied_assignment,
        Call(lambda data: cd.linprog(data.c, A_eq=data.A, b_eq=data.b), lambda result, data: result.x),
        [highs(assignment, presolve="off"), highs(assignment)],
        integral_cost,
    ),
]
