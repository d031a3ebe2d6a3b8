from convexdet._core.model.program cimport Program


cdef double share_needed(Program program, const double* y, double violation, double tol) noexcept nogil
cdef double give_way(Program program, const double* y, double share, double tol) noexcept nogil
