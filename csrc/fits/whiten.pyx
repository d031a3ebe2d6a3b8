"""Roots of covariances and of the Gram matrices of wide data, and solutions of least norm."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs

from convexdet._core.base.arrays cimport new_array, read_doubles, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.linalg.blas cimport gemm, gemv, gemv_transposed
from convexdet._core.linalg.cholesky cimport (
    cholesky_solve,
    factor_rows,
    solve_upper,
    solve_upper_transposed,
    solve_upper_transposed_block,
)
from convexdet._core.linalg.matrix cimport SparseMatrix, as_core_matrix
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, dot_abs, max_abs, multiply_entries, scale
from convexdet._core.terms.term cimport Parameter, Term, entry, parameter

import numpy as np

cdef double LOST_PIVOT = 16 * DBL_EPSILON  # of its diagonal entry
cdef double REFINABLE_PIVOT = 1e-10  # likewise: each refinement then gains several digits
cdef double SOLVED = 4 * DBL_EPSILON  # a residual under this share of the terms that it sums is rounding
cdef int MOST_REFINEMENTS = 5
cdef int MOST_CONJUGATE_STEPS = 300  # more would show a condition at which a factor is the surer way
cdef double BEYOND = 1e-3  # times tol, since the error is the residual times that condition


@cython.final
cdef class Correlated(Term):
    """|inv(root') (v - center)|^2 / 2, a Gaussian prior. Only its curvature suffers from the inversion."""

    cdef tuple owners
    cdef const double* root
    cdef const double* diagonal
    cdef Parameter center

    def __init__(self, root, center):
        cdef Py_ssize_t n = len(root)
        inverse, precision = whiten(root, np.identity(n)), np.zeros((n, n))
        cdef const double* rows = read_doubles(inverse, n * n)
        gemm(True, False, n, n, n, 1.0, rows, n, NULL, rows, n, write_doubles(precision, n * n), n, True)
        diagonal = precision.diagonal().copy()
        self.owners, self.count, self.is_quadratic = (root, center, precision, diagonal), n, True
        self.root, self.center = read_doubles(root, n * n), parameter(center, n)
        self.coupling, self.diagonal = read_doubles(precision, n * n), read_doubles(diagonal, n)

    cdef int evaluate(
        self, Py_ssize_t first, Py_ssize_t size, const double* point, double* value, double* slope,
        double* curvature,
    ) except -1 nogil:
        cdef Py_ssize_t k
        for k in range(size):
            slope[k] = point[k] - entry(self.center, k)
        solve_upper_transposed(size, self.root, size, slope)
        multiply_entries(size, slope, slope, value)
        scale(size, 0.5, value)
        solve_upper(size, self.root, size, slope)
        copy(size, self.diagonal, curvature)
        return 0


def cholesky_root(cov):
    """The upper triangular U with cov = U' U."""
    root = cov.copy()
    order = factor(len(root), write_doubles(root, len(root) ** 2), LOST_PIVOT) + 1
    if order <= len(root):
        raise ValueError(f"cov must be positive definite, but cov[:{order}, :{order}] is not")
    return root


def row_root(A, double least_pivot):
    """The U with A A' = U' U, or None if some pivot is under this share of its diagonal entry."""
    cdef Py_ssize_t n = A.shape[0], p = A.shape[1]
    root = np.zeros((n, n))
    cdef const double* rows = read_doubles(A, n * p)
    cdef double* entries = write_doubles(root, n * n)
    with nogil:
        gemm(False, True, n, n, p, 1.0, rows, p, NULL, rows, p, entries, n, True)
    return root if factor(n, entries, least_pivot) == n else None


cdef Py_ssize_t factor(Py_ssize_t n, double* matrix, double least_pivot) except -1:
    """Overwrite a symmetric matrix with its root, and return the number of rows before a lost pivot."""
    cdef Arena memory = Arena.__new__(Arena)
    cdef double* floor = memory.doubles(n)
    cdef Py_ssize_t i
    with nogil:
        for i in range(n):
            floor[i] = least_pivot * fabs(matrix[i * n + i])
        factor_rows(n, n, matrix, n, NULL, floor)
    for i in range(n):
        clear(i, matrix + i * n)
        if not matrix[i * n + i] < INFINITY:
            return i
    return n


def least_norm(A, y, Monitor monitor not None):
    """The x of least norm with A x = y, or None if the rows are too nearly dependent for a Gram matrix."""
    cdef Py_ssize_t i, n = A.shape[0], p = A.shape[1]
    upper = row_root(A, REFINABLE_PIVOT) if n <= p else None
    if upper is None:
        return None
    cdef Arena memory = Arena.__new__(Arena)
    cdef const double* rows = read_doubles(A, n * p)
    cdef const double* target = read_doubles(y, n)
    cdef const double* root = read_doubles(upper, n * n)
    cdef double* work = memory.doubles(n)
    cdef double* x = memory.doubles(p)
    monitor.factorizations += 1
    copy(n, target, work)
    for _ in range(MOST_REFINEMENTS):
        cholesky_solve(n, root, n, work)
        gemv_transposed(n, p, 1.0, rows, p, work, x)
        copy(n, target, work)
        gemv(n, p, -1.0, rows, p, x, work)
        for i in range(n):
            if not fabs(work[i]) <= SOLVED * dot_abs(p, rows + i * p, x) < INFINITY:
                break
        else:
            monitor.primal_residual = max_abs(n, work)
            return new_array(x, p)
    return None


def sparse_least_norm(A, y, Monitor monitor not None):
    """The same by Craig's conjugate gradients, with the rows scaled alike; or None if they are slow."""
    cdef SparseMatrix matrix = as_core_matrix(A)
    cdef Py_ssize_t i, n = matrix.rows, p = matrix.columns
    cdef Arena memory = Arena.__new__(Arena)
    cdef double* weight = memory.doubles(n)
    cdef double* residual = memory.doubles(n)
    cdef double* work = memory.doubles(n)
    cdef double* x = memory.doubles(p)
    cdef double* direction = memory.doubles(p)
    cdef double* gradient = memory.doubles(p)
    cdef const double* row
    cdef double step, squares = INFINITY, last, goal = 0.0
    for i in range(n):
        row = matrix.by_row.value + matrix.by_row.start[i]
        weight[i] = 1.0 / dot(matrix.by_row.start[i + 1] - matrix.by_row.start[i], row, row)
        if not 0.0 < weight[i] < INFINITY:
            return None
    copy(n, read_doubles(y, n), residual)
    for _ in range(MOST_CONJUGATE_STEPS):
        multiply_entries(n, weight, residual, work)
        last, squares = squares, dot(n, work, residual)
        goal = goal or (BEYOND * monitor.tol) ** 2 * squares
        if not 0.0 < goal < INFINITY:
            break
        if squares <= goal:
            monitor.primal_residual = max_abs(n, residual)
            return new_array(x, p)
        if not squares < INFINITY or monitor.step():
            break
        with nogil:
            matrix.multiply_transposed(work, gradient)
            scale(p, squares / last, direction)
            axpy(p, 1.0, gradient, direction)
            step = squares / dot(p, direction, direction)
            axpy(p, step, direction, x)
            matrix.multiply(direction, work)
            axpy(n, -step, work, residual)
    return None


def back_substitute(root, vector):
    """inv(root) vector."""
    result = vector.copy()
    solve_upper(len(root), read_doubles(root, len(root) ** 2), len(root), write_doubles(result, len(root)))
    return result


def whiten(root, values):
    """inv(root') values, for a vector or a matrix."""
    result = np.array(values, dtype=float, order="C")
    cdef Py_ssize_t n = len(root), width = result.size // max(n, 1)
    cdef const double* U = read_doubles(root, n * n)
    cdef double* entries = write_doubles(result, n * width)
    with nogil:
        if width == 1:
            solve_upper_transposed(n, U, n, entries)
        else:
            solve_upper_transposed_block(n, width, U, n, entries, width)
    return result
