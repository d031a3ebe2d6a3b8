"""One route through a linear program: scale, presolve, run a method, and judge what it returns.

The methods work to absolute tolerances on the scaled and presolved program. The verifier decides, on the
whole program, whether that was enough; if not, they go on with tighter ones. Each ``run`` and ``judge``
returns whether the matter is settled.
"""

cimport cython
from libc.math cimport INFINITY

from convexdet._core.base.status cimport INFEASIBLE, LIMIT, NUMERICAL, OPTIMAL, UNBOUNDED
from convexdet._core.linalg.matrix cimport DenseMatrix, SparseMatrix
from convexdet._core.linalg.vectors cimport copy, dot
from convexdet._core.lp.auxiliary cimport elastic_program, recession_program
from convexdet._core.lp.choices cimport (
    cheap_pivots,
    dense_if_full,
    kernel_budget,
    newton_system,
    simplex_budget,
    suits_simplex,
)
from convexdet._core.lp.scaling cimport Scaling, new_scaling
from convexdet._core.lp.substitution cimport without_equations
from convexdet._core.lp.tall cimport basis_from_few_rows, is_tall
from convexdet._core.lp.verify cimport SHARP, WRONG, Grade, new_verifier
from convexdet._core.lp.wide cimport basis_from_few_columns, is_wide
from convexdet._core.model.program cimport copy_solution, new_solution
from convexdet._core.presolve.presolve cimport Presolved
from convexdet._core.presolve.propagation cimport refute_by_bounds
from convexdet._core.simplex.solver cimport Simplex

cdef double TIGHTENING = 1e-2
cdef int MOST_TIGHTENINGS = 3
cdef double CROSSOVER_ERROR = 1e-2  # an interior point with a larger error says little about the basis
# On a dense matrix this one is near enough for pivots, however many pairs are undecided.
cdef double DENSE_CROSSOVER_ERROR = 1e-3
# Before these errors, pairs that seem decided still change sides. Sparse programs are the more degenerate.
cdef double DENSE_HANDOVER = 0.1, SPARSE_HANDOVER = 1e-3
cdef double MOST_DRIFT = 1e-2  # of the objective: a vertex further off is dearer to mend than to forgo
# Multipliers that are not a ray after so many tries seldom become one before an auxiliary program is solved.
cdef int MOST_SUSPICIONS = 10
cdef double FIRST_CERTIFICATE_TOL = 1e-3, LAST_CERTIFICATE_TOL = 1e-12  # a rough answer often proves the case
# Limits that contradict each other by less than this many tol, in the caller's units, were meant to meet.
cdef double FORGIVEN_VIOLATION = 10.0


