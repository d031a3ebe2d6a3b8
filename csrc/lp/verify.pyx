"""The checks behind every status, made on the caller's whole program with no trust in the solver.

They run in the scaled units, which lose no digit, and in which one is the natural size of every quantity.
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs

from convexdet._core.base.status cimport OPTIMAL, UNBOUNDED
from convexdet._core.linalg.vectors cimport all_finite, clear, copy, dot, dot_abs, max_abs
from convexdet._core.lp.balance cimport exponent_of, two_to_the
from convexdet._core.model.program cimport AT_LOWER, AT_UPPER, BASIC, Program

cdef double ROUNDING = 1e-13  # of a sum, relative to the sizes of its terms
cdef double VERTEX_NOISE = 1e-13  # what a basic value or multiplier that should be zero may show
cdef double CALLER_SLACK = 10.0  # times tol: the violation that a caller with ordinary units will accept
cdef double LARGEST_TERMS = 100.0  # in a row of an interior point, larger ones excuse no more violation
cdef double METHOD_NOISE = 100.0  # times tol: a scaled value up to this may be a zero that a method missed
cdef double OBJECTIVE_FLOOR = 1e-3  # in the objective's unit: a smaller objective counts as this large
cdef double BLIND = 1e-2  # multipliers so huge that their rounding reaches this share of a cost prove nothing
cdef double RAY_NOISE = 1e-9  # an entry of A' y or A d that cancels to this share of its terms counts as zero
cdef double RAY_MARGIN = 1e4  # times that share: the least fall in cost that the noise cannot explain
cdef double[4] RAY_CUTS = [1e-15, 0.0, 1e-13, 1e-8]  # a ray is tried without its entries under these shares


@cython.final
cdef class Verifier:
    cdef Grade grade(self, Solution solution, double tol) noexcept nogil:
        """Clip x and y to their bounds, recompute z and the reduced costs, and grade them as an optimum."""
        if not (all_finite(solution.columns, solution.value) and all_finite(solution.size, solution.dual)):
            return WRONG
        cdef Grade primal = self.grade_primal(solution, tol), dual = self.grade_dual(solution, tol)
        return primal if primal < dual else dual

    cdef Grade grade_primal(self, Solution solution, double tol) noexcept nogil:
        cdef Py_ssize_t j, n = solution.columns
        cdef Grade row, grade = SHARP
        cdef const double* lower = self.scaling.scaled.lower
        cdef const double* upper = self.scaling.scaled.upper
        for j in range(n):
            solution.value[j] = min(max(solution.value[j], lower[j]), upper[j])
        self.scaling.scaled.A.multiply(solution.value, solution.value + n)
        self.scaling.scaled.A.multiply_abs(solution.value, self.size + n)
        self.primal_residual = 0.0
        for j in range(n, solution.size):
            row = grade_row(self, solution, j, tol)
            grade = row if row < grade else grade
        if self.primal_residual > CALLER_SLACK * tol and has_glaring_row(self, solution, tol):
            return WRONG
        return grade

    cdef Grade grade_dual(self, Solution solution, double tol) noexcept nogil:
        """Each multiplier adds its distance from the bound that it leans on to the gap, or is a residual."""
        cdef Py_ssize_t j, n = solution.columns
        cdef const double* lower = self.scaling.scaled.lower
        cdef const double* upper = self.scaling.scaled.upper
        cdef const double* cost = self.scaling.scaled.cost
        cdef double* dual = solution.dual
        cdef double worth, terms, distance, reach, term_sum = 0.0, least_worth = INFINITY
        cdef double floor, least_cost = INFINITY
        cdef bint is_blind = False
        cdef Grade grade = SHARP
        for j in range(n, solution.size):
            if (lower[j] if dual[j] > 0.0 else -upper[j]) == -INFINITY:
                dual[j] = 0.0
        self.scaling.scaled.A.multiply_transposed(dual + n, dual)
        self.scaling.scaled.A.multiply_abs_transposed(dual + n, self.size)
        self.dual_residual = self.gap = 0.0
        for j in range(solution.size):
            worth, terms = self.scaling.worth[j], 0.0
            if j < n:
                dual[j], terms = cost[j] - dual[j], fabs(cost[j]) + self.size[j]
                term_sum += worth * terms * fabs(solution.value[j])
                if cost[j] != 0.0:
                    least_worth, least_cost = min(least_worth, worth), min(least_cost, worth * fabs(cost[j]))
            if dual[j] == 0.0:
                continue
            distance = fabs(solution.value[j] - (lower[j] if dual[j] > 0.0 else upper[j]))
            reach = 1.0 + fabs(solution.value[j])
            if solution.has_basis and fabs(dual[j]) > VERTEX_NOISE + ROUNDING * terms:
                grade = ACCEPTABLE if distance > tol * reach else grade
            floor = floor_for(self, cost[j] if j < n else 0.0)
            if fabs(dual[j]) <= tol * (terms + floor) and distance > reach:
                is_blind |= j < n and fabs(dual[j]) > BLIND * (1.0 + fabs(cost[j]))
                self.dual_residual = max(self.dual_residual, fabs(dual[j]) * worth / self.scaling.unit[j])
                distance = fabs(solution.value[j])
            self.gap += worth * fabs(dual[j]) * distance
        solution.objective = dot(n, self.scaling.shown_cost, solution.value)
        if least_worth == INFINITY:  # without costs every feasible point is optimal
            clear(solution.size, dual)
            self.dual_residual = self.gap = 0.0
            solution.objective = self.scaling.original.offset
            return SHARP
        cdef double gap = self.gap - ROUNDING * term_sum, magnitude = fabs(solution.objective)
        solution.objective += self.scaling.original.offset
        if is_blind or self.dual_residual > CALLER_SLACK * tol and has_glaring_column(self, solution, tol):
            return WRONG
        # Penalties that go unpaid raise the objective's unit far above the costs that make up the optimum.
        floor = least_worth if solution.has_basis else min(least_worth, least_cost)
        if not gap <= tol * (magnitude + floor):
            # Terms whose own rounding is far past the tolerance cancel only by chance.
            if solution.has_basis and self.primal_residual <= CALLER_SLACK * tol and (
                DBL_EPSILON * term_sum <= METHOD_NOISE * tol * (magnitude + floor)
            ):
                gap -= cancelling_rows(self.scaling.scaled, self.scaling.worth, solution)
            return ACCEPTABLE if gap <= tol * (magnitude + floor) else WRONG
        floor = min(OBJECTIVE_FLOOR * least_worth, least_cost)
        if gap > tol * max(min(magnitude, fabs(solution.objective)), floor):
            return ACCEPTABLE
        return grade

    cdef bint proves_infeasible(self, double* y) noexcept nogil:
        """Whether the least y' z over the row limits exceeds the most (A' y)' x over the bounds. Cleans y."""
        cdef Py_ssize_t j, n = self.scaling.scaled.columns, m = self.scaling.scaled.rows
        cdef const double* lower = self.scaling.scaled.lower
        cdef const double* upper = self.scaling.scaled.upper
        cdef double cut, margin, terms, slope, limit
        for j in range(m):
            if (lower[n + j] if y[j] > 0.0 else -upper[n + j]) == -INFINITY:
                y[j] = 0.0
        copy(m, y, self.scaling.work)
        for cut in RAY_CUTS:
            if not normalize(m, cut, self.scaling.work, y):
                return False
            self.scaling.scaled.A.multiply_transposed(y, self.product)
            self.scaling.scaled.A.multiply_abs_transposed(y, self.size)
            margin = terms = 0.0
            for j in range(n + m):
                slope = -self.product[j] if j < n else y[j - n]
                limit = lower[j] if slope > 0.0 else upper[j]
                if j < n and is_noise_on_far_bound(slope, self.size[j], limit):
                    continue
                if slope != 0.0:
                    margin += slope * limit
                    terms += fabs(limit) * (self.size[j] if j < n else fabs(slope))
            if margin > ROUNDING * terms:
                terms = 0.0
                for j in range(m):
                    terms += fabs(y[j]) / self.scaling.unit[n + j]
                self.primal_residual = margin / terms  # at every x, some row is broken by this much
                return True
        return False

    cdef bint proves_ray(self, double* direction) noexcept nogil:
        """Whether the cost falls along a direction that no limit stops. Cleans the direction."""
        cdef Py_ssize_t j, n = self.scaling.scaled.columns, m = self.scaling.scaled.rows
        cdef const double* lower = self.scaling.scaled.lower
        cdef const double* upper = self.scaling.scaled.upper
        cdef double cut, noise, margin
        for j in range(n):
            if (upper[j] if direction[j] > 0.0 else -lower[j]) < INFINITY:
                direction[j] = 0.0
        copy(n, direction, self.scaling.work)
        for cut in RAY_CUTS:
            if not normalize(n, cut, self.scaling.work, direction):
                return False
            self.scaling.scaled.A.multiply(direction, self.product)
            self.scaling.scaled.A.multiply_abs(direction, self.size)
            noise = 0.0
            for j in range(m):
                if self.product[j] and (upper[n + j] if self.product[j] > 0.0 else -lower[n + j]) < INFINITY:
                    noise = max(noise, fabs(self.product[j]) / self.size[j])
            if noise <= RAY_NOISE:
                margin = (ROUNDING + RAY_MARGIN * noise) * dot_abs(n, self.scaling.shown_cost, direction)
                return dot(n, self.scaling.shown_cost, direction) < -margin
        return False

    cdef void finish(self, Solution solution, Monitor monitor) noexcept nogil:
        """Hand the solution that was graded last, and its figures, back in the caller's units."""
        cdef Py_ssize_t j
        if solution.has_basis and solution.status == OPTIMAL:
            for j in range(solution.columns):  # recomputing them has left rounding in place of zero
                if solution.state[j] == BASIC:
                    solution.dual[j] = 0.0
        self.scaling.unscale(solution)
        monitor.objective, monitor.gap = solution.objective, self.gap
        monitor.primal_residual, monitor.dual_residual = self.primal_residual, self.dual_residual


