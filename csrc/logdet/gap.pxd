cimport cython

from convexdet._core.base.monitor cimport Monitor


@cython.final
cdef class Judge:
    cdef Py_ssize_t n
    cdef const double* Y
    cdef const double* penalty
    cdef double* S
    cdef double* inverse
    cdef double* dual
    cdef double rounding
    cdef object arrays
    cdef readonly object precision, covariance

    cdef bint accepts(self, Monitor monitor) noexcept nogil
