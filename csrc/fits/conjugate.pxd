cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.fits.sweep cimport Sweep
from convexdet._core.fits.triangle cimport Triangle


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


@cython.final
cdef class Outdated(Conjugate):
    cdef Sweep sweep
    cdef Triangle triangle
    cdef const double* stiffness
    cdef double* rows
    cdef double price  # of a new factor, in passes over the data
    cdef double spent  # the passes that a newer one would have saved
    cdef int age  # the steps that the factor has served since its own

    cdef bint is_worn(self) noexcept nogil
    cdef double find_step(self, const double* stiffness, double wanted, Monitor monitor) except? -1 nogil


cdef Outdated new_outdated(Sweep sweep, Triangle triangle)
