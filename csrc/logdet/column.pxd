cimport cython

from convexdet._core.base.memory cimport Arena


cdef struct Column:
    Py_ssize_t own, size  # the variable that is explained, and the size of the face
    int* face  # the variables whose coefficients may be nonzero
    double* beta  # those coefficients
    const double* y
    const double* penalty
    bint has_kinks  # whether any penalty is positive and finite, so that the face can change
    bint needs_factor


@cython.final
cdef class Regression:
    cdef Arena arena
    cdef Py_ssize_t n, ld, capacity
    cdef const double* W
    cdef double* fitted  # W beta
    cdef double* excess
    cdef double flops
    # The system on the face
    cdef double* gram
    cdef double* target
    cdef double* x
    cdef double* residual
    cdef double* direction
    cdef double* product

    cdef int solve(self, Column* column, double tol) except -1 nogil
    cdef int load_face(self, Column* column) except -1 nogil
    cdef bint iterate_on_face(self, Py_ssize_t size, double tol) noexcept nogil
    cdef void factor_face(self, Py_ssize_t size) noexcept nogil
    cdef double move_on_face(self, Column* column, bint cautious) noexcept nogil
    cdef double admit_violators(self, Column* column) noexcept nogil
