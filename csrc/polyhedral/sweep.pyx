"""The passes over all rows. Each centres a block in the cache and does all its work on it there."""

from libc.math cimport sqrt
from libc.stdlib cimport calloc, free

from convexdet._core.base.parallel cimport parallel_for
from convexdet._core.linalg.blas cimport gemv, gemv_transposed
from convexdet._core.linalg.simd cimport Source, Target, larger, smaller, vectorized
from convexdet._core.linalg.vectors cimport axpy, clear, fill, multiply_entries, total
from convexdet._core.polyhedral.design cimport REPEATS
from convexdet._core.polyhedral.problem cimport Hinge, right_share, slope_at

cdef Py_ssize_t BLOCK_ENTRIES = 2048
cdef Py_ssize_t MOST_PARTS = 16  # fixed, so that sums do not depend on the number of threads
cdef double FLOPS_PER_ENTRY = 10.0  # a short row takes about as long as this many at full speed
cdef double USUAL_LEVERAGE = 3.0  # times the mean; rows under it have a reach of one
cdef double RARE_ROWS = 30.0  # a column that is nonzero on fewer rows gives them no greater reach

cdef enum Task:
    RESIDUALS
    SLOPES
    REACH

cdef struct Sweep:
    void* problem
    Task task
    Py_ssize_t parts, block_rows, stride
    double* scratch  # for each part: its sum, a block's slopes, and the block


cdef int update_residuals(HingeProblem problem) except -1 nogil:
    return run(problem, RESIDUALS)


cdef int freeze_slopes(HingeProblem problem) except -1 nogil:
    """Set ``frozen_residual`` and ``frozen_sum`` from the estimate and ``width``."""
    return run(problem, SLOPES)


cdef int measure_reach(HingeProblem problem) except -1 nogil:
    """A cheap stand-in for the root of each row's leverage, to single out outliers and rare categories."""
    return run(problem, REACH)


cdef int run(HingeProblem problem, Task task) except -1 nogil:
    cdef Py_ssize_t part, size = problem.design.size, rows = problem.design.rows
    cdef Py_ssize_t block_rows = max(BLOCK_ENTRIES // (REPEATS * max(size, 1)), 1) * REPEATS
    cdef Sweep sweep = Sweep(
        <void*>problem, task, min((rows + block_rows - 1) // block_rows, MOST_PARTS), block_rows,
        size + block_rows * (1 + size), NULL,
    )
    sweep.scratch = <double*>calloc(sweep.parts * sweep.stride, sizeof(double))
    if sweep.scratch == NULL:
        with gil:
            raise MemoryError
    parallel_for(sweep_part, &sweep, sweep.parts, FLOPS_PER_ENTRY * rows * size)
    if task == SLOPES:
        clear(size, problem.frozen_sum)
        for part in range(sweep.parts):
            axpy(size, 1.0, sweep.scratch + part * sweep.stride, problem.frozen_sum)
    free(sweep.scratch)
    return 0


cdef void sweep_part(void* context, Py_ssize_t part) noexcept nogil:
    sweep_rows(<HingeProblem>(<Sweep*>context).problem, <Sweep*>context, part)


cdef void sweep_rows(HingeProblem problem, const Sweep* sweep, Py_ssize_t part) noexcept nogil:
    cdef Py_ssize_t rows = problem.design.rows, count
    cdef Py_ssize_t start = rows * part // sweep.parts, end = rows * (part + 1) // sweep.parts
    cdef double* sums = sweep.scratch + part * sweep.stride
    cdef double* slope = sums + problem.design.size
    cdef double* block = slope + sweep.block_rows
    while start < end:
        count = min(sweep.block_rows, end - start)
        problem.design.center_rows(start, count, block)
        if sweep.task == REACH:
            block_reach(problem, count, block, sums, problem.reach + start)
        elif sweep.task == RESIDUALS:
            block_residuals(problem, start, count, block, problem.residual + start)
        else:
            block_residuals(problem, start, count, block, problem.frozen_residual + start)
            add_block_slopes(problem, start, count, block, slope, sums)
        start += count


cdef void block_residuals(
    HingeProblem problem, Py_ssize_t start, Py_ssize_t count, const double* block, double* residual
) noexcept nogil:
    cdef Py_ssize_t columns = problem.design.columns, first = problem.design.first
    fill(count, -problem.coef[0] if first else 0.0, residual)
    axpy(count, 1.0, problem.y + start, residual)
    gemv(count, columns, -1.0, block, columns, problem.coef + first, residual)


cdef void add_block_slopes(
    HingeProblem problem, Py_ssize_t start, Py_ssize_t count, const double* block, double* slope, double* sums
) noexcept nogil:
    cdef Py_ssize_t h, columns = problem.design.columns
    clear(count, slope)
    for h in range(problem.hinge_count):
        add_slopes(
            count, problem.hinges[h], problem.frozen_residual + start, problem.width, problem.reach + start,
            slope,
        )
    if problem.weights != NULL:
        multiply_entries(count, problem.weights + start, slope, slope)
    if problem.design.first:
        sums[0] += total(count, slope)
    gemv_transposed(count, columns, 1.0, block, columns, slope, sums + problem.design.first)


cdef void block_reach(
    HingeProblem problem, Py_ssize_t count, double* block, double* work, double* reach
) noexcept nogil:
    cdef Py_ssize_t j, columns = problem.design.columns
    cdef double spread
    for j in range(columns):
        spread = problem.design.spread[problem.design.first + j]
        work[j] = 1.0 / (USUAL_LEVERAGE * columns * spread * spread) if spread else 0.0
    square(count * columns, block)
    gemv(count, columns, 1.0, block, columns, work, reach)
    finish_reach(count, problem.design.rows / (RARE_ROWS * problem.design.size), reach)


cdef vectorized add_slopes(
    Py_ssize_t count, Hinge hinge, Source residual, double width, Source reach, Target slope
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        slope[i] += slope_at(hinge, right_share(hinge, residual[i], width * reach[i]))


cdef vectorized square(Py_ssize_t size, Target x) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        x[i] *= x[i]


cdef vectorized finish_reach(Py_ssize_t count, double most, Target x) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        x[i] = sqrt(larger(smaller(x[i], most), 1.0))  # also where the squares have overflowed to NaN
