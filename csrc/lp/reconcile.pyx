"""Row limits that contradict each other only in their last digits, and were meant to meet.

Supplies and demands that were rounded one by one are the usual case. Each limit has a leeway, small both
beside the limit and in the caller's units, so that a second in Unix time still counts.
"""

from libc.math cimport INFINITY, copysign, fabs

cdef double LARGEST_LEEWAY = 10.0  # times tol


cdef inline double leeway(Program program, Py_ssize_t row, double multiplier, double tol) noexcept nogil:
    cdef Py_ssize_t v = program.columns + row
    return tol * min(fabs(program.lower[v] if multiplier > 0.0 else program.upper[v]), LARGEST_LEEWAY)


cdef double share_needed(Program program, const double* y, double violation, double tol) noexcept nogil:
    """The share of their leeway by which the limits must give, for Farkas multipliers y to prove nothing.

    ``violation`` is the margin of their proof, over the sum of their sizes.
    """
    cdef double margin = 0.0, room = 0.0
    cdef Py_ssize_t i
    for i in range(program.rows):
        margin += fabs(y[i]) * violation
        room += fabs(y[i]) * leeway(program, i, y[i], tol)
    return margin / room if room > 0.0 else INFINITY


cdef double give_way(Program program, const double* y, double share, double tol) noexcept nogil:
    """Move the limits that y leans on outward, an equation's together. Returns the largest move."""
    cdef double* lower = program.lower + program.columns
    cdef double* upper = program.upper + program.columns
    cdef double move, largest = 0.0
    cdef Py_ssize_t i
    for i in range(program.rows):
        if y[i] == 0.0:
            continue
        move = share * leeway(program, i, y[i], tol)
        largest = max(largest, move)
        if lower[i] == upper[i]:
            lower[i] = upper[i] = lower[i] - copysign(move, y[i])
        elif y[i] > 0.0:
            lower[i] -= move
        else:
            upper[i] += move
    return largest
