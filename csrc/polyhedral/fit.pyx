"""Fits whose every term is piecewise linear: least absolute deviations, quantiles, Chebyshev, dead zones."""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt

from convexdet._core.base.arrays cimport new_array, read_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport INFEASIBLE, NUMERICAL, OPTIMAL, RAISED, UNBOUNDED, Status
from convexdet._core.fits.compressed cimport as_regressors
from convexdet._core.fits.design cimport Design, new_design
from convexdet._core.freeze.loop cimport Freezable, even_order, freeze_and_verify
from convexdet._core.linalg.simd cimport Source, Target, smaller, vectorized
from convexdet._core.linalg.vectors cimport copy, fill
from convexdet._core.polyhedral.dual cimport DualProgram, new_dual
from convexdet._core.polyhedral.estimate cimport estimate
from convexdet._core.polyhedral.passes cimport Passes
from convexdet._core.polyhedral.problem cimport Hinge, HingeProblem, right_share
from convexdet._core.polyhedral.whitening cimport Whitening, new_whitening

# A sample of 30 rows for each coefficient has an error of a fifth of the noise.
cdef Py_ssize_t SAMPLE_PER_COEFFICIENT = 30, LEAST_SAMPLE = 100
cdef Py_ssize_t LIMITED_SHARE = 4  # times fewer serve under limits: few rows bind, and verifying finds them
cdef Py_ssize_t TALL = 2, FEW_ROWS = 500  # so many samples, and so many more rows, are solved at once
cdef double SNAP = 100.0  # roundings; correlated columns magnify the rounding of a coefficient


def fit_polyhedral(A, y, bint intercept, weights, hinges, Monitor monitor not None, extra=None):
    """Minimize the sum of ``weights * max(left (r - position), right (r - position))`` over rows and hinges.

    Here r = y - A coef - intercept, ``hinges`` holds (position, left, right) triples, and the weights are
    positive or None. ``hinges=None`` minimizes the largest ``weights * abs(r)``. ``extra`` is (C, position,
    left, right): one more hinge on each entry of C coef. An infinite slope makes a limit; if the rows have
    one, their other slopes are zero.

    Returns the status, coef, the intercept, r, and the columns that depend on earlier ones. The status is
    NUMERICAL if a column that does not vary, and so has no unit, is in a row of C that is not its own.
    """
    cdef HingeProblem problem = read_problem(A, y, intercept, weights, hinges, extra)
    cdef Whitening whitening = problem.whitening
    cdef Status status = NUMERICAL if whitening.lacks_unit else solve(problem, monitor)
    status = NUMERICAL if status == UNBOUNDED else status  # every term is bounded below
    cdef double rounding = problem.rounding()
    problem.design.shift_anchor(-1.0, problem.coef)
    if status == OPTIMAL:
        settle_on_hinges(problem, rounding)
    return (
        <int>status, new_array(problem.coef + intercept, problem.design.A.columns),
        problem.coef[0] if intercept else 0.0, new_array(problem.residual, problem.design.rows),
        whitening.dependent,
    )


cdef Status solve(HingeProblem problem, Monitor monitor) except RAISED:
    cdef Py_ssize_t i, rows = problem.design.rows
    cdef Py_ssize_t sample = sample_size(problem)
    if rows > TALL * sample + FEW_ROWS:
        return solve_tall(FrozenRows(problem), sample, monitor)
    cdef Py_ssize_t* everything = problem.memory.indices(rows)
    for i in range(rows):
        everything[i] = i
    cdef DualProgram dual = new_dual(problem, everything, rows, NULL, False)
    cdef Status status = dual.solve(monitor)
    copy(rows, dual.residual, problem.residual)
    dual.report(monitor)
    return status


cdef Status solve_tall(FrozenRows frozen, Py_ssize_t sample, Monitor monitor) except RAISED:
    """Limits on the residuals cannot be smoothed for an estimate, and need none: few rows are near them."""
    cdef Py_ssize_t keep = sample if frozen.problem.is_limited else estimate(frozen.passes, sample, monitor)
    if keep == 0:
        return INFEASIBLE
    cdef Status status = freeze_and_verify(frozen, keep, monitor)
    frozen.dual.report(monitor)
    return status


cdef Py_ssize_t sample_size(HingeProblem problem) noexcept:
    cdef Py_ssize_t sample = LEAST_SAMPLE + problem.whitening.rank * SAMPLE_PER_COEFFICIENT
    if problem.is_limited:
        return sample // LIMITED_SHARE
    sample *= problem.hinge_count  # the band is shared among them, and must still cover the sample's error
    # The variance of a quantile grows as 1 / (4 tau (1 - tau)); later steps share the burden with the first.
    cdef double odds = -problem.hinges[0].left / problem.hinges[problem.hinge_count - 1].right
    return <Py_ssize_t>smaller(sample * sqrt(0.5 + 0.25 * (odds + 1.0 / odds)), problem.design.rows)


