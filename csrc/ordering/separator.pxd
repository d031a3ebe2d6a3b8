from libc.stdint cimport uint64_t

from convexdet._core.base.memory cimport Arena
from convexdet._core.ordering.coarsen cimport Level

cdef enum:
    SEPARATOR = 2  # the sides are 0 and 1


cdef signed char* find_separator(Level* graph, uint64_t seed, Arena memory) except NULL nogil
