cimport cython

from convexdet._core.linalg.matrix cimport SparseMatrix
from convexdet._core.ordering.graph cimport Graph
from convexdet._core.sparse.tree cimport EliminationTree


# The nodes from `first` to `last` that have at most `longest` neighbors go first.
cdef struct Opening:
    int first, last, longest
    int remaining  # the other nodes
    double pairs  # the updates that the first ones make


@cython.final
cdef class Plan:
    cdef Graph graph, rest  # of the whole matrix, and of what the opening leaves
    cdef Opening opening
    cdef bint is_dissected
    cdef double dearness  # of analysis
    cdef readonly EliminationTree tree
    cdef readonly double factor_cost, solve_cost  # in cycles, roughly

    cpdef int dissect(self) except -1
    cdef double iteration_cost(self) noexcept
    cdef int consider(self, Opening opening, Graph rest, int seed) except -1
