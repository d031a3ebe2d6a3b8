"""Passes over the functions whose expectations are limited. A row is (values, lower, upper)."""

from libc.math cimport INFINITY, fabs

from convexdet._core.base.arrays cimport read_doubles, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.base.parallel cimport parallel_for
from convexdet._core.linalg.matrix cimport DenseMatrix, new_dense
from convexdet._core.linalg.simd cimport Source, Target, larger, vectorized
from convexdet._core.linalg.vectors cimport clear, dot, dot_abs, fill, maximum, minimum, power_of_two
from convexdet._core.model.program cimport Program, new_program

from numpy import empty

cdef double LOOSE = 64.0  # a limit within this factor of its function's range is no reason to rescale
cdef double TINIEST = 1e-15  # a limit that is a smaller share of the range would make the other rows vanish
cdef double SLIM = 1e-6  # of a function's size: a limit this near an end of its range is about tiny masses
cdef double ROUNDING = 1e-14  # of a sum of products with probabilities, relative to its terms
cdef double SPECK = 1e-2  # times that, a misplaced probability too small to change a sum of 1
cdef double FLOPS_PER_ENTRY = 8.0  # fetching an entry takes as long as this many

cdef struct Mean:
    Py_ssize_t size
    const double* f
    const double* p
    double value

cdef struct Extent:
    double least, most
    double origin  # takes an offset out of a function, and leaves the zeros of one that has none
    double size  # the farthest distance from it


def state_expectations(rows, Py_ssize_t n):
    """The sum, then each function without its offset, scaled to entries of at most 1.

    A function of one sign whose limit is far smaller, such as a high power, is scaled by that limit instead.
    Its large entries then mark points that can hold little mass. Returns the matrix, the rows' limits and
    units, and a point of the right magnitude.
    """
    cdef Py_ssize_t r, count = len(rows) + 1
    block = empty((count, n)), empty(count), empty(count), empty(count), empty(n)
    cdef double* A = write_doubles(block[0], count * n)
    cdef double* lower = write_doubles(block[1], count)
    cdef double* upper = write_doubles(block[2], count)
    cdef double* unit = write_doubles(block[3], count)
    cdef double* guess = write_doubles(block[4], n)
    state_rows(rows, n, A, lower, upper, unit)
    fill(n, 1.0, guess)
    for r in range(1, count):
        raise_to_sizes(n, A + r * n, guess)
    for r in range(n):
        guess[r] = 1.0 / n / guess[r]
    return block


def plain_program(rows, Py_ssize_t n):
    """The same rows as a program without costs, or None if a limit is about tiny masses or none."""
    cdef DenseMatrix A = new_dense(len(rows) + 1, n)
    cdef Program program = new_program(A)
    clear(n, program.lower)
    cdef double* unit = program.memory.doubles(A.rows)
    return program if state_rows(rows, n, A.entries, program.lower + n, program.upper + n, unit) else None


def expectations_hold(rows, p, double tol):
    """Whether p complies, to within the tolerance on each function's scale under p."""
    cdef Py_ssize_t r, n = len(p)
    cdef const double* mass = read_doubles(p, n)
    cdef Arena memory = Arena.__new__(Arena)
    cdef Mean* means = <Mean*>memory.allocate(len(rows), sizeof(Mean))
    cdef double* moved = NULL
    cdef const double* f
    cdef double low, high, mean, slack
    cdef Extent extent
    for r in range(len(rows)):
        means[r] = Mean(n, read_doubles(rows[r][0], n), mass, 0.0)
    parallel_for(take_mean, means, len(rows), FLOPS_PER_ENTRY * n * len(rows))
    for r in range(len(rows)):
        _, low, high = rows[r]
        if low <= means[r].value <= high:
            continue
        f, moved = means[r].f, moved if moved != NULL else memory.doubles(n)
        extent = extent_of(n, f)
        move_and_scale(n, f, extent.origin, 1.0, moved)
        mean, slack = dot(n, moved, mass), tol * dot_abs(n, moved, mass)
        nonzero_sizes(n, extent.size, moved)
        slack += tol * minimum(n, moved) + ROUNDING * (fabs(extent.origin) + SPECK * extent.size)
        if not low - extent.origin - slack <= mean <= high - extent.origin + slack:
            return False
    return True


