"""Binary tests. The best raise the alarm on the outcomes of largest likelihood ratio, and split one."""

from libc.float cimport DBL_EPSILON, DBL_MAX
from libc.math cimport INFINITY

from convexdet._core.base.arrays cimport read_doubles, write_doubles
from convexdet._core.base.memory cimport Arena

import numpy as np

cdef object empty = np.empty

# A share of an outcome that changes the errors by no more than this fraction is the rounding of their sums.
cdef double ROUNDING = 4.0 * DBL_EPSILON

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
