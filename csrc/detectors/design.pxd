cimport cython

from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.detectors.pricing cimport Pricing
from convexdet._core.detectors.risks cimport Risks
from convexdet._core.detectors.smoothed cimport SmoothedDual
from convexdet._core.detectors.statement cimport Statement
from convexdet._core.freeze.loop cimport Freezable


@cython.final
cdef class Design(Freezable):
    cdef object T
    cdef Risks risks
    cdef Pricing pricing
    cdef SmoothedDual smoothed  # None for a small design
    cdef double* chance  # the entries of T
    cdef double* multiplier
    cdef double* level
    cdef signed char* is_released  # for each choice
    cdef signed char* is_open  # for each outcome: whether it has released choices
    cdef Py_ssize_t* open_outcomes
    cdef Py_ssize_t opened, released, rounds
    cdef double tol

    cdef Status solve(self, Monitor monitor) except RAISED
    cdef Statement optimal_face(self)
    cdef void start(self) noexcept nogil
    cdef void release(self, const Py_ssize_t* released, Py_ssize_t count) noexcept nogil
    cdef Status solve_restricted(self, Monitor monitor) except RAISED
    cdef bint proves_infeasible(self, double* margin) noexcept nogil
    cdef bint is_optimal(self, Monitor monitor) noexcept nogil
    cdef double slack(self, Py_ssize_t r) noexcept nogil
    cdef bint prices_every_error(self) noexcept nogil


cdef Design new_design(Statement statement, bint lenient)
