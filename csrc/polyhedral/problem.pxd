cimport cython
from libc.math cimport INFINITY

from convexdet._core.base.memory cimport Arena
from convexdet._core.fits.design cimport Design
from convexdet._core.linalg.simd cimport larger
from convexdet._core.polyhedral.whitening cimport Whitening


# The function max(left (r - position), right (r - position)) of a residual r. An infinite slope is a limit.
cdef struct Hinge:
    double position, left, right
    double middle  # where between left (0) and right (1) the slope is frozen on the hinge itself


@cython.final
cdef class HingeProblem:
    cdef Arena memory
    cdef Design design
    cdef Whitening whitening
    cdef const double* y
    cdef const double* weights  # positive; NULL if all are one
    cdef Py_ssize_t hinge_count
    cdef Hinge* hinges  # on every row's residual
    cdef Hinge* extra_hinges  # one on each extra row's residual, which is minus its product with coef
    cdef bint is_limited  # the hinges are limits, between which the slope is zero
    cdef bint is_minimax  # the two hinges then confine weight * residual to [-radius, radius]

    # The estimate.
    cdef bint has_estimate
    cdef double* coef  # centred
    cdef double radius
    cdef double* residual

    # The frozen slopes. They pass from left to right within width * reach of a hinge.
    cdef double* frozen_residual
    cdef double* reach  # how far each row's residual moves with the coefficients, relative to a usual row's
    cdef double width
    cdef double* frozen_sum  # of slope times centred row

    cdef double rounding(self) noexcept nogil


cdef inline double right_share(Hinge hinge, double residual, double width) noexcept nogil:
    """Where between left (0) and right (1) a frozen slope lies; never on an infinite side."""
    cdef double past = (residual - hinge.position) / width
    cdef double share = hinge.middle + past * (1.0 - hinge.middle if past > 0.0 else hinge.middle)
    share = 1.0 if past >= 1.0 else larger(share, 0.0)
    return 1.0 if hinge.left == -INFINITY else 0.0 if hinge.right == INFINITY else share


cdef inline double slope_at(Hinge hinge, double share) noexcept nogil:
    return hinge.left if share == 0.0 else hinge.right if share == 1.0 else (
        hinge.left + share * (hinge.right - hinge.left)
    )
