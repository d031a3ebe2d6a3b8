"""The Newton system of a dense matrix, by normal equations on its shorter side.

With B = A if A is tall and A' if it is wide, the system is [Ds B'; B -Dl] [p; q] = [r; s], and eliminating q
leaves M = Ds + B' inv(Dl) B. Where Dl is zero but for its regularization E (equality rows of a tall matrix,
free columns of a wide one), those rows F' of B would swamp M. They enter it with a moderate weight gamma
instead, and the Schur complement F' inv(M) F + E / (1 - gamma E) makes up the rest exactly.
"""

cimport cython
from libc.math cimport INFINITY

from convexdet._core.base.memory cimport require_memory
from convexdet._core.linalg.blas cimport gemm, gemv, gemv_transposed
from convexdet._core.linalg.cholesky cimport (
    cholesky_solve,
    factor_rows,
    factor_semidefinite,
    solve_upper,
    solve_upper_transposed,
    solve_upper_transposed_block,
)
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport axpy, clear, multiply_entries, scale, total
from convexdet._core.model.program cimport Program
from convexdet._core.systems.rough_gram cimport new_rough_gram

# Single precision has left too few digits in a pivot that is under this share of its diagonal entry.
cdef double LEAST_ROUGH_PIVOT = 1e-5
cdef Py_ssize_t LEAST_ROUGH_ORDER = 32  # below it the Gram matrix is too small a part of an iteration


