cimport cython

from convexdet._core.base.memory cimport Arena


@cython.final
cdef class Triangle:
    cdef Arena memory
    cdef Py_ssize_t size, dependent_count
    cdef double leeway  # the share of its norm by which a column may change, beyond rounding, to be dependent
    cdef double* R
    cdef double* norm  # of each column: the root of H's diagonal
    cdef signed char* dependent
    cdef double* work
    cdef double* square_work
    cdef Py_ssize_t* kept

    cdef double factor(self, const double* gram, const double* extra, double lost_pivot) noexcept nogil
    cdef int adopt(self, const double* R, const double* extra) except -1 nogil
    cdef void hold_dependent(self, double stiffness, bint is_factored) noexcept nogil
    cdef void null_vector(self, double* out) noexcept nogil
    cdef void append_diagonal(self, const double* roots) noexcept nogil
    cdef double energy(self, const double* step) noexcept nogil


cdef Triangle new_triangle(Py_ssize_t size, Arena memory)
cdef void delete_column(
    Py_ssize_t size, double* R, Py_ssize_t ld, Py_ssize_t place, double* companion
) noexcept nogil


cdef inline double scattered(Py_ssize_t k) noexcept nogil:
    """Numbers between -1 and 1 with no pattern that data would share: multiples of the golden ratio."""
    cdef double multiple = (k + 1) * 1.618033988749895
    return 2.0 * (multiple - <Py_ssize_t>multiple) - 1.0
