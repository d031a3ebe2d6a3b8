"""Hinges on single coefficients, gathered into one piecewise-linear function for each."""

from convexdet._core.fits.hinges cimport Hinge


cdef Pieces* new_pieces(Hinges hinges) except NULL:
    cdef Pieces* everything = <Pieces*>hinges.memory.allocate(hinges.width, sizeof(Pieces))
    cdef Py_ssize_t k
    for k in range(hinges.count):
        if hinges.items[k].normal != NULL or everything[hinges.items[k].variable].edges == MOST_EDGES:
            raise ValueError("these hinges do not separate into a few for each coefficient")
        add_hinge(everything + hinges.items[k].variable, hinges.items + k)
    return everything


cdef double fall(
    Py_ssize_t size, const Pieces* pieces, const double* start, const double* end, const double* gradient
) noexcept nogil:
    """From start to end, of all the coefficients' pieces plus a plane."""
    cdef Py_ssize_t j
    cdef double total = 0.0
    for j in range(size):
        if start[j] != end[j]:
            total -= rise(pieces + j, start[j], end[j], gradient[j])
    return total


cdef void add_hinge(Pieces* pieces, const Hinge* hinge) noexcept nogil:
    cdef int k, place = piece_of(pieces, hinge.position)
    if not is_on_edge(pieces, place, hinge.position):
        for k in range(pieces.edges, place, -1):
            pieces.edge[k], pieces.slope[k + 1] = pieces.edge[k - 1], pieces.slope[k]
        pieces.edge[place], pieces.slope[place + 1] = hinge.position, pieces.slope[place]
        pieces.edges += 1
    for k in range(pieces.edges + 1):
        pieces.slope[k] += hinge.left if k <= place else hinge.right
