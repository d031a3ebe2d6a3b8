"""A close estimate of a tall fit, from a few linear programs of a fixed, small size.

The first is the fit of a sample. Each later one knows the exact gradient of a smoothed fit, from one pass
over all rows, and takes its curvature from a sample of the *band* of rows that lie near a hinge. Its error is
then a share of the band's width, not of the noise, so the band narrows until it can be solved whole.
"""

from libc.math cimport fabs

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.status cimport INFEASIBLE, OPTIMAL, UNBOUNDED, Status
from convexdet._core.linalg.select cimport kth_smallest
from convexdet._core.polyhedral.dual cimport DualProgram, new_dual
from convexdet._core.polyhedral.problem cimport HingeProblem

cdef double NARROWING = 0.4  # a step's error is about 0.15 of the width; the next band must cover it
cdef double WIDENING = 2.5  # of a band that proves too narrow to balance the gradient
cdef int MOST_WIDENINGS = 5, MOST_STEPS = 25
cdef double TOUCHING = 1e3  # roundings
cdef double WHOLE_BAND = 3.0  # samples; a band of this size is solved whole
cdef double STALLED = 0.9  # a band that keeps this share of its rows and of its width is made of ties


cdef Py_ssize_t estimate(Passes passes, Py_ssize_t sample, Monitor monitor) except -1:
    """Freeze the slopes at a good estimate, and return how many rows to release: none if limits conflict."""
    cdef HingeProblem problem = passes.problem
    cdef Arena memory = Arena.__new__(Arena)
    cdef Py_ssize_t i, size = problem.design.rows, before, drawn, widenings = 0
    cdef Py_ssize_t* band = memory.indices(size)
    cdef double* multiplicity = memory.doubles(sample + 1)
    cdef bint is_frozen = False, is_last = False, is_stalled
    cdef double last_width
    cdef Status status
    cdef DualProgram dual
    for i in range(size):
        band[i] = i
    passes.measure_reach()
    for _ in range(MOST_STEPS):
        drawn = draw(problem, band, size, sample, multiplicity)
        dual = new_dual(problem, band, drawn, multiplicity, is_frozen)
        status, before, last_width = dual.solve(monitor), size, problem.width
        if status == INFEASIBLE:
            return 0
        if status == UNBOUNDED and is_frozen and widenings < MOST_WIDENINGS:
            problem.width, widenings, before = WIDENING * problem.width, widenings + 1, 0
        elif status != OPTIMAL or not touches_hinge(dual):
            problem.width, is_last = problem.rounding(), True
        else:
            is_last = NARROWING * size <= WHOLE_BAND * sample
            narrow_band(dual, multiplicity)
        with nogil:
            passes.freeze_slopes()
            is_frozen, size = True, list_band(problem, band)
        is_stalled = size > STALLED * before > 0 and problem.width > STALLED * last_width
        if is_last or is_stalled or size <= sample:
            break
    return min(max(size, sample // 2), <Py_ssize_t>(2 * WHOLE_BAND * sample))


cdef Py_ssize_t draw(
    HingeProblem problem, Py_ssize_t* band, Py_ssize_t size, Py_ssize_t sample, double* multiplicity
) noexcept nogil:
    """Move a systematic sample to the front, each row's chance growing with its weight and leverage."""
    cdef Py_ssize_t k, count = 0
    cdef double chance, rate = 0.0, due = 0.5, most = max(problem.design.rows / sample, 1)
    for k in range(size):
        rate += importance(problem, band[k], most)
    rate = sample / rate
    for k in range(size):
        chance = min(rate * importance(problem, band[k], most), 1.0)
        due += chance
        if due >= count + 1 and count <= sample:
            band[count], multiplicity[count] = band[k], 1.0 / chance
            count += 1
    return count


cdef inline double importance(HingeProblem problem, Py_ssize_t row, double most) noexcept nogil:
    """At ``most`` a row is sure to be drawn, and more would only take the others' places."""
    return min(problem.reach[row] ** 2, most) * (1.0 if problem.weights == NULL else problem.weights[row])


cdef bint touches_hinge(DualProgram dual) noexcept:
    """If no row of the sample does, as inside a wide dead zone, a band would have no curvature to give."""
    cdef Py_ssize_t i
    cdef double rounding = TOUCHING * dual.problem.rounding()
    for i in range(dual.count):
        if distance(dual.problem, dual.residual[i]) <= rounding:
            return True
    return False


cdef void narrow_band(DualProgram dual, double* work) noexcept:
    """Set the width from the sample, and the middles at which the frozen slopes sum as its own do.

    Near an extreme quantile nearly all rows lie on one side, and a middle of one half would be far out.
    """
    cdef HingeProblem problem = dual.problem
    cdef Py_ssize_t h, i
    cdef double past, below, above, rounding = problem.rounding()
    for i in range(dual.count):
        work[i] = distance(problem, dual.residual[i]) / problem.reach[dual.rows[i]]
    problem.width = rounding + kth_smallest(dual.count, work, <Py_ssize_t>(NARROWING * dual.count))
    for h in range(problem.hinge_count):
        below = above = 1.0
        for i in range(dual.count):
            past = (dual.residual[i] - problem.hinges[h].position) / problem.reach[dual.rows[i]]
            if rounding < fabs(past) < problem.width:
                below += 1.0 + past / problem.width if past < 0.0 else 0.0
                above += 1.0 - past / problem.width if past > 0.0 else 0.0
        problem.hinges[h].middle = above / (above + below)


cdef Py_ssize_t list_band(HingeProblem problem, Py_ssize_t* band) noexcept nogil:
    cdef Py_ssize_t i, size = 0
    for i in range(problem.design.rows):
        band[size] = i
        size += distance(problem, problem.frozen_residual[i]) < problem.width * problem.reach[i]
    return size


cdef inline double distance(HingeProblem problem, double residual) noexcept nogil:
    """To the nearest hinge."""
    cdef Py_ssize_t h
    cdef double nearest = fabs(residual - problem.hinges[0].position)
    for h in range(1, problem.hinge_count):
        nearest = min(nearest, fabs(residual - problem.hinges[h].position))
    return nearest
