"""Distributions between limits on each probability."""

from libc.math cimport INFINITY, nextafter

from convexdet._core.base.arrays cimport read_doubles, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.simd cimport Source, Target, larger, smaller, vectorized
from convexdet._core.linalg.vectors cimport total

from numpy import empty


def cheapest_in_box(cost, lower, upper):
    """The mass that the lower limits leave goes to the cheapest points with room, the first of equals."""
    cdef Py_ssize_t k, n = len(cost)
    cdef const double* price = read_doubles(cost, n)
    cdef const double* low = read_doubles(lower, n)
    cdef const double* high = read_doubles(upper, n)
    cdef double taken, spare = 1.0 - total(n, low)
    cdef double level = last_price(n, price, low, high, &spare)
    p = empty(n)
    cdef double* mass = write_doubles(p, n)
    for k in range(n):
        mass[k] = high[k] if price[k] < level else low[k]
    for k in range(n):
        if price[k] == level and spare > 0.0:
            taken = min(spare, high[k] - low[k])
            mass[k], spare = low[k] + taken, spare - taken
    return p


def clipped_and_scaled(x, lower, upper, Py_ssize_t n):
    """The first n entries within their limits, and then scaled to sum to 1. Uniform if that cannot be."""
    p = empty(n)
    cdef double* mass = write_doubles(p, n)
    if min(len(x), len(lower), len(upper)) < n:
        raise ValueError(f"expected at least {n} entries")
    clip(n, read_doubles(x, -1), read_doubles(lower, -1), read_doubles(upper, -1), mass)
    cdef double whole = total(n, mass)
    cdef Py_ssize_t k
    for k in range(n):
        mass[k] = mass[k] / whole if whole > 0.0 else 1.0 / n
    return p


cdef double last_price(
    Py_ssize_t count, const double* price, const double* low, const double* high, double* spare
) except? -1:
    """Quickselect by room: the price at which the spare mass runs out. What is left for that price stays."""
    cdef Arena memory = Arena.__new__(Arena)
    cdef double* prices = memory.doubles(count)
    cdef double* rooms = memory.doubles(count)
    cdef unsigned long long seed = 1
    cdef Py_ssize_t k, kept
    cdef double level = INFINITY, cheaper, equal, side
    cdef double* masked = memory.doubles(count)
    for k in range(count):
        prices[k], rooms[k] = price[k], high[k] - low[k]
    while count > 0:
        seed = seed * 6364136223846793005ULL + 1442695040888963407ULL  # no ordering of the data is slow
        level = prices[(seed >> 33) % count]
        pick_rooms(count, prices, rooms, level, False, masked)
        cheaper = total(count, masked)
        pick_rooms(count, prices, rooms, level, True, masked)
        equal = total(count, masked)
        if cheaper > 0.0 and cheaper >= spare[0]:
            side = -1.0
        elif cheaper + equal < spare[0]:
            side, spare[0] = 1.0, spare[0] - cheaper - equal
        else:
            spare[0] -= cheaper
            return level
        kept = 0
        for k in range(count):
            prices[kept], rooms[kept] = prices[k], rooms[k]
            kept += side * (prices[k] - level) > 0.0
        count = kept
    return nextafter(level, INFINITY)  # rounding has left more than there is room for up to this price


cdef vectorized pick_rooms(
    Py_ssize_t n, Source prices, Source rooms, double level, bint at_level, Target out
) noexcept nogil:
    """The rooms of the points at the level, or of those under it; zero for the others."""
    cdef Py_ssize_t k
    for k in range(n):
        out[k] = rooms[k] if (prices[k] == level if at_level else prices[k] < level) else 0.0


cdef vectorized clip(Py_ssize_t n, Source x, Source low, Source high, Target out) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n):
        out[k] = smaller(larger(x[k], low[k]), high[k])
