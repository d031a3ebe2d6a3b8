cimport cython

from convexdet._core.base.monitor cimport Monitor
from convexdet._core.fits.columns cimport Columns, Image


@cython.final
cdef class Conjugate:
    cdef Columns columns
    cdef Image image  # of the last vector that was multiplied by columns
    cdef Py_ssize_t count
    cdef Py_ssize_t* free
    # These have an entry for each free coefficient. The caller sets the first five.
    cdef double* slope
    cdef double* stiffness
    cdef double* diagonal
    cdef double* least  # the limits of the step
    cdef double* most
    cdef double* step
    cdef double* inverse
    cdef double* residual
    cdef double* search
    cdef double* response

    cdef bint solve(self, double wanted, bint has_limits, Monitor monitor) except -1 nogil
    cdef void choose_preconditioner(self) noexcept nogil
    cdef Py_ssize_t count_strays(self) noexcept nogil
    cdef double confine(self) noexcept nogil
    cdef bint descends(self, double length) noexcept nogil


cdef Conjugate new_conjugate(Columns columns)