@cython.final
cdef class Route:
    cdef bint run_cheapest(self, bint vertex) except -1:
        cdef Plan plan = None
        cdef double budget
        if isinstance(self.working.A, SparseMatrix):
            refutation = refute_by_bounds(self.working)
            if refutation is not None and self.judge(refutation):
                return True
        if is_tall(self.working):
            if self.run_simplex(basis_from_few_rows(self.working, self.monitor)) or self.is_answered:
                return True
        elif suits_simplex(self.working):
            start = basis_from_few_columns(self.working, self.monitor) if is_wide(self.working) else None
            if self.run_simplex(start) or self.is_answered:
                return True
        elif isinstance(self.working.A, SparseMatrix):
            plan = Plan(self.working.A)
            budget = simplex_budget(self.working, plan)
            # Pivots count as iterations, and would use up a limit that was meant for the other method.
            if budget > 0.0 and not 0 <= self.monitor.max_iter < self.working.size:
                if self.run_simplex(None, budget) or self.is_answered:
                    return True
        elif self.presolved is None and not 0 <= self.monitor.max_iter < self.working.size:
            kernel = kernel_budget(self.working)
            if kernel > 0 and (self.run_simplex(None, INFINITY, kernel) or self.is_answered):
                return True
        return self.run_interior(plan, vertex)

    cdef bint run_interior(self, Plan plan, bint vertex) except -1:
        cdef NewtonSystem system = newton_system(self.working, plan)
        cdef InteriorPoint interior = InteriorPoint(self.working, system)
        cdef Solution solution = new_solution(self.working)
        cdef double tol = self.monitor.tol
        cdef Status status
        cdef bint is_dense = isinstance(system, DenseSystem)
        interior.is_wary = True
        if vertex and (is_dense or self.presolved is not None):  # after a failure the loop goes all the way
            interior.handover = DENSE_HANDOVER if is_dense else SPARSE_HANDOVER
            interior.few_undecided = cheap_pivots(self.working)
        if is_dense and self.run_roughly(interior, system, solution, vertex):
            return True
        for _ in range(MOST_TIGHTENINGS + 1):
            status = self.advance(interior, solution, tol)
            if (status == INFEASIBLE or status == UNBOUNDED) and not self.is_answered:
                if self.judge(solution) or self.seek_certificate(status, system):
                    return True
                interior.is_wary = False
                status = self.advance(interior, solution, tol)
            if status == OPTIMAL and interior.best_error > tol:  # it has handed over early
                if self.run_simplex(copy_solution(solution), INFINITY, 0, MOST_DRIFT) or self.is_answered:
                    return True
                interior.handover = 0.0
                continue
            if vertex and (status == OPTIMAL or status == NUMERICAL):
                break
            if self.judge(solution):
                return True
            if status != OPTIMAL:
                break
            tol *= TIGHTENING
        if self.is_answered and not vertex:
            return True
        cdef bint is_near = interior.best_error <= CROSSOVER_ERROR
        if not is_near and not self.is_answered:
            if interior.records[0] > tol and self.seek_certificate(INFEASIBLE, system):
                return True
            if interior.records[1] > tol and self.seek_certificate(UNBOUNDED, system):
                return True
        solution.status = NUMERICAL
        interior = system = None  # the simplex method can reuse their memory
        if self.run_simplex(copy_solution(solution) if is_near else None):
            return True
        return not self.is_answered and self.judge(solution)

    cdef Status advance(self, InteriorPoint interior, Solution solution, double tol) except RAISED:
        """Run the loop past those suspicions of infeasibility that the verifier rejects."""
        cdef Status status
        for _ in range(MOST_SUSPICIONS):
            with nogil:
                status = interior.run(solution, self.monitor, tol)
            if status != INFEASIBLE:
                break
            interior.cleanse_ray(solution)
            if self.judge(solution):
                break
            interior.dismissed = interior.iterations
        return status

    cdef bint run_roughly(
        self, InteriorPoint interior, DenseSystem system, Solution solution, bint vertex
    ) except -1:
        """The first iterations on a dense matrix, and the pivots that are cheaper than the last ones.

        Pivots from a point that is running away also find its ray sooner than the loop does.
        """
        system.start_roughly()
        cdef Status status = self.advance(interior, solution, max(self.monitor.tol, DENSE_CROSSOVER_ERROR))
        system.is_rough, interior.handover = False, 0.0
        if self.is_answered:
            return True
        if status == INFEASIBLE or status == UNBOUNDED or status == OPTIMAL and vertex:
            return self.run_simplex(interior.present_point()) or self.is_answered
        return False

    cdef bint seek_certificate(self, Status claim, NewtonSystem system) except -1:
        """Solve the auxiliary program whose answer would prove ``claim``."""
        cdef Program auxiliary = (elastic_program if claim == INFEASIBLE else recession_program)(self.working)
        cdef InteriorPoint interior = InteriorPoint(auxiliary, system)
        cdef Solution solution = new_solution(auxiliary), candidate
        cdef Py_ssize_t n = auxiliary.columns
        cdef double tol = FIRST_CERTIFICATE_TOL
        cdef Status status = OPTIMAL
        while status == OPTIMAL and tol >= LAST_CERTIFICATE_TOL:
            with nogil:
                status = interior.run(solution, self.monitor, tol)
            candidate = new_solution(auxiliary)
            candidate.status = LIMIT if status == LIMIT else claim
            copy(n, solution.value, candidate.ray)
            copy(auxiliary.rows, solution.dual + n, candidate.ray + n)
            if self.judge(candidate):
                return True
            tol *= TIGHTENING
        return False

    cdef bint run_simplex(
        self, Solution interior, double max_work=INFINITY, Py_ssize_t max_kernel=0, double max_drift=0.0
    ) except -1:
        """Go on from the basis in ``interior``, cross over if it has none, or start afresh if it is None."""
        cdef Simplex simplex = Simplex(self.working)
        cdef Solution solution = new_solution(self.working) if interior is None else interior
        cdef bint is_trial = max_work < INFINITY or max_kernel or max_drift
        cdef int tightenings
        simplex.max_work, simplex.max_kernel, simplex.max_drift = max_work, max_kernel, max_drift
        for tightenings in range(MOST_TIGHTENINGS + 1):
            with nogil:
                if tightenings == 0 and interior is not None and not interior.has_basis:
                    simplex.cross_over(solution, self.monitor)
                else:
                    simplex.solve(solution, self.monitor)
            if solution.status == NUMERICAL and (is_trial or self.is_answered):
                break  # graded as a mere point, it could displace an acceptable vertex
            if self.judge(solution):
                return True
            if solution.status == NUMERICAL:
                break
            simplex.feasibility_tol *= TIGHTENING
            simplex.optimality_tol *= TIGHTENING
        return False

    cdef bint judge(self, Solution candidate) except -1:
        """Check a solution of the working program, and keep it if it is the best so far."""
        cdef Solution whole = candidate if self.presolved is None else self.presolved.restore(candidate)
        cdef double tol = self.monitor.tol
        self.is_graded = False
        if whole.status == INFEASIBLE:
            if not self.verifier.proves_infeasible(whole.ray + whole.columns):
                return False
            if self.is_answered:
                self.verifier.grade_primal(self.best, tol)
                if self.verifier.primal_residual <= FORGIVEN_VIOLATION * tol:
                    return True
        elif whole.status == UNBOUNDED:
            if not self.verifier.proves_ray(whole.ray):
                return False
            self.is_feasible = self.verifier.grade_primal(whole, tol) == SHARP
            self.is_feasible &= self.verifier.primal_residual <= FORGIVEN_VIOLATION * tol
        elif whole.status != LIMIT:
            return self.judge_point(whole)
        elif self.is_answered:
            return True
        self.best, self.is_answered = whole, True
        return True

    cdef bint judge_point(self, Solution whole) except -1:
        cdef Grade grade = self.verifier.grade(whole, self.monitor.tol)
        self.is_graded = grade != WRONG or not self.is_answered
        if self.is_graded:
            self.best = whole if grade == SHARP else copy_solution(whole)  # the method may go on with its own
            self.best.status = NUMERICAL if grade == WRONG else OPTIMAL
            self.is_answered = grade != WRONG
        self.is_sharp = grade == SHARP
        return self.is_sharp

    cdef bint clean_up(self) except -1:
        """Go on from a restored basis on the whole program: presolve's substitutions can lose digits."""
        if self.is_sharp or self.working is self.verifier.scaling.scaled or self.best is None:
            return self.is_sharp
        if not self.best.has_basis or self.best.status not in (OPTIMAL, NUMERICAL):
            return False
        self.presolved, self.working = None, self.verifier.scaling.scaled
        return self.run_simplex(copy_solution(self.best))

    cdef Solution finish(self):
        """The best solution, in the caller's units."""
        if self.best is None:
            self.best = new_solution(self.verifier.scaling.scaled)
            self.best.status = NUMERICAL
        if not self.is_graded and self.best.status != INFEASIBLE:
            self.verifier.grade(self.best, self.monitor.tol)
        self.verifier.finish(self.best, self.monitor)
        return self.best


