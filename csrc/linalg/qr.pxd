# R is the upper triangle of a QR factorization, row-major with leading dimension ld. Q is never formed.

cdef void append_rows(Py_ssize_t n, double* R, Py_ssize_t ld, Py_ssize_t count, double* X) noexcept nogil
cdef Py_ssize_t keep_independent(
    Py_ssize_t n, double* R, Py_ssize_t ld, const double* noise, Py_ssize_t* kept, double* work
) noexcept nogil
