"""One matrix, solved again and again with other costs and limits, each time from the last basis."""

cimport cython
from libc.math cimport INFINITY

from convexdet._core.base.status cimport INFEASIBLE, NUMERICAL, OPTIMAL, UNBOUNDED
from convexdet._core.linalg.matrix cimport SparseMatrix
from convexdet._core.linalg.vectors cimport all_finite, copy, scale
from convexdet._core.lp.border cimport are_ordered, read_side
from convexdet._core.lp.choices cimport in_best_storage, suits_simplex
from convexdet._core.lp.reconcile cimport share_needed
from convexdet._core.lp.scaling cimport new_scaling
from convexdet._core.lp.solve cimport solve_linear
from convexdet._core.lp.verify cimport SHARP, WRONG, Grade, new_verifier
from convexdet._core.model.program cimport new_solution, with_matrix
from convexdet._core.sparse.plan cimport Plan

from numpy import ndarray

cdef double[3] TOLERANCES = [1e-9, 1e-11, 1e-13]  # of the simplex method, tried until the vertex is exact
# An interior-point iteration's cost: its solves, and the simplex method's unit of work.
cdef double SOLVES = 8.0, CYCLES_PER_WORK = 4.0, FLOPS_PER_WORK = 80.0
# Pivots are given the work of the last fresh solve, which counts as at least this many iterations.
cdef Py_ssize_t LEAST_ITERATIONS = 18
# While they keep overrunning, they get it ever less often, down to once in this many solves, and otherwise
# this share of it.
cdef Py_ssize_t RETRY_INTERVAL = 16
cdef double DOUBTED_SHARE = 0.06


@cython.final
cdef class Prepared:
    """Keeps the scaling, the workspace and the factored basis. Only one thread at a time may use it."""

    def __init__(self, Program program not None):
        self.program = with_matrix(program, in_best_storage(program).A, True)
        self.draft, self.solution = with_matrix(self.program, self.program.A, True), new_solution(program)
        self.verifier = new_verifier(new_scaling(self.program, True))
        self.simplex = Simplex(self.verifier.scaling.scaled)
        self.iteration_work = INFINITY if suits_simplex(self.program) else iteration_work(self.program)
        self.iterations = LEAST_ITERATIONS

    cdef Status resolve(self, Monitor monitor) except RAISED nogil:
        """Solve ``program``, whose limits must not cross, into ``solution``. The answer is checked."""
        if self.solution.has_basis or self.iteration_work == INFINITY:
            self.verifier.scaling.rescale_vectors()
            self.simplex.max_work = self.iterations * self.iteration_work
            if self.overruns & (self.overruns - 1) and self.overruns % RETRY_INTERVAL:
                self.simplex.max_work *= DOUBTED_SHARE
            if pivot(self, monitor):
                self.overruns = 0
                return self.solution.status
            self.overruns += 1
        cdef Py_ssize_t before = monitor.factorizations
        with gil:
            self.solution = solve_linear(self.program, monitor, True)
        self.iterations = max(monitor.factorizations - before, LEAST_ITERATIONS)
        return self.solution.status

    def solve(self, Monitor monitor not None):
        """``resolve`` for Python. The next call overwrites the solution."""
        with nogil:
            self.resolve(monitor)
        return self.solution

    def change(self, double sign, c, row_lower, row_upper, lower, upper):
        """Replace the vectors that are not None; or return false, unless all are clean and valid."""
        cdef Program draft = self.draft
        cdef Py_ssize_t m = draft.rows, n = draft.columns
        copy_vectors(self.program, draft)
        if c is not None:
            if not (type(c) is ndarray and read_side(c, 0.0, n, draft.cost) and all_finite(n, draft.cost)):
                return False
            scale(n, sign, draft.cost)
        if not (
            (lower is None or read_side(lower, -INFINITY, n, draft.lower))
            and (upper is None or read_side(upper, INFINITY, n, draft.upper))
            and (row_lower is None or read_side(row_lower, -INFINITY, m, draft.lower + n))
            and (row_upper is None or read_side(row_upper, INFINITY, m, draft.upper + n))
            and are_ordered(draft.size, draft.lower, draft.upper)
        ):
            return False
        copy_vectors(draft, self.program)
        return True


cdef void copy_vectors(Program source, Program target) noexcept:
    copy(source.columns, source.cost, target.cost)
    copy(source.size, source.lower, target.lower)
    copy(source.size, source.upper, target.upper)


cdef double iteration_work(Program program) except -1:
    cdef Plan plan
    if not isinstance(program.A, SparseMatrix):
        return (min(program.rows, program.columns) / FLOPS_PER_WORK + 1.0) * program.rows * program.columns
    plan = Plan(program.A)
    plan.dissect()
    return (plan.factor_cost + SOLVES * plan.solve_cost) / CYCLES_PER_WORK


cdef bint pivot(Prepared prepared, Monitor monitor) except -1 nogil:
    """Whether simplex steps reached an answer that passes its check, or a limit of the caller's."""
    cdef Grade grade = WRONG
    cdef Status status
    cdef double tol
    for tol in TOLERANCES:
        prepared.simplex.feasibility_tol = prepared.simplex.optimality_tol = tol
        status = prepared.simplex.solve(prepared.solution, monitor)
        if status == NUMERICAL or (status == INFEASIBLE or status == UNBOUNDED) and tol < TOLERANCES[0]:
            return False  # a verdict that hangs on the tolerance is left to the full driver
        grade = check(prepared.verifier, prepared.solution, monitor.tol)
        if grade == SHARP:
            break
    if grade != WRONG:
        prepared.verifier.finish(prepared.solution, monitor)
        if prepared.solution.status == INFEASIBLE:  # a fresh solve lets limits meet that nearly do
            y = prepared.solution.ray + prepared.solution.columns
            return share_needed(prepared.program, y, monitor.primal_residual, monitor.tol) > 1.0
    return grade != WRONG


cdef Grade check(Verifier verifier, Solution solution, double tol) noexcept nogil:
    cdef double* ray = solution.ray
    if solution.status == INFEASIBLE:
        return SHARP if verifier.proves_infeasible(ray + solution.columns) else WRONG
    if solution.status == UNBOUNDED:
        return SHARP if verifier.grade_primal(solution, tol) == SHARP and verifier.proves_ray(ray) else WRONG
    cdef Grade grade = verifier.grade(solution, tol)
    return grade if solution.status == OPTIMAL else SHARP
