"""The primal-dual interior-point loop, for a program whose limits and costs are scaled to be near one."""

cimport cython
from libc.math cimport INFINITY, fabs

from convexdet._core.base.status cimport INFEASIBLE, LIMIT, NUMERICAL, OPTIMAL, RUNNING, UNBOUNDED
from convexdet._core.interior.equations cimport Direction
from convexdet._core.interior.start cimport choose_start
from convexdet._core.linalg.vectors cimport axpy, clear, copy, max_abs, sum_abs
from convexdet._core.model.program cimport new_solution

cdef double OBJECTIVE_FLOOR = 1e-3  # the gap is relative to the objective, or to this if that is smaller
cdef double PROGRESS = 0.9  # an iteration is idle unless some residual falls to this share of its record
cdef int MOST_IDLE = 15, MOST_IDLE_NEAR_END = 4, MOST_ITERATIONS = 400
cdef double NEAR_END = 1e-6  # of the error: past it, idling comes from rounding and does not pass
cdef int MOST_FITS = 3  # in cleansing a ray; the second is nearly always the last that helps
cdef double DIVERGED = 1e9  # how far one objective outgrows the other side's point before it counts as a ray
# The first sign of one: the dual objective is above the primal by this many times the pairs' products.
cdef double CROSSED = 3.0


