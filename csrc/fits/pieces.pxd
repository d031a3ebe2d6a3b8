from libc.math cimport INFINITY

cdef enum:
    MOST_EDGES = 4  # a dead zone's two kinks, and two bounds

# The sum of one coefficient's hinges: slope[k] holds between edge[k - 1] and edge[k].
cdef struct Pieces:
    int edges
    double[MOST_EDGES] edge
    double[MOST_EDGES + 1] slope


cdef inline int piece_of(const Pieces* pieces, double x) noexcept nogil:
    """The piece that holds x, or that ends at it."""
    cdef int k = 0
    while k < pieces.edges and pieces.edge[k] < x:
        k += 1
    return k


cdef inline bint is_on_edge(const Pieces* pieces, int k, double x) noexcept nogil:
    return k < pieces.edges and pieces.edge[k] == x


cdef inline int place_of(const Pieces* pieces, double x) noexcept nogil:
    """A number for each piece and each edge."""
    cdef int k = piece_of(pieces, x)
    return 2 * k + is_on_edge(pieces, k, x)


cdef inline double piece_start(const Pieces* pieces, int k) noexcept nogil:
    return pieces.edge[k - 1] if k > 0 else -INFINITY


cdef inline double piece_end(const Pieces* pieces, int k) noexcept nogil:
    return pieces.edge[k] if k < pieces.edges else INFINITY


cdef inline double least_slope(const Pieces* pieces, double x, double gradient) noexcept nogil:
    """The slope nearest to zero, at x, of the pieces plus a smooth function with this gradient."""
    cdef int k = piece_of(pieces, x)
    return max(gradient + pieces.slope[k], min(gradient + pieces.slope[k + is_on_edge(pieces, k, x)], 0.0))


cdef inline double least_point(
    const Pieces* pieces, double x, double gradient, double curvature
) noexcept nogil:
    """Where the pieces plus the parabola with this gradient and curvature at x are least."""
    cdef int k = 0
    while k < pieces.edges and x - (gradient + pieces.slope[k]) / curvature >= pieces.edge[k]:
        k += 1
    return max(x - (gradient + pieces.slope[k]) / curvature, piece_start(pieces, k))


cdef inline double rise(const Pieces* pieces, double start, double end, double gradient) noexcept nogil:
    """The change from start to end of the pieces plus a line."""
    cdef int k
    cdef double low, high, length, total = 0.0
    for k in range(pieces.edges + 1):
        low, high = piece_start(pieces, k), piece_end(pieces, k)
        length = min(max(end, low), high) - min(max(start, low), high)
        if length != 0.0:
            total += (gradient + pieces.slope[k]) * length
    return total


cdef inline double fall(
    Py_ssize_t size, const Pieces* pieces, const double* start, const double* end, const double* gradient
) noexcept nogil:
    """From start to end, of all the coefficients' pieces plus a plane."""
    cdef Py_ssize_t j
    cdef double total = 0.0
    for j in range(size):
        if start[j] != end[j]:
            total -= rise(pieces + j, start[j], end[j], gradient[j])
    return total
