cimport cython

from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.interior.loop cimport InteriorPoint
from convexdet._core.lp.verify cimport Verifier
from convexdet._core.model.program cimport Program, Solution
from convexdet._core.presolve.presolve cimport Reduction
from convexdet._core.sparse.plan cimport Plan
from convexdet._core.systems.dense cimport DenseSystem
from convexdet._core.systems.system cimport NewtonSystem


@cython.final
cdef class Route:
    cdef Monitor monitor
    cdef Verifier verifier
    cdef Reduction presolved  # or None
    cdef Program working  # scaled, and presolved
    cdef Solution best  # of the whole scaled program
    cdef bint is_answered  # `best` may be returned, though a sharper one may still be sought
    cdef bint is_sharp  # it is an optimum that no more work would improve
    cdef bint is_feasible  # its point lies within the limits
    cdef bint is_graded  # the verifier's figures are those of `best`

    cdef bint run_cheapest(self, bint vertex) except -1
    cdef bint run_interior(self, Plan plan, bint vertex) except -1
    cdef Status advance(self, InteriorPoint interior, Solution solution, double tol) except RAISED
    cdef bint run_roughly(
        self, InteriorPoint interior, DenseSystem system, Solution solution, bint vertex
    ) except -1
    cdef bint seek_certificate(self, Status claim, NewtonSystem system) except -1
    cdef bint run_simplex(
        self, Solution interior, double max_work=*, Py_ssize_t max_kernel=*, double max_drift=*
    ) except -1
    cdef bint judge(self, Solution candidate) except -1
    cdef bint judge_point(self, Solution whole) except -1
    cdef bint clean_up(self) except -1
    cdef Solution finish(self)


cdef Route new_route(Program program, Monitor monitor, bint geometric, bint presolve)
