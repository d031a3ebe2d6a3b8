cimport cython

from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.model.program cimport Program, Solution
from convexdet._core.polyhedral.problem cimport HingeProblem


@cython.final
cdef class DualProgram:
    cdef HingeProblem problem
    cdef Program program
    cdef Solution solution
    cdef const Py_ssize_t* rows
    cdef Py_ssize_t count
    cdef bint others_frozen
    cdef double slope_unit, weight_unit  # of the variables, and of the weights of a minimax fit
    cdef double misfit  # the largest residual whose slope is not that of the side on which it lies
    cdef double* X  # the rows, centred and transposed
    cdef double* residual  # theirs, at the estimate
    cdef double* step

    cdef void inherit(self, DualProgram earlier) noexcept
    cdef Status solve(self, Monitor monitor) except RAISED
    cdef int report(self, Monitor monitor) except -1


cdef DualProgram new_dual(
    HingeProblem problem, const Py_ssize_t* rows, Py_ssize_t count, const double* multiplicity,
    bint others_frozen,
)
