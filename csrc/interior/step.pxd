cimport cython

from convexdet._core.interior.equations cimport Direction, NewtonEquations
from convexdet._core.interior.iterate cimport Iterate


@cython.final
cdef class Stepper:
    cdef Iterate iterate
    cdef NewtonEquations equations
    cdef Direction direction, trial
    cdef double target_mu, last_step
    cdef double* trial_point
    cdef double* trial_value
    cdef double* trial_slope
    cdef double* trial_curvature

    cdef void predict(self) noexcept nogil
    cdef void correct(self) noexcept nogil
    cdef void recenter(self) noexcept nogil
    cdef int take_step(self) except -1 nogil
    cdef Py_ssize_t count_undecided(self) noexcept nogil
    cdef double backtrack(self, double step) except -1 nogil
