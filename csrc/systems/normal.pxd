cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.matrix cimport Lines, SparseMatrix
from convexdet._core.sparse.factor cimport SparseFactor


@cython.final
cdef class NormalMatrix:
    cdef Arena memory
    cdef const Lines* lines
    cdef Py_ssize_t size
    cdef double* weight  # per line
    cdef double* own  # per node, as is the next
    cdef double* diagonal  # the whole of it
    cdef double* peak  # per line: its largest squared entry
    cdef double* parts  # of a product

    cdef SparseFactor factors  # of the thinned matrix; None while that is diagonal
    cdef Py_ssize_t kept  # its lines
    cdef double* work
    cdef double build_cost, step_cost  # of the last thinned factor planned; of a product and a solve

    cdef void load(self, const double* line_diagonal, const double* node_diagonal) noexcept nogil
    cdef void multiply(self, const double* x, double* out) noexcept nogil
    cdef int thin(self, double breadth, double prominence, bint careful, double budget) except -1
    cdef const double* precondition(self, const double* residual) noexcept nogil


cdef NormalMatrix normal_matrix(const Lines* lines, Py_ssize_t size)
