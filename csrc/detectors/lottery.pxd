from convexdet._core.detectors.soft cimport SoftDetector


cdef int draw_decisions(SoftDetector soft, const double* pair_rivalry, double* margin) except -1 nogil
