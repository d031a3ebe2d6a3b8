"""Dense Cholesky factors A = U' S U, with S a diagonal of signs, and solves with them."""

from libc.math cimport INFINITY, sqrt

from convexdet._core.linalg.blas cimport gemm, gemv, gemv_transposed
from convexdet._core.linalg.vectors cimport axpy, scale

# Each diagonal entry grows by this fraction, which is what rounding may have taken from it. A pivot that
# falls under it all the same is noise.
cdef double PIVOT_ROUNDING = 1e-15

cdef enum:
    LEAF_ROWS = 8  # one register tile


cdef Py_ssize_t factor_rows(
    Py_ssize_t rows, Py_ssize_t width, double* A, Py_ssize_t ld, const double* sign, const double* floor
) noexcept nogil:
    """Overwrite the first ``rows`` rows of a symmetric matrix of order ``width`` with those of U.

    ``sign`` gives each pivot's sign, +1 or -1 (NULL: all +1). A pivot that is not above its ``floor`` (NULL:
    zero) is dropped: its row of U is zero with an infinite diagonal, so that solves return zero there.
    Returns the number dropped.
    """
    if rows <= LEAF_ROWS:
        return factor_leaf(rows, width, A, ld, sign, floor)
    cdef Py_ssize_t half = split(rows)
    cdef Py_ssize_t dropped = factor_rows(half, width, A, ld, sign, floor)
    cdef double* corner = A + half * ld + half
    gemm(
        True, False, rows - half, width - half, half, -1.0, A + half, ld, sign, A + half, ld, corner, ld, True
    )
    return dropped + factor_rows(
        rows - half, width - half, corner, ld,
        sign + half if sign != NULL else sign, floor + half if floor != NULL else floor,
    )


cdef inline Py_ssize_t split(Py_ssize_t rows) noexcept nogil:
    return (rows // 2 + LEAF_ROWS - 1) // LEAF_ROWS * LEAF_ROWS


cdef Py_ssize_t factor_leaf(
    Py_ssize_t rows, Py_ssize_t width, double* A, Py_ssize_t ld, const double* sign, const double* floor
) noexcept nogil:
    cdef Py_ssize_t i, k, dropped = 0
    cdef double[LEAF_ROWS] above
    cdef double pivot, own_sign
    cdef double* row
    for i in range(rows):
        row = A + i * ld + i
        for k in range(i):
            above[k] = A[k * ld + i] * sign[k] if sign != NULL else A[k * ld + i]
        gemv_transposed(i, width - i, -1.0, A + i, ld, above, row)
        own_sign = sign[i] if sign != NULL else 1.0
        pivot = own_sign * row[0]
        if pivot > (floor[i] if floor != NULL else 0.0):
            row[0] = sqrt(pivot)
        else:
            row[0] = INFINITY
            dropped += 1
        scale(width - i - 1, own_sign / row[0], row + 1)
    return dropped


cdef bint cholesky(Py_ssize_t n, double* A, Py_ssize_t ld) noexcept nogil:
    """Overwrite A with U, and say whether A was positive definite."""
    return factor_rows(n, n, A, ld, NULL, NULL) == 0


cdef Py_ssize_t factor_semidefinite(Py_ssize_t size, double* matrix, double* floor) noexcept nogil:
    """Factor a matrix that may be singular, and count the pivots dropped. ``floor`` is workspace."""
    cdef Py_ssize_t i
    for i in range(size):
        floor[i] = 0.5 * PIVOT_ROUNDING * matrix[i * size + i]
        matrix[i * size + i] *= 1.0 + PIVOT_ROUNDING
    return factor_rows(size, size, matrix, size, NULL, floor)


cdef void solve_upper(Py_ssize_t n, const double* U, Py_ssize_t ld, double* x) noexcept nogil:
    """x = inv(U) x."""
    cdef Py_ssize_t top, i, j, bottom = n
    cdef double value
    while bottom > 0:
        top = max(bottom - LEAF_ROWS, 0)
        if bottom < n:
            gemv(bottom - top, n - bottom, -1.0, U + top * ld + bottom, ld, x + bottom, x + top)
        for i in range(bottom - 1, top - 1, -1):
            value = x[i]
            for j in range(bottom - 1, i, -1):
                value -= U[i * ld + j] * x[j]
            x[i] = value * (1.0 / U[i * ld + i])  # the division then waits for no earlier row
        bottom = top


cdef void solve_upper_transposed(Py_ssize_t n, const double* U, Py_ssize_t ld, double* x) noexcept nogil:
    """x = inv(U') x."""
    cdef Py_ssize_t bottom, i, j, top = 0
    cdef double value
    while top < n:
        bottom = min(top + LEAF_ROWS, n)
        for i in range(top, bottom):
            value = x[i]
            for j in range(top, i):
                value -= U[j * ld + i] * x[j]
            x[i] = value * (1.0 / U[i * ld + i])
        if bottom < n:
            gemv_transposed(bottom - top, n - bottom, -1.0, U + top * ld + bottom, ld, x + top, x + bottom)
        top = bottom


cdef void cholesky_solve(Py_ssize_t n, const double* U, Py_ssize_t ld, double* x) noexcept nogil:
    """x = inv(U' U) x."""
    solve_upper_transposed(n, U, ld, x)
    solve_upper(n, U, ld, x)


cdef void solve_upper_transposed_block(
    Py_ssize_t n, Py_ssize_t width, const double* U, Py_ssize_t ld, double* B, Py_ssize_t ldb
) noexcept nogil:
    """B (n by width) = inv(U') B."""
    cdef Py_ssize_t i, k, half = split(n)
    if n <= LEAF_ROWS:
        for i in range(n):
            for k in range(i):
                axpy(width, -U[k * ld + i], B + k * ldb, B + i * ldb)
            scale(width, 1.0 / U[i * ld + i], B + i * ldb)
        return
    solve_upper_transposed_block(half, width, U, ld, B, ldb)
    gemm(True, False, n - half, width, half, -1.0, U + half, ld, NULL, B, ldb, B + half * ldb, ldb, False)
    solve_upper_transposed_block(n - half, width, U + half * ld + half, ld, B + half * ldb, ldb)
