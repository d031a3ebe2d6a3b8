"""A linear matrix inequality on the precision matrix."""

cimport cython

from convexdet._core.base.arrays cimport read_doubles
from convexdet._core.linalg.blas cimport gemm, gemv, gemv_transposed, mirror
from convexdet._core.linalg.cholesky cimport solve_upper_transposed_block
from convexdet._core.linalg.vectors cimport clear, copy, scale
from convexdet._core.logdet.cone cimport Cone
from convexdet._core.logdet.inverse cimport factor_log_det, invert_factor, multiply
from convexdet._core.logdet.structure cimport Structure


@cython.final
cdef class MatrixCone(Cone):
    """F(x) = sum x_e C_e + sign T' S(rest of x) T > 0, for the leading entries x_e. T = None means I."""

    cdef Structure structure
    cdef object arrays
    cdef Py_ssize_t leading
    cdef double sign
    cdef const double* C
    cdef const double* T
    cdef double* full  # of order n, like S
    cdef double* half

    def __init__(self, Structure structure, C, double sign, T):
        cdef Py_ssize_t n = structure.n, order = C.shape[1]
        self.structure, self.arrays, self.leading, self.sign = structure, (C, T), len(C), sign
        self.C = read_doubles(C, -1)
        if T is not None:
            self.T = read_doubles(T, n * order)
        self.allocate(order, order * order)
        self.full, self.half = self.arena.doubles(n * n), self.arena.doubles(n * n)

    cdef void apply(self, const double* x, double* out) noexcept nogil:
        cdef Py_ssize_t n = self.structure.n, r = self.degree
        self.structure.expand(x + self.leading, out if self.T == NULL else self.full)
        if self.T != NULL:
            clear(n * r, self.half)
            gemm(False, False, n, r, n, 1.0, self.full, n, NULL, self.T, r, self.half, r, False)
            clear(r * r, out)
            gemm(True, False, r, r, n, 1.0, self.T, r, NULL, self.half, r, out, r, True)
        scale(self.length, self.sign, out)
        gemv_transposed(self.leading, self.length, 1.0, self.C, self.length, x, out)
        mirror(0, r, out, r)

    cdef void lift(self, const double* M, double* out) noexcept nogil:
        """out = T M T'."""
        cdef Py_ssize_t n = self.structure.n, r = self.degree
        if self.T == NULL:
            copy(n * n, M, out)
            return
        clear(n * r, self.half)
        gemm(False, False, n, r, r, 1.0, self.T, r, NULL, M, r, self.half, r, False)
        clear(n * n, out)
        gemm(False, True, n, n, r, 1.0, self.half, r, NULL, self.T, r, out, n, False)

    cdef void add_adjoint(self, double alpha, const double* dual, double* out) noexcept nogil:
        gemv(self.leading, self.length, alpha, self.C, self.length, dual, out)
        self.lift(dual, self.full)
        self.structure.contract(self.sign * alpha, self.full, out + self.leading)

    cdef double log_det(self, double* point) noexcept nogil:
        return factor_log_det(self.degree, point, point)

    cdef void invert(self) noexcept nogil:
        factor_log_det(self.degree, self.slack, self.inverse)
        invert_factor(self.degree, self.inverse, 0, self.trial)

    cdef void weigh(self, const double* change) noexcept nogil:
        """trial = Z change inv(F)."""
        multiply(self.degree, self.dual, change, self.half)
        multiply(self.degree, self.half, self.inverse, self.trial)

    cdef void add_hessian(self, double* H, double* pair) noexcept nogil:
        cdef Py_ssize_t e, n = self.structure.n
        for e in range(self.leading):
            self.weigh(self.C + e * self.length)
            self.add_adjoint(1.0, self.trial, H + e * (self.leading + self.structure.size))
        self.lift(self.dual, pair)
        self.lift(self.inverse, pair + n * n)

    cdef Py_ssize_t count_roots(self) noexcept nogil:
        """Write Z and inv(F) as sums of squares, of the rows of the steps, which are not in use."""
        cdef Py_ssize_t i, r = self.degree
        factor_log_det(r, self.dual, self.dual_step)
        factor_log_det(r, self.slack, self.trial)
        clear(self.length, self.slack_step)
        for i in range(r):
            clear(i, self.dual_step + i * r)
            self.slack_step[i * r + i] = 1.0
        solve_upper_transposed_block(r, r, self.trial, r, self.slack_step, r)
        return self.length

    cdef void add_root(self, Py_ssize_t index, double* row) noexcept nogil:
        cdef Py_ssize_t r = self.degree
        cdef const double* left = self.dual_step + index // r * r
        cdef const double* right = self.slack_step + index % r * r
        clear(self.length, self.trial)
        gemm(True, False, r, r, 1, 1.0, left, r, NULL, right, r, self.trial, r, False)
        self.add_adjoint(1.0, self.trial, row)

    cdef void follow_with_dual(self) noexcept nogil:
        cdef Py_ssize_t i, j, k, r = self.degree
        self.weigh(self.slack_step)
        for i in range(r):
            for j in range(r):
                k = i * r + j
                self.dual_step[k] = self.weight * self.inverse[k] - self.dual[k]
                self.dual_step[k] -= 0.5 * (self.trial[k] + self.trial[j * r + i])
