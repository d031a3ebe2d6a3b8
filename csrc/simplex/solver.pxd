cimport cython

from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.model.program cimport Program, Solution
from convexdet._core.simplex.vertex cimport Vertex


@cython.final
cdef class Simplex:
    cdef readonly Program program
    cdef public double feasibility_tol, optimality_tol  # absolute, on the program as given
    cdef public Py_ssize_t max_pivots  # in one call; past them it ends with NUMERICAL
    cdef public double max_work  # likewise, in the units of Basis.work; or sooner, by forecast
    cdef Py_ssize_t max_kernel  # likewise, for the order of a dense basis's kernel; zero for no limit
    cdef double max_drift  # likewise, for the share by which crossover may move the objective
    cdef Vertex vertex
    cdef bint is_factored

    cdef Status solve(self, Solution solution, Monitor monitor) except RAISED nogil
    cdef Status cross_over(self, Solution interior, Monitor monitor) except RAISED nogil
