cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.sparse.tree cimport EliminationTree

ctypedef unsigned int Place  # of an entry among the factor's values

cdef enum:
    BLOCK_ROWS = 256  # a taller supernode is cut up, so that little of its unused triangle is stored
    OVERRUN = 8  # vector loops read this far past the end of a row


# A dense row-major piece of U. Its first `rows` columns are its own pivots, from `first` on.
cdef struct Block:
    int first, rows, width
    int parent
    int first_update, updates
    int* columns
    double* values
    double flops  # of the updates that it receives


# The columns from `begin` to `end` of the source block are pivots of the block that receives this update.
cdef struct Update:
    int source, begin, end


@cython.final
cdef class Layout:
    cdef Arena memory
    cdef int size, thin, leaves, block_count
    cdef int* order  # the node of each pivot
    cdef readonly Py_ssize_t stored
    cdef double* values
    cdef Place* diagonal  # of each pivot

    # Thin pivot k has the columns and values from start[k] to start[k + 1], its diagonal first.
    cdef int* start
    cdef int* columns
    cdef Place* targets  # for each thin pivot, and each pair i <= j of its later columns: the place of (i, j)

    cdef Block* blocks
    cdef Update* updates

    # Each matrix entry's place and edge. The first lie in thin leaves, which no update changes.
    cdef Py_ssize_t entry_count, leaf_entries
    cdef Place* entry_place
    cdef int* entry_edge


cdef Layout lay_out_factor(EliminationTree tree, int positive)
