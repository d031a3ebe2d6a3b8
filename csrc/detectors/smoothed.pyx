"""An estimate of the multipliers y, by Newton's method on the dual with each outcome's minimum softened.

    maximize  sum_k -tau w_k log sum_i exp(-score_ik / (tau w_k)) - bound' y

The width w_k is the size of the outcome's best score, so the smoothing is relative however small the risks
are. A barrier keeps y positive, and a stiff penalty holds cost + coupling' y at zero. The temperature tau falls
until few decisions are in doubt.
"""

cimport cython
from libc.math cimport INFINITY, fabs, log, sqrt

from convexdet._core.base.memory cimport Arena, require_memory
from convexdet._core.base.status cimport INFEASIBLE, NUMERICAL, OPTIMAL, RUNNING
from convexdet._core.detectors.risks cimport BATCH, batches
from convexdet._core.linalg.blas cimport gemm, gemv, gemv_transposed
from convexdet._core.linalg.cholesky cimport cholesky_solve, factor_semidefinite
from convexdet._core.linalg.simd cimport Source, Target, larger, smaller, vector_exp, vector_log, vectorized
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, fill, scale, total
from convexdet._core.newton.loop cimport minimize

cdef double FIRST_TAU = 0.03, LAST_TAU = 1e-9
cdef double COOLING = 0.15
cdef double BARRIER = 0.3
cdef double CENTERED = 0.3
cdef double FEW = 10
cdef double SAMPLES = 10
cdef double LEAST_WIDTH = 1e-280
cdef double LIGHT = 1e-6  # an outcome this much lighter than the average hardly counts as doubtful
cdef double MOST_GROWTH = 100.0, TO_BOUNDARY = 0.99
cdef double UNLIKELY = 1e-3  # a choice with this share of its outcome's doubt adds nothing to the curvature
cdef double RESCALED = 4.0
cdef double ROUNDING = 1e-14

cdef enum:
    MOST_STEPS = 40  # at one temperature
    MOST_TEMPERATURES = 30
    LINES = 128  # added to the Hessian as one product