cdef double cancelling_rows(Program scaled, const double* worth, Solution solution) noexcept nogil:
    """The part of a vertex's gap that cancels when the rows' terms keep their signs.

    Clipping a basic variable breaks many rows a little. Large multipliers make each term large, though their
    sum is only the cost of the clip.
    """
    cdef Py_ssize_t j
    cdef double distance, term, above = 0.0, below = 0.0
    for j in range(solution.columns, solution.size):
        distance = solution.value[j] - (scaled.lower[j] if solution.dual[j] > 0.0 else scaled.upper[j])
        if solution.state[j] != BASIC and fabs(distance) <= 1.0:
            term = worth[j] * solution.dual[j] * distance
            above, below = above + max(term, 0.0), below + max(-term, 0.0)
    return 2.0 * min(above, below)


cdef Verifier new_verifier(Scaling scaling):
    cdef Verifier verifier = Verifier.__new__(Verifier)
    verifier.scaling = scaling
    verifier.size = scaling.memory.doubles(scaling.original.size)
    verifier.product = scaling.memory.doubles(scaling.original.size)
    return verifier


cdef inline double floor_for(Verifier verifier, double constant) noexcept nogil:
    """The size below which the terms beside a limit or a cost do not matter."""
    return 0.0 if verifier.doubts_units and constant != 0.0 else 1.0


