"""The Newton equations of an iterate, reduced to the form that a ``NewtonSystem`` solves.

Each pair obeys w ds + s dw = target. Eliminating the pairs leaves, for each variable, one weight H and one
right side g:

    H dx - A' dy = g,      H dz + dy = g,      A dx - dz = z - A x.

The regularization is a proximal term about the current point: it shortens steps and moves no solution.
"""

cimport cython
from libc.math cimport fabs

from convexdet._core.linalg.simd cimport Source, Target, larger, smaller, vectorized
from convexdet._core.linalg.vectors cimport copy, max_abs, minimum, multiply_entries, sum_abs
from convexdet._core.model.program cimport Kinks

# A variable's weight is at least that of a bound REACH times its own size away, and an equality's likewise:
# free variables and equalities then weigh in the factor about as much as basic variables and active limits.
cdef double REACH = 1e2
cdef double MOST_REGULARIZATION = 1e-6
cdef double LEAST_REGULARIZATION = 1e-13
cdef double RIGID = 1e30  # the weight of a fixed column
cdef double SOLVE_ACCURACY = 0.02  # the share of a residual, or of tol, that an inexact solve may add to it
# A solve that misses that share by this factor would make the residual grow tenfold. Under a smaller tol than
# ROUNDED, that is to be expected.
cdef double RUINED = 500.0, ROUNDED = 1e-8
# Then variables that have drifted past an ORDINARY size count as smaller; if none has, all weights grow.
cdef double ORDINARY = 1e3, NARROWING = 30.0, STIFFENING = 100.0, STIFFEST = 1e-8
# A rough system's residuals may reach this many times the next mu, which is at least this share of the last.
cdef double ROUGH_SHARE = 2.0, DEEPEST_FALL = 0.01
cdef double TOLERABLE = 20.0  # times the goal: a direction that was given up this near to it is still taken


