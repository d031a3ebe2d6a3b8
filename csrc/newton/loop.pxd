from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status


cdef class Objective:
    cdef double value  # at the current point
    cdef double rounding  # a change in value that is too small to be measured
    cdef double decrement  # minus the slope along the direction: the squared Newton decrement

    cdef Status find_direction(self, Monitor monitor) except RAISED nogil
    cdef bint is_solved(self, double tol) noexcept nogil
    cdef double longest_step(self) noexcept nogil
    cdef double try_step(self, double step) except? -1 nogil
    cdef int accept_step(self) except -1 nogil


cdef class BarrierObjective(Objective):
    cdef double weight

    cdef int set_weight(self, double weight) except -1 nogil
    cdef double relative_gap(self) noexcept nogil


cdef Status minimize(Objective objective, Monitor monitor, double tol, int most_steps) except RAISED nogil
cdef Status follow_path(
    BarrierObjective objective, Monitor monitor, double tol, double reduction
) except RAISED nogil
