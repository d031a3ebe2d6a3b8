"""The Newton system of a sparse matrix. Normal equations are one of the pivot orders of its factor."""

cimport cython

from convexdet._core.ordering.graph cimport copy_entries
from convexdet._core.sparse.plan cimport Plan


@cython.final
cdef class SparseSystem(NewtonSystem):
    """``plan`` is that of the matrix, if the caller has made it already."""

    def __init__(self, SparseMatrix A not None, Plan plan=None):
        self.A = A
        plan = Plan(self.A) if plan is None else plan
        plan.dissect()
        self.factors = SparseFactor(plan.tree, A.columns)
        self.solves_per_factor = plan.factor_cost / plan.solve_cost

    cdef void reload(self) noexcept nogil:
        """Take note of values changed in place, in both ``A.by_column`` and ``A.by_row``. Zeros are fine."""
        copy_entries(self.A, self.factors.graph)
        self.factors.reload()

    cdef int factor(self, const double* diagonal) except -1 nogil:
        return self.factors.factor(diagonal)

    cdef void solve(self, double* vector) noexcept nogil:
        self.factors.solve(vector)
