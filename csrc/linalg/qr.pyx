"""The triangle of a tall matrix, a block of rows at a time, and the rank that it reveals."""

from libc.math cimport copysign, fabs, hypot, sqrt

from convexdet._core.linalg.cholesky cimport solve_upper
from convexdet._core.linalg.vectors cimport axpy, copy, dot


cdef void append_rows(Py_ssize_t n, double* R, Py_ssize_t ld, Py_ssize_t count, double* X) noexcept nogil:
    """Make R the triangle of itself over ``count`` more rows, given transposed in X, which is destroyed."""
    cdef Py_ssize_t j, k
    cdef double squares, diagonal, head, share
    for j in range(n):
        squares = dot(count, X + j * count, X + j * count)
        if squares == 0.0:
            continue
        # The reflection along (head, X[j]) turns column j into (diagonal, 0).
        diagonal = -copysign(sqrt(squares + R[j * ld + j] * R[j * ld + j]), R[j * ld + j])
        head, R[j * ld + j] = R[j * ld + j] - diagonal, diagonal
        for k in range(j + 1, n):
            share = (head * R[j * ld + k] + dot(count, X + j * count, X + k * count)) / (head * diagonal)
            R[j * ld + k] += share * head
            axpy(count, share, X + j * count, X + k * count)


cdef Py_ssize_t keep_independent(
    Py_ssize_t n, double* R, Py_ssize_t ld, const double* noise, Py_ssize_t* kept, double* work
) noexcept nogil:
    """Delete each column that earlier ones explain to within their ``noise``, a norm for each column.

    Lists the others in ``kept``, leaves their triangle in R, and returns how many they are.
    """
    cdef Py_ssize_t i, j, rank = 0
    cdef double explained_noise
    for j in range(n):
        for i in range(rank):
            work[i] = R[i * ld + rank]
        solve_upper(rank, R, ld, work)
        explained_noise = noise[j]
        for i in range(rank):
            explained_noise += fabs(work[i]) * noise[kept[i]]
        if fabs(R[rank * ld + rank]) > explained_noise:
            kept[rank] = j
            rank += 1
        else:
            delete_column(rank + n - j, R, ld, rank)
    return rank


cdef void delete_column(Py_ssize_t n, double* R, Py_ssize_t ld, Py_ssize_t column) noexcept nogil:
    """Close the gap, and rotate away the entries that then lie under the diagonal."""
    cdef Py_ssize_t i, k
    cdef double length, cosine, sine
    cdef double* upper
    cdef double* lower
    for i in range(n):
        copy(n - column - 1, R + i * ld + column + 1, R + i * ld + column)
    for i in range(column, n - 1):
        upper, lower = R + i * ld, R + (i + 1) * ld
        length = hypot(upper[i], lower[i])
        if length > 0.0:
            cosine, sine = upper[i] / length, lower[i] / length
            for k in range(i, n - 1):
                upper[k], lower[k] = cosine * upper[k] + sine * lower[k], cosine * lower[k] - sine * upper[k]
            lower[i] = 0.0
