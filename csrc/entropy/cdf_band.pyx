"""Linear-time answers for sets that only a band around the CDF limits. Each band's limits never fall."""

from convexdet._core.base.arrays cimport read_doubles, write_doubles
from convexdet._core.base.memory cimport Arena

from numpy import zeros


cdef struct Chain:  # point[first] is the apex, and point[last] the newest
    Py_ssize_t* point
    Py_ssize_t first, last
    double side  # +1 for the points above the path, -1 for those below


def cheapest_in_band(cost, lower, upper):
    """The p with the least cost' p, whose running sums lie within limits that end at 1.

    The quantile at a level may be any point from the first whose upper limit is past that level to the first
    whose lower limit is. A queue holds the points of that window that no later one undercuts.
    """
    cdef Py_ssize_t n = len(cost), left = 0, right = -1, head = 0, tail = 0
    cdef const double* price = read_doubles(cost, n)
    cdef const double* low = read_doubles(lower, n)
    cdef const double* high = read_doubles(upper, n)
    cdef Arena memory = Arena.__new__(Arena)
    cdef Py_ssize_t* queue = memory.indices(n)
    cdef double level = 0.0, following
    p = zeros(n)
    cdef double* mass = write_doubles(p, n)
    while level < 1.0:
        while right < 0 or low[right] <= level:
            right += 1
            while tail > head and price[queue[tail - 1]] > price[right]:
                tail -= 1
            queue[tail], tail = right, tail + 1
        while high[left] <= level:
            left += 1
        while queue[head] < left:
            head += 1
        following = min(high[left], low[right])
        mass[queue[head]] += following - level
        level = following
    return p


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
