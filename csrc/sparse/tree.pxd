cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.ordering.graph cimport Graph

cdef enum:
    NONE = -1


@cython.final
cdef class EliminationTree:
    cdef Arena memory
    cdef Graph graph
    cdef int size
    cdef int* order  # the node of each pivot
    cdef int* parent  # the first later pivot that it touches, or NONE
    cdef int* width  # the entries in its row of the factor, with the diagonal
    cdef readonly double entries, flops


cdef EliminationTree elimination_tree(Graph graph, const int* order)
cdef void rank_in_postorder(int size, const int* parent, int* first, int* rank) noexcept nogil