@cython.final
cdef class FrozenRows(Freezable):
    cdef HingeProblem problem
    cdef Passes passes
    cdef DualProgram dual  # the last one solved

    def __init__(self, HingeProblem problem):
        self.problem, self.passes, self.terms = problem, Passes(problem), problem.design.rows

    cdef int freeze(self, double* margin) except -1 nogil:
        cdef Py_ssize_t i
        if self.problem.is_limited:  # with no estimate yet, an even sample
            for i in range(self.terms):
                margin[i] = even_order(i)
            return 0
        find_margins(self.problem, self.problem.frozen_residual, 0.0, margin)
        for i in range(self.terms):
            margin[i] /= self.problem.reach[i]
        return 0

    cdef Status solve_released(
        self, const Py_ssize_t* released, Py_ssize_t count, Monitor monitor
    ) except RAISED:
        cdef DualProgram dual = new_dual(self.problem, released, count, NULL, count < self.terms)
        if self.dual is not None:
            dual.inherit(self.dual)
        self.dual = dual
        cdef Status status = dual.solve(monitor)
        if status != UNBOUNDED:
            with nogil:
                self.passes.update_residuals()
        return status

    cdef int verify(self, double* margin) except -1 nogil:
        find_margins(self.problem, self.problem.residual, self.problem.rounding(), margin)
        return 0

    cdef bint verify_certificate(self, double* margin) except -1 nogil:
        """Limits that contradict each other do so among any other rows."""
        fill(self.terms, INFINITY, margin)
        return True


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
    cdef Py_ssize_t k, extras = 0 if extra is None else len(extra[1])
    cdef Design design = new_design(as_regressors(A), intercept, None, y, True, Arena.__new__(Arena))
    cdef Py_ssize_t rows = design.rows
    if rows == 0:
        raise ValueError("A must have at least one row")
    design.choose_centers(True)
    problem.design, problem.memory, problem.y = design, design.memory, design.target
    problem.whitening = new_whitening(
        design, read_doubles(extra[0], extras * design.A.columns) if extras else NULL, extras
    )
    if weights is not None:
        problem.weights = read_doubles(weights, rows)
    problem.is_minimax = hinges is None
    if hinges is None:
        hinges = ((0.0, -INFINITY, 0.0), (0.0, 0.0, INFINITY))
    problem.hinge_count = len(hinges)
    problem.hinges = <Hinge*>problem.memory.allocate(problem.hinge_count + extras, sizeof(Hinge))
    for k, (position, left, right) in enumerate(hinges):
        problem.hinges[k] = Hinge(position, left, right, 0.5)
        problem.is_limited |= right - left == INFINITY
    problem.extra_hinges = problem.hinges + problem.hinge_count
    if extras:
        read_extra_hinges(problem, extra)
    problem.coef, problem.residual = problem.memory.doubles(design.width), problem.memory.doubles(rows)
    for k in range(problem.whitening.rank):
        if problem.whitening.kept[k] == design.anchor:
            problem.coef[design.anchor] = design.typical_level()
    return problem


cdef int read_extra_hinges(HingeProblem problem, extra) except -1:
    """A hinge on C coef is its mirror image on the residual, 0 - C coef."""
    cdef Py_ssize_t k
    cdef const double* position = read_doubles(extra[1], problem.whitening.extras)
    cdef const double* left = read_doubles(extra[2], problem.whitening.extras)
    cdef const double* right = read_doubles(extra[3], problem.whitening.extras)
    cdef const double* unit = problem.whitening.extra_unit
    for k in range(problem.whitening.extras):
        problem.extra_hinges[k] = Hinge(-position[k] / unit[k], -right[k] * unit[k], -left[k] * unit[k], 0.5)
    return 0


cdef void settle_on_hinges(HingeProblem problem, double rounding) noexcept:
    """Put a coefficient exactly on its own hinge if it lies past a limit, or off it by rounding only."""
    cdef Py_ssize_t k, column
    cdef double* coef = problem.coef + problem.design.lead
    cdef double unit, past
    cdef Hinge hinge
    for k in range(problem.whitening.extras):
        hinge, column = problem.extra_hinges[k], problem.whitening.own_column[k]
        if column < 0:
            continue
        unit = problem.whitening.extra_unit[k]
        past = -coef[column] / unit - hinge.position
        if fabs(hinge.right if past > 0.0 else hinge.left) == INFINITY or 0.0 < fabs(past) <= SNAP * rounding:
            coef[column] = 0.0 - hinge.position * unit
