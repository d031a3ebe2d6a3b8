cimport cython

from convexdet._core.base.memory cimport Arena


cdef extern from *:
    const double NOISE "1e-15"  # in the entries of W

cdef enum:
    LANES = 8  # doubles in a cache line, and in the widest vector

cdef struct Column:
    Py_ssize_t own, size  # the variable that is explained, and the size of the face
    int* face  # the variables whose coefficients may be nonzero
    double* beta  # those coefficients
    const double* y
    const double* penalty
    double variance  # that is left unexplained
    double moved  # the root mean square of the last change to the column of W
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
    cdef double* image

    cdef int solve(self, Column* column) except -1 nogil
    cdef int load_face(self, Column* column) except -1 nogil
    cdef bint iterate_on_face(self, Py_ssize_t size, double tol) noexcept nogil
    cdef void factor_face(self, Py_ssize_t size) noexcept nogil
    cdef double move_on_face(self, Column* column, bint cautious) noexcept nogil
    cdef double admit_violators(self, Column* column, double tol) noexcept nogil


cdef inline Py_ssize_t padded(Py_ssize_t size) noexcept nogil:
    """Room for whole vectors."""
    return (size + LANES - 1) & -LANES


cdef inline double dot_on_face(const Column* column, const double* vector) noexcept nogil:
    cdef Py_ssize_t a
    cdef double total = 0.0
    for a in range(column.size):
        total += column.beta[a] * vector[column.face[a]]
    return total
