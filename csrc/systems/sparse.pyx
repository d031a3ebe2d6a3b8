"""The Newton system of a sparse matrix. Normal equations are one of the pivot orders of its factor."""

cimport cython

from convexdet._core.model.program cimport Program
from convexdet._core.ordering.graph cimport bipartite_graph, copy_entries
from convexdet._core.sparse.plan cimport factor_cost, plan_elimination, solve_cost
from convexdet._core.sparse.tree cimport EliminationTree


@cython.final
cdef class SparseSystem(NewtonSystem):
    def __init__(self, Program program):
        self.A = <SparseMatrix?>program.A
        cdef EliminationTree tree = plan_elimination(bipartite_graph(self.A), program.columns)
        self.factors = SparseFactor(tree, program.columns)
        self.solves_per_factor = factor_cost(tree) / max(solve_cost(tree), 1.0)

    cdef void reload(self) noexcept nogil:
        """Take note of values changed in place, in both ``A.by_column`` and ``A.by_row``. Zeros are fine."""
        copy_entries(self.A, self.factors.graph)
        self.factors.reload()

    cdef int factor(self, const double* diagonal) except -1 nogil:
        return self.factors.factor(diagonal)

    cdef void solve(self, double* vector) noexcept nogil:
        self.factors.solve(vector)
