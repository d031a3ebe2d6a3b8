"""Mehrotra's starting point (SIAM J. Optim. 2, 1992), extended to kinks, smooth terms and distant bounds."""

from libc.math cimport fabs

from convexdet._core.interior.iterate cimport Iterate, Point
from convexdet._core.linalg.vectors cimport axpy, clear, copy, fill, max_abs, minimum
from convexdet._core.model.program cimport Kinks

cdef double DISTANT = 1e5  # a bound this many times farther than the point is large has no say in the start
cdef double LEAST_SHIFT = 1e-2  # in the scaled units, where limits and costs are near one
cdef int MOST_TRIES = 3  # an iterative system that falls short takes a better preconditioner for the next
cdef double INSET = 0.1  # the least share of its range that lies between a smooth variable and a bound


cdef int choose_start(NewtonEquations equations, Direction* scratch) except -1 nogil:
    """Project the iterate's values on z = A x, fit y by least squares, and shift every pair inside."""
    fill(equations.iterate.program.size, 1.0, equations.hessian)
    equations.iterate.mu = 1.0
    for _ in range(MOST_TRIES):
        equations.factor_hessian()
        project_values(equations, scratch)
        fit_multipliers(equations, scratch)
        if not equations.system.fell_short:
            break
    shift_pairs(equations.iterate, scratch.pull)
    return 0


cdef void project_values(NewtonEquations equations, Direction* scratch) noexcept nogil:
    cdef Py_ssize_t j, n = equations.iterate.program.columns, m = equations.iterate.program.rows
    cdef double* value = equations.iterate.point.value
    cdef Kinks kinks = equations.iterate.program.kinks
    for j in range(kinks.count):
        value[kinks.variable[j]] = kinks.position[j]
    for j in range(n + m):
        value[j] = min(max(value[j], equations.iterate.program.lower[j]), equations.iterate.program.upper[j])
    equations.iterate.program.A.multiply(value, equations.iterate.row_residual)
    axpy(m, -1.0, value + n, equations.iterate.row_residual)
    clear(n + m, scratch.pull)
    equations.solve_reduced(scratch, equations.iterate.row_residual)
    axpy(n + m, 1.0, scratch.change.value, value)
    if equations.iterate.is_smooth:
        enter_domains(equations.iterate)


cdef void enter_domains(Iterate iterate) noexcept nogil:
    """A variable with a smooth term starts strictly within its bounds, and then stays so."""
    cdef Py_ssize_t j
    cdef double lower, upper, inset, mean = 0.0, count = 0.0
    cdef double* value = iterate.point.value
    for j in range(iterate.program.size):
        if iterate.has_term(j):
            mean, count = mean + fabs(value[j]), count + 1.0
    mean = mean / count if mean > 0.0 else 1.0
    for j in range(iterate.program.size):
        if iterate.has_term(j):
            lower, upper = iterate.program.lower[j], iterate.program.upper[j]
            inset = INSET * min(upper - lower, mean)
            value[j] = min(max(value[j], lower + inset), upper - inset)


cdef int fit_multipliers(NewtonEquations equations, Direction* scratch) except -1 nogil:
    """Choose y to make the slopes that the bounds must supply least; leave those in ``scratch.pull``."""
    cdef Py_ssize_t j, size = equations.iterate.program.size
    cdef Kinks kinks = equations.iterate.program.kinks
    equations.iterate.evaluate_terms(
        equations.iterate.point.value, equations.iterate.term_value, equations.iterate.slope,
        equations.iterate.curvature,
    )
    clear(size, scratch.pull)
    axpy(size, -1.0, equations.iterate.slope, scratch.pull)
    for j in range(kinks.count):
        scratch.pull[kinks.variable[j]] -= 0.5 * (kinks.left[j] + kinks.right[j])
    clear(equations.iterate.program.rows, equations.iterate.row_residual)
    equations.solve_reduced(scratch, equations.iterate.row_residual)
    copy(equations.iterate.program.rows, scratch.change.y, equations.iterate.point.y)
    for j in range(size):
        scratch.pull[j] = -scratch.change.value[j]
    return 0


cdef void shift_pairs(Iterate iterate, const double* wanted_slope) noexcept nogil:
    cdef Py_ssize_t j, k, bounds = iterate.bounds
    cdef Point point = iterate.point
    cdef double horizon = DISTANT * (1.0 + max_abs(iterate.program.size, point.value))
    for k in range(bounds):
        j = iterate.bounded[k]
        point.slack[k] = iterate.side[k] * (point.value[j] - iterate.limit[k])
        point.multiplier[k] = iterate.side[k] * wanted_slope[j]
        if iterate.program.upper[j] - iterate.program.lower[j] < horizon or point.slack[k] > horizon:
            point.multiplier[k] = max(point.multiplier[k], 0.0)  # the opposite bound supplies the rest
    cdef double slack_shift = max(-1.5 * minimum(bounds, point.slack), LEAST_SHIFT)
    cdef double multiplier_shift = max(-1.5 * minimum(bounds, point.multiplier), LEAST_SHIFT)
    cdef double products = 0.0, slacks = 0.0, multipliers = 0.0, near = 0.0, mu
    for k in range(bounds):
        if point.slack[k] <= horizon:
            products += (point.slack[k] + slack_shift) * (point.multiplier[k] + multiplier_shift)
            slacks += point.slack[k] + slack_shift
            multipliers += point.multiplier[k] + multiplier_shift
            near += 1.0
    if near:
        slack_shift += 0.5 * products / multipliers
        multiplier_shift += 0.5 * products / slacks
    mu = max(products / near if near else 1.0, split_kinks(iterate))
    for k in range(bounds):
        if point.slack[k] > horizon or iterate.has_term(iterate.bounded[k]):
            point.multiplier[k] = mu / point.slack[k]
        else:
            point.slack[k] += slack_shift
            point.multiplier[k] += multiplier_shift


cdef double split_kinks(Iterate iterate) noexcept nogil:
    """Start each kink at its middle slope, its slacks padded alike; return the typical product."""
    cdef Kinks kinks = iterate.program.kinks
    cdef Point point = iterate.point
    cdef Py_ssize_t k, right, left
    cdef double distance, mu = 0.0
    for k in range(kinks.count):
        right, left = iterate.bounds + k, iterate.bounds + kinks.count + k
        distance = point.value[kinks.variable[k]] - kinks.position[k]
        point.multiplier[right] = point.multiplier[left] = 0.5 * (kinks.right[k] - kinks.left[k])
        point.slack[right], point.slack[left] = max(distance, 0.0), max(-distance, 0.0)
        mu += max(fabs(distance), LEAST_SHIFT) * point.multiplier[right] / kinks.count
    for k in range(iterate.bounds, iterate.pairs):
        point.slack[k] += mu / point.multiplier[k]
    return mu
