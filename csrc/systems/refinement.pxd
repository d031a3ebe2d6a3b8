cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.matrix cimport Matrix
from convexdet._core.systems.system cimport NewtonSystem


@cython.final
cdef class Refinement:
    cdef Arena memory
    cdef Matrix A
    cdef NewtonSystem system
    cdef double* residual
    cdef double* trial
    cdef double error  # what the last call left of the residual, in goals

    cdef bint improve(
        self, const double* diagonal, const double* rhs, double* answer, double column_goal, double row_goal
    ) noexcept nogil
    cdef double measure(
        self, const double* diagonal, const double* rhs, const double* answer, double column_goal,
        double row_goal,
    ) noexcept nogil
