"""A piecewise-linear fit, and the estimate that the steps of its solution share."""

cimport cython
from libc.float cimport DBL_MIN
from libc.math cimport fabs

from convexdet._core.linalg.vectors cimport dot_abs

cdef double ROUNDING = 1e-14  # of a residual at a vertex, relative to the sizes of its terms


@cython.final
cdef class HingeProblem:
    """minimize  sum of weight * hinge(y - A coef)  +  extra hinges  +  radius, if it is a minimax fit."""

    cdef double rounding(self) noexcept nogil:
        """The least residual that can be told from zero."""
        cdef double terms = fabs(self.radius) + dot_abs(self.design.width, self.whitening.spread, self.coef)
        return larger(ROUNDING * terms, DBL_MIN)
