cimport cython

from convexdet._core.fits.sweep cimport Sweep
from convexdet._core.polyhedral.problem cimport HingeProblem


@cython.final
cdef class Passes:
    cdef HingeProblem problem
    cdef Sweep sweep

    cdef int update_residuals(self) except -1 nogil
    cdef int freeze_slopes(self) except -1 nogil
    cdef int measure_reach(self, const double* spread) except -1