@cython.final
cdef class DenseSystem(NewtonSystem):
    def __init__(self, Program program):
        cdef Arena memory = Arena.__new__(Arena)
        self.memory, self.A, self.wide = memory, <DenseMatrix?>program.A, program.rows <= program.columns
        cdef Py_ssize_t k = min(program.rows, program.columns)
        self.short_size, self.long_size = k, program.size - k
        self.border = memory.indices(self.long_size)
        self.border_size = find_border(program, self.wide, self.border)
        if self.border_size > k:  # then they depend on each other, and need their regularization
            self.border_size = 0
        cdef Py_ssize_t f = self.border_size
        require_memory(8.0 * (k * k + k * f + f * f), "the dense factor")
        self.gram = memory.doubles(k * k)
        self.coupling, self.schur = memory.doubles(k * f), memory.doubles(f * f)
        self.weight, self.long_work = memory.doubles(self.long_size), memory.doubles(self.long_size)
        self.floor, self.short_work = memory.doubles(k), memory.doubles(k)
        self.shrink, self.border_part = memory.doubles(f), memory.doubles(f)
        self.solves_per_factor = k / 40.0  # matrix products run some ten times faster than vector products

    cdef int factor(self, const double* diagonal) except -1 nogil:
        cdef Py_ssize_t i, k = self.short_size
        cdef const double* long_diagonal = diagonal if self.wide else diagonal + k
        cdef const double* short_diagonal = diagonal + self.long_size if self.wide else diagonal
        invert(self.long_size, long_diagonal, self.weight)
        for i in range(self.border_size):
            self.weight[self.border[i]] = 0.0
        cdef double gamma = (total(self.long_size, self.weight) + total(k, short_diagonal)) / max(k, 1)
        for i in range(self.border_size):
            self.weight[self.border[i]] = min(gamma, 0.5 / long_diagonal[self.border[i]])
        self.is_rough = self.is_rough and self.factor_roughly(short_diagonal)
        cdef Py_ssize_t dropped = 0 if self.is_rough else self.factor_gram(short_diagonal)
        return dropped + self.factor_border(long_diagonal)

    cdef int start_roughly(self) except -1:
        """Form M in single precision, until its pivots or the caller clear ``is_rough``."""
        if self.short_size >= LEAST_ROUGH_ORDER:
            self.rough, self.is_rough, self.is_close = new_rough_gram(self.A, self.wide), True, True
        return 0

    cdef bint factor_roughly(self, const double* short_diagonal) noexcept nogil:
        cdef Py_ssize_t i, k = self.short_size
        if not self.rough.form(self.weight, self.gram):
            return False
        for i in range(k):
            self.floor[i] = LEAST_ROUGH_PIVOT * self.gram[i * k + i]
            self.gram[i * k + i] += short_diagonal[i]
        return factor_rows(k, k, self.gram, k, NULL, self.floor) == 0

    cdef Py_ssize_t factor_gram(self, const double* short_diagonal) noexcept nogil:
        cdef Py_ssize_t i, k = self.short_size, ld = self.A.columns
        clear(k * k, self.gram)
        gemm(
            not self.wide, self.wide, k, k, self.long_size, 1.0, self.A.entries, ld, self.weight,
            self.A.entries, ld, self.gram, k, True,
        )
        for i in range(k):
            self.gram[i * k + i] += short_diagonal[i]
        return factor_semidefinite(k, self.gram, self.floor)

    cdef Py_ssize_t factor_border(self, const double* long_diagonal) noexcept nogil:
        cdef Py_ssize_t i, j, k = self.short_size, f = self.border_size, ld = self.A.columns
        if f == 0:
            return 0
        for i in range(k):
            for j in range(f):
                self.coupling[i * f + j] = self.A.entries[
                    i * ld + self.border[j] if self.wide else self.border[j] * ld + i
                ]
        solve_upper_transposed_block(k, f, self.gram, k, self.coupling, f)
        clear(f * f, self.schur)
        gemm(True, False, f, f, k, 1.0, self.coupling, f, NULL, self.coupling, f, self.schur, f, True)
        for j in range(f):
            self.shrink[j] = 1.0 - self.weight[self.border[j]] * long_diagonal[self.border[j]]
            self.schur[j * f + j] += long_diagonal[self.border[j]] / self.shrink[j]
        return factor_semidefinite(f, self.schur, self.floor)

    cdef void solve(self, double* vector) noexcept nogil:
        # A wide system takes the form above with p = w, q = -u and the row part of the right side negated.
        cdef Py_ssize_t j, k = self.short_size, f = self.border_size
        cdef double* p = vector + self.long_size if self.wide else vector
        cdef double* q = vector if self.wide else vector + k
        cdef double sign = -1.0 if self.wide else 1.0
        multiply_entries(self.long_size, self.weight, q, self.long_work)
        if self.wide:
            scale(k, -1.0, p)
            self.A.multiply(self.long_work, self.short_work)
        else:
            self.A.multiply_transposed(self.long_work, self.short_work)
        axpy(k, 1.0, self.short_work, p)
        solve_upper_transposed(k, self.gram, k, p)
        if f:
            for j in range(f):
                self.border_part[j] = -q[self.border[j]]
            gemv_transposed(k, f, 1.0, self.coupling, f, p, self.border_part)
            cholesky_solve(f, self.schur, f, self.border_part)
            gemv(k, f, -1.0, self.coupling, f, self.border_part, p)
        solve_upper(k, self.gram, k, p)
        if self.wide:
            self.A.multiply_transposed(p, self.long_work)
        else:
            self.A.multiply(p, self.long_work)
        recover_long_side(self.long_size, sign, self.weight, self.long_work, q)
        for j in range(f):
            q[self.border[j]] = sign * self.border_part[j] / self.shrink[j]


cdef Py_ssize_t find_border(Program program, bint wide, Py_ssize_t* border) noexcept:
    """List the free columns without a term, or the equality rows; ``border`` arrives as zeros."""
    cdef Py_ssize_t j, count = 0, n = program.columns
    if not wide:
        for j in range(program.rows):
            if program.lower[n + j] == program.upper[n + j]:
                border[count] = j
                count += 1
        return count
    for j in range(program.kinks.count):
        if program.kinks.variable[j] < n:
            border[program.kinks.variable[j]] = True  # a mark, read below before it is overwritten
    for j in range(0 if program.column_term is None else program.column_term.count, n):
        if not border[j] and program.lower[j] == -INFINITY and program.upper[j] == INFINITY:
            border[count] = j
            count += 1
    return count


cdef vectorized invert(Py_ssize_t size, Source x, Target out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] = 1.0 / x[i]


cdef vectorized recover_long_side(
    Py_ssize_t size, double sign, Source weight, Source product, Target q
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        q[i] = sign * weight[i] * (product[i] - q[i])
