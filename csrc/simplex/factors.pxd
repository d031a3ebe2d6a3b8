cimport cython
from libc.stdint cimport uint64_t

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.bits cimport mark
from convexdet._core.simplex.lines cimport Line, Store
from convexdet._core.simplex.markowitz cimport Elimination


cdef struct Triangle:  # without its diagonal
    Line* by_column
    Line* by_row


@cython.final
cdef class Factors:
    cdef Store store
    cdef Py_ssize_t size, capacity  # positions in use, and the most that there can be
    cdef Triangle lower, upper
    # Between two positions both factors are full, and share a square: once by columns, once by rows.
    cdef Py_ssize_t first, last
    cdef double* square_by_column
    cdef double* square_by_row
    cdef double* inverse_pivot  # zero at a position that an update has left
    # The right-hand side, with a bit for each position that may be nonzero. Each solve leaves them clear.
    cdef double* x
    cdef uint64_t* marks
    cdef double solve_entries  # what `entries` cost a solve
    cdef double entries, added_entries, work

    cdef int adopt(self, Elimination elimination) except -1 nogil
    cdef void solve(self, double tiny, Line* halfway, Line* out) noexcept nogil
    cdef void solve_transposed(self, double tiny, Line* halfway, Line* out) noexcept nogil
    cdef double replace(self, Py_ssize_t position, Line spike, Line eta) except? -1.0 nogil


cdef Factors new_factors(Py_ssize_t capacity, Arena memory, Store store)


cdef inline void load(Factors factors, Py_ssize_t position, double value) noexcept nogil:
    """Add to the right-hand side of the next solve."""
    factors.x[position] += value
    mark(factors.marks, position)
