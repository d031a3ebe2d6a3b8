"""Programs with curved rows: Newton steps on the barrier problem, scaled by the multipliers.

The point, its residuals and its directions are those of the interior-point loop, on a matrix in which
each curve is replaced by its tangent. The start need not be feasible, nor the program have an interior.
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs

from convexdet._core.base.arrays cimport read_doubles
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport NUMERICAL, OPTIMAL, RAISED, RUNNING, Status
from convexdet._core.entropy.curve cimport (
    Curve,
    Samples,
    bind_curve,
    excess_over_tangent,
    measure_remainder,
    new_samples,
    write_bends,
    write_tangent,
)
from convexdet._core.interior.equations cimport NewtonEquations
from convexdet._core.interior.iterate cimport Iterate, Point
from convexdet._core.interior.step cimport Stepper
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, fill, max_abs, multiply_entries
from convexdet._core.lp.choices cimport newton_system
from convexdet._core.model.program cimport Program, Solution, new_solution
from convexdet._core.newton.loop cimport Objective, minimize
from convexdet._core.systems.sparse cimport SparseSystem

cdef double INSET = 0.1  # a slack starts at no less than this share of the terms of its row
cdef double LEAST_SLACK = 1e-6  # at the start, for a row that is all zeros
# A bold pace, one for the rare solve that it jams, and a soft one: the most of the way to a bound that a step
# goes, and the least share of mu that it aims at.
cdef double[3] BOUNDARY_FRACTIONS = [0.99, 0.8, 0.8]
cdef double[3] LEAST_CENTERINGS = [0.0, 0.3, 0.3]
cdef int SOFT_PACE = 2
cdef double ABSORBED = 0.5  # the most of a curved row's slack that the remainder of one step may use up
# The probabilities are the answer, not just the objective, and these digits cost one step.
cdef double EXTRA_ACCURACY = 1e-2
# The gap is relative to the objective, or to a floor if that is larger: the one aimed at, or the one that
# will do once progress has stopped.
cdef double OBJECTIVE_FLOOR = 1e-4, ACCEPTED_FLOOR = 0.1
cdef double GOAL_SHARE = 0.2, RESIDUAL_SHARE = 0.01  # of the gap aimed at, and of the residuals' part in it
# Too little regularization leaves noise in the directions, and too much shortens them. Which has stalled a
# solve cannot be told, so these pairs take turns: the least for all variables, and more for the columns.
cdef double[4] REGULARIZATIONS = [1e-11, 1e-13, 1e-9, 1e-13]
cdef double[4] COLUMN_REGULARIZATIONS = [1e-8, 1e-4, 1e-6, 0.0]
# Along the ray of a cone whose mass costs almost nothing, the rounding of stiff rows outweighs the curvature,
# and the mass cannot move. The soft pace lets the rows yield this much. The columns keep only a share of it,
# which would hold the mass back too.
cdef double SOFT_REGULARIZATION = 1e-6, SOFT_COLUMN_SHARE = 1e-3
cdef int IDLE_PER_REGULARIZATION = 4
cdef double ROUNDING = 8.0 * DBL_EPSILON
cdef double PROGRESS = 0.8  # a figure sets a record by falling to this share of the last
cdef int MOST_IDLE = 20, MOST_IDLE_NEAR_END = 3, MOST_STEPS = 400
cdef int MOST_IDLE_AT_LAST = 60  # in the soft pace, if the limits can be met: giving up is then an error


@cython.final
cdef class CurvedBarrier(Objective):
    """The Lagrangian of the barrier problem, measured from its value at the current point."""

    cdef Iterate iterate
    cdef NewtonEquations equations
    cdef Stepper stepper
    cdef SparseSystem sparse  # None for a dense matrix, which is read in place
    cdef Solution best
    cdef Curve* curves
    cdef Py_ssize_t curve_count
    cdef Samples trial  # the next point, and the objective's term there
    cdef double* stiffness  # the diagonal of the Lagrangian's Hessian
    cdef double step, first_step
    cdef double error, least_error
    cdef double[3] records  # the least gap and residuals since the start
    cdef bint is_acceptable  # the best point
    cdef double[3] figures  # its gap and residuals
    cdef int pace, idle, stalls

    cdef Status find_direction(self, Monitor monitor) except RAISED nogil:
        self.stalls += (self.idle + 1) % IDLE_PER_REGULARIZATION == 0
        self.linearize()
        self.add_curvature()
        self.judge(monitor)
        self.count_idle(monitor)
        self.keep_best(monitor)
        if self.is_solved(monitor.tol):
            return RUNNING
        cdef bint is_last_chance = self.pace == SOFT_PACE and self.figures[1] <= monitor.tol
        if self.idle > (MOST_IDLE_AT_LAST if is_last_chance else MOST_IDLE) or not self.error < INFINITY:
            return NUMERICAL
        self.regularize()
        self.equations.factor(EXTRA_ACCURACY * monitor.tol)
        monitor.factorizations += 1
        self.stepper.predict()
        self.stepper.target_mu = max(self.stepper.target_mu, self.least_mu(monitor))
        self.stepper.correct()
        self.stepper.recenter()
        self.equations.refine(&self.stepper.direction)
        self.measure_decrement()
        return RUNNING

    cdef void regularize(self) noexcept nogil:
        cdef double* curvature = self.iterate.curvature
        cdef double extent
        cdef Py_ssize_t j
        if self.pace == SOFT_PACE:
            self.equations.least_regularization = SOFT_REGULARIZATION
            for j in range(self.best.columns):  # the equations add regularization / extent² to each
                extent = 1.0 + fabs(self.iterate.point.value[j])
                curvature[j] -= (1.0 - SOFT_COLUMN_SHARE) * SOFT_REGULARIZATION / (extent * extent)
            return
        self.equations.least_regularization = REGULARIZATIONS[self.stalls % 4]
        for j in range(self.best.columns):
            curvature[j] += COLUMN_REGULARIZATIONS[self.stalls % 4]

    cdef void measure_decrement(self) noexcept nogil:
        cdef const double* change = self.stepper.direction.change.value
        cdef double largest_multiplier = max_abs(self.best.rows, self.iterate.point.y)
        multiply_entries(self.best.size, self.equations.hessian, change, self.iterate.work)
        self.value, self.decrement = 0.0, dot(self.best.size, self.iterate.work, change)
        self.rounding = ROUNDING * (1.0 + fabs(self.iterate.objective) + largest_multiplier)

    cdef bint is_solved(self, double tol) noexcept nogil:
        """Give up on extra digits early only if the limits have them: those may be small themselves."""
        cdef bint has_stopped = self.idle > MOST_IDLE_NEAR_END and self.figures[1] <= EXTRA_ACCURACY * tol
        return self.least_error <= EXTRA_ACCURACY * tol or (has_stopped and self.is_acceptable)

    cdef double longest_step(self) noexcept nogil:
        cdef double room = min(self.stepper.direction.primal_room, self.stepper.direction.dual_room)
        self.first_step = min(BOUNDARY_FRACTIONS[self.pace] * room, 1.0)
        return self.first_step

    cdef double try_step(self, double step) except? -1 nogil:
        """The fall that the model promises, and what the smooth terms and the curves take back."""
        cdef Point point = self.iterate.point, change = self.stepper.direction.change
        cdef Samples here = Samples(point.value, self.iterate.term_value, self.iterate.slope, NULL)
        cdef double loss = 0.0
        cdef Py_ssize_t c, count
        self.step = step
        copy(self.best.columns, point.value, self.trial.point)
        axpy(self.best.columns, step, change.value, self.trial.point)
        if self.iterate.is_smooth:
            self.iterate.evaluate_terms(
                self.trial.point, self.trial.value, self.trial.slope, self.trial.curvature
            )
            count = self.iterate.program.column_term.count
            loss = excess_over_tangent(count, &here, &self.trial)
            loss += step * dot(count, self.iterate.program.cost, change.value)  # the slopes include it
        for c in range(self.curve_count):
            measure_remainder(self.curves + c, self.trial.point)
            loss += point.multiplier[self.curves[c].pair] * self.curves[c].remainder
        return loss - step * self.decrement

    cdef int accept_step(self) except -1 nogil:
        """A curved row's slack takes up its remainder where it can; the rest is left as a residual."""
        cdef Point point = self.iterate.point
        cdef Py_ssize_t c
        cdef double taken
        self.iterate.move(&self.stepper.direction.change, self.step, self.step)
        self.stepper.last_step = self.step / self.first_step
        for c in range(self.curve_count):
            taken = min(self.curves[c].remainder, ABSORBED * point.slack[self.curves[c].pair])
            point.slack[self.curves[c].pair] -= taken
            point.value[self.best.columns + self.curves[c].row] += taken
        return 0

    cdef int linearize(self) except -1 nogil:
        """Bring the tangents and the residuals up to date."""
        cdef Point point = self.iterate.point
        cdef Curve* curve
        cdef Py_ssize_t c
        for c in range(self.curve_count):
            curve = self.curves + c
            write_tangent(curve, point.value)
            if curve.first_bend >= 0:
                write_bends(curve, point.value, point.multiplier[curve.pair])
                clear(curve.count, point.value + self.best.columns + curve.first_bend)
                clear(curve.count, point.y + curve.first_bend)
        if self.sparse is not None:
            self.sparse.reload()
        clear(self.best.size, self.iterate.curvature)
        return self.iterate.update_residuals()

    cdef void add_curvature(self) noexcept nogil:
        """Add the curves' Hessians, times their multipliers, to the objective's."""
        cdef Point point = self.iterate.point
        cdef double* curvature = self.iterate.curvature
        cdef Curve* curve
        cdef double weight
        cdef Py_ssize_t c, n = self.best.columns
        copy(n, curvature, self.stiffness)
        for c in range(self.curve_count):
            curve = self.curves + c
            weight = point.multiplier[curve.pair] / point.value[curve.mass]
            axpy(curve.count, weight, curve.here.curvature, self.stiffness + curve.first)
            if curve.first_bend >= 0:
                fill(curve.count, 1.0, curvature + n + curve.first_bend)
            else:
                axpy(curve.count, weight, curve.here.curvature, curvature + curve.first)

    cdef void judge(self, Monitor monitor) noexcept nogil:
        """Measure the gap and the residuals.

        A dual residual that a bound's multiplier or the curvature could take up counts towards the gap
        instead, since the slope of a vanishing probability never settles.
        """
        cdef Point point = self.iterate.point
        cdef Py_ssize_t j, k
        cdef double gap = self.iterate.gap
        cdef double* left = self.iterate.work
        copy(self.best.size, self.iterate.dual_residual, left)
        for k in range(self.iterate.bounds):
            j = self.iterate.bounded[k]
            if -self.iterate.side[k] * left[j] <= point.multiplier[k] + self.stiffness[j] * point.slack[k]:
                gap, left[j] = gap + point.slack[k] * fabs(left[j]), 0.0
        monitor.objective, monitor.gap = self.iterate.objective, gap
        monitor.primal_residual = self.iterate.primal_error
        monitor.dual_residual = max_abs(self.best.size, left)

    cdef void count_idle(self, Monitor monitor) noexcept nogil:
        """A step is idle unless it sets a record for the gap, or for a residual that is still too large."""
        cdef double[3] figures = [monitor.gap, monitor.primal_residual, monitor.dual_residual]
        cdef Py_ssize_t k
        self.idle += 1
        for k in range(3):
            if figures[k] < PROGRESS * self.records[k] and (k == 0 or figures[k] > monitor.tol):
                self.records[k], self.idle = figures[k], 0

    cdef void keep_best(self, Monitor monitor) noexcept nogil:
        cdef double residual = max(monitor.primal_residual, monitor.dual_residual)
        cdef double size = fabs(monitor.objective)
        self.error = max(monitor.gap / max(size, OBJECTIVE_FLOOR), residual)
        cdef bint acceptable = max(monitor.gap / max(size, ACCEPTED_FLOOR), residual) <= monitor.tol
        if self.error < self.least_error if acceptable == self.is_acceptable else acceptable:
            self.least_error, self.is_acceptable = self.error, acceptable
            self.figures[:] = [monitor.gap, monitor.primal_residual, monitor.dual_residual]
            self.best.objective = monitor.objective
            copy(self.best.size, self.iterate.point.value, self.best.value)
            copy(self.best.rows, self.iterate.point.y, self.best.dual + self.best.columns)

    cdef double least_mu(self, Monitor monitor) noexcept nogil:
        """A smaller mu than the goal or the residuals call for would only spoil the linear algebra."""
        cdef double goal = EXTRA_ACCURACY * monitor.tol * max(fabs(monitor.objective), OBJECTIVE_FLOOR)
        cdef double pairs = self.iterate.pairs, from_residuals = monitor.gap - pairs * self.iterate.mu
        cdef double needed = max(GOAL_SHARE * goal, RESIDUAL_SHARE * from_residuals) / pairs
        return min(self.iterate.mu, max(needed, LEAST_CENTERINGS[self.pace] * self.iterate.mu))

    cdef Status run(self, const double* guess, Monitor monitor) except RAISED nogil:
        cdef Status status = NUMERICAL
        self.least_error = INFINITY
        while status == NUMERICAL and self.pace <= SOFT_PACE:
            self.start(guess)
            status = minimize(self, monitor, monitor.tol, MOST_STEPS)
            if status == NUMERICAL and self.is_acceptable:
                status = OPTIMAL
            self.pace += 1
        monitor.gap, monitor.primal_residual = self.figures[0], self.figures[1]
        monitor.dual_residual = self.figures[2]
        return status

    cdef int start(self, const double* guess) except -1 nogil:
        """Begin on the central path of a nearby program, whose rows and upper bounds leave the guess room."""
        cdef Point point = self.iterate.point
        cdef Py_ssize_t c, j, k, n = self.best.columns
        cdef double* size = self.trial.point
        self.idle, self.stalls, self.stepper.last_step = 0, 0, 1.0
        fill(3, INFINITY, self.records)
        clear(self.best.rows, point.y)
        copy(n, guess, point.value)
        for c in range(self.curve_count):
            write_tangent(self.curves + c, point.value)
        self.iterate.program.A.multiply(point.value, point.value + n)
        copy(n, guess, size)
        self.iterate.program.A.multiply_abs(point.value, size + n)
        for j in range(self.best.size):
            if not self.iterate.moves[j]:
                point.value[j] = self.iterate.program.lower[j]
        for k in range(self.iterate.pairs):
            j = self.iterate.bounded[k]
            point.slack[k] = fabs(point.value[j] - self.iterate.limit[k])
            if j >= n or self.iterate.side[k] < 0.0:
                point.slack[k] = max(point.slack[k], INSET * fabs(size[j]), LEAST_SLACK)
            point.multiplier[k] = 1.0 / (self.iterate.pairs * point.slack[k])
            if j >= n:
                point.y[j - n] += self.iterate.side[k] * point.multiplier[k]
        return 0


