"""A close estimate of a tall fit, from a few linear programs of a small size.

The first is the fit of a sample. Each later one knows the exact gradient of a smoothed fit, from one pass
over all rows, and takes its curvature from a sample of the *band* of rows that lie near a hinge. Its error is
then a share of the band's width, not of the noise, so the band narrows until it can be solved whole.

Rows outside the band are drawn too, the more thinly the farther they lie. They stop a step that the band
cannot hold, and the next band is then as wide as that step was long.
"""

from libc.math cimport INFINITY, fabs, sqrt

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.status cimport INFEASIBLE, OPTIMAL, UNBOUNDED, Status
from convexdet._core.linalg.select cimport kth_smallest
from convexdet._core.linalg.simd cimport Source, Target, larger, smaller, vectorized
from convexdet._core.linalg.vectors cimport axpy, clear, copy, fill, multiply_entries, total
from convexdet._core.polyhedral.dual cimport DualProgram, new_dual
from convexdet._core.polyhedral.problem cimport HingeProblem

cdef double NARROWING = 0.4  # a step's error is about 0.15 of the width; the next band must cover it
cdef double INSIDE = 0.65  # about the share of a later sample that the band gets
cdef double FAR_SHARE = 0.4  # each doubling of the distance then gets a quarter as many draws as the band
cdef double WIDENING = 2.5  # of a band that proves too narrow to balance the gradient
cdef double STALLED = 0.7, GROWTH = 1.5  # a band that keeps this share of its rows needs so much more sample
cdef int MOST_STEPS = 25
cdef double TOUCHING = 1e3  # roundings
cdef double WHOLE_BAND = 3.0  # samples; a band of this size is solved whole,
cdef double PLUNGE = 15.0  # unless it had this many a step before: no step gains so much
cdef double MISJUDGED = 2.0  # a spread that is out by this factor is worth a pass to measure the reach again
cdef double FILLED = 0.95  # of a sample, after the places that sure rows cannot use have been shared out
cdef int MOST_FILLINGS = 4


