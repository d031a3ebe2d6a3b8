cimport cython

from convexdet._core.detectors.risks cimport Risks
from convexdet._core.detectors.soft cimport SoftDetector


# The systematic sample of one pair of decisions.
cdef struct Draw:
    double stride, credit


@cython.final
cdef class Curvature:
    cdef Risks risks
    cdef SoftDetector soft
    cdef double* rivalry  # m by m, below the diagonal
    cdef Draw* draws  # likewise
    cdef double* weighted  # width times chance, for a batch and one decision
    cdef double* other_line
    cdef double* lines  # the terms that wait to be added
    cdef double* line_weight
    cdef Py_ssize_t count

    cdef void estimate(self, double negligible, double* hessian) noexcept nogil


cdef Curvature new_curvature(SoftDetector soft)
