cimport cython

from convexdet._core.base.monitor cimport Monitor
from convexdet._core.lp.scaling cimport Scaling
from convexdet._core.model.program cimport Solution


cdef enum Grade:
    WRONG = 0
    ACCEPTABLE = 1  # within tol, relative to the sizes of the terms
    SHARP = 2  # a vertex right to rounding; an interior point within tol in the caller's units too


@cython.final
cdef class Verifier:
    cdef Scaling scaling
    cdef bint doubts_units  # one may be far from the natural size, so each limit and cost sets its own
    cdef double* size
    cdef double* product
    cdef double primal_residual, dual_residual, gap  # in the caller's units

    cdef Grade grade(self, Solution solution, double tol) noexcept nogil
    cdef Grade grade_primal(self, Solution solution, double tol) noexcept nogil
    cdef Grade grade_dual(self, Solution solution, double tol) noexcept nogil
    cdef bint proves_infeasible(self, double* y) noexcept nogil
    cdef bint proves_ray(self, double* direction) noexcept nogil
    cdef void finish(self, Solution solution, Monitor monitor) noexcept nogil


cdef Verifier new_verifier(Scaling scaling)
