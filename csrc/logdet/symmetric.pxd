cdef void rescale(Py_ssize_t n, const double* A, const double* factor, double* out) noexcept nogil
