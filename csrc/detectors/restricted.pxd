cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.detectors.risks cimport Risks
from convexdet._core.model.program cimport Program, Solution
from convexdet._core.systems.blocks cimport BlockMatrix


# An outcome that has a choice to make, and its columns.
cdef struct Opening:
    Py_ssize_t outcome, base, first, end
    double scale


@cython.final
cdef class Restricted:
    cdef Arena memory
    cdef Risks risks
    cdef double* T
    cdef BlockMatrix A
    cdef Program program
    cdef Py_ssize_t count
    cdef Opening* openings
    cdef int* decision  # for each column
    cdef double* stretch  # the column's variable is this times the chance of its decision
    cdef double* lines  # of one outcome's choices

    cdef void open(self, Py_ssize_t outcome, const signed char* is_released) noexcept nogil
    cdef Status solve(self, double* multiplier, double* level, Monitor monitor) except RAISED


cdef Restricted new_restricted(Risks risks, double* T, Py_ssize_t outcomes, Py_ssize_t choices)