cdef inline Grade grade_row(Verifier verifier, Solution solution, Py_ssize_t v, double tol) noexcept nogil:
    cdef double lower = verifier.scaling.scaled.lower[v], upper = verifier.scaling.scaled.upper[v]
    cdef double value = solution.value[v], size = verifier.size[v], unit = verifier.scaling.unit[v]
    cdef double violation = max(lower - value, value - upper), allowed = VERTEX_NOISE
    verifier.primal_residual = max(verifier.primal_residual, violation * unit)
    if not violation <= tol * (size + floor_for(verifier, lower if value < lower else upper)):
        return WRONG
    if not solution.has_basis:
        # An interior point can run so far along a ray that a contradiction looks small beside its terms.
        if violation + DBL_EPSILON * size > tol * (fabs(value) + LARGEST_TERMS):
            return WRONG
        allowed = tol * (fabs(value) + min(1.0, CALLER_SLACK / unit))
    elif solution.status != UNBOUNDED and solution.state[v] in (AT_LOWER, AT_UPPER):
        violation = fabs(value - (lower if solution.state[v] == AT_LOWER else upper))  # clipping x moves it
    return ACCEPTABLE if violation > allowed + ROUNDING * size else SHARP


cdef bint has_glaring_row(Verifier verifier, Solution solution, double tol) noexcept nogil:
    """Whether a row is plainly broken, which scaling can hide if some entries are small by nature."""
    cdef const double* lower = verifier.scaling.scaled.lower
    cdef const double* upper = verifier.scaling.scaled.upper
    cdef double* noise = verifier.scaling.work
    cdef double violation
    cdef Py_ssize_t v, n = solution.columns
    cdef const double* cost = verifier.scaling.shown_cost
    cdef double objective_terms = dot_abs(n, cost, solution.value)
    keep_noise(n, solution.value, tol, noise)
    for v in range(n):  # what moves the objective is no noise, however small its scaled value
        if is_glaring(fabs(cost[v] * noise[v]), objective_terms, 0.0, 1.0, tol):
            noise[v] = 0.0
    verifier.scaling.scaled.A.multiply_abs(noise, noise + n)
    for v in range(n, solution.size):
        violation = max(lower[v] - solution.value[v], solution.value[v] - upper[v])
        if is_glaring(violation, verifier.size[v], noise[v], verifier.scaling.unit[v], tol):
            return True
    return False


