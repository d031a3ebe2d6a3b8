cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.simplex.lines cimport Line, Store

cdef enum:
    ACTIVE = -1  # in place of a step: not yet a pivot's row or column
    DROPPED = -2
    DEFERRED = -3


# The rows, or the columns, of the matrix that is being eliminated.
cdef struct Side:
    Py_ssize_t size
    Line* lines
    int* step  # at which each was eliminated
    int* count  # of active entries
    # Rings of the active lines of equal count; the ring for count k starts at node `size + k`.
    int* next
    int* previous


@cython.final
cdef class Elimination:
    cdef Store store
    cdef Side rows, columns
    cdef Py_ssize_t steps
    cdef Py_ssize_t dense_first, dense_last  # the longest run of steps on a dense remainder
    cdef double* pivot  # of each step
    cdef int* pivot_row
    cdef Line lower  # multipliers, at (row, step)
    cdef Line upper  # the pivots' rows, at (row, column)
    cdef double least_pivot, work
    cdef Py_ssize_t active_columns, active_entries
    cdef double* largest  # in each active column
    cdef double* multiplier  # by row; zero outside the pivot's column
    cdef int* seen

    cdef int eliminate(self, double least_pivot) except -1 nogil


cdef Elimination new_elimination(Py_ssize_t rows, Arena memory, Store store)
