"""The cost of testing N(0, σ²) against N(mean, s²) by deciding for the first inside an interval."""

from convexdet._core.base.arrays cimport read_doubles, write_doubles
from convexdet._core.base.parallel cimport parallel_for
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport fill

cdef extern from "regret/normal.h" nogil:
    double normal_tail "cd_normal_tail"(double z)

cdef enum:
    CHUNK = 256  # truths for one task: their operands stay in the first-level cache

cdef double FLOPS_PER_COST = 300


cdef struct Stakes:
    double mean
    double fixed  # the cost of always being right
    double false_alarm
    double miss


cdef struct Sweep:
    Stakes stakes
    const double* lower
    const double* upper
    const double* null_precision  # 1/σ
    const double* signal_precision  # 1/s
    double* costs
    Py_ssize_t truths
    Py_ssize_t chunks
    bint paired


def interval_costs(stakes, lower, upper, null_precision, signal_precision, costs, bint paired):
    """Fill ``costs`` with a row for each interval and a column for each truth, or with one for each pair."""
    cdef Sweep sweep
    cdef Py_ssize_t rows = 1 if paired else lower.size
    sweep.stakes.mean, sweep.stakes.fixed, sweep.stakes.false_alarm, sweep.stakes.miss = stakes
    sweep.truths, sweep.paired = null_precision.size, paired
    sweep.chunks = (sweep.truths + CHUNK - 1) // CHUNK
    sweep.lower = read_doubles(lower, sweep.truths if paired else rows)
    sweep.upper = read_doubles(upper, sweep.truths if paired else rows)
    sweep.null_precision = read_doubles(null_precision, sweep.truths)
    sweep.signal_precision = read_doubles(signal_precision, sweep.truths)
    sweep.costs = write_doubles(costs, rows * sweep.truths)
    with nogil:
        parallel_for(cost_chunk, &sweep, rows * sweep.chunks, FLOPS_PER_COST * rows * sweep.truths)


cdef void cost_chunk(void* context, Py_ssize_t task) noexcept nogil:
    cdef const Sweep* sweep = <const Sweep*>context
    cdef Py_ssize_t row = task // sweep.chunks, first = task % sweep.chunks * CHUNK
    cdef Py_ssize_t size = min(<Py_ssize_t>CHUNK, sweep.truths - first)
    cdef double[CHUNK] lower_of_row, upper_of_row
    cdef const double* lower = lower_of_row
    cdef const double* upper = upper_of_row
    if sweep.paired:
        lower, upper = sweep.lower + first, sweep.upper + first
    else:
        fill(size, sweep.lower[row], lower_of_row)
        fill(size, sweep.upper[row], upper_of_row)
    pair_costs(
        size, sweep.stakes, lower, upper, sweep.null_precision + first, sweep.signal_precision + first,
        sweep.costs + row * sweep.truths + first,
    )


cdef vectorized pair_costs(
    Py_ssize_t size, Stakes stakes, Source lower, Source upper, Source null_precision,
    Source signal_precision, Target costs,
) noexcept nogil:
    """With mean >= 0 an interval's middle lies left of the signal's, so no small probability cancels."""
    cdef Py_ssize_t k
    cdef double false_alarm, miss
    for k in range(size):
        false_alarm = normal_tail(-lower[k] * null_precision[k]) + normal_tail(upper[k] * null_precision[k])
        miss = normal_tail((stakes.mean - upper[k]) * signal_precision[k])
        miss -= normal_tail((stakes.mean - lower[k]) * signal_precision[k])
        costs[k] = stakes.fixed + stakes.false_alarm * false_alarm + stakes.miss * miss