cdef bint has_glaring_column(Verifier verifier, Solution solution, double tol) noexcept nogil:
    """The same for a reduced cost that leans on a bound that the column does not have."""
    cdef const double* lower = verifier.scaling.scaled.lower
    cdef const double* upper = verifier.scaling.scaled.upper
    cdef double* noise = verifier.scaling.work
    cdef double unit, terms
    cdef Py_ssize_t j, n = solution.columns
    keep_noise(solution.rows, solution.dual + n, tol, noise + n)
    verifier.scaling.scaled.A.multiply_abs_transposed(noise + n, noise)
    for j in range(n):
        if (lower[j] if solution.dual[j] > 0.0 else -upper[j]) == -INFINITY:
            unit = verifier.scaling.worth[j] / verifier.scaling.unit[j]
            terms = fabs(verifier.scaling.scaled.cost[j]) + verifier.size[j]
            if is_glaring(fabs(solution.dual[j]), terms, noise[j], unit, tol):
                return True
    return False


cdef inline bint is_glaring(double error, double terms, double noise, double unit, double tol) noexcept nogil:
    """Large in the caller's units, large beside its terms, and more than the terms that are noise explain."""
    return error * unit > CALLER_SLACK * tol and error > CALLER_SLACK * tol * terms + noise


cdef void keep_noise(Py_ssize_t size, const double* x, double tol, double* noise) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        noise[k] = x[k] if fabs(x[k]) <= METHOD_NOISE * tol else 0.0


cdef inline bint is_noise_on_far_bound(double slope, double terms, double bound) noexcept nogil:
    """Such a bound counts as none, since that noise would be multiplied by its distance."""
    if fabs(bound) * RAY_NOISE >= 1.0:
        return fabs(slope) <= RAY_NOISE * terms
    return fabs(slope) <= ROUNDING * terms and fabs(bound) > LARGEST_TERMS and slope * bound < 0.0


cdef bint normalize(Py_ssize_t size, double cut, const double* found, double* ray) noexcept nogil:
    """Scale to a largest entry near one, and remove entries under ``cut``; false if there is no ray."""
    cdef Py_ssize_t j
    cdef double largest = max_abs(size, found)
    if largest == 0.0 or not all_finite(size, found):
        return False
    largest = two_to_the(exponent_of(largest))
    for j in range(size):
        ray[j] = found[j] / largest if fabs(found[j]) > cut * largest else 0.0
    return True