cdef Py_ssize_t find_pair(Iterate iterate, Py_ssize_t row) noexcept:
    """The pair of a row's upper limit; those are listed last."""
    cdef Py_ssize_t k = iterate.bounds - 1
    while iterate.bounded[k] != iterate.program.columns + row:
        k -= 1
    return k


def solve_curved(Program program, list curves, guess, Monitor monitor):
    """Solve a bounded program, with ``curves`` as ``bind_curve`` takes them. Its matrix is overwritten.

    Each curved row has an upper limit only, and the guess lies above every lower bound that is not fixed.
    NUMERICAL is also the status of a program without a feasible point.
    """
    cdef CurvedBarrier barrier = CurvedBarrier.__new__(CurvedBarrier)
    cdef Iterate iterate = Iterate(program)
    cdef const double* start = read_doubles(guess, program.columns)
    cdef Py_ssize_t c
    system = newton_system(program)
    barrier.iterate, barrier.best = iterate, new_solution(program)
    barrier.equations = NewtonEquations(iterate, system)
    barrier.sparse = system if isinstance(system, SparseSystem) else None
    iterate.is_curved = True
    barrier.stepper, barrier.trial = Stepper(barrier.equations), new_samples(iterate.memory, program.size)
    barrier.curves = <Curve*>iterate.memory.allocate(len(curves), sizeof(Curve))
    barrier.stiffness = iterate.memory.doubles(program.size)
    barrier.curve_count = len(curves)
    for c in range(barrier.curve_count):
        barrier.curves[c] = bind_curve(iterate.memory, program, curves[c])
        barrier.curves[c].pair = find_pair(iterate, barrier.curves[c].row)
    with nogil:
        barrier.best.status = barrier.run(start, monitor)
    return barrier.best
