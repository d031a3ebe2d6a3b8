cimport cython

from convexdet._core.base.memory cimport Arena


cdef inline Py_ssize_t padded(Py_ssize_t size) noexcept nogil:
    """Room for whole vectors."""
    return (size + 7) // 8 * 8


@cython.final
cdef class Regression:
    cdef Arena arena
    cdef Py_ssize_t n, ld, size, capacity
    cdef const double* W
    cdef const double* y
    cdef const double* penalty
    cdef double* beta
    cdef double* fitted  # W beta
    cdef double flops
    cdef bint needs_factor
    # The face, on which beta may be nonzero: its variables, and vectors with an entry for each.
    cdef int* face
    cdef int* counting
    cdef double* gram
    cdef double* target
    cdef double* x
    cdef double* residual
    cdef double* direction
    cdef double* product

    cdef int solve(self, const double* y, const double* penalty, double* beta, double tol) except -1 nogil
    cdef int load_face(self) except -1 nogil
    cdef bint iterate_on_face(self, double tol) noexcept nogil
    cdef void factor_face(self) noexcept nogil
    cdef bint move_on_face(self, bint cautious) noexcept nogil
    cdef double admit_violators(self) noexcept nogil
