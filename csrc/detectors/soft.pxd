cimport cython

from convexdet._core.detectors.risks cimport Risks


@cython.final
cdef class SoftDetector:
    cdef Risks risks
    cdef double* T
    cdef double* width  # for each outcome
    cdef double tau
    cdef double scale  # the sum of the widths
    cdef double softness  # the mean doubt, weighted by width
    cdef double doubtful  # the total doubt, which counts the outcomes that are undecided
    cdef double* work

    cdef void fit_widths(self, const double* multiplier) noexcept nogil
    cdef double decide(self, const double* multiplier) noexcept nogil


cdef SoftDetector new_soft_detector(Risks risks, double* T, double tau)
