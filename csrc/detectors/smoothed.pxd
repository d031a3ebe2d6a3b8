cimport cython

from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.detectors.risks cimport Risks
from convexdet._core.newton.loop cimport Objective


@cython.final
cdef class SmoothedDual(Objective):
    cdef Risks risks
    cdef double* T  # the soft detector of the multipliers that were tried last
    cdef double* multiplier
    cdef double* trial
    cdef double* direction
    cdef double* gradient
    cdef double* hessian
    cdef double* floor
    cdef double* reference  # for each row, the multiplier that would make it as weighty as the objective
    cdef double* stiffness  # for each level
    cdef double* residual
    cdef double* width  # for each outcome
    cdef double* doubt  # for each outcome, the chance of any decision but the likeliest
    cdef double* scores
    cdef double* magnitudes
    cdef double* work
    cdef double* lines
    cdef double* line_weight
    cdef double tau, mu, scale, dual_bound, doubtful

    cdef Status estimate(self, Monitor monitor) except RAISED nogil
    cdef void start(self) noexcept nogil
    cdef void set_temperature(self, double tau) noexcept nogil
    cdef double soften(self, const double* multiplier) noexcept nogil
    cdef double penalty(self, const double* multiplier) noexcept nogil
    cdef void add_curvature(self) noexcept nogil
    cdef void add_penalty_derivatives(self) noexcept nogil
    cdef bint outgrows_objective(self) noexcept nogil


cdef SmoothedDual new_smoothed_dual(Risks risks, double* T, double* multiplier)
