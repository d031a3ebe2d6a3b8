"""A close estimate of a tall fit, from a few linear programs of a fixed, small size.

The first is the fit of a sample. Each later one knows the exact gradient of a smoothed fit, from one pass
over all rows, and takes its curvature from a sample of the *band* of rows that lie near a hinge. Its error is
then a share of the band's width, not of the noise, so the band narrows until it can be solved whole.
"""

from libc.math cimport INFINITY, fabs

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.status cimport INFEASIBLE, OPTIMAL, Status
from convexdet._core.linalg.select cimport kth_smallest
from convexdet._core.linalg.vectors cimport fill
from convexdet._core.polyhedral.dual cimport DualProgram, new_dual
from convexdet._core.polyhedral.sweep cimport freeze_slopes, measure_reach

cdef double NARROWING = 0.4  # a step's error is about 0.15 of the width; the next band must cover it
cdef double LAST_NARROWING = 0.6  # the last band should cover it on every row
cdef double WIDENING = 2.5  # of a band that proves too narrow to balance the gradient
cdef int MOST_WIDENINGS = 3
cdef double WHOLE_BAND = 3.0  # samples; a band of this size is solved whole
cdef double STALLED = 0.9  # a band that keeps this share of its rows is made of ties


cdef Py_ssize_t estimate(HingeProblem problem, Py_ssize_t sample, Monitor monitor) except -1:
    """Leave the slopes frozen at a good estimate, and return how many rows should be released."""
    cdef Arena memory = Arena.__new__(Arena)
    cdef Py_ssize_t i, size = problem.design.rows, before, drawn, widenings = 0
    cdef Py_ssize_t* band = memory.indices(size)
    cdef double* multiplicity = memory.doubles(sample + 1)
    cdef bint is_frozen = False, is_last = has_limits(problem)
    cdef Status status
    cdef DualProgram dual
    for i in range(size):
        band[i] = i
    if is_last:
        fill(size, 1.0, problem.reach)
    else:
        measure_reach(problem)
    while True:
        drawn = draw(problem, band, size, sample, multiplicity)
        dual = new_dual(problem, band, drawn, multiplicity, is_frozen)
        status, before = dual.solve(monitor), size
        if status == INFEASIBLE and is_frozen and widenings < MOST_WIDENINGS:
            problem.width, widenings, before = WIDENING * problem.width, widenings + 1, 0
        elif status != OPTIMAL or is_last:
            problem.width, is_last = problem.rounding(), True
        else:
            is_last = LAST_NARROWING * size <= WHOLE_BAND * sample
            problem.width = narrower(dual, LAST_NARROWING if is_last else NARROWING, multiplicity)
        with nogil:
            freeze_slopes(problem)
            is_frozen, size = True, list_band(problem, band)
        if is_last or size > STALLED * before > 0 or size <= sample:
            return min(max(size, sample // 2), <Py_ssize_t>(2 * WHOLE_BAND * sample))


cdef bint has_limits(HingeProblem problem) noexcept:
    """Limits on the residuals cannot be smoothed, and need not be: few rows are near them."""
    cdef Py_ssize_t h
    for h in range(problem.hinge_count):
        if problem.hinges[h].right - problem.hinges[h].left == INFINITY:
            return True
    return False


cdef Py_ssize_t draw(
    HingeProblem problem, Py_ssize_t* band, Py_ssize_t size, Py_ssize_t sample, double* multiplicity
) noexcept nogil:
    """Move a systematic sample to the front, each row's chance growing with its weight and leverage."""
    cdef Py_ssize_t k, count = 0
    cdef double chance, rate = 0.0, due = 0.5
    for k in range(size):
        rate += importance(problem, band[k])
    rate = sample / rate
    for k in range(size):
        chance = min(rate * importance(problem, band[k]), 1.0)
        due += chance
        if due >= count + 1 and count <= sample:
            band[count], multiplicity[count] = band[k], 1.0 / chance
            count += 1
    return count


cdef inline double importance(HingeProblem problem, Py_ssize_t row) noexcept nogil:
    return problem.reach[row] ** 2 * (1.0 if problem.weights == NULL else problem.weights[row])


cdef double narrower(DualProgram dual, double share, double* work) noexcept:
    """The width that holds this share of the sample."""
    cdef Py_ssize_t i
    for i in range(dual.count):
        work[i] = distance(dual.problem, dual.residual[i]) / dual.problem.reach[dual.rows[i]]
    return dual.problem.rounding() + kth_smallest(dual.count, work, <Py_ssize_t>(share * dual.count))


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
