cimport cython

from convexdet._core.base.memory cimport Arena


@cython.final
cdef class Equations:
    cdef Arena arena
    cdef object arrays
    cdef Py_ssize_t size, count, waiting
    cdef const double* E
    cdef const int* pivot
    cdef double* H
    cdef double* coupling
    cdef double* few
    cdef double* floor
    cdef double* roots

    cdef bint factor(self, bint damped) noexcept nogil
    cdef void start_squares(self) noexcept nogil
    cdef void add_square(self, double* row) noexcept nogil
    cdef void absorb_squares(self) noexcept nogil
    cdef void eliminate(self) noexcept nogil
    cdef void reduce(self, double* gradient) noexcept nogil
    cdef void solve(self, double* vector) noexcept nogil
