from libc.stdint cimport uint64_t

from convexdet._core.base.memory cimport Arena


# A graph whose nodes and edges stand for so many of the original's.
cdef struct Level:
    int size
    int* start
    int* neighbor
    int* edge_weight  # NULL where all are one
    int* weight
    int* merged  # each node's number on the next coarser level


cdef int coarsen(Level* fine, Level* coarse, int heaviest, uint64_t* seed, Arena memory) except -1 nogil


cdef inline int random_below(int limit, uint64_t* seed) noexcept nogil:
    """Knuth's linear congruential generator: orderings are the same on every platform."""
    seed[0] = seed[0] * 6364136223846793005ULL + 1442695040888963407ULL
    return <int>((seed[0] >> 32) * limit >> 32)
