"""Fits whose every term is piecewise linear: least absolute deviations, quantiles, Chebyshev, dead zones."""

cimport cython
from libc.math cimport INFINITY, fabs

from convexdet._core.base.arrays cimport new_array, read_doubles
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport INFEASIBLE, NUMERICAL, OPTIMAL, RAISED, UNBOUNDED, Status
from convexdet._core.freeze.loop cimport Freezable, freeze_and_verify
from convexdet._core.linalg.probes cimport probed_median
from convexdet._core.linalg.simd cimport Source, Target, smaller, vectorized
from convexdet._core.linalg.vectors cimport copy, fill
from convexdet._core.polyhedral.design cimport Design, new_design
from convexdet._core.polyhedral.dual cimport DualProgram, new_dual
from convexdet._core.polyhedral.estimate cimport estimate
from convexdet._core.polyhedral.problem cimport Hinge, HingeProblem, right_share
from convexdet._core.polyhedral.sweep cimport update_residuals

# A sample of 30 rows for each coefficient has an error of a fifth of the noise.
cdef Py_ssize_t SAMPLE_PER_COEFFICIENT = 30, LEAST_SAMPLE = 100
cdef Py_ssize_t LIMITED_SAMPLE_PER_COEFFICIENT = 10  # a minimax fit rests on few rows, which verifying finds
cdef double SNAP = 100.0  # roundings; correlated columns magnify the rounding of a coefficient
cdef Py_ssize_t TALL = 5  # samples; fewer rows are solved at once


def fit_polyhedral(A, y, bint intercept, weights, hinges, Monitor monitor not None, extra=None):
    """Minimize the sum of ``weights * max(left (r - position), right (r - position))`` over rows and hinges.

    Here r = y - A coef - intercept, ``hinges`` holds (position, left, right) triples, and the weights are
    positive or None. ``hinges=None`` minimizes the largest ``weights * abs(r)``. ``extra`` is (C, position,
    left, right): one more hinge on each entry of C coef. Any slope may be infinite, which makes a limit.

    Returns the status, coef, the intercept, r, and the columns that depend on earlier ones. With such
    columns and ``extra`` the status is NUMERICAL: whitening would turn their dependence into rounding, along
    which the coefficients could run off to 1e16.
    """
    cdef HingeProblem problem = read_problem(A, y, intercept, weights, hinges, extra)
    cdef Design design = problem.design
    cdef Status status = NUMERICAL if design.extras and design.rank < design.size else solve(problem, monitor)
    monitor.primal_residual, monitor.dual_residual = monitor.dual_residual, monitor.primal_residual
    status = INFEASIBLE if status == UNBOUNDED else NUMERICAL if status == INFEASIBLE else status
    cdef double rounding = problem.rounding()
    design.uncenter(problem.coef)
    if design.extras and status == OPTIMAL:
        settle_on_hinges(problem, read_doubles(extra[0], -1), rounding)
    return (
        <int>status, new_array(problem.coef + design.first, design.columns),
        problem.coef[0] if intercept else 0.0, new_array(problem.residual, design.rows),
        dependent_columns(design),
    )


cdef Status solve(HingeProblem problem, Monitor monitor) except RAISED:
    cdef Py_ssize_t i, rows = problem.design.rows
    cdef Py_ssize_t sample = LEAST_SAMPLE + problem.design.rank * (
        LIMITED_SAMPLE_PER_COEFFICIENT if problem.is_minimax else SAMPLE_PER_COEFFICIENT
    )
    if rows > TALL * sample:
        problem.frozen_residual, problem.reach = problem.memory.doubles(rows), problem.memory.doubles(rows)
        problem.frozen_sum = problem.memory.doubles(problem.design.size)
        return freeze_and_verify(FrozenRows(problem), estimate(problem, sample, monitor), monitor)
    cdef Py_ssize_t* everything = problem.memory.indices(rows)
    for i in range(rows):
        everything[i] = i
    cdef DualProgram dual = new_dual(problem, everything, rows, NULL, False)
    cdef Status status = dual.solve(monitor)
    copy(rows, dual.residual, problem.residual)
    return status


@cython.final
cdef class FrozenRows(Freezable):
    cdef HingeProblem problem

    def __init__(self, HingeProblem problem):
        self.problem, self.terms = problem, problem.design.rows

    cdef int freeze(self, double* margin) except -1 nogil:
        cdef Py_ssize_t i
        find_margins(self.problem, self.problem.frozen_residual, 0.0, margin)
        for i in range(self.terms):
            margin[i] /= self.problem.reach[i]
        return 0

    cdef Status solve_released(
        self, const Py_ssize_t* released, Py_ssize_t count, Monitor monitor
    ) except RAISED:
        cdef Status status = new_dual(self.problem, released, count, NULL, count < self.terms).solve(monitor)
        with nogil:
            update_residuals(self.problem)
        return status

    cdef int verify(self, double* margin) except -1 nogil:
        find_margins(self.problem, self.problem.residual, self.problem.rounding(), margin)
        return 0


