"""The cost of testing N(0, σ²) against N(mean, s²) by deciding for the first inside an interval."""

from libc.math cimport INFINITY, hypot, log, log1p, sqrt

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


cdef struct Interval:
    double lower
    double upper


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


def null_intervals(double mean, double log_threshold, sigma, variance, lower, upper):
    """Fill ``lower`` and ``upper`` with the interval of the test for each σ and signal variance."""
    cdef Py_ssize_t k, size = sigma.size
    cdef const double* sigmas = read_doubles(sigma, size)
    cdef const double* variances = read_doubles(variance, size)
    cdef double* lowers = write_doubles(lower, size)
    cdef double* uppers = write_doubles(upper, size)
    cdef Interval interval
    with nogil:
        for k in range(size):
            interval = null_interval(mean, log_threshold, sigmas[k], sqrt(variances[k]))
            lowers[k], uppers[k] = interval.lower, interval.upper


cdef Interval null_interval(double mean, double log_threshold, double sigma, double deviation) noexcept nogil:
    """Where b u² + 2aμu ≤ μ² + K. Each root is taken in a form that neither cancels nor overflows.

    Here s² = σ² + deviation², u = y/σ, μ = mean/s, a = σ/s, b = deviation²/s² and K = 2 log(threshold / a).
    """
    cdef double spread = hypot(sigma, deviation), a = sigma / spread, b = (deviation / spread) ** 2
    cdef double level = 2 * log_threshold - (log1p(-b) if b < 0.5 else 2 * log(a))
    cdef double size = max(mean / spread, 1.0)  # divides each term, before any is squared
    cdef double mu = mean / spread / size, relative_level = level / size / size
    cdef double reach = a * mu + sqrt(mu * mu + b * relative_level), unit = sigma * size
    cdef Interval roots = Interval(-unit * reach / b, unit * (mu * mu + relative_level) / reach)
    if roots.lower < roots.upper:
        return roots
    return Interval(-INFINITY, INFINITY) if level >= 0 else Interval(0.0, 0.0)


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
