"""Binary tests. The best raise the alarm on the outcomes of largest likelihood ratio, and split one."""

from libc.float cimport DBL_EPSILON, DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy

from convexdet._core.base.arrays cimport array_data, read_doubles, write_doubles
from convexdet._core.base.memory cimport Arena

import numpy as np

cdef object empty = np.empty, uint64 = np.dtype(np.uint64)

# A share of an outcome that changes the errors by no more than this fraction is the rounding of their sums.
cdef double ROUNDING = 4.0 * DBL_EPSILON
# Likelihood ratios this close differ only by the rounding of the probabilities and of their quotient.
cdef double TIED = 1.0 - 4.0 * DBL_EPSILON

cdef struct Outcome:
    double ratio, null, alternative
    Py_ssize_t index

# The outcome that is split, and the errors that all the others make.
cdef struct Split:
    Outcome outcome
    double false_alarm, miss


def threshold_test(P, double slope, double level):
    """The point of the ROC where false alarm = level + slope * miss.

    Returns T, D, the larger error, and a prior under which that test is a Bayes test.
    """
    cdef Py_ssize_t n = len(P)
    cdef const double* entries = read_doubles(P, 2 * n)
    cdef Arena memory = Arena.__new__(Arena)
    cdef Outcome* outcomes = <Outcome*>memory.allocate(n, sizeof(Outcome))
    T, D, prior = empty((2, n)), empty((2, 2)), empty(2)
    cdef double* decide = write_doubles(T, 2 * n)
    cdef double* tally = write_doubles(D, 4)
    cdef double* weight = write_doubles(prior, 2)
    cdef Split split
    with nogil:
        split = find_split(list_outcomes(n, entries, outcomes), outcomes, slope, level)
        write_test(n, entries, &split.outcome, alarm_share(&split, slope, level), decide, tally)
    weight[0] = split.outcome.alternative / (split.outcome.null + split.outcome.alternative)
    weight[1] = split.outcome.null / (split.outcome.null + split.outcome.alternative)
    return T, D, max(tally[1], tally[2]), prior


def roc_corners(P):
    """The false-alarm, miss and detection probabilities at the corners, each summed from its own end."""
    cdef Py_ssize_t k, n = len(P), corners = 1
    cdef Arena memory = Arena.__new__(Arena)
    cdef Outcome* outcomes = <Outcome*>memory.allocate(n, sizeof(Outcome))
    cdef Py_ssize_t count = sort_outcomes(n, read_doubles(P, 2 * n), outcomes)
    for k in range(count):  # an outcome's index becomes the corner that it leads to
        corners += k == 0 or outcomes[k].ratio < TIED * outcomes[k - 1].ratio
        outcomes[k].index = corners - 1
    curves = empty(corners), empty(corners), empty(corners)
    cdef double* false_alarm = write_doubles(curves[0], corners)
    cdef double* miss = write_doubles(curves[1], corners)
    cdef double* detection = write_doubles(curves[2], corners)
    cdef double null = 0.0, alternative = 0.0, missed = 0.0
    false_alarm[0] = detection[0] = miss[corners - 1] = 0.0
    for k in range(count):
        null += outcomes[k].null
        alternative += outcomes[k].alternative
        missed += outcomes[count - 1 - k].alternative
        false_alarm[outcomes[k].index], detection[outcomes[k].index] = null, alternative
        miss[outcomes[count - 1 - k].index - 1] = missed
    end_at_one(false_alarm + corners - 1, -1)
    end_at_one(detection + corners - 1, -1)
    end_at_one(miss, 1)
    return curves


cdef void end_at_one(double* total, Py_ssize_t inward) noexcept:
    """A running sum from zero is exactly 1 from where it has reached 1, or its last value."""
    cdef double reached = min(total[0], 1.0)
    while total[0] >= reached:
        total[0], total = 1.0, total + inward


cdef Py_ssize_t sort_outcomes(Py_ssize_t n, const double* P, Outcome* outcomes) except -1:
    """List those that can occur, by falling ratio, and return their number.

    A key is a ratio's leading bits above the outcome's index, since integers sort several times faster than
    an order is found. Only outcomes whose leading bits agree can then be out of order.
    """
    keys = empty(n, uint64)
    cdef uint64_t* key = <uint64_t*>array_data(keys, "LQ", sizeof(uint64_t), n, True)
    cdef uint64_t index_bits = (1 << (<object>n).bit_length()) - 1, bits
    cdef Py_ssize_t k, first = 0, count = 0
    cdef double ratio
    cdef bint is_ordered = True
    for k in range(n):
        ratio = outcome_at(P, k).ratio + 0.0  # not -0
        memcpy(&bits, &ratio, sizeof(double))
        key[count] = ~(bits | index_bits) | k
        count += P[2 * k] + P[2 * k + 1] > 0.0
    keys[:count].sort()
    for k in range(count):
        outcomes[k] = outcome_at(P, key[k] & index_bits)
    for k in range(1, count + 1):
        if k < count and key[k] ^ key[first] <= index_bits:
            is_ordered &= outcomes[k].ratio <= outcomes[k - 1].ratio
            continue
        if not is_ordered:
            qsort(outcomes + first, k - first, sizeof(Outcome), compare)
        first, is_ordered = k, True
    return count


