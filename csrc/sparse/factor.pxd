cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.ordering.graph cimport Graph
from convexdet._core.sparse.layout cimport Block, Layout, Update

cdef enum:
    LANES = 4  # tasks that can run at once, each with its own scratch


# What the threads share.
cdef struct Work:
    Block* blocks
    const Update* updates
    int block_count
    double* sign  # by pivot
    double* peak
    signed char* lane  # by block: the task that factors its subtree, or LANES for the top of the tree
    int* offsets[LANES]
    double* products[LANES]
    int dropped[LANES]
    int current, strips  # the block at the top whose columns the tasks share, and into how many strips


@cython.final
cdef class SparseFactor:
    cdef Arena memory
    cdef Graph graph
    cdef readonly Layout layout
    cdef Work work
    cdef double subtree_flops
    cdef double* inverse  # of each thin pivot, or zero where it was dropped
    cdef double* permuted
    cdef double* gathered

    cdef void reload(self) noexcept nogil
    cdef int factor(self, const double* diagonal) except -1 nogil
    cdef void solve(self, double* vector) noexcept nogil
