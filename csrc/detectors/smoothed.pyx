"""An estimate of the multipliers y, by Newton's method on the dual with each outcome's minimum softened.

    maximize  sum_k softmin_i score_ik(y) - bound' y

A barrier keeps y positive, and a stiff penalty holds cost + coupling' y at zero. The temperature falls until
few decisions are in doubt. Nothing here needs to be accurate: a poor estimate only releases more choices.
"""

cimport cython
from libc.math cimport INFINITY, fabs, log

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.status cimport INFEASIBLE, NUMERICAL, OPTIMAL, RUNNING
from convexdet._core.detectors.curvature cimport new_curvature
from convexdet._core.detectors.soft cimport new_soft_detector
from convexdet._core.linalg.blas cimport gemm, gemv, gemv_transposed
from convexdet._core.linalg.cholesky cimport cholesky_solve, factor_semidefinite
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, multiply_entries
from convexdet._core.newton.loop cimport minimize

# At the first temperature most outcomes are in some doubt. Under the last, rounding swamps the scores.
cdef double FIRST_TAU = 0.07, LAST_TAU = 1e-9, COOLING = 0.15
cdef double FEW_DOUBTFUL = 25.0, DOUBTFUL_PER_ROW = 0.25  # a vertex randomizes once for each binding row
# Doubt that cooling changes by less than the first share comes from ties, unless it is on more than the
# second share of the outcomes: then the hypotheses are merely alike.
cdef double STAGNANT = 0.05, PERVASIVE = 0.4
# The barrier's total weight, and the Newton decrement that is near enough, as shares of the smoothing's
# error.
cdef double BARRIER = 0.5, CENTERED = 0.05
cdef double LEAST_SOFTNESS = 15.0  # times tau: keeps the barrier strong while the start is far off
cdef double NEGLIGIBLE_RIVALRY = 0.01  # times mu tau, which would curve the dual as much as the barrier does
cdef double RESCALED = 3.0  # if the Lagrangian's size changes by this factor, the temperature is tried again
cdef double MOST_GROWTH = 100.0, TO_BOUNDARY = 0.99  # in one step
cdef double ROUNDING = 1e-14

cdef enum:
    MOST_STEPS = 40  # at one temperature
    MOST_TEMPERATURES = 30


@cython.final
cdef class SmoothedDual(Objective):
    """Its ``value`` is minus the dual, plus the barrier and the penalty."""

    cdef Status estimate(self, Monitor monitor) except RAISED nogil:
        """Improve the multipliers and their soft detector. INFEASIBLE means that they seem to prove it."""
        cdef Status status = RUNNING
        cdef double last_doubtful = 0.0, few = FEW_DOUBTFUL + DOUBTFUL_PER_ROW * self.risks.rows
        for _ in range(MOST_TEMPERATURES):
            refit(self)
            status = minimize(self, monitor, CENTERED, MOST_STEPS)
            if status != OPTIMAL:
                break
            if 1.0 / RESCALED < lagrangian_size(self) / self.fitted_magnitude < RESCALED:
                if self.soft.doubtful <= few:
                    break
                if self.soft.tau <= LAST_TAU or is_left_with_ties(self.soft, last_doubtful):
                    # They will be decided by lot, which balances the rows only as well as their chances do.
                    status = minimize(self, monitor, self.risks.rows / self.soft.doubtful, MOST_STEPS)
                    break
                last_doubtful = self.soft.doubtful
                cool(self)
        else:
            status = NUMERICAL
        if status == NUMERICAL:
            self.soft.decide(self.multiplier)  # in place of the failed step's
        return status

    cdef Status find_direction(self, Monitor monitor) except RAISED nogil:
        cdef Py_ssize_t r, rows = self.risks.rows
        if outgrows_objective(self):
            return INFEASIBLE
        for r in range(rows):
            self.gradient[r] = self.risks.bound[r] - self.risks.risk[r]
        self.curvature.estimate(NEGLIGIBLE_RIVALRY * self.mu * self.soft.tau, self.hessian)
        symmetric_product(rows, self.hessian, self.multiplier, self.drift)
        add_penalty_derivatives(self)
        add_barrier_derivatives(self)
        factor_semidefinite(rows, self.hessian, self.floor)
        solve_newton(self)
        monitor.factorizations += 1
        monitor.objective, monitor.gap = self.dual_bound, self.soft.tau
        monitor.dual_residual = self.decrement / self.soft.scale
        return RUNNING if self.decrement < INFINITY else NUMERICAL

    cdef bint is_solved(self, double tol) noexcept nogil:
        return self.decrement <= tol * smoothing_share(self.soft) * self.soft.scale + self.rounding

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
        self.dual_bound = self.soft.decide(self.trial)
        return penalties(self, self.trial) - self.dual_bound

    cdef int accept_step(self) except -1 nogil:
        copy(self.risks.rows, self.trial, self.multiplier)
        return 0


cdef SmoothedDual new_smoothed_dual(Risks risks, double* T, double* multiplier):
    cdef SmoothedDual self = SmoothedDual.__new__(SmoothedDual)
    cdef Arena memory = risks.memory
    cdef Py_ssize_t rows = risks.rows, levels = risks.levels
    self.risks, self.multiplier, self.soft = risks, multiplier, new_soft_detector(risks, T, FIRST_TAU)
    self.curvature = new_curvature(self.soft)
    self.barrier_share = BARRIER * smoothing_share(self.soft) / rows
    self.trial, self.direction = memory.doubles(rows), memory.doubles(rows)
    self.drift, self.reference, self.floor = memory.doubles(rows), memory.doubles(rows), memory.doubles(rows)
    self.gradient, self.hessian = memory.doubles(rows), memory.doubles(rows * rows)
    self.stiffness, self.residual = memory.doubles(levels), memory.doubles(levels)
    self.pull = memory.doubles(levels)
    return self


