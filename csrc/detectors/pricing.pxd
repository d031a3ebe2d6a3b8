cimport cython

from convexdet._core.detectors.risks cimport Risks


# For each outcome of a batch.
cdef struct Summary:
    double* least  # score
    double* excess  # of T's mean score over that
    double* least_open  # the least excess of a choice that T takes or that is released
    double* magnitude  # T's mean


@cython.final
cdef class Pricing:
    cdef Risks risks
    cdef const double* T
    cdef const double* multiplier
    cdef const signed char* is_released
    cdef Summary summary
    cdef double excess, least_total  # the summary's sums over all outcomes

    cdef void take_best(self, double* T) noexcept nogil
    cdef void price(self, double* margin) noexcept nogil
    cdef Py_ssize_t bar_costly(self, double least_mass, signed char* is_barred) noexcept nogil


cdef Pricing new_pricing(
    Risks risks, const double* T, const double* multiplier, const signed char* is_released
)
