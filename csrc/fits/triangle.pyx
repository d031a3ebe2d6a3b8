"""The Hessian of a fit as R' R, with its condition and its dependent columns."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, hypot, sqrt

from convexdet._core.linalg.cholesky cimport cholesky_solve, factor_rows, solve_upper
from convexdet._core.linalg.qr cimport append_rows, keep_independent
from convexdet._core.linalg.simd cimport Target, vectorized
from convexdet._core.linalg.vectors cimport clear, copy, dot

cdef double COLUMN_NOISE = 32 * DBL_EPSILON  # what storing a column and reflecting it may change of its norm


@cython.final
cdef class Triangle:
    cdef double factor(self, const double* gram, const double* extra, double lost_pivot) noexcept nogil:
        """Factor gram + diag(extra), marking as dependent each column whose pivot is under this share.

        Returns an estimate of the condition of the others, scaled to a unit diagonal.
        """
        cdef Py_ssize_t j, n = self.size
        cdef double condition = 1.0
        copy(n * n, gram, self.R)
        for j in range(n):
            self.R[j * n + j] += extra[j]
            self.norm[j], self.work[j] = sqrt(self.R[j * n + j]), lost_pivot * self.R[j * n + j]
        self.dependent_count = factor_rows(n, n, self.R, n, NULL, self.work)
        for j in range(n):
            self.dependent[j] = self.R[j * n + j] == INFINITY
            self.work[j] = self.norm[j] * scattered(j)
        cholesky_solve(n, self.R, n, self.work)  # a step of inverse iteration
        for j in range(n):
            condition = max(
                condition, fabs(self.work[j]) * self.norm[j], (self.norm[j] / self.R[j * n + j]) ** 2
            )
        return condition if dot(n, self.norm, self.norm) < INFINITY else INFINITY

    cdef int adopt(self, const double* R, const double* extra) except -1 nogil:
        """As ``factor``, from the triangle of an orthogonal factorization, which resolves far more."""
        cdef Py_ssize_t i, j, rank, n = self.size
        if self.kept == NULL:
            self.kept, self.square_work = self.memory.indices(n), self.memory.doubles(n * n + n)
        copy(n * n, R, self.R)
        for j in range(n):
            self.work[j] = sqrt(extra[j])
        self.append_diagonal(self.work)
        clear(n, self.norm)
        for i in range(n):
            for j in range(i, n):
                self.norm[j] += self.R[i * n + j] ** 2
        for j in range(n):
            self.norm[j] = sqrt(self.norm[j])
            self.work[j], self.dependent[j] = (COLUMN_NOISE + self.leeway) * self.norm[j], True
        copy(n * n, self.R, self.square_work)
        rank = keep_independent(n, self.square_work, n, self.work, self.kept, self.square_work + n * n)
        for j in range(rank):
            self.dependent[self.kept[j]] = False
        self.dependent_count = n - rank
        return 0

    cdef void hold_dependent(self, double stiffness, bint is_factored) noexcept nogil:
        """Make R invertible by a spring on each dependent coefficient, of this stiffness times its norm."""
        cdef Py_ssize_t j, n = self.size
        for j in range(n):
            self.work[j] = stiffness * (self.norm[j] if self.norm[j] > 0.0 else 1.0) * self.dependent[j]
            if is_factored and self.dependent[j]:
                self.R[j * n + j] = self.work[j]  # the rest of its row is zero already
        if not is_factored:
            self.append_diagonal(self.work)

    cdef void null_vector(self, double* out) noexcept nogil:
        """After ``factor``: a generic mixture of the dependences that it found."""
        cdef Py_ssize_t i, j, n = self.size
        clear(n, out)
        for j in range(n):
            if self.dependent[j]:
                self.work[j] = (2.0 + scattered(j)) / (self.norm[j] if self.norm[j] > 0.0 else 1.0)
                for i in range(j):
                    out[i] -= self.R[i * n + j] * self.work[j]
        solve_upper(n, self.R, n, out)
        for j in range(n):
            if self.dependent[j]:
                out[j] = self.work[j]

    cdef void append_diagonal(self, const double* roots) noexcept nogil:
        """R' R += diag(roots)^2."""
        cdef Py_ssize_t j, n = self.size, count = 0, row = 0
        for j in range(n):
            count += roots[j] != 0.0
        clear(n * count, self.square_work)
        for j in range(n):
            if roots[j] != 0.0:
                self.square_work[j * count + row] = roots[j]
                row += 1
        append_rows(n, self.R, n, count, self.square_work)

    cdef double energy(self, const double* step) noexcept nogil:
        """step' H step."""
        cdef Py_ssize_t i, n = self.size
        cdef double squares = 0.0
        for i in range(n):
            squares += dot(n - i, self.R + i * n + i, step + i) ** 2
        return squares


cdef Triangle new_triangle(Py_ssize_t size, Arena memory):
    cdef Triangle triangle = Triangle.__new__(Triangle)
    triangle.memory, triangle.size = memory, size
    triangle.R, triangle.dependent = memory.doubles(size * size), memory.flags(size)
    triangle.norm, triangle.work = memory.doubles(size), memory.doubles(size)
    return triangle


cdef void delete_column(
    Py_ssize_t size, double* R, Py_ssize_t ld, Py_ssize_t place, double* companion
) noexcept nogil:
    """Of a triangle, rotating away the entries that then lie under its diagonal.

    The rows of ``companion``, which have ``ld`` entries, turn with those of R. It may be NULL.
    """
    cdef Py_ssize_t i, first
    cdef double length, cosine, sine
    cdef double* corner
    for i in range(size):
        first = max(place, i - 1)
        copy(size - 1 - first, R + i * ld + first + 1, R + i * ld + first)
    for i in range(place, size - 1):
        corner = R + i * ld + i
        length = hypot(corner[0], corner[ld])
        cosine, sine = corner[0] / length, corner[ld] / length
        rotate(size - 1 - i, cosine, sine, corner, corner + ld)
        if companion != NULL:
            rotate(ld, cosine, sine, companion + i * ld, companion + (i + 1) * ld)


cdef vectorized rotate(Py_ssize_t size, double cosine, double sine, Target x, Target y) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        x[k], y[k] = cosine * x[k] + sine * y[k], cosine * y[k] - sine * x[k]
