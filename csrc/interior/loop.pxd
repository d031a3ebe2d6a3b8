cimport cython

from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.interior.equations cimport NewtonEquations
from convexdet._core.interior.iterate cimport Iterate
from convexdet._core.interior.step cimport Stepper
from convexdet._core.model.program cimport Program, Solution
from convexdet._core.systems.system cimport NewtonSystem


@cython.final
cdef class InteriorPoint:
    cdef Iterate iterate
    cdef NewtonEquations equations
    cdef Stepper stepper
    cdef double best_error  # the largest relative residual or gap of the point in the solution
    cdef double[3] best_errors  # each of the three
    cdef double[3] records  # the least primal residual, dual residual and gap so far
    cdef bint is_wary  # it reports the first sign of a ray, for a caller that checks and goes on
    cdef double handover  # from this error on it stops for crossover, once few pairs are left undecided
    cdef Py_ssize_t few_undecided
    cdef int dismissed  # the iteration whose suspicion the caller has found to be groundless
    cdef int iterations, idle

    cdef Status run(self, Solution solution, Monitor monitor, double tol) except RAISED nogil
    cdef Status stopping_status(self, Solution solution, Monitor monitor, double tol) noexcept nogil
    cdef Status suspicion(self, Solution solution, double tol) noexcept nogil
    cdef void cleanse_ray(self, Solution solution) noexcept nogil
    cdef Solution present_point(self)


cdef Status solve_interior(
    Program program, NewtonSystem system, Solution solution, Monitor monitor, double tol
) except RAISED