cdef void find_margins(
    HingeProblem problem, const double* residual, double slack, double* margin
) noexcept nogil:
    cdef Py_ssize_t h, i, rows = problem.design.rows
    if problem.is_minimax:
        for i in range(rows):
            margin[i] = slack - fabs(residual[i]) + (
                problem.radius if problem.weights == NULL else problem.radius / problem.weights[i]
            )
        return
    fill(rows, INFINITY, margin)
    for h in range(problem.hinge_count):
        lower_margins(
            rows, problem.hinges[h], problem.frozen_residual, problem.width, problem.reach, residual, slack,
            margin,
        )


cdef vectorized lower_margins(
    Py_ssize_t rows, Hinge hinge, Source frozen, double width, Source reach, Source residual, double slack,
    Target margin,
) noexcept nogil:
    """A slope frozen between left and right is only right on the hinge itself."""
    cdef Py_ssize_t i
    cdef double share, past
    for i in range(rows):
        share, past = right_share(hinge, frozen[i], width * reach[i]), residual[i] - hinge.position
        past = past if share == 1.0 else -past if share == 0.0 else -fabs(past)
        margin[i] = smaller(margin[i], slack + past)


cdef HingeProblem read_problem(A, y, bint intercept, weights, hinges, extra):
    cdef HingeProblem problem = HingeProblem.__new__(HingeProblem)
    cdef Py_ssize_t k, rows, columns, extras = 0 if extra is None else len(extra[1])
    rows, columns = A.shape
    if rows == 0:
        raise ValueError("A must have at least one row")
    cdef Design design = new_design(
        read_doubles(A, rows * columns), rows, columns, intercept,
        read_doubles(extra[0], extras * columns) if extras else NULL, extras,
    )
    problem.design, problem.memory, problem.y = design, design.memory, read_doubles(y, rows)
    if weights is not None:
        problem.weights = read_doubles(weights, rows)
    problem.is_minimax = hinges is None
    if hinges is None:
        hinges = ((0.0, -INFINITY, 0.0), (0.0, 0.0, INFINITY))
    problem.hinge_count = len(hinges)
    problem.hinges = <Hinge*>problem.memory.allocate(problem.hinge_count + extras, sizeof(Hinge))
    for k, (position, left, right) in enumerate(hinges):
        problem.hinges[k] = Hinge(position, left, right)
    problem.extra_hinges = problem.hinges + problem.hinge_count
    if extras:
        read_extra_hinges(problem, extra)
    problem.coef, problem.residual = problem.memory.doubles(design.size), problem.memory.doubles(rows)
    for k in range(design.rank):
        if design.kept[k] == design.anchor:
            problem.coef[design.anchor] = probed_median(rows, problem.y, 1) / design.level
    return problem


cdef int read_extra_hinges(HingeProblem problem, extra) except -1:
    """A hinge on C coef is its mirror image on the residual, 0 - C coef."""
    cdef Py_ssize_t k
    cdef const double* position = read_doubles(extra[1], problem.design.extras)
    cdef const double* left = read_doubles(extra[2], problem.design.extras)
    cdef const double* right = read_doubles(extra[3], problem.design.extras)
    cdef const double* unit = problem.design.extra_unit
    for k in range(problem.design.extras):
        problem.extra_hinges[k] = Hinge(-position[k] / unit[k], -right[k] * unit[k], -left[k] * unit[k])
    return 0


cdef void settle_on_hinges(HingeProblem problem, const double* C, double rounding) noexcept:
    """Put a coefficient exactly on its own hinge if it lies past a limit, or off it by rounding only."""
    cdef Design design = problem.design
    cdef Py_ssize_t k, j, column = 0, entries
    cdef double* coef = problem.coef + design.first
    cdef double entry = 0.0, past
    cdef Hinge hinge
    for k in range(design.extras):
        hinge, entries = problem.extra_hinges[k], 0
        for j in range(design.columns):
            if C[k * design.columns + j] != 0.0:
                column, entry, entries = j, C[k * design.columns + j] / design.extra_unit[k], entries + 1
        if entries != 1:
            continue
        past = -entry * coef[column] - hinge.position
        if fabs(hinge.right if past > 0.0 else hinge.left) == INFINITY or (
            0.0 < fabs(past) <= SNAP * rounding
        ):
            coef[column] = 0.0 - hinge.position / entry


cdef tuple dependent_columns(Design design):
    if design.rank == design.size:
        return ()
    cdef Py_ssize_t k
    kept = {design.kept[k] - design.first for k in range(design.rank)}
    return tuple([k for k in range(design.columns) if k not in kept])
