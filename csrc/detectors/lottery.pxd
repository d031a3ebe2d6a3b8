from convexdet._core.detectors.soft cimport SoftDetector


cdef int draw_decisions(SoftDetector soft, const double* pair_rivalry, double* margin) except -1 nogil


cdef inline double spread(unsigned int k) noexcept nogil:
    """The fractional part of k times the golden ratio, kept off 0 and 1."""
    return (<int>(k * 2654435769U >> 1) + 0.5) / 2147483648.0
