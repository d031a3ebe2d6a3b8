# Row-major upper storage throughout; what lies below the diagonal is scratch.

cdef Py_ssize_t factor_rows(
    Py_ssize_t rows, Py_ssize_t width, double* A, Py_ssize_t ld, const double* sign, const double* floor
) noexcept nogil
cdef bint cholesky(Py_ssize_t n, double* A, Py_ssize_t ld) noexcept nogil
cdef Py_ssize_t factor_semidefinite(Py_ssize_t size, double* matrix, double* floor) noexcept nogil

cdef void solve_upper(Py_ssize_t n, const double* U, Py_ssize_t ld, double* x) noexcept nogil
cdef void solve_upper_transposed(Py_ssize_t n, const double* U, Py_ssize_t ld, double* x) noexcept nogil
cdef void cholesky_solve(Py_ssize_t n, const double* U, Py_ssize_t ld, double* x) noexcept nogil
cdef void solve_upper_transposed_block(
    Py_ssize_t n, Py_ssize_t width, const double* U, Py_ssize_t ld, double* B, Py_ssize_t ldb
) noexcept nogil
