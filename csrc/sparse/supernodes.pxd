cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.sparse.tree cimport EliminationTree

cdef enum:
    THIN_WIDTH = 14  # up to here, a list of the places that a row updates is small, and beats finding them


@cython.final
cdef class Supernodes:
    cdef Arena memory
    cdef int count
    cdef int thin, leaves  # the first supernodes are thin single pivots, and the first of those have no child
    cdef int* order  # the node of each pivot
    cdef int* first  # supernode s has the pivots from first[s] to first[s + 1]
    cdef int* width  # of its first row; a bound until the columns are listed
    cdef int* parent


cdef Supernodes find_supernodes(EliminationTree tree, int positive)
