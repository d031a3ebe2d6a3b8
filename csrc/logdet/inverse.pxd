# Square row-major matrices without padding. U is a Cholesky factor, as linalg.cholesky leaves it.

cdef double factor_log_det(Py_ssize_t n, const double* A, double* U) noexcept nogil
cdef void invert_factor(Py_ssize_t n, double* U, Py_ssize_t known, double* work) noexcept nogil
cdef void multiply(Py_ssize_t n, const double* A, const double* B, double* out) noexcept nogil
cdef void gather_submatrix(
    Py_ssize_t size, const int* index, const double* A, Py_ssize_t lda, double* out, Py_ssize_t ld
) noexcept nogil