@cython.final
cdef class NewtonEquations:
    def __init__(self, Iterate iterate, NewtonSystem system):
        self.iterate, self.system, self.refinement = iterate, system, Refinement(iterate.program.A, system)
        self.hessian = iterate.memory.doubles(iterate.program.size)
        self.diagonal = iterate.memory.doubles(iterate.program.size)
        self.row_compliance = iterate.memory.doubles(iterate.program.rows)
        self.inverse_slack = iterate.memory.doubles(iterate.pairs)
        self.inverse_multiplier = iterate.memory.doubles(iterate.pairs)
        self.kink_weight = iterate.memory.doubles(iterate.kinks)
        self.least_regularization, self.widest = LEAST_REGULARIZATION, RIGID

    cdef Direction new_direction(self) except *:
        cdef Py_ssize_t size = self.iterate.program.size
        return Direction(
            self.iterate.new_point(), self.iterate.memory.doubles(self.iterate.pairs),
            self.iterate.memory.doubles(size), self.iterate.memory.doubles(size),
            self.iterate.memory.doubles(size), 0.0, 0.0,
        )

    cdef int factor(self, double tol) except -1 nogil:
        cdef Py_ssize_t k, right, left, bounds = self.iterate.bounds, kinks = self.iterate.kinks
        cdef Point point = self.iterate.point
        invert_pairs(
            self.iterate.pairs, point.slack, point.multiplier, self.inverse_slack, self.inverse_multiplier
        )
        copy(self.iterate.program.size, self.iterate.curvature, self.hessian)
        for k in range(bounds):
            self.hessian[self.iterate.bounded[k]] += point.multiplier[k] * self.inverse_slack[k]
        for k in range(kinks):
            right, left = bounds + k, bounds + kinks + k
            self.kink_weight[k] = 1.0 / (
                point.slack[right] * self.inverse_multiplier[right]
                + point.slack[left] * self.inverse_multiplier[left]
            )
            self.hessian[self.iterate.program.kinks.variable[k]] += self.kink_weight[k]
        self.column_goal = SOLVE_ACCURACY * max(self.iterate.dual_norm, tol)
        self.row_goal = SOLVE_ACCURACY * max(self.iterate.primal_norm, tol)
        self.ruined = RUINED * max(1.0, ROUNDED / tol)
        return self.factor_hessian()

    cdef int factor_hessian(self) except -1 nogil:
        cdef Py_ssize_t n = self.iterate.program.columns, m = self.iterate.program.rows
        self.strength = min(
            max(self.iterate.mu / (REACH * REACH), self.least_regularization), MOST_REGULARIZATION
        )
        regularize(
            n + m, self.strength, self.widest, self.iterate.point.value, self.iterate.moves, self.hessian
        )
        copy(n, self.hessian, self.diagonal)
        form_row_diagonal(
            m, self.strength, self.widest, self.hessian + n, self.iterate.moves + n, self.iterate.point.y,
            self.row_compliance,
            self.diagonal + n,
        )
        self.system.mu = self.iterate.mu
        return self.system.factor(self.diagonal)

    cdef void solve(self, Direction* direction) noexcept nogil:
        """Find the direction that removes the residuals and meets ``direction.target``."""
        cdef Py_ssize_t k, right, left, bounds = self.iterate.bounds, kinks = self.iterate.kinks
        cdef const double* residual = self.iterate.pair_residual
        cdef const double* target = direction.target
        cdef double* work = self.iterate.work
        negate(self.iterate.program.size, self.iterate.dual_residual, direction.pull)
        pull_of_bounds(
            bounds, self.iterate.side, target, self.iterate.point.multiplier, residual, self.inverse_slack,
            work,
        )
        for k in range(bounds):
            direction.pull[self.iterate.bounded[k]] += work[k]
        for k in range(kinks):
            right, left = bounds + k, bounds + kinks + k
            direction.pull[self.iterate.program.kinks.variable[k]] -= self.kink_weight[k] * (
                residual[right] - target[right] * self.inverse_multiplier[right]
                + target[left] * self.inverse_multiplier[left]
            )
        self.solve_reduced(direction, self.iterate.row_residual)
        self.recover_pairs(direction)

    cdef void solve_reduced(self, Direction* direction, const double* row_residual) noexcept nogil:
        """Find dv and dy from ``direction.pull``."""
        cdef Py_ssize_t n = self.iterate.program.columns, m = self.iterate.program.rows
        multiply_entries(n, self.iterate.moves, direction.pull, direction.rhs)
        form_row_rhs(m, direction.pull + n, self.row_compliance, row_residual, direction.rhs + n)
        copy(n + m, direction.rhs, direction.answer)
        self.system.solve(direction.answer)
        if self.needs_refinement:
            self.refinement.improve(
                self.diagonal, direction.rhs, direction.answer, self.column_goal, self.row_goal
            )
        self.recover_values(direction)

    cdef void loosen_goals(self, double target_mu) noexcept nogil:
        """Where accuracy is dear, a residual's part in the gap need only fall as fast as mu does."""
        cdef Py_ssize_t n = self.iterate.program.columns, m = self.iterate.program.rows
        cdef Point point = self.iterate.point
        cdef double allowed = ROUGH_SHARE * max(target_mu, DEEPEST_FALL * self.iterate.mu)
        if self.system.is_rough:
            self.column_goal = max(self.column_goal, allowed / (1.0 + sum_abs(n, point.value) / n))
            self.row_goal = max(self.row_goal, allowed / (1.0 + sum_abs(m, point.y) / m))

    cdef void refine(self, Direction* direction) noexcept nogil:
        """Check the direction to be taken. Once one has needed refinement, every later solve gets it."""
        if self.system.is_rough and self.system.is_close:
            return
        if not self.needs_refinement and self.refinement.improve(
            self.diagonal, direction.rhs, direction.answer, self.column_goal, self.row_goal
        ):
            self.needs_refinement = not self.system.is_rough
            self.recover_values(direction)
            self.recover_pairs(direction)

    cdef bint stiffen(self) noexcept nogil:
        """If rounding has ruined the refined direction, regularize more from now on.

        Says whether to factor again in place of a step, as it also must if the system gave up too soon.
        """
        if self.system.fell_short:
            return not self.refinement.error <= TOLERABLE
        if self.refinement.error <= self.ruined:
            return False
        cdef double extent = min(self.widest, max(
            max_abs(self.iterate.program.size, self.iterate.point.value),
            max_abs(self.iterate.program.rows, self.iterate.point.y),
        ))
        if extent > ORDINARY:
            self.widest = extent / NARROWING
        elif self.strength < STIFFEST:
            self.least_regularization = STIFFENING * self.strength
        else:
            return False
        return True

    cdef void recover_values(self, Direction* direction) noexcept nogil:
        cdef Py_ssize_t n = self.iterate.program.columns, m = self.iterate.program.rows
        multiply_entries(n, self.iterate.moves, direction.answer, direction.change.value)
        recover_rows(
            m, direction.pull + n, direction.answer + n, self.row_compliance, direction.change.value + n,
            direction.change.y,
        )

    cdef void recover_pairs(self, Direction* direction) noexcept nogil:
        cdef Py_ssize_t k, right, left, bounds = self.iterate.bounds, pairs = self.iterate.pairs
        cdef Point point = self.iterate.point, change = direction.change
        cdef Kinks kinks = self.iterate.program.kinks
        cdef const double* target = direction.target
        cdef const double* over_w = self.inverse_multiplier
        cdef double stretch, slope_change
        recover_bounds(
            bounds, self.iterate.bounded, self.iterate.side, change.value, self.iterate.pair_residual, target,
            point.multiplier, self.inverse_slack, change.slack, change.multiplier,
        )
        for k in range(kinks.count):
            right, left = bounds + k, bounds + kinks.count + k
            stretch = change.value[kinks.variable[k]] + self.iterate.pair_residual[right]
            slope_change = self.kink_weight[k] * (
                stretch - target[right] * over_w[right] + target[left] * over_w[left]
            )
            change.multiplier[right], change.multiplier[left] = -slope_change, slope_change
            change.slack[right] = (target[right] + point.slack[right] * slope_change) * over_w[right]
            change.slack[left] = (target[left] - point.slack[left] * slope_change) * over_w[left]
        multiply_entries(pairs, change.slack, self.inverse_slack, self.iterate.work)
        direction.primal_room = room(minimum(pairs, self.iterate.work))
        multiply_entries(pairs, change.multiplier, self.inverse_multiplier, self.iterate.work)
        direction.dual_room = room(minimum(pairs, self.iterate.work))


