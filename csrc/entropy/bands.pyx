"""Linear-time answers for bands around each probability, and around the CDF, whose limits never fall."""

from libc.math cimport INFINITY, nextafter

from convexdet._core.base.arrays cimport array_data, read_doubles, write_doubles
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport clear, clip, copy, total

from numpy import empty, zeros


cdef struct Chain:  # point[first] is the apex, and point[last] the newest
    Py_ssize_t* point
    Py_ssize_t first, last
    double side  # +1 for the points above the path, -1 for those below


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
    copy(n, read_doubles(x, -1), mass)
    clip(n, read_doubles(lower, -1), read_doubles(upper, -1), mass)
    cdef double whole = total(n, mass)
    cdef Py_ssize_t k
    for k in range(n):
        mass[k] = mass[k] / whole if whole > 0.0 else 1.0 / n
    return p


def cheapest_in_band(cost, limits):
    """The p with the least cost' p, within a band's ``lower`` and ``upper`` on the sums in its ``order``."""
    cdef Arena memory = Arena.__new__(Arena)
    cdef CdfBand band = read_band(limits, memory)
    p = empty(band.points)
    fill_cheapest(&band, read_doubles(cost, band.points), write_doubles(p, band.points))
    return p


cdef CdfBand read_band(object band, Arena memory) except *:
    cdef Py_ssize_t n = len(band.order)
    cdef CdfBand self = CdfBand(
        n, <Py_ssize_t*>array_data(band.order, "ilq", sizeof(Py_ssize_t), n, False), memory.doubles(n),
        memory.doubles(n), memory.indices(n),
    )
    copy(n - 1, read_doubles(band.lower, n - 1), self.lower)
    copy(n - 1, read_doubles(band.upper, n - 1), self.upper)
    self.lower[n - 1] = self.upper[n - 1] = 1.0
    return self


cdef void fill_cheapest(const CdfBand* band, const double* price, double* mass) noexcept nogil:
    """The quantile at a level may be any point from the first whose upper limit is past that level to the
    first whose lower limit is. A queue holds the points of that window that no later one undercuts.
    """
    cdef Py_ssize_t left = 0, right = -1, head = 0, tail = 0
    cdef Py_ssize_t* queue = band.queue
    cdef double level = 0.0, following
    clear(band.points, mass)
    while level < 1.0:
        while right < 0 or band.lower[right] <= level:
            right += 1
            while tail > head and price[band.order[queue[tail - 1]]] > price[band.order[right]]:
                tail -= 1
            queue[tail], tail = right, tail + 1
        while band.upper[left] <= level:
            left += 1
        while queue[head] < left:
            head += 1
        following = min(band.upper[left], band.lower[right])
        mass[band.order[queue[head]]] += following - level
        level = following


def best_gains(lower, upper):
    """For each place, the most that runs before it can gain.

    Runs do not overlap. One from a to b gains lower[j, b] - upper[j, a], for any j.
    """
    cdef Py_ssize_t m, places, j, b
    m, places = lower.shape
    cdef const double* low = read_doubles(lower, m * places)
    cdef const double* high = read_doubles(upper, m * places)
    cdef Arena memory = Arena.__new__(Arena)
    cdef double* opening = memory.doubles(m)  # the best gain so far with a run of j left open
    gains = zeros(places)
    cdef double* gain = write_doubles(gains, places)
    cdef double best = 0.0
    for j in range(m):
        opening[j] = -high[j * places]
    for b in range(1, places):
        for j in range(m):
            best = max(best, opening[j] + low[j * places + b])
        for j in range(m):
            opening[j] = max(opening[j], best - high[j * places + b])
        gain[b] = best
    return gains


def taut_path(x, y, sides):
    """The corners of the shortest rising path from the first point to the last, by the funnel algorithm.

    The points come in the order of x + y. The path keeps below those of side +1, and above those of side -1.
    """
    cdef Py_ssize_t k, count = len(x)
    cdef const double* across = read_doubles(x, count)
    cdef const double* up = read_doubles(y, count)
    cdef const double* side = read_doubles(sides, count)
    cdef Arena memory = Arena.__new__(Arena)
    cdef Chain[2] chains = [Chain(memory.indices(count), 0, 0, 1.0), Chain(memory.indices(count), 0, 0, -1.0)]
    cdef Chain* own = &chains[0]
    cdef Chain* other
    corners = [0]
    for k in range(1, count):
        own, other = &chains[side[k] < 0.0], &chains[side[k] >= 0.0]
        while own.last > own.first and own.side * turn(across, up, own.point + own.last - 1, k) <= 0.0:
            own.last -= 1
        while (
            own.last == own.first and other.last > other.first
            and own.side * turn(across, up, other.point + other.first, k) < 0.0
        ):
            other.first += 1
            own.point[own.first] = other.point[other.first]
            corners.append(other.point[other.first])
        own.last += 1
        own.point[own.last] = k
    return corners + [own.point[k] for k in range(own.first + 1, own.last + 1)]


cdef inline double turn(const double* x, const double* y, const Py_ssize_t* edge, Py_ssize_t k) noexcept:
    """Positive if point k lies above the line through the edge's two points."""
    cdef Py_ssize_t a = edge[0], b = edge[1]
    return (x[b] - x[a]) * (y[k] - y[a]) - (y[b] - y[a]) * (x[k] - x[a])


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
