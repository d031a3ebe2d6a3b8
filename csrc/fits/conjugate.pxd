from convexdet._core.base.memory cimport Arena
from convexdet._core.base.monitor cimport Monitor


cdef class Conjugate:
    cdef Py_ssize_t count, iterations
    cdef double* step
    cdef double* residual
    cdef double* search
    cdef double* response

    cdef int allocate(self, Py_ssize_t capacity, Arena memory) except -1
    cdef void precondition(self) noexcept nogil
    cdef int respond(self) except -1 nogil
    cdef bint must_stop(self) noexcept nogil
    cdef int run(self, const double* slope, double wanted, Monitor monitor) except -1 nogil
