cimport cython

from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.detectors.curvature cimport Curvature
from convexdet._core.detectors.risks cimport Risks
from convexdet._core.detectors.soft cimport SoftDetector
from convexdet._core.newton.loop cimport Objective


@cython.final
cdef class SmoothedDual(Objective):
    cdef Risks risks
    cdef SoftDetector soft
    cdef Curvature curvature
    cdef double barrier_share  # the barrier's weight mu, over the soft detector's scale
    cdef double mu
    cdef double dual_bound
    cdef double fitted_magnitude  # of the Lagrangian, when the widths were last fitted
    # For each row:
    cdef double* multiplier
    cdef double* trial
    cdef double* direction
    cdef double* gradient
    cdef double* drift  # minus tau times the gradient's derivative by tau, without the barrier's
    cdef double* reference  # the multiplier that would make the row as weighty as the objective
    cdef double* floor
    cdef double* hessian
    # For each level:
    cdef double* stiffness
    cdef double* residual  # cost + coupling' y
    cdef double* pull

    cdef Status estimate(self, Monitor monitor) except RAISED nogil


cdef SmoothedDual new_smoothed_dual(Risks risks, double* T, double* multiplier)