@cython.final
cdef class InteriorPoint:
    """``run`` may be called again with a smaller tolerance, and goes on from where it stopped."""

    def __init__(self, Program program, NewtonSystem system):
        self.iterate = Iterate(program)
        self.equations = NewtonEquations(self.iterate, system)
        self.stepper = Stepper(self.equations)
        self.iterations, self.dismissed, self.best_error = -1, -1, INFINITY
        self.records[:] = [INFINITY, INFINITY, INFINITY]

    cdef Status run(self, Solution solution, Monitor monitor, double tol) except RAISED nogil:
        """Start near ``solution.value``, and leave there the best point met.

        INFEASIBLE and UNBOUNDED are suspicions: the caller checks the certificate in ``solution.ray``.
        """
        if self.iterations < 0:
            copy(solution.size, solution.value, self.iterate.point.value)
            choose_start(self.equations, &self.stepper.direction)
            self.iterations, monitor.factorizations = 0, monitor.factorizations + 1
        while True:
            self.iterate.update_residuals()
            solution.status = self.stopping_status(solution, monitor, tol)
            if solution.status == RUNNING and monitor.step():
                solution.status = LIMIT
            if solution.status != RUNNING:
                set_duals(self.iterate, solution)
                monitor.primal_residual, monitor.dual_residual = self.best_errors[0], self.best_errors[1]
                monitor.gap = self.best_errors[2]
                return solution.status
            self.equations.factor(tol)
            self.stepper.predict()
            self.stepper.correct()
            self.stepper.recenter()
            self.equations.loosen_goals(self.stepper.target_mu)
            self.equations.refine(&self.stepper.direction)
            if not self.equations.stiffen():
                self.stepper.take_step()
            self.iterations, monitor.factorizations = self.iterations + 1, monitor.factorizations + 1

    cdef Status stopping_status(self, Solution solution, Monitor monitor, double tol) noexcept nogil:
        cdef Py_ssize_t k, n = solution.columns
        cdef double gap_error = self.iterate.gap / max(fabs(self.iterate.objective), OBJECTIVE_FLOOR)
        cdef double[3] errors = [self.iterate.primal_error, self.iterate.dual_error, gap_error]
        cdef double[3] sizes = [self.iterate.primal_norm, self.iterate.dual_norm, self.iterate.gap]
        cdef double error = max(errors[0], errors[1], errors[2])
        if self.iterations == self.dismissed:
            return RUNNING
        if not self.iterate.gap + fabs(self.iterate.objective) < INFINITY:
            return NUMERICAL
        monitor.primal_residual, monitor.dual_residual, monitor.gap = errors[0], errors[1], errors[2]
        monitor.objective = self.iterate.program.shown_objective(
            self.iterate.point.value, self.iterate.objective
        )
        if error <= self.best_error:
            self.best_error, solution.objective, solution.has_basis = error, self.iterate.objective, False
            self.best_errors = errors
            copy(solution.size, self.iterate.point.value, solution.value)
            copy(solution.rows, self.iterate.point.y, solution.dual + n)
        if error <= tol or error <= self.handover and self.stepper.count_undecided() <= self.few_undecided:
            return OPTIMAL
        self.idle += 1
        for k in range(3):
            if sizes[k] < PROGRESS * self.records[k]:
                self.records[k] = sizes[k]
                if errors[k] > tol and (self.best_error > NEAR_END or errors[k] == error):
                    self.idle = 0
        if self.idle > (MOST_IDLE if self.best_error > NEAR_END else MOST_IDLE_NEAR_END):
            return NUMERICAL
        return NUMERICAL if self.iterations >= MOST_ITERATIONS else self.suspicion(solution, tol)

    cdef Status suspicion(self, Solution solution, double tol) noexcept nogil:
        """A dual objective that no x of this size could reach makes y nearly a ray, and the reverse.

        Long before that the objectives cross, and stay so, by the term of the residual that cannot vanish.
        """
        cdef Py_ssize_t n = solution.columns, m = solution.rows
        cdef double products = self.iterate.mu * self.iterate.pairs
        cdef double excess = -(products + self.iterate.from_primal + self.iterate.from_dual)
        cdef double dual_objective = self.iterate.objective + excess
        cdef double slope_size = 1.0 + max_abs(n + m, self.iterate.slope) + self.iterate.dual_norm
        cdef Status status = RUNNING
        if dual_objective > DIVERGED * slope_size * (1.0 + sum_abs(n + m, self.iterate.point.value)):
            status = INFEASIBLE
        elif -self.iterate.objective > DIVERGED * (
            (1.0 + self.iterate.primal_norm) * (1.0 + sum_abs(m, self.iterate.point.y)) + fabs(dual_objective)
        ):
            status = UNBOUNDED
        elif self.is_wary and excess > CROSSED * products:
            if self.iterate.from_primal < self.iterate.from_dual:
                status = INFEASIBLE if self.iterate.primal_error > tol else RUNNING
            elif self.iterate.dual_error > tol:
                status = UNBOUNDED
        if status != RUNNING:
            copy(n, self.iterate.point.value, solution.ray)
            copy(m, self.iterate.point.y, solution.ray + n)
        return status

    cdef void cleanse_ray(self, Solution solution) noexcept nogil:
        """Take from y its fit to the costs, by the last factor. The rest is a ray long before y is.

        Further fits remove what regularization has left of A' y on columns with no bound to lean on.
        """
        cdef Py_ssize_t j, n = solution.columns, m = solution.rows
        cdef Direction* fit = &self.stepper.trial
        cdef double limit
        clear(m, self.iterate.row_residual)
        clear(n + m, fit.pull)
        axpy(n, 1.0, self.iterate.program.cost, fit.pull)
        for _ in range(MOST_FITS):
            self.equations.solve_reduced(fit, self.iterate.row_residual)
            axpy(m, 1.0, fit.change.y, solution.ray + n)
            self.iterate.program.A.multiply_transposed(solution.ray + n, fit.pull)
            for j in range(n):
                limit = self.iterate.program.upper[j] if fit.pull[j] > 0.0 else self.iterate.program.lower[j]
                fit.pull[j] = fit.pull[j] if fabs(limit) == INFINITY else 0.0
            if max_abs(n, fit.pull) == 0.0:
                return

    cdef Solution present_point(self):
        """The last point, which is not the best where the loop diverges."""
        cdef Solution solution = new_solution(self.iterate.program)
        copy(solution.size, self.iterate.point.value, solution.value)
        copy(solution.rows, self.iterate.point.y, solution.dual + solution.columns)
        set_duals(self.iterate, solution)
        return solution


cdef void set_duals(Iterate iterate, Solution solution) noexcept nogil:
    cdef Py_ssize_t j
    iterate.program.A.multiply_transposed(solution.dual + solution.columns, solution.dual)
    for j in range(solution.columns):
        solution.dual[j] = iterate.program.cost[j] - solution.dual[j]


cdef Status solve_interior(
    Program program, NewtonSystem system, Solution solution, Monitor monitor, double tol
) except RAISED:
    """One run of the loop, without the GIL."""
    cdef InteriorPoint interior = InteriorPoint(program, system)
    with nogil:
        return interior.run(solution, monitor, tol)
