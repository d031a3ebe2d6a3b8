# Matrices are row-major, as in NumPy; ld is the distance between rows.

# C (m by n) += alpha op(A) diag(weights) op(B), with inner dimension k. `weights` may be NULL.
# With `upper`, only C's upper triangle is sure to be right, and what lies below it is scratch.
cdef void gemm(
    bint transpose_a, bint transpose_b, Py_ssize_t m, Py_ssize_t n, Py_ssize_t k, double alpha,
    const double* A, Py_ssize_t lda, const double* weights, const double* B, Py_ssize_t ldb,
    double* C, Py_ssize_t ldc, bint upper,
) noexcept nogil

# y (m) += alpha A x, and y (n) += alpha A' x, for A m by n.
cdef void gemv(
    Py_ssize_t m, Py_ssize_t n, double alpha, const double* A, Py_ssize_t lda, const double* x, double* y
) noexcept nogil
cdef void gemv_transposed(
    Py_ssize_t m, Py_ssize_t n, double alpha, const double* A, Py_ssize_t lda, const double* x, double* y
) noexcept nogil

# B (n by m) = A' for A m by n.
cdef void transpose(
    Py_ssize_t m, Py_ssize_t n, const double* A, Py_ssize_t lda, double* B, Py_ssize_t ldb
) noexcept nogil

# Complete the rows of a symmetric A (n by n), from row ``first`` on, from its upper triangle.
cdef void mirror(Py_ssize_t first, Py_ssize_t n, double* A, Py_ssize_t lda) noexcept nogil

# The address of a Fortran-style BLAS or LAPACK routine of SciPy's, which is imported on first need.
cdef void* scipy_routine(str library, str name) except NULL