cdef void take_mean(void* means, Py_ssize_t r) noexcept nogil:
    cdef Mean* mean = <Mean*>means + r
    mean.value = dot(mean.size, mean.f, mean.p)


def expectation(values, p):
    """Σ p values, the same for any number of threads."""
    cdef Py_ssize_t n = len(p)
    return dot(n, read_doubles(values, n), read_doubles(p, n))


def as_cost(values):
    """A function without its offset and scaled to entries of at most 1, and its unit."""
    cdef Py_ssize_t n = len(values)
    cdef const double* f = read_doubles(values, n)
    cdef Extent extent = extent_of(n, f)
    cdef double unit = power_of_two(extent.size)
    cost = empty(n)
    move_and_scale(n, f, extent.origin, unit, write_doubles(cost, n))
    return cost, unit


cdef bint state_rows(rows, Py_ssize_t n, double* A, double* lower, double* upper, double* unit) except -1:
    """Says whether no limit is about tiny masses or none."""
    cdef Py_ssize_t r
    cdef const double* f
    cdef double low, high, slim
    cdef Extent extent
    cdef bint is_plain = True
    fill(n, 1.0, A)
    lower[0] = upper[0] = unit[0] = 1.0
    for r in range(1, len(rows) + 1):
        values, low, high = rows[r - 1]
        f = read_doubles(values, n)
        extent = extent_of(n, f)
        low, high = within_reach(low, extent.most, 1.0), within_reach(high, extent.least, -1.0)
        unit[r] = row_unit(extent, low, high)
        move_and_scale(n, f, extent.origin, unit[r], A + r * n)
        lower[r], upper[r] = (low - extent.origin) / unit[r], (high - extent.origin) / unit[r]
        if lower[r] < upper[r]:
            lower[r] = -INFINITY if low <= extent.least else lower[r]
            upper[r] = INFINITY if high >= extent.most else upper[r]
        slim = SLIM * unit[r]
        is_plain &= unit[r] >= extent.size and high - extent.least > slim and extent.most - low > slim
        is_plain &= not (0.0 < low - extent.least < slim or 0.0 < extent.most - high < slim)
    return is_plain


cdef Extent extent_of(Py_ssize_t n, const double* f) noexcept:
    cdef double least = minimum(n, f), most = maximum(n, f), origin = min(max(least, 0.0), most)
    return Extent(least, most, origin, max(most - origin, origin - least))


cdef double within_reach(double limit, double end, double outward) noexcept:
    """A limit that lies past its function's far end by rounding alone means that end."""
    return end if 0.0 < outward * (limit - end) <= ROUNDING * fabs(end) else limit


cdef double row_unit(Extent extent, double lower, double upper) noexcept:
    cdef double reach = INFINITY
    if extent.least >= 0.0:
        reach = upper - extent.origin
    elif extent.most <= 0.0:
        reach = extent.origin - lower
    return power_of_two(min(extent.size, LOOSE * reach) if reach > TINIEST * extent.size else extent.size)


cdef vectorized move_and_scale(Py_ssize_t n, Source f, double origin, double unit, Target out) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n):
        out[k] = (f[k] - origin) / unit


cdef vectorized raise_to_sizes(Py_ssize_t n, Source f, Target largest) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n):
        largest[k] = larger(largest[k], fabs(f[k]))


cdef vectorized nonzero_sizes(Py_ssize_t n, double for_zero, Target f) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n):
        f[k] = fabs(f[k]) if f[k] != 0.0 else for_zero
