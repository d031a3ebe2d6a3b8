from convexdet._core.sparse.layout cimport Layout


cdef void substitute(
    Layout layout, const double* inverse, const double* sign, double* x, double* gathered
) noexcept nogil