cdef Py_ssize_t estimate(Passes passes, Py_ssize_t sample, Monitor monitor) except -1:
    """Freeze the slopes at a good estimate, and return how many rows to release: none if limits conflict."""
    cdef HingeProblem problem = passes.problem
    cdef Arena memory = Arena.__new__(Arena)
    cdef Py_ssize_t before, size = problem.design.rows
    cdef Py_ssize_t* rows = memory.indices(size)
    cdef double* importance = memory.doubles(size)
    cdef double* spread = memory.doubles(problem.design.width)
    cdef bint is_last = False, is_steady, is_trusted, is_tied
    cdef double last_width
    cdef Status status
    cdef DualProgram dual
    copy(problem.design.width, problem.whitening.spread, spread)
    passes.measure_reach(spread)
    fill(size, total(size, problem.reach) / size, importance)  # half goes evenly, lest the reach be wrong
    axpy(size, 1.0, problem.reach, importance)
    for step in range(MOST_STEPS):
        dual = new_dual(problem, rows, draw(problem, sample, importance, rows), importance, step > 0)
        status, before, last_width = dual.solve(monitor), size, problem.width if step else INFINITY
        if status == INFEASIBLE:
            return 0
        if status == UNBOUNDED and step > 0:
            problem.width *= WIDENING
        elif status != OPTIMAL or not touches_hinge(dual):
            problem.width, is_last = problem.rounding(), True
        else:
            narrow_band(dual)
            if revise_spread(dual, importance, spread):
                passes.measure_reach(spread)
                narrow_band(dual)
                last_width = 0.0  # in other units, so that this step shows no narrowing
        with nogil:
            passes.freeze_slopes()
            size = rate_rows(problem, importance)
        # A poor step can leave few rows near a hinge too. So it must narrow steadily, or have seen the band.
        is_steady = problem.width < last_width and size <= STALLED * before and before <= PLUNGE * sample
        is_trusted = is_steady or status == OPTIMAL and before <= sample
        if is_last or is_trusted and size <= WHOLE_BAND * sample:
            break
        if size > STALLED * before:
            sample = <Py_ssize_t>(GROWTH * sample)
            is_tied = problem.width <= TOUCHING * problem.rounding()
            if is_tied or WHOLE_BAND * sample >= problem.design.rows:
                break
    return min(max(size, sample // 2), <Py_ssize_t>(2 * WHOLE_BAND * sample))


cdef Py_ssize_t draw(
    HingeProblem problem, Py_ssize_t sample, double* chance, Py_ssize_t* rows
) noexcept nogil:
    """List a systematic sample. ``chance`` comes with the importances, and leaves with the multiplicities."""
    cdef Py_ssize_t i, count = 0, size = problem.design.rows
    cdef double due = 0.5, expected
    if problem.weights != NULL:
        multiply_entries(size, problem.weights, chance, chance)
    expected = total(size, chance)
    for _ in range(MOST_FILLINGS):
        scale_chances(size, sample / expected, chance)
        expected = total(size, chance)
        if expected >= FILLED * sample:
            break
    for i in range(size):
        due += chance[i]
        if due >= 1.0:
            rows[count], chance[count] = i, 1.0 / chance[i]
            count, due = count + 1, due - 1.0
    return count


cdef vectorized scale_chances(Py_ssize_t size, double factor, Target chance) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        chance[i] = smaller(factor * chance[i], 1.0)


cdef bint revise_spread(DualProgram dual, double* weight, double* spread) except -1:
    """Measure the columns over the rows that give the fit its curvature, and say whether that changes much.

    Those pin the coefficients. A few evenly spaced rows miss a heavy tail, or are swamped by outliers that
    lie far from the fit. ``weight`` comes with the multiplicities.
    """
    cdef HingeProblem problem = dual.problem
    cdef Py_ssize_t i, k, count = dual.count, rank = problem.whitening.rank
    cdef const Py_ssize_t* kept = problem.whitening.kept
    cdef double* ratio = dual.program.memory.doubles(rank)
    cdef double mass, squares
    cdef bint is_misjudged = False
    for i in range(count):
        weight[i] /= larger(distance(problem, dual.residual[i]) / problem.width, problem.reach[dual.rows[i]])
        weight[i] *= 1.0 if problem.weights == NULL else problem.weights[dual.rows[i]]
    mass = total(count, weight)
    for k in range(rank):
        squares = 0.0
        for i in range(count if spread[kept[k]] else 0):
            squares += weight[i] * (dual.X[k * count + i] / spread[kept[k]]) ** 2
        ratio[k] = sqrt(squares / mass) if 0.0 < squares < INFINITY else 1.0
        is_misjudged |= max(ratio[k], 1.0 / ratio[k]) > MISJUDGED
    for k in range(rank if is_misjudged else 0):
        spread[kept[k]] *= ratio[k]
    return is_misjudged


cdef bint touches_hinge(DualProgram dual) noexcept:
    """If no row of the sample does, as inside a wide dead zone, a band would have no curvature to give."""
    cdef Py_ssize_t i
    cdef double rounding = TOUCHING * dual.problem.rounding()
    for i in range(dual.count):
        if distance(dual.problem, dual.residual[i]) <= rounding:
            return True
    return False


cdef int narrow_band(DualProgram dual) except -1:
    """Set the width from the sample, and the middles at which the frozen slopes sum as its own do.

    Near an extreme quantile nearly all rows lie on one side, and a middle of one half would be far out.
    """
    cdef HingeProblem problem = dual.problem
    cdef Py_ssize_t h, i
    cdef double* work = dual.program.memory.doubles(dual.count)
    cdef double past, below, above, rounding = problem.rounding()
    for i in range(dual.count):
        work[i] = distance(problem, dual.residual[i]) / problem.reach[dual.rows[i]]
    cdef double inside = dual.count * (INSIDE if dual.others_frozen else 1.0)
    problem.width = rounding + kth_smallest(dual.count, work, <Py_ssize_t>(NARROWING * inside))
    for h in range(problem.hinge_count):
        below = above = 1.0
        for i in range(dual.count):
            past = (dual.residual[i] - problem.hinges[h].position) / problem.reach[dual.rows[i]]
            if rounding < fabs(past) < problem.width:
                below += 1.0 + past / problem.width if past < 0.0 else 0.0
                above += 1.0 - past / problem.width if past > 0.0 else 0.0
        problem.hinges[h].middle = above / (above + below)
    return 0


cdef Py_ssize_t rate_rows(HingeProblem problem, double* importance) noexcept nogil:
    """Set each row's importance for the next sample, and return the size of the band."""
    cdef Py_ssize_t h, size = 0
    clear(problem.design.rows, importance)
    for h in range(problem.hinge_count):
        raise_importance(
            problem.design.rows, problem.hinges[h].position, problem.width, problem.reach,
            problem.frozen_residual, importance, &size,
        )
    return size


cdef vectorized raise_importance(
    Py_ssize_t rows, double position, double width, Source reach, Source residual, Target importance,
    Py_ssize_t* size,
) noexcept nogil:
    cdef Py_ssize_t i, joined = 0
    cdef double nearness, share = FAR_SHARE
    for i in range(rows):
        nearness = width * reach[i] / fabs(residual[i] - position)
        joined += (nearness > 1.0) & (importance[i] < reach[i])
        importance[i] = larger(importance[i], reach[i] * (1.0 if nearness > 1.0 else share * nearness))
    size[0] += joined


cdef inline double distance(HingeProblem problem, double residual) noexcept nogil:
    """To the nearest hinge."""
    cdef Py_ssize_t h
    cdef double nearest = fabs(residual - problem.hinges[0].position)
    for h in range(1, problem.hinge_count):
        nearest = min(nearest, fabs(residual - problem.hinges[h].position))
    return nearest
