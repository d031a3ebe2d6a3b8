"""The regressors of a fit, centred a block of rows at a time so that the data are never copied.

The *anchor* is the intercept's column, or a constant column of A. A multiple of it, ``center``, is taken from
each other column. That changes only the anchor's coefficient, and keeps an offset such as Unix time out of
the Gram matrix. The centre is a median of a few rows: an outlier cannot move it, and a constant column
becomes zero.
"""

cimport cython

from convexdet._core.base.arrays cimport read_doubles
from convexdet._core.fits.compressed cimport Compressed, sparse_axpy, sparse_dot
from convexdet._core.linalg.blas cimport gemm, gemv, gemv_transposed
from convexdet._core.linalg.matrix cimport DenseMatrix, Lines
from convexdet._core.linalg.probes cimport constant_column, has_offsets, probed_median
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, fill, multiply_entries, total

cdef extern from *:
    """
    #ifndef __GNUC__
    #define __builtin_prefetch(address, for_writing, locality)
    #endif
    """
    void __builtin_prefetch(const void* address, int for_writing, int locality) nogil

cdef enum:
    LINE = 8  # entries in a cache line
    ROWS_AHEAD = 4  # the processor cannot foresee scattered reads, and is told of them this early

cdef struct Row:
    Py_ssize_t count
    const int* index
    const double* value


cdef class Design:
    """X, which is A after the intercept's column, and the target y: row i predicts X[i] u - y[i]."""

    cdef int choose_centers(self, bint any_column) except -1 nogil:
        """``any_column`` says that nothing restricts the coefficients, so that any of them may anchor."""
        return 0

    cdef void load(self, Block block) noexcept nogil:
        """Write the block's centred rows into its entries."""

    cdef void gather(
        self, Block block, const Py_ssize_t* columns, Py_ssize_t count, Py_ssize_t pitch
    ) noexcept nogil:
        """As ``load``, for some columns of a dense design. The intercept's comes first, and is the anchor."""
        cdef Py_ssize_t i, k, at, p = self.A.columns, lead = self.lead
        cdef const double* rows = (<DenseMatrix>self.A).entries + block.first * p
        cdef const double* center = self.center
        for i in range(block.count):
            block.entries[i * pitch] = self.ones[block.first + i] if self.ones != NULL else 1.0
            for k in range(lead, count):
                at = i * p + columns[k] - lead
                __builtin_prefetch(rows + at + ROWS_AHEAD * p, 0, 2)
                block.entries[i * pitch + k] = rows[at] - center[columns[k]]

    cdef void prefetch(self, Block block, int third) noexcept nogil:
        """Start bringing a third of the next block from memory. Asking for it all at once would stall."""

    cdef void multiply(self, Block block, double level, const double* rest, double* out) noexcept nogil:
        """out += X u, where u is ``level`` at the anchor and ``rest`` elsewhere. A block's first call.

        The level is added first, so that it cancels exactly against an offset of the target in ``out``.
        """

    cdef void add_gradient(self, Block block, const double* slope, double* gradient) noexcept nogil:
        """gradient += X' slope."""

    cdef void add_gram(self, Block block, const double* curvature, double* gram) noexcept nogil:
        """The upper triangle of gram += X' diag(curvature) X."""

    cdef void add_squares(self, const double* weights, double* out) noexcept nogil:
        """Of a sparse design: out += the diagonal of X' diag(weights) X, but for the intercept's entry."""

    cdef double typical_level(self) noexcept nogil:
        """A coefficient for the anchor alone that puts the fit among the targets."""
        if self.target == NULL or self.anchor < 0 or self.ones != NULL:
            return 0.0
        cdef double constant = 1.0 if self.lead else (<DenseMatrix>self.A).entries[self.anchor]
        return probed_median(self.rows, self.target, 1) / constant

    cdef void shift_anchor(self, double sign, double* x) noexcept nogil:
        """Turn the coefficients of the given columns into those of the centred ones (+1), or back (-1)."""
        if self.anchor >= 0:
            x[self.anchor] += sign * dot(self.width, self.center, x)


