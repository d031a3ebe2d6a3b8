cimport cython

from convexdet._core.base.monitor cimport Monitor
from convexdet._core.fits.conjugate cimport Conjugate
from convexdet._core.fits.sweep cimport Sweep
from convexdet._core.fits.triangle cimport Triangle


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