cdef inline double room(double least_relative_change) noexcept nogil:
    return 1.0 / max(-least_relative_change, 1.0 / RIGID)


cdef vectorized invert_pairs(
    Py_ssize_t size, Source s, Source w, Target over_s, Target over_w
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        over_s[k], over_w[k] = 1.0 / s[k], 1.0 / w[k]


cdef vectorized regularize(
    Py_ssize_t size, double strength, double widest, Source value, Source moves, Target hessian
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double extent
    for j in range(size):
        extent = smaller(1.0 + fabs(value[j]), widest)
        extent = smaller(hessian[j] + larger(strength / (extent * extent), 1.0 / RIGID), RIGID)
        hessian[j] = extent if moves[j] != 0.0 else RIGID


cdef vectorized form_row_diagonal(
    Py_ssize_t size, double strength, double widest, Source hessian, Source moves, Source y,
    Target compliance, Target diagonal,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double extent
    for i in range(size):
        extent = smaller(1.0 + fabs(y[i]), widest)
        compliance[i] = moves[i] / hessian[i]
        diagonal[i] = compliance[i] + larger(strength / (extent * extent), 1.0 / RIGID)


cdef vectorized negate(Py_ssize_t size, Source x, Target out) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(size):
        out[j] = -x[j]


cdef vectorized pull_of_bounds(
    Py_ssize_t size, Source side, Source target, Source w, Source residual, Source over_s, Target out
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        out[k] = side[k] * (target[k] - w[k] * residual[k]) * over_s[k]


cdef vectorized form_row_rhs(
    Py_ssize_t size, Source pull, Source compliance, Source residual, Target rhs
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        rhs[i] = pull[i] * compliance[i] - residual[i]


cdef vectorized recover_rows(
    Py_ssize_t size, Source pull, Source answer, Source compliance, Target dz, Target dy
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        dz[i], dy[i] = (pull[i] + answer[i]) * compliance[i], -answer[i]


cdef vectorized recover_bounds(
    Py_ssize_t size, const int* bounded, Source side, Source dv, Source residual, Source target, Source w,
    Source over_s, Target ds, Target dw,
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        ds[k] = side[k] * dv[bounded[k]] + residual[k]
    for k in range(size):
        dw[k] = (target[k] - w[k] * ds[k]) * over_s[k]