cdef void refit(SmoothedDual self) noexcept nogil:
    """Fit the widths, the barrier and the penalty to the size of the present multipliers."""
    cdef Py_ssize_t r, a
    self.soft.fit_widths(self.multiplier)
    self.dual_bound = self.soft.decide(self.multiplier)
    cdef double scale = self.soft.scale
    self.risks.choose_units(False)
    for r in range(self.risks.rows):
        self.reference[r] = scale / self.risks.row_unit[r]
    for a in range(self.risks.levels):
        self.stiffness[a] = self.risks.level_unit[a] / scale * self.risks.level_unit[a] / self.soft.tau
    self.mu, self.rounding = self.barrier_share * scale, ROUNDING * scale
    self.value = penalties(self, self.multiplier) - self.dual_bound
    self.fitted_magnitude = lagrangian_size(self)


cdef void cool(SmoothedDual self) noexcept nogil:
    """Lower the temperature, and follow the tangent of the path of maximizers.

    The risks depend only on y / tau, so the Hessian times y gives their derivative by tau.
    """
    cdef Py_ssize_t r, rows = self.risks.rows
    self.soft.tau *= COOLING
    self.barrier_share = BARRIER * smoothing_share(self.soft) / rows
    axpy(rows, 1.0 - COOLING, self.drift, self.gradient)
    for r in range(rows):
        if not self.risks.is_equality[r]:
            self.gradient[r] += (self.mu - self.barrier_share * self.soft.scale) / self.multiplier[r]
    solve_newton(self)
    axpy(rows, self.longest_step(), self.direction, self.multiplier)


cdef inline double smoothing_share(SoftDetector soft) noexcept nogil:
    """About what softening adds to the Lagrangian, relative to its size."""
    return soft.tau * max(soft.softness, LEAST_SOFTNESS * soft.tau)


cdef inline double lagrangian_size(SmoothedDual self) noexcept nogil:
    return self.risks.magnitude(self.multiplier) or self.soft.scale


cdef bint is_left_with_ties(SoftDetector soft, double last_doubtful) noexcept nogil:
    """Asked only once it is so cold that an ordinary boundary has hardly an outcome in doubt."""
    if soft.tau * soft.risks.n > 1.0 or soft.doubtful > PERVASIVE * soft.risks.n:
        return False
    return fabs(soft.doubtful - last_doubtful) < STAGNANT * soft.doubtful


cdef bint outgrows_objective(SmoothedDual self) noexcept nogil:
    """Whether the dual is above anything that the objective's rows can account for."""
    cdef Py_ssize_t r
    cdef double most = self.soft.tau * self.soft.scale
    for r in range(self.risks.rows):
        if self.risks.start[r] > 0.0:
            most += self.multiplier[r] * (self.risks.ceiling[r] - self.risks.bound[r])
    return self.dual_bound > most and not self.risks.is_on_face


cdef double penalties(SmoothedDual self, const double* multiplier) noexcept nogil:
    """Past its reference each multiplier is pulled back a little, since the dual may be flat along a ray."""
    cdef Py_ssize_t r, rows = self.risks.rows, levels = self.risks.levels
    cdef double ratio, barrier = 0.0
    for r in range(rows):
        ratio = multiplier[r] / self.reference[r]
        barrier += 0.5 * ratio * ratio if self.risks.is_equality[r] else rows * ratio - log(ratio)
    copy(levels, self.risks.cost, self.residual)
    gemv_transposed(rows, levels, 1.0, self.risks.coupling, levels, multiplier, self.residual)
    multiply_entries(levels, self.stiffness, self.residual, self.pull)
    return self.mu * barrier + 0.5 * dot(levels, self.pull, self.residual)


cdef void add_penalty_derivatives(SmoothedDual self) noexcept nogil:
    cdef Py_ssize_t rows = self.risks.rows, levels = self.risks.levels
    cdef const double* B = self.risks.coupling
    gemv(rows, levels, 1.0, B, levels, self.pull, self.gradient)
    gemv(rows, levels, 1.0, B, levels, self.pull, self.drift)
    gemm(False, True, rows, rows, levels, 1.0, B, levels, self.stiffness, B, levels, self.hessian, rows, True)


cdef void add_barrier_derivatives(SmoothedDual self) noexcept nogil:
    cdef Py_ssize_t r, rows = self.risks.rows
    cdef double y, curvature
    for r in range(rows):
        y = self.multiplier[r]
        if self.risks.is_equality[r]:
            curvature = self.mu / self.reference[r] / self.reference[r]
            self.gradient[r] += curvature * y
        else:
            self.gradient[r] += self.mu * rows / self.reference[r]
            # The gradient so far is the row's slack. As in a primal-dual method, it sends y to mu / slack.
            curvature = max(self.gradient[r], self.mu / y) / y
            self.gradient[r] -= self.mu / y
        self.hessian[r * rows + r] += curvature


cdef void solve_newton(SmoothedDual self) noexcept nogil:
    cdef Py_ssize_t rows = self.risks.rows
    clear(rows, self.direction)
    axpy(rows, -1.0, self.gradient, self.direction)
    cholesky_solve(rows, self.hessian, rows, self.direction)
    self.decrement = -dot(rows, self.gradient, self.direction)


cdef void symmetric_product(
    Py_ssize_t size, const double* upper, const double* x, double* out
) noexcept nogil:
    cdef Py_ssize_t r
    clear(size, out)
    for r in range(size):
        out[r] += dot(size - r, upper + r * size + r, x + r)
        axpy(size - r - 1, x[r], upper + r * size + r + 1, out + r + 1)
