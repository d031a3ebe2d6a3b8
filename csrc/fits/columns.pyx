"""The Hessian X' diag(curvature) X of a fit, a column at a time and never formed.

The intercept is eliminated: with every change of the coefficients goes the change of the intercept that is
best for it. That has the effect of centring each column by its weighted mean, and keeps sparse columns
sparse.
"""

cimport cython

from convexdet._core.linalg.matrix cimport DenseMatrix, Lines, SparseMatrix
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport axpy, clear, dot, fill, multiply_entries

cdef enum:
    BAND = 64  # rows gathered at a time, whose cache lines neighbouring columns then share


@cython.final
cdef class Columns:
    cdef int fetch(self, const Py_ssize_t* chosen, Py_ssize_t count) except -1 nogil:
        """Make contiguous, centred copies of the chosen columns of a dense matrix that have none yet."""
        cdef Py_ssize_t i, j, k, band, n = self.design.rows, p = self.design.A.columns
        cdef double* values
        cdef const double* source
        for k in range(count):
            if self.items[chosen[k]].value == NULL:
                self.items[chosen[k]].value = self.design.memory.doubles(n)
        for band in range((n + BAND - 1) // BAND):
            for k in range(count):
                j = chosen[k]
                if self.items[j].index == NULL and self.items[j].count < n:
                    values = <double*>self.items[j].value
                    source = (<DenseMatrix>self.design.A).entries + j - self.design.lead
                    self.items[j].count = min(BAND * (band + 1), n)
                    for i in range(BAND * band, self.items[j].count):
                        values[i] = source[i * p] - self.design.center[j]
        return 0

    cdef void weigh(self, const Py_ssize_t* chosen, Py_ssize_t count, double* scratch) noexcept nogil:
        """Bring ``coupling`` and ``diagonal`` up to date with the curvatures."""
        cdef Py_ssize_t k, n = self.design.rows
        cdef Column* column
        cdef double shared, squares
        clear(n, scratch)
        if self.design.lead:
            multiply_entries(n, self.curvature, self.items[0].value, scratch)
            self.level_curvature = dot(n, scratch, self.items[0].value)
        for k in range(count):
            column = self.items + chosen[k]
            shared = column_dot(column, scratch) if self.level_curvature > 0.0 else 0.0
            column.coupling = shared / self.level_curvature if shared else 0.0
            squares = weighted_squares(column, self.curvature, scratch + n)
            column.diagonal = max(squares - shared * column.coupling, 0.0)

    cdef double product(self, Py_ssize_t j, const Image* image) noexcept nogil:
        """Entry j of H d, from the image of d."""
        cdef Column* column = self.items + j
        self.work += column.count + 1
        return column_dot(column, image.rows) + column.coupling * self.level_curvature * image.level

    cdef void add(self, Py_ssize_t j, double amount, Image* image) noexcept nogil:
        """Follow a change of d[j]."""
        cdef Column* column = self.items + j
        cdef Py_ssize_t k
        if column.index == NULL:
            add_weighted(column.count, amount, self.curvature, column.value, image.rows)
        else:
            for k in range(column.count):
                image.rows[column.index[k]] += amount * self.curvature[column.index[k]] * column.value[k]
        image.level -= amount * column.coupling

    cdef void multiply(
        self, const Py_ssize_t* chosen, Py_ssize_t count, const double* amounts, Image* image
    ) noexcept nogil:
        """Set the image of the d that has these amounts in the chosen places."""
        cdef Py_ssize_t i, k
        cdef Column* column
        clear(self.design.rows, image.rows)
        image.level = 0.0
        for k in range(count):
            column = self.items + chosen[k]
            image.level -= amounts[k] * column.coupling
            if column.index == NULL:
                axpy(column.count, amounts[k], column.value, image.rows)
            else:
                for i in range(column.count):
                    image.rows[column.index[i]] += amounts[k] * column.value[i]
        multiply_entries(self.design.rows, self.curvature, image.rows, image.rows)
        self.work += self.design.rows


cdef inline double column_dot(const Column* column, const double* rows) noexcept nogil:
    if column.index == NULL:
        return dot(column.count, column.value, rows)
    cdef Py_ssize_t k
    cdef double total = 0.0
    for k in range(column.count):
        total += column.value[k] * rows[column.index[k]]
    return total


cdef double weighted_squares(const Column* column, const double* weights, double* squares) noexcept nogil:
    multiply_entries(column.count, column.value, column.value, squares)
    cdef Column squared = Column(column.count, column.index, squares, 0.0, 0.0)
    return column_dot(&squared, weights)


cdef vectorized add_weighted(
    Py_ssize_t size, double factor, Source weights, Source x, Target y
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        y[i] += factor * weights[i] * x[i]


cdef Columns new_columns(Design design, const double* curvature):
    """For a design whose anchor, if it has one, is the intercept."""
    cdef Columns columns = Columns.__new__(Columns)
    cdef Py_ssize_t n = design.rows
    cdef double* ones
    columns.design, columns.curvature = design, curvature
    columns.items = <Column*>design.memory.allocate(design.width, sizeof(Column))
    if design.lead:
        columns.items[0] = Column(n, NULL, design.ones, 0.0, 0.0)
        if design.ones == NULL:
            columns.items[0].value = ones = design.memory.doubles(n)
            fill(n, 1.0, ones)
    if isinstance(design.A, SparseMatrix):
        borrow_lines(design, (<SparseMatrix>design.A).by_column, columns.items + design.lead)
    return columns


cdef int borrow_lines(Design design, Lines lines, Column* items) except -1:
    cdef Py_ssize_t j, first
    cdef double* shifted
    for j in range(lines.count):
        first = lines.start[j]
        items[j] = Column(lines.start[j + 1] - first, lines.index + first, lines.value + first, 0.0, 0.0)
        if design.center[design.lead + j] != 0.0:  # the column is full
            shifted = design.memory.doubles(design.rows)
            fill(design.rows, -design.center[design.lead + j], shifted)
            axpy(design.rows, 1.0, items[j].value, shifted)
            items[j].index, items[j].value = NULL, shifted
    return 0
