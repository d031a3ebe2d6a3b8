cimport cython

from convexdet._core.base.memory cimport Arena


@cython.final
cdef class Equations:
    cdef Arena arena
    cdef object arrays
    cdef Py_ssize_t size, count
    cdef const double* E
    cdef const int* pivot
    cdef double* H
    cdef double* coupling
    cdef double* few

    cdef bint factor(self, double shift) noexcept nogil
    cdef void eliminate(self) noexcept nogil
    cdef void reduce(self, double* gradient) noexcept nogil
    cdef void solve(self, double* vector) noexcept nogil