@cython.final
cdef class SmoothedDual(Objective):
    cdef Status estimate(self, Monitor monitor) except RAISED nogil:
        """Improve the multipliers. INFEASIBLE means that they have become a certificate."""
        cdef Status status
        cdef double tau = FIRST_TAU, before, few = FEW + 0.25 * self.risks.rows
        cdef bint is_last = False
        for _ in range(MOST_TEMPERATURES):
            before = self.scale
            self.set_temperature(tau)
            status = minimize(self, monitor, 0.0, MOST_STEPS)
            if status != OPTIMAL:
                break
            if self.doubtful <= few or tau <= LAST_TAU:
                break
            tau *= COOLING
        if status == NUMERICAL:
            self.soften(self.multiplier)
        return status

    cdef void start(self) noexcept nogil:
        pass

    cdef void set_temperature(self, double tau) noexcept nogil:
        """Fit the widths and the penalties to the present multipliers."""
        cdef Py_ssize_t batch, first, size, r, a, n = self.risks.n, rows = self.risks.rows
        self.risks.set_prices(self.multiplier)
        for batch in range(batches(n)):
            first, size = batch * BATCH, min(BATCH, n - batch * BATCH)
            self.risks.score(first, size, self.scores, self.magnitudes)
            size_of_best(self.risks.m, size, self.scores, self.magnitudes, self.work, self.width + first)
        self.tau, self.scale = tau, total(n, self.width) or self.risks.objective_unit
        widen(n, self.scale, self.risks.mass, self.width)
        self.value = self.soften(self.multiplier)
        self.risks.choose_units(False)
        self.mu = BARRIER * tau * max(dot(n, self.width, self.doubt), tau * self.scale) / rows
        for r in range(rows):
            self.reference[r] = self.scale / self.risks.row_unit[r]
        for a in range(self.risks.levels):
            self.stiffness[a] = self.risks.level_unit[a] ** 2 / (tau * self.scale)
        self.value += self.penalty(self.multiplier)
        self.rounding = ROUNDING * self.scale

    cdef double soften(self, const double* multiplier) noexcept nogil:
        """Set T, its risks and the doubts; return minus the smoothed dual."""
        cdef Py_ssize_t batch, first, size, n = self.risks.n
        self.risks.set_prices(multiplier)
        self.dual_bound = -dot(self.risks.rows, multiplier, self.risks.bound)
        for batch in range(batches(n)):
            first, size = batch * BATCH, min(BATCH, n - batch * BATCH)
            self.risks.score(first, size, self.scores, NULL)
            soft_minima(
                self.risks.m, size, n, self.tau, self.scores, self.width + first, self.T + first,
                self.doubt + first, self.work, self.work + BATCH,
            )
            self.dual_bound += total(size, self.work)
            self.risks.tally(self.T, first, size)
        self.risks.add_up()
        return -self.dual_bound

    cdef double penalty(self, const double* multiplier) noexcept nogil:
        """The barrier is turned upward at a row's reference, since the dual may be flat along a ray."""
        cdef Py_ssize_t r, a, rows = self.risks.rows, levels = self.risks.levels
        cdef double ratio, value = 0.0
        for r in range(rows):
            ratio = multiplier[r] / self.reference[r]
            value += self.mu * (0.5 * ratio * ratio if self.risks.is_equality[r] else rows * ratio - log(ratio))
        copy(levels, self.risks.cost, self.residual)
        gemv_transposed(rows, levels, 1.0, self.risks.coupling, levels, multiplier, self.residual)
        for a in range(levels):
            value += 0.5 * self.stiffness[a] * self.residual[a] * self.residual[a]
        return value

    cdef Status find_direction(self, Monitor monitor) except RAISED nogil:
        cdef Py_ssize_t r, rows = self.risks.rows
        if self.outgrows_objective():
            return INFEASIBLE
        for r in range(rows):
            self.gradient[r] = self.risks.bound[r] - self.risks.risk[r]
        clear(rows * rows, self.hessian)
        self.add_curvature()
        self.add_penalty_derivatives()
        factor_semidefinite(rows, self.hessian, self.floor)
        clear(rows, self.direction)
        axpy(rows, -1.0, self.gradient, self.direction)
        cholesky_solve(rows, self.hessian, rows, self.direction)
        self.decrement = -dot(rows, self.gradient, self.direction)
        monitor.factorizations += 1
        monitor.objective, monitor.gap, monitor.dual_residual = self.dual_bound, self.tau, self.decrement / self.scale
        return RUNNING if self.decrement < INFINITY else NUMERICAL

    cdef bint outgrows_objective(self) noexcept nogil:
        """Whether the dual is above anything that the objective's rows can account for."""
        cdef Py_ssize_t r
        cdef double most = 0.0
        for r in range(self.risks.rows):
            if self.risks.start[r] > 0.0:
                most += self.multiplier[r] * (self.risks.ceiling[r] - self.risks.bound[r])
        return self.risks.barred == NULL and self.dual_bound > most + 1e3 * self.rounding

    cdef void add_curvature(self) noexcept nogil:
        """Sum the covariance of each outcome's line under its soft decision, over a sample of the outcomes.

        An outcome is drawn with a chance in proportion to its width times its doubt.
        """
        cdef Py_ssize_t k, i, count = 0, n = self.risks.n, rows = self.risks.rows
        cdef double stride = dot(n, self.width, self.doubt) / (SAMPLES * (rows + 10)), chance, seen, weight, share
        cdef double credit = 0.5
        cdef double* mean = self.work
        cdef double* line
        self.doubtful = 0.0
        for k in range(n if stride > 0.0 else 0):
            self.doubtful += self.doubt[k] * smaller(self.width[k] * n / (LIGHT * self.scale), 1.0)
            chance = smaller(self.width[k] * self.doubt[k] / stride, 1.0)
            credit += chance
            if credit < 1.0:
                continue
            credit, seen, weight = credit - 1.0, 0.0, 1.0 / (chance * self.tau * self.width[k])
            for i in range(self.risks.m):
                share, line = self.T[i * n + k], self.lines + count * rows
                if share <= UNLIKELY * self.doubt[k]:
                    continue
                self.risks.line(i, k, line if seen else mean)
                if seen:  # Welford's update
                    axpy(rows, -1.0, mean, line)
                    axpy(rows, share / (seen + share), line, mean)
                    self.line_weight[count] = weight * share * seen / (seen + share)
                    count += 1
                seen += share
                if count == LINES:
                    count = add_lines(self, count)
        add_lines(self, count)

    cdef void add_penalty_derivatives(self) noexcept nogil:
        cdef Py_ssize_t r, a, rows = self.risks.rows, levels = self.risks.levels
        cdef const double* coupling = self.risks.coupling
        cdef double y, curvature
        for a in range(levels):
            self.work[a] = self.stiffness[a] * self.residual[a]
        gemv(rows, levels, 1.0, coupling, levels, self.work, self.gradient)
        gemm(False, True, rows, rows, levels, 1.0, coupling, levels, self.stiffness, coupling, levels, self.hessian, rows, True)
        for r in range(rows):
            y = self.multiplier[r]
            if self.risks.is_equality[r]:
                curvature = self.mu / self.reference[r] / self.reference[r]
                self.gradient[r] += curvature * y
            else:
                self.gradient[r] += self.mu * rows / self.reference[r]
                # The gradient so far is the row's slack. As in a primal-dual method, that sends y to mu / slack.
                curvature = max(self.gradient[r], self.mu / y) / y
                self.gradient[r] -= self.mu / y
            self.hessian[r * rows + r] += curvature

    cdef bint is_solved(self, double tol) noexcept nogil:
        return self.decrement <= CENTERED * self.mu * self.risks.rows + self.rounding

    cdef double longest_step(self) noexcept nogil:
        cdef Py_ssize_t r
        cdef double step = 1.0, y, change
        for r in range(self.risks.rows):
            y, change = self.multiplier[r], self.direction[r]
            if change < 0.0 and not self.risks.is_equality[r]:
                step = min(step, -TO_BOUNDARY * y / change)
            if change != 0.0:
                step = min(step, MOST_GROWTH * (fabs(y) + self.reference[r]) / fabs(change))
        return step

    cdef double try_step(self, double step) except? -1 nogil:
        copy(self.risks.rows, self.multiplier, self.trial)
        axpy(self.risks.rows, step, self.direction, self.trial)
        return self.soften(self.trial) + self.penalty(self.trial)

    cdef int accept_step(self) except -1 nogil:
        copy(self.risks.rows, self.trial, self.multiplier)
        return 0