cdef class DenseDesign(Design):
    cdef const double* entries
    cdef double* mask  # one in the places of A's columns, and zero in the others
    cdef double* shift  # minus the centres, and one in the intercept's place

    cdef int choose_centers(self, bint any_column) except -1 nogil:
        cdef Py_ssize_t j, p = self.A.columns
        if self.ones != NULL or not (self.lead or any_column):
            return 0
        self.anchor = 0 if self.lead else constant_column(self.rows, p, self.entries)
        if self.anchor >= 0:
            for j in range(p):
                self.center[self.lead + j] = probed_median(self.rows, self.entries + j, p)
                if not self.lead:
                    self.center[j] /= self.entries[self.anchor]
            self.center[self.anchor] = 0.0
            axpy(self.width, -1.0, self.center, self.shift)
        return 0

    cdef void load(self, Block block) noexcept nogil:
        # Whole vectors are read around each row, and the neighbours' entries masked. The matrix's first and
        # last rows lack those neighbours, and are copied first.
        cdef Py_ssize_t i, p = self.A.columns, end = block.first + block.count
        cdef Py_ssize_t inner = max(block.first, self.lead)
        cdef Py_ssize_t outer = max(min(end, self.rows - (self.pitch - 1) // p if p else 0), inner)
        cdef Py_ssize_t anchor = -1 if self.lead else self.anchor
        cdef double* row
        if inner < outer:
            center_rows(
                outer - inner, self.entries + inner * p - self.lead, p, anchor, self.mask, self.shift,
                block.entries + (inner - block.first) * self.pitch, self.pitch,
            )
        if outer - inner == block.count and self.ones == NULL:
            return
        for i in range(block.first, end):
            row = block.entries + (i - block.first) * self.pitch
            if not inner <= i < outer:
                clear(self.pitch, row)
                copy(p, self.entries + i * p, row + self.lead)
                center_rows(1, row, p, anchor, self.mask, self.shift, row, self.pitch)
            if self.ones != NULL:
                row[0] = self.ones[i]

    cdef void prefetch(self, Block block, int third) noexcept nogil:
        cdef Py_ssize_t line, p = self.A.columns, first = block.first + block.count * (3 + third) // 3
        for line in range(min(block.count // 3 + 1, self.rows - first) * p // LINE):
            __builtin_prefetch(self.entries + first * p + line * LINE, 0, 2)

    cdef void multiply(self, Block block, double level, const double* rest, double* out) noexcept nogil:
        cdef Py_ssize_t i
        self.load(block)
        for i in range(block.count if self.anchor >= 0 else 0):
            out[i] += level * block.entries[i * self.pitch + self.anchor]
        gemv(block.count, self.width, 1.0, block.entries, self.pitch, rest, out)

    cdef void add_gradient(self, Block block, const double* slope, double* gradient) noexcept nogil:
        gemv_transposed(block.count, self.width, 1.0, block.entries, self.pitch, slope, gradient)

    cdef void add_gram(self, Block block, const double* curvature, double* gram) noexcept nogil:
        cdef Py_ssize_t w = self.width, ld = self.pitch
        cdef const double* X = block.entries
        gemm(True, False, w, w, block.count, 1.0, X, ld, curvature, X, ld, gram, w, True)


@cython.final
cdef class ThinDesign(DenseDesign):
    """Rows too short to fill a vector. The products take a block by columns, with room for one more."""

    cdef void prefetch(self, Block block, int third) noexcept nogil:
        pass  # the processor keeps up by itself

    cdef void multiply(self, Block block, double level, const double* rest, double* out) noexcept nogil:
        cdef Py_ssize_t j, n = block.count, p = self.A.columns
        cdef const double* rows = self.entries + block.first * p
        cdef double* columns = block.entries + self.lead * n
        if self.ones != NULL:
            copy(n, self.ones + block.first, block.entries)
        elif self.lead:
            fill(n, 1.0, block.entries)
        for j in range(p):
            take_column(n, rows + j, p, self.center[1 + j] if self.lead else 0.0, columns + j * n)
        for j in range(p if self.anchor >= self.lead else 0):
            if j != self.anchor:
                axpy(n, -self.center[j], columns + self.anchor * n, columns + j * n)
        if self.anchor >= 0:
            axpy(n, level, block.entries + self.anchor * n, out)
        gemv_transposed(self.width, n, 1.0, block.entries, n, rest, out)

    cdef void add_gradient(self, Block block, const double* slope, double* gradient) noexcept nogil:
        gemv(self.width, block.count, 1.0, block.entries, block.count, slope, gradient)

    cdef void add_gram(self, Block block, const double* curvature, double* gram) noexcept nogil:
        cdef Py_ssize_t j, n = block.count, w = self.width
        cdef double* weighted = block.entries + w * n
        for j in range(w):
            multiply_entries(n, curvature, block.entries + j * n, weighted)
            gemv(w - j, n, 1.0, block.entries + j * n, n, weighted, gram + j * (w + 1))


cdef vectorized take_column(
    Py_ssize_t count, Source rows, Py_ssize_t p, double center, Target out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = rows[i * p] - center


cdef vectorized center_rows(
    Py_ssize_t count, const double* rows, Py_ssize_t p, Py_ssize_t anchor, Source mask, Source shift,
    double* out, Py_ssize_t pitch,
) noexcept nogil:
    cdef Py_ssize_t i, line, at, j
    cdef double multiple
    cdef double[LINE] centered
    for i in range(count):
        multiple = rows[i * p + anchor] if anchor >= 0 else 1.0
        for line in range(pitch // LINE):
            at = LINE * line
            for j in range(LINE):
                centered[j] = mask[at + j] * rows[i * p + at + j] + multiple * shift[at + j]
            for j in range(LINE):
                out[i * pitch + at + j] = centered[j]


@cython.final
cdef class PlainDesign(DenseDesign):
    """Rows that need no centring, and are read where they lie. With an intercept they give no Gram matrix."""

    cdef int choose_centers(self, bint any_column) except -1 nogil:
        return 0

    cdef void prefetch(self, Block block, int third) noexcept nogil:
        pass

    cdef void multiply(self, Block block, double level, const double* rest, double* out) noexcept nogil:
        cdef Py_ssize_t i, p = self.A.columns
        for i in range(block.count if self.lead else 0):
            out[i] += rest[0]
        gemv(block.count, p, 1.0, self.entries + block.first * p, p, rest + self.lead, out)

    cdef void add_gradient(self, Block block, const double* slope, double* gradient) noexcept nogil:
        cdef Py_ssize_t p = self.A.columns
        if self.lead:
            gradient[0] += total(block.count, slope)
        gemv_transposed(block.count, p, 1.0, self.entries + block.first * p, p, slope, gradient + self.lead)

    cdef void add_gram(self, Block block, const double* curvature, double* gram) noexcept nogil:
        cdef Py_ssize_t p = self.width
        cdef const double* X = self.entries + block.first * p
        gemm(True, False, p, p, block.count, 1.0, X, p, curvature, X, p, gram, p, True)


@cython.final
cdef class SparseDesign(Design):
    """Only full columns are centred: a column with a zero in it has no large offset."""

    cdef Lines lines

    cdef bint has_full_column(self) except -1 nogil:
        cdef Py_ssize_t i, k
        cdef int* streak = self.memory.ints(self.width)  # of rows from the first that have the column
        cdef bint goes_on = True
        for i in range(self.rows):
            goes_on = False
            for k in range(self.lines.start[i], self.lines.start[i + 1]):
                streak[self.lines.index[k]] += 1
                goes_on = goes_on or streak[self.lines.index[k]] > i
            if not goes_on:
                break
        return goes_on

    cdef inline double lead_entry(self, Py_ssize_t row) noexcept nogil:
        return self.ones[row] if self.ones != NULL else self.lead

    cdef inline Row row(self, Py_ssize_t i) noexcept nogil:
        cdef Py_ssize_t first = self.lines.start[i]
        return Row(self.lines.start[i + 1] - first, self.lines.index + first, self.lines.value + first)

    cdef int choose_centers(self, bint any_column) except -1 nogil:
        cdef Py_ssize_t j, k
        self.anchor = 0 if self.lead and self.ones == NULL else -1
        if self.anchor < 0 or not self.has_full_column():
            return 0
        cdef const Lines* columns = (<Compressed>self.A).lines(True)
        cdef double* centered = self.memory.doubles(self.lines.start[self.rows])
        for j in range(columns.count):
            if columns.start[j + 1] - columns.start[j] == self.rows:
                self.center[1 + j] = probed_median(self.rows, columns.value + columns.start[j], 1)
        for k in range(self.lines.start[self.rows]):
            centered[k] = self.lines.value[k] - self.center[1 + self.lines.index[k]]
        self.lines.value = centered
        return 0

    cdef void load(self, Block block) noexcept nogil:
        cdef Py_ssize_t i
        cdef Row row
        clear(block.count * self.pitch, block.entries)
        for i in range(block.count):
            block.entries[i * self.pitch], row = self.lead_entry(block.first + i), self.row(block.first + i)
            sparse_axpy(row.count, row.index, row.value, 1.0, block.entries + i * self.pitch + self.lead)

    cdef void multiply(self, Block block, double level, const double* rest, double* out) noexcept nogil:
        cdef Py_ssize_t i
        cdef Row row
        for i in range(block.count):
            row = self.row(block.first + i)
            out[i] += self.lead_entry(block.first + i) * (level + rest[0])
            out[i] += sparse_dot(row.count, row.index, row.value, rest + self.lead)

    cdef void add_gradient(self, Block block, const double* slope, double* gradient) noexcept nogil:
        cdef Py_ssize_t i
        cdef Row row
        for i in range(block.count):
            row = self.row(block.first + i)
            gradient[0] += self.lead_entry(block.first + i) * slope[i]
            sparse_axpy(row.count, row.index, row.value, slope[i], gradient + self.lead)

    cdef void add_gram(self, Block block, const double* curvature, double* gram) noexcept nogil:
        cdef Py_ssize_t i, k
        cdef double lead
        cdef Row row
        cdef double* corner = gram + self.lead * (self.width + 1)
        for i in range(block.count):
            lead, row = self.lead_entry(block.first + i), self.row(block.first + i)
            if self.lead:
                gram[0] += curvature[i] * lead * lead
                sparse_axpy(row.count, row.index, row.value, curvature[i] * lead, gram + 1)
            for k in range(row.count):
                sparse_axpy(
                    row.count - k, row.index + k, row.value + k, curvature[i] * row.value[k],
                    corner + row.index[k] * self.width,
                )

    cdef void add_squares(self, const double* weights, double* out) noexcept nogil:
        cdef Py_ssize_t i, k
        cdef Row row
        for i in range(self.rows):
            row = self.row(i)
            for k in range(row.count):
                out[self.lead + row.index[k]] += weights[i] * row.value[k] ** 2


cdef Design new_dense_design(
    DenseMatrix A, bint intercept, bint all_ones, bint has_gram, Py_ssize_t pitch, Arena memory
):
    cdef DenseDesign design
    cdef bint is_thin = A.columns + intercept < LINE, is_plain
    if has_gram:
        is_plain = not (is_thin or intercept) and constant_column(A.rows, A.columns, A.entries) < 0
    else:
        is_plain = all_ones and not (intercept and has_offsets(A))
    if is_plain:
        design = PlainDesign.__new__(PlainDesign)
    else:
        design = ThinDesign.__new__(ThinDesign) if is_thin else DenseDesign.__new__(DenseDesign)
    design.entries, design.row_length, design.loads_rows = A.entries, intercept + A.columns, not is_plain
    design.mask, design.shift = memory.doubles(pitch), memory.doubles(pitch)
    fill(A.columns, 1.0, design.mask + intercept)
    design.shift[0] = intercept
    return design


cdef Design new_design(Matrix A, bint intercept, object ones, object target, bint has_gram, Arena memory):
    """A design that is not yet centred. ``ones`` and ``target`` may be None."""
    cdef Py_ssize_t pitch = (A.columns + intercept + LINE - 1) // LINE * LINE
    cdef Design design
    if isinstance(A, Compressed):
        design = SparseDesign.__new__(SparseDesign)
        (<SparseDesign>design).lines = (<Compressed>A).lines(False)[0]
        design.row_length = intercept + (<Compressed>A).nonzeros / <double>A.rows
    else:
        design = new_dense_design(<DenseMatrix?>A, intercept, ones is None, has_gram, pitch, memory)
    design.A, design.memory, design.owners = A, memory, (ones, target)
    design.rows, design.width, design.lead, design.anchor = A.rows, A.columns + intercept, intercept, -1
    design.pitch, design.center = pitch, memory.doubles(design.width)
    if ones is not None:
        design.ones = read_doubles(ones, A.rows)
    if target is not None:
        design.target = read_doubles(target, A.rows)
    return design
