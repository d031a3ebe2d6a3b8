"""General LP solvers as peers, for any job that can be stated as a linear program.

Each takes ``formulate(data) -> LP`` and ``answer(x, data)``. Stating the LP and converting it to the
solver's own format are not timed, which favours the peer.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from benchmarks.job import Call, peer


class LP(NamedTuple):
    """Minimize cᵀx subject to row_lower ≤ Ax ≤ row_upper, lower ≤ x ≤ upper. A limit may be one number."""

    c: Any
    A: Any
    row_lower: Any
    row_upper: Any
    lower: Any = 0.0
    upper: Any = np.inf

    def expanded(self):
        rows, columns = self.A.shape
        sizes = (rows, rows, columns, columns)
        limits = [np.full(size, limit, dtype=float) for size, limit in zip(sizes, self[2:], strict=True)]
        return LP(np.array(self.c, dtype=float), sparse.csc_matrix(self.A, dtype=float), *limits)


def highs_model(lp):
    """The LP as a ``highspy.HighsLp``."""
    import highspy

    lp, model = lp.expanded(), highspy.HighsLp()
    model.num_row_, model.num_col_ = lp.A.shape
    model.col_cost_, model.col_lower_, model.col_upper_ = lp.c, lp.lower, lp.upper
    model.row_lower_, model.row_upper_ = lp.row_lower, lp.row_upper
    matrix = model.a_matrix_
    matrix.start_, matrix.index_, matrix.value_ = lp.A.indptr, lp.A.indices, lp.A.data
    return model


def highs(formulate, answer=Call.answer, solver="simplex", **options):
    """HiGHS's ``"simplex"``, or its interior-point ``"ipx"`` or ``"hipo"`` without crossover."""

    def setup(data):
        import highspy

        engine = highspy.Highs()
        for name, value in {
            "output_flag": False,
            "solver": solver,
            "run_crossover": "off",
            **options,
        }.items():
            engine.setOptionValue(name, value)
        return engine, highs_model(formulate(data))

    def solve(prepared):
        engine, model = prepared
        engine.passModel(model)  # which also forgets the last basis
        engine.run()
        return engine.getSolution()

    def read(solution, data):
        return answer(np.array(solution.col_value), data)

    name = ", ".join([f"HiGHS {solver}", *(f"{name} {value}" for name, value in options.items())])
    return peer(name, "highspy", solve, read, setup)


def piqp(formulate, answer=Call.answer, dense=False, duals=False):
    """PIQP. With ``duals``, ``answer`` gets its whole result, whose ``y`` belongs to the equality rows."""

    def setup(data):
        lp = formulate(data).expanded()
        equal, rows = lp.row_lower == lp.row_upper, lp.A.tocsr()
        matrices = [sparse.csc_matrix((len(lp.c), len(lp.c))), rows[equal].tocsc(), rows[~equal].tocsc()]
        P, A, G = [matrix.toarray(order="F") for matrix in matrices] if dense else matrices
        return P, lp.c, A, lp.row_lower[equal], G, lp.row_lower[~equal], lp.row_upper[~equal], *lp[4:]

    def solve(arguments):
        import piqp

        solver = piqp.DenseSolver() if dense else piqp.SparseSolver()
        solver.setup(*arguments)
        solver.solve()
        return solver

    def read(solver, data):
        return answer(solver.result if duals else np.array(solver.result.x), data)

    return peer("PIQP, dense" if dense else "PIQP", "piqp", solve, read, setup)


def violation(lp, x):
    """The largest breach of a limit, each relative to the size of its terms where that is above 1."""
    lp = lp.expanded()
    z, size = lp.A @ x, np.maximum(abs(lp.A) @ abs(x), 1)
    rows = np.maximum(lp.row_lower - z, z - lp.row_upper) / size
    columns = np.maximum(lp.lower - x, x - lp.upper) / np.maximum(abs(x), 1)
    return np.concatenate([rows, columns]).max(initial=0.0)
