"""A dense basis that inverts only its kernel, A[nonbasic rows, basic columns].

The kernel is no larger than the shorter side of A, so very tall and very wide programs are both cheap.
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport fabs

from convexdet._core.linalg.blas cimport gemv
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, max_abs
from convexdet._core.simplex.inversion cimport Tableau, invert
from convexdet._core.simplex.vector cimport Vector, at, empty, padded

cdef extern from "linalg/combine.h" nogil:
    void add_lines "cd_add_lines"(
        Py_ssize_t count, Py_ssize_t width, double sign, const double* factor, const int* line,
        const double* A, Py_ssize_t ld, double* out,
    )

cdef double ENTRY_WORK = 0.15  # of a dense entry, in sparse ones
# Products with an inverse leave residuals that grow with its condition. Past this one they are refined.
cdef double DELICATE_RESIDUAL = 1e-10

cdef enum:
    REFINEMENTS = 2
    SHORT = 64  # a vector of this length is quicker to sweep than to list
    LISTED_SHARE = 6  # a listed entry costs about as much as this many swept ones
    LEAST_UPDATES = 100  # between inversions; a larger kernel waits for as many as its order


@cython.final
cdef class DenseBasis(Basis):
    cdef DenseMatrix A
    cdef Py_ssize_t m, n, ld
    cdef int* kernel_rows
    cdef int* kernel_columns
    cdef int* pivots
    cdef int* place  # of a variable in one of those two lists
    cdef double* inverse  # [r, c] is the tableau's entry for kernel column c and kernel row r
    cdef double* packed  # the basic columns of A, one to a line
    # The kernel's share of the last tableau column and row, which `exchange` needs.
    cdef double* last_column
    cdef double* last_row
    cdef bint is_delicate
    cdef double* gathered
    cdef double* solved
    cdef double* residual

    cdef Py_ssize_t factor(self, double least_pivot) except -1 nogil:
        cdef Py_ssize_t r, c, j, rows = 0, columns = 0
        for j in range(self.n):
            if self.is_basic[j]:
                self.kernel_columns[columns] = j
                columns += 1
        for j in range(self.m):
            if not self.is_basic[self.n + j]:
                self.kernel_rows[rows] = j
                rows += 1
        self.gather(rows, self.kernel_rows, columns)
        cdef Tableau kernel = Tableau(
            self.packed, columns, rows, self.kernel_columns, self.pivots, self.residual
        )
        self.order = invert(kernel, columns, least_pivot, self.inverse)
        for c in range(self.order, columns):
            self.is_basic[self.kernel_columns[c]] = False
        for r in range(rows):
            self.is_basic[self.n + self.kernel_rows[r]] = kernel.is_open[r] != 0.0
        self.is_delicate = max_abs(self.order * rows, self.packed) * DBL_EPSILON > DELICATE_RESIDUAL
        self.adopt(kernel)
        self.gather(self.m, NULL, self.order)
        self.updates, self.last_entering, self.last_leaving = 0, -1, -1
        return rows + columns - 2 * self.order

    cdef void adopt(self, Tableau kernel) noexcept nogil:
        """Take the inverse, with the kernel's rows in the order of their pivots."""
        cdef Py_ssize_t r, c
        for r in range(self.order):
            for c in range(self.order):
                self.inverse[r * self.ld + c] = kernel.entries[r * kernel.width + kernel.pivot[c]]
        for r in range(self.order):
            kernel.pivot[r] = self.kernel_rows[kernel.pivot[r]]
        for r in range(self.order):
            self.kernel_rows[r] = kernel.pivot[r]
            self.place[self.n + self.kernel_rows[r]] = self.place[self.kernel_columns[r]] = r

    cdef void gather(self, Py_ssize_t count, const int* rows, Py_ssize_t columns) noexcept nogil:
        """Pack these rows (NULL for all) of the first kernel columns, a cache line of each at a time."""
        cdef Py_ssize_t band, r, c
        cdef const double* column
        for band in range((count + 7) // 8):
            for c in range(columns):
                column = self.A.entries + self.kernel_columns[c]
                for r in range(8 * band, min(8 * band + 8, count)):
                    self.packed[c * count + r] = column[at(rows, r) * self.n]

    cdef void put_column(self, Py_ssize_t c, Py_ssize_t j) noexcept nogil:
        cdef Py_ssize_t i
        self.kernel_columns[c], self.place[j] = j, c
        for i in range(self.m):
            self.packed[c * self.m + i] = self.A.entries[i * self.n + j]

    cdef inline void solve_kernel(self, double* columns) noexcept nogil:
        """The basic columns' answer to the residual of the kernel's rows in ``gathered``."""
        clear(padded(self.order), columns)
        add_lines(self.order, padded(self.order), -1.0, self.gathered, NULL, self.inverse, self.ld, columns)

    cdef void solve(self, double* rows, double* columns) noexcept nogil:
        """The basic variables' answer to a residual ``rows`` of A x - z; the rows' share replaces it."""
        cdef Py_ssize_t r
        for r in range(self.order):
            self.gathered[r] = rows[self.kernel_rows[r]]
        self.solve_kernel(columns)
        if self.order < self.m:
            add_lines(self.order, self.m, 1.0, columns, NULL, self.packed, self.m, rows)
        for r in range(self.order):
            rows[self.kernel_rows[r]] = 0.0

    cdef void solve_into(self, Vector* out, double* columns) noexcept nogil:
        """``solve``, for a residual that stands in the rows' part of ``out``."""
        cdef Py_ssize_t c
        self.solve(out.value + self.n, columns)
        for c in range(self.order):
            out.value[self.kernel_columns[c]] = columns[c]
        self.describe(out, self.n, self.m, self.kernel_columns, 0)

    cdef void describe(
        self, Vector* out, Py_ssize_t first, Py_ssize_t count, const int* kernel, Py_ssize_t offset
    ) noexcept nogil:
        """Record that ``out`` fills a range of variables and one kernel list."""
        cdef Py_ssize_t k, size = self.m + self.n
        if size <= SHORT or LISTED_SHARE * (count + self.order) > size:
            out.count, out.index = padded(size), NULL
            return
        for k in range(count):
            out.index[k] = first + k
        for k in range(self.order):
            out.index[count + k] = offset + kernel[k]
        out.count = count + self.order

    cdef void column(self, Py_ssize_t entering, Vector* out) noexcept nogil:
        cdef Py_ssize_t i
        empty(out)
        if entering < self.n:
            for i in range(self.m):
                out.value[self.n + i] = self.A.entries[i * self.n + entering]
        else:
            out.value[entering] = -1.0
        self.solve_into(out, self.last_column)
        self.last_entering = entering
        if self.is_delicate:
            self.refine_column(entering, out.value)

    cdef void refine_column(self, Py_ssize_t entering, double* column) noexcept nogil:
        cdef Py_ssize_t c
        column[entering] = 1.0
        for _ in range(REFINEMENTS):
            self.settle(column)
        column[entering] = 0.0
        for c in range(self.order):
            self.last_column[c] = column[self.kernel_columns[c]]

    cdef void respond(self, const Vector* change, Vector* out) noexcept nogil:
        cdef Py_ssize_t i, j, k
        cdef double* rows = out.value + self.n
        empty(out)
        for k in range(change.count):
            j = change.index[k]
            if j < self.n:
                for i in range(self.m):
                    rows[i] += change.value[j] * self.A.entries[i * self.n + j]
            else:
                out.value[j] -= change.value[j]
        self.solve_into(out, self.solved)

    cdef void find_kernel_column(self, Py_ssize_t entering) noexcept nogil:
        cdef Py_ssize_t r
        if entering >= self.n:
            copy(self.ld, self.inverse + self.place[entering] * self.ld, self.last_column)
            return
        for r in range(self.order):
            self.gathered[r] = self.A.entries[self.kernel_rows[r] * self.n + entering]
        self.solve_kernel(self.last_column)

    cdef void find_kernel_row(self, Py_ssize_t leaving) noexcept nogil:
        cdef Py_ssize_t k
        self.last_leaving = leaving
        if leaving < self.n:
            for k in range(self.order):
                self.last_row[k] = self.inverse[k * self.ld + self.place[leaving]]
        else:
            for k in range(self.order):
                self.gathered[k] = self.packed[k * self.m + leaving - self.n]
            clear(self.order, self.last_row)
            gemv(self.order, self.order, 1.0, self.inverse, self.ld, self.gathered, self.last_row)

    cdef void row(self, Py_ssize_t leaving, Vector* out) noexcept nogil:
        cdef Py_ssize_t k, n = self.n
        cdef double residual = 0.0
        empty(out)
        self.find_kernel_row(leaving)
        if leaving >= n:
            copy(n, self.A.entries + (leaving - n) * n, out.value)
        add_lines(self.order, n, -1.0, self.last_row, self.kernel_rows, self.A.entries, n, out.value)
        for k in range(self.order):
            residual += fabs(out.value[self.kernel_columns[k]] + (self.kernel_columns[k] == leaving))
            out.value[self.kernel_columns[k]] = 0.0
            out.value[n + self.kernel_rows[k]] = self.last_row[k]
        self.is_delicate |= residual > DELICATE_RESIDUAL * self.order
        if self.is_delicate:
            self.refine_row(leaving, out.value)
        self.describe(out, 0, n, self.kernel_rows, n)

    cdef void refine_row(self, Py_ssize_t leaving, double* row) noexcept nogil:
        """A row of the tableau is the reduced costs when the objective is its basic variable."""
        cdef Py_ssize_t k
        clear(self.n + self.m, row)
        row[leaving] = 1.0
        for _ in range(1 + REFINEMENTS):
            self.price(row)
        self.clear_basic(row)
        for k in range(self.order):
            self.last_row[k] = row[self.n + self.kernel_rows[k]]

    cdef double overlaps(self, Vector* out) noexcept nogil:
        cdef Py_ssize_t r
        empty(out)
        for r in range(self.order):
            out.value[self.n + self.kernel_rows[r]] = -self.last_row[r]
        if self.last_leaving >= self.n:
            out.value[self.last_leaving] = 1.0
        self.solve_into(out, self.solved)
        return dot(self.order, self.last_row, self.last_row) + (self.last_leaving >= self.n)

    cdef double settle(self, double* value) noexcept nogil:
        cdef Py_ssize_t c
        self.A.multiply(value, self.residual)
        axpy(self.m, -1.0, value + self.n, self.residual)
        self.solve(self.residual, self.solved)
        axpy(self.m, 1.0, self.residual, value + self.n)
        for c in range(self.order):
            value[self.kernel_columns[c]] += self.solved[c]
        return max(max_abs(self.m, self.residual), max_abs(self.order, self.solved))

    cdef double price(self, double* dual) noexcept nogil:
        cdef Py_ssize_t k, n = self.n
        for k in range(self.m):
            if dual[n + k] != 0.0 and self.is_basic[n + k]:
                axpy(n, dual[n + k], self.A.entries + k * n, dual)
                dual[n + k] = 0.0
        for k in range(self.order):
            self.gathered[k], self.solved[k] = dual[self.kernel_columns[k]], 0.0
        gemv(self.order, self.order, 1.0, self.inverse, self.ld, self.gathered, self.solved)
        add_lines(self.order, n, -1.0, self.solved, self.kernel_rows, self.A.entries, n, dual)
        for k in range(self.order):
            dual[n + self.kernel_rows[k]] += self.solved[k]
        return max_abs(self.order, self.solved)

    cdef int exchange(self, Py_ssize_t entering, Py_ssize_t leaving, double pivot) except -1 nogil:
        """The inverse is a block of the tableau, so it takes the tableau's own rank-one update."""
        cdef Py_ssize_t k, n = self.n
        if leaving != self.last_leaving:
            self.find_kernel_row(leaving)
        if entering != self.last_entering:
            self.find_kernel_column(entering)
        cdef Py_ssize_t c = self.place[leaving] if leaving < n else self.order
        cdef Py_ssize_t r = self.place[entering] if entering >= n else self.order
        self.order += entering < n <= leaving
        if entering < n:
            self.put_column(c, entering)
            self.last_column[c] = 1.0
            for k in range(self.order):
                self.inverse[k * self.ld + c] = 0.0
        if leaving >= n:
            self.kernel_rows[r], self.place[leaving], self.last_row[r] = leaving - n, r, -1.0
            clear(padded(self.order), self.inverse + r * self.ld)
        add_outer(
            self.order, padded(self.order), -1.0 / pivot, self.last_row, self.last_column, self.inverse,
            self.ld,
        )
        if leaving < n <= entering:
            self.shrink(r, c)
        self.is_basic[entering], self.is_basic[leaving] = True, False
        self.last_entering = self.last_leaving = -1
        self.updates += 1
        self.work += ENTRY_WORK * self.order * (n + 2 * self.m + 4 * self.order)
        return self.updates >= max(LEAST_UPDATES, self.order)

    cdef void shrink(self, Py_ssize_t r, Py_ssize_t c) noexcept nogil:
        """Drop a row and a column of the kernel; the last ones take their places."""
        cdef Py_ssize_t k, last = self.order - 1
        copy(self.order, self.inverse + last * self.ld, self.inverse + r * self.ld)
        for k in range(last):
            self.inverse[k * self.ld + c] = self.inverse[k * self.ld + last]
        copy(self.m, self.packed + last * self.m, self.packed + c * self.m)
        self.kernel_rows[r], self.kernel_columns[c] = self.kernel_rows[last], self.kernel_columns[last]
        self.place[self.n + self.kernel_rows[r]], self.place[self.kernel_columns[c]] = r, c
        self.order = last


cdef Basis new_dense_basis(DenseMatrix A, Arena memory):
    cdef DenseBasis basis = DenseBasis.__new__(DenseBasis)
    cdef Py_ssize_t m = A.rows, n = A.columns, most = min(m, n), ld = padded(most)
    basis.A, basis.m, basis.n, basis.ld = A, m, n, ld
    basis.kernel_rows, basis.kernel_columns = memory.ints(m), memory.ints(most)
    basis.pivots, basis.place, basis.residual = memory.ints(most), memory.ints(m + n), memory.doubles(m)
    basis.inverse, basis.packed = memory.doubles(most * ld), memory.doubles(most * m)
    basis.last_column, basis.last_row = memory.doubles(ld), memory.doubles(ld)
    basis.gathered, basis.solved = memory.doubles(ld), memory.doubles(ld)
    return basis


cdef vectorized add_outer(
    Py_ssize_t m, Py_ssize_t n, double factor, Source left, Source right, Target A, Py_ssize_t ld
) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(m):
        for j in range(n):
            A[i * ld + j] += factor * left[i] * right[j]
