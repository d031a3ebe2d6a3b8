"""The linear space  S(x) = sum x_k B_k  of symmetric matrices in which the precision matrix lies."""

cimport cython

from convexdet._core.base.arrays cimport read_doubles, read_ints, write_doubles
from convexdet._core.base.parallel cimport parallel_for
from convexdet._core.linalg.blas cimport gemm, gemv, gemv_transposed
from convexdet._core.linalg.vectors cimport clear, dot
from convexdet._core.logdet.inverse cimport multiply

import numpy as np

cdef enum:
    BATCH = 24  # basis matrices whose rows of the Hessian come from one product
    LONG_SUM = 16  # from this length on, a vector kernel repays its call


cdef class Structure:
    """``size`` matrices B_k of order ``n``."""

    cdef void expand(self, const double* x, double* S) noexcept nogil:
        """S = S(x)."""

    cdef void contract(self, double alpha, const double* M, double* out) noexcept nogil:
        """out_k += alpha tr(B_k M). M need not be symmetric."""

    cdef Py_ssize_t workspace(self, Py_ssize_t count) noexcept nogil:
        """The length of ``work`` in ``add_curvature``."""
        return 0

    cdef void add_curvature(
        self, Py_ssize_t count, const double* pairs, double* H, Py_ssize_t ld, double* work
    ) noexcept nogil:
        """H_kl += tr(B_k Z B_l V) for k <= l, for each of ``count`` pairs (Z, V) of symmetric matrices."""

    def matrix(self, x):
        """S(x)."""
        S = np.empty((self.n, self.n))
        self.expand(read_doubles(x, self.size), write_doubles(S, -1))
        return S

    def traces(self, M):
        """tr(B_k M) for each k."""
        out, M = np.zeros(self.size), np.ascontiguousarray(M)
        self.contract(1.0, read_doubles(M, self.n * self.n), write_doubles(out, -1))
        return out


cdef struct Curvature:
    Py_ssize_t n, size, depth, ld
    const int* row
    const int* column
    const double* straight  # [i, k] holds Z[i, k], V[i, k] of each pair
    const double* swapped  # V[i, k], Z[i, k]
    double* H


@cython.final
cdef class Entries(Structure):
    """B_k = e_i e_j' + e_j e_i' for each i <= j where ``free`` is true; so x_k is half a diagonal entry."""

    cdef object rows, columns
    cdef const int* row
    cdef const int* column

    def __init__(self, free):
        self.rows, self.columns = [index.astype(np.intc) for index in np.nonzero(np.triu(free))]
        self.n, self.size = len(free), len(self.rows)
        self.row, self.column = read_ints(self.rows, -1), read_ints(self.columns, -1)

    cdef void expand(self, const double* x, double* S) noexcept nogil:
        cdef Py_ssize_t k, n = self.n
        clear(n * n, S)
        for k in range(self.size):
            S[self.row[k] * n + self.column[k]] += x[k]
            S[self.column[k] * n + self.row[k]] += x[k]

    cdef void contract(self, double alpha, const double* M, double* out) noexcept nogil:
        cdef Py_ssize_t k, n = self.n
        for k in range(self.size):
            out[k] += alpha * (M[self.row[k] * n + self.column[k]] + M[self.column[k] * n + self.row[k]])

    cdef Py_ssize_t workspace(self, Py_ssize_t count) noexcept nogil:
        return 4 * count * self.n * self.n

    cdef void add_curvature(
        self, Py_ssize_t count, const double* pairs, double* H, Py_ssize_t ld, double* work
    ) noexcept nogil:
        cdef Py_ssize_t entry, m, area = self.n * self.n, depth = 2 * count
        cdef double* swapped = work + area * depth
        for entry in range(area):
            for m in range(depth):
                work[entry * depth + m] = swapped[entry * depth + (m ^ 1)] = pairs[m * area + entry]
        cdef Curvature task = Curvature(self.n, self.size, depth, ld, self.row, self.column, work, swapped, H)
        parallel_for(add_curvature_row, &task, self.size, 2.0 * self.size * self.size * depth)


cdef void add_curvature_row(void* context, Py_ssize_t a) noexcept nogil:
    """For entries (i, j) and (k, m) the trace is  Z_ik V_jm + V_ik Z_jm + Z_im V_jk + V_im Z_jk."""
    cdef Curvature* c = <Curvature*>context
    cdef Py_ssize_t b, k, m, depth = c.depth
    cdef const double* i = c.straight + c.row[a] * c.n * depth
    cdef const double* j = c.swapped + c.column[a] * c.n * depth
    for b in range(a, c.size):
        k, m = c.row[b] * depth, c.column[b] * depth
        c.H[a * c.ld + b] += paired_dot(depth, i + k, j + m) + paired_dot(depth, i + m, j + k)


cdef inline double paired_dot(Py_ssize_t size, const double* x, const double* y) noexcept nogil:
    cdef Py_ssize_t m = 0
    cdef double even = 0.0, odd = 0.0
    if size >= LONG_SUM:
        return dot(size, x, y)
    while m < size:
        even += x[m] * y[m]
        odd += x[m + 1] * y[m + 1]
        m += 2
    return even + odd


@cython.final
cdef class Basis(Structure):
    """Any independent symmetric matrices, stacked along the first axis."""

    cdef object matrices
    cdef const double* B

    def __init__(self, matrices):
        self.matrices, self.B = matrices, read_doubles(matrices, -1)
        self.size, self.n = matrices.shape[:2]

    cdef void expand(self, const double* x, double* S) noexcept nogil:
        clear(self.n * self.n, S)
        gemv_transposed(self.size, self.n * self.n, 1.0, self.B, self.n * self.n, x, S)

    cdef void contract(self, double alpha, const double* M, double* out) noexcept nogil:
        gemv(self.size, self.n * self.n, alpha, self.B, self.n * self.n, M, out)

    cdef Py_ssize_t workspace(self, Py_ssize_t count) noexcept nogil:
        return (BATCH + 1) * self.n * self.n

    cdef void add_curvature(
        self, Py_ssize_t count, const double* pairs, double* H, Py_ssize_t ld, double* work
    ) noexcept nogil:
        cdef Py_ssize_t k, m, width, first = 0, n = self.n, area = self.n * self.n
        cdef double* images = work + area  # the sum of Z B_k V, for each k of a batch
        while first < self.size:
            width = min(BATCH, self.size - first)
            clear(width * area, images)
            for k in range(width):
                for m in range(count):
                    multiply(n, pairs + 2 * m * area, self.B + (first + k) * area, work)
                    gemm(
                        False, False, n, n, n, 1.0, work, n, NULL, pairs + (2 * m + 1) * area, n,
                        images + k * area, n, False,
                    )
            gemm(
                False, True, first + width, width, area, 1.0, self.B, area, NULL, images, area, H + first, ld,
                False,
            )
            first += width