cdef Route new_route(Program program, Monitor monitor, bint geometric, bint presolve):
    cdef Route route = Route.__new__(Route)
    route.monitor, route.verifier = monitor, new_verifier(new_scaling(program, geometric))
    route.working = route.verifier.scaling.scaled
    if presolve and isinstance(program.A, DenseMatrix):
        route.presolved = without_equations(route.working)
        route.working = route.working if route.presolved is None else route.presolved.reduced
    elif presolve:
        route.presolved = Presolved(route.working)
        route.working = dense_if_full(route.presolved.reduced)
    if monitor.observed:
        show_original_objective(route, route.verifier.scaling)
    return route


cdef int show_original_objective(Route route, Scaling scaling) except -1:
    cdef Program working = route.working
    cdef bint is_reduced = route.presolved is not None and route.presolved.reduced is not scaling.scaled
    cdef double* cost = working.memory.doubles(working.columns)
    cdef Py_ssize_t j
    for j in range(working.columns):
        cost[j] = working.cost[j] * scaling.worth[route.presolved.origin[j] if is_reduced else j]
    working.shown_cost, working.shown_offset = cost, scaling.original.offset
    if is_reduced:
        working.shown_offset += dot(scaling.scaled.size, route.presolved.constant, scaling.worth)
    return 0