cdef int compare(const void* a, const void* b) noexcept nogil:
    return precedes(<Outcome*>b, <Outcome*>a) - precedes(<Outcome*>a, <Outcome*>b)


cdef inline Outcome outcome_at(const double* P, Py_ssize_t k) noexcept nogil:
    cdef double null = P[2 * k], alternative = P[2 * k + 1]
    return Outcome(min(alternative / null, DBL_MAX) if null > 0.0 else INFINITY, null, alternative, k)


cdef inline bint precedes(const Outcome* a, const Outcome* b) noexcept nogil:
    """Ties go by index, so that one outcome is split and not a whole class."""
    return (a.ratio > b.ratio) | ((a.ratio == b.ratio) & (a.index < b.index))


cdef Py_ssize_t list_outcomes(Py_ssize_t n, const double* P, Outcome* outcomes) noexcept nogil:
    """Those that the alternative can produce: an alarm on any other only adds false alarms."""
    cdef Py_ssize_t k, count = 0
    for k in range(n):
        outcomes[count] = outcome_at(P, k)
        count += P[2 * k + 1] > 0.0
    return count


cdef Split find_split(Py_ssize_t count, Outcome* outcomes, double slope, double level) noexcept nogil:
    """Quickselect by weight. Each error is summed from its own end of the order, so nothing cancels."""
    cdef Py_ssize_t k, middle, low = 0, high = count
    cdef unsigned long long seed = 1
    cdef double false_alarm = 0.0, miss = 0.0
    cdef Split split
    cdef Outcome pivot, moved
    while True:
        seed = seed * 6364136223846793005ULL + 1442695040888963407ULL  # no ordering of the data is slow
        k = low + (seed >> 33) % (high - low)
        pivot, outcomes[k], middle = outcomes[k], outcomes[high - 1], low
        for k in range(low, high - 1):
            moved = outcomes[k]
            outcomes[k] = outcomes[middle]
            outcomes[middle] = moved
            middle += precedes(&moved, &pivot)
        split.outcome, split.false_alarm, split.miss = pivot, false_alarm, miss
        for k in range(low, middle):
            split.false_alarm += outcomes[k].null
        for k in range(middle, high - 1):
            split.miss += outcomes[k].alternative
        if split.false_alarm > level + slope * (split.miss + pivot.alternative) and middle > low:
            high, miss = middle, split.miss + pivot.alternative
        elif split.false_alarm + pivot.null <= level + slope * split.miss and middle < high - 1:
            low, high, false_alarm = middle, high - 1, split.false_alarm + pivot.null
        else:
            return split


cdef (double, double) alarm_share(const Split* split, double slope, double level) noexcept nogil:
    """The probabilities of no alarm and of an alarm on the split outcome, each to full relative accuracy."""
    cdef double allowed = level + slope * split.miss
    cdef double excess = split.false_alarm + split.outcome.null - allowed  # if it always raises the alarm
    cdef double room = allowed + slope * split.outcome.alternative - split.false_alarm  # if it never does
    if excess <= ROUNDING * allowed:
        return 0.0, 1.0
    if room <= ROUNDING * split.false_alarm:
        return 1.0, 0.0
    return excess / (excess + room), room / (excess + room)


cdef void write_test(
    Py_ssize_t n, const double* P, const Outcome* pivot, (double, double) share, double* T, double* D
) noexcept nogil:
    cdef Py_ssize_t k
    cdef Outcome outcome
    cdef double quiet, alarm, correct = 0.0, miss = 0.0, false_alarm = 0.0, detection = 0.0
    for k in range(n):
        outcome = outcome_at(P, k)
        alarm = precedes(&outcome, pivot) & (outcome.alternative > 0.0)
        quiet = 1.0 - alarm
        if k == pivot.index:
            quiet, alarm = share
        T[k], T[n + k] = quiet, alarm
        correct += quiet * outcome.null
        miss += quiet * outcome.alternative
        false_alarm += alarm * outcome.null
        detection += alarm * outcome.alternative
    D[0], D[1], D[2], D[3] = correct, miss, false_alarm, detection
