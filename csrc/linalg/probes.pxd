from convexdet._core.linalg.matrix cimport DenseMatrix


cdef double probed_median(Py_ssize_t rows, const double* column, Py_ssize_t stride) noexcept nogil
cdef bint has_offsets(DenseMatrix A) noexcept
cdef Py_ssize_t constant_column(Py_ssize_t rows, Py_ssize_t p, const double* entries) noexcept nogil