cdef SmoothedDual new_smoothed_dual(Risks risks, double* T, double* multiplier):
    cdef SmoothedDual dual = SmoothedDual.__new__(SmoothedDual)
    cdef Arena memory = risks.memory
    cdef Py_ssize_t rows = risks.rows
    dual.risks, dual.T, dual.multiplier = risks, T, multiplier
    dual.trial, dual.direction, dual.gradient = memory.doubles(rows), memory.doubles(rows), memory.doubles(rows)
    dual.hessian, dual.floor, dual.reference = memory.doubles(rows * rows), memory.doubles(rows), memory.doubles(rows)
    dual.stiffness, dual.residual = memory.doubles(risks.levels), memory.doubles(risks.levels)
    dual.width, dual.doubt = memory.doubles(risks.n), memory.doubles(risks.n)
    dual.scores, dual.magnitudes = memory.doubles(risks.m * BATCH), memory.doubles(risks.m * BATCH)
    dual.work = memory.doubles(2 * BATCH + rows + risks.levels)
    dual.lines, dual.line_weight = memory.doubles(LINES * rows), memory.doubles(LINES)
    return dual


cdef Py_ssize_t add_lines(SmoothedDual dual, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t rows = dual.risks.rows
    gemm(True, False, rows, rows, count, 1.0, dual.lines, rows, dual.line_weight, dual.lines, rows, dual.hessian, rows, True)
    return 0


cdef vectorized size_of_best(
    Py_ssize_t m, Py_ssize_t size, Source scores, Source magnitudes, Target least, Target out
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef double magnitude
    for k in range(size):
        least[k] = INFINITY
    for i in range(m):
        for k in range(size):
            magnitude = magnitudes[i * BATCH + k]
            out[k] = magnitude if scores[i * BATCH + k] < least[k] else out[k]
            least[k] = smaller(least[k], scores[i * BATCH + k])


cdef vectorized widen(Py_ssize_t n, double scale, Source mass, Target width) noexcept nogil:
    """An outcome whose best choice costs nothing needs some width too."""
    cdef Py_ssize_t k
    for k in range(n):
        width[k] = larger(width[k] + 0.1 * scale * mass[k], LEAST_WIDTH)


cdef vectorized soft_minima(
    Py_ssize_t m, Py_ssize_t size, Py_ssize_t n, double tau, Source scores, Source width, Target T, Target doubt,
    Target minimum, Target sharpness,
) noexcept nogil:
    cdef Py_ssize_t i, k
    for k in range(size):
        minimum[k], sharpness[k], doubt[k] = scores[k], 1.0 / (tau * width[k]), 0.0
    for i in range(1, m):
        for k in range(size):
            minimum[k] = smaller(minimum[k], scores[i * BATCH + k])
    for i in range(m):
        for k in range(size):
            T[i * n + k] = vector_exp((minimum[k] - scores[i * BATCH + k]) * sharpness[k])
            doubt[k] += T[i * n + k]
    for k in range(size):
        minimum[k] -= tau * width[k] * vector_log(doubt[k])
        sharpness[k] = 1.0 / doubt[k]
        doubt[k] = 1.0 - sharpness[k]
    for i in range(m):
        for k in range(size):
            T[i * n + k] *= sharpness[k]
