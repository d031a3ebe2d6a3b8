cimport cython

from convexdet._core.base.monitor cimport Monitor
from convexdet._core.fits.columns cimport Columns, Image
from convexdet._core.fits.conjugate cimport Conjugate


@cython.final
cdef class FreeSet(Conjugate):
    cdef Columns columns
    cdef Image image  # of the last vector that was multiplied by columns
    cdef bint has_limits
    cdef Py_ssize_t strays  # that the step takes past their limits
    cdef Py_ssize_t* members
    # These have an entry for each free coefficient. The caller sets the first five.
    cdef double* slope
    cdef double* stiffness
    cdef double* diagonal
    cdef double* least  # the limits of the step
    cdef double* most
    cdef double* inverse

    cdef bint solve(self, double wanted, Monitor monitor) except -1 nogil
    cdef void choose_preconditioner(self) noexcept nogil
    cdef double confine(self) noexcept nogil
    cdef bint descends(self, double length) noexcept nogil


cdef FreeSet new_free_set(Columns columns, bint has_limits)
