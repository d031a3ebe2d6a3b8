"""The Hessian X' diag(curvature) X of a fit, a column at a time and never formed.

The intercept is eliminated: with every change of the coefficients goes the change of the intercept that is
best for it. That has the effect of centring each column by its weighted mean, and keeps sparse columns
sparse.
"""

cimport cython

from convexdet._core.base.parallel cimport parallel_for
from convexdet._core.fits.compressed cimport Compressed, sparse_axpy, sparse_dot
from convexdet._core.fits.design cimport Block
from convexdet._core.linalg.matrix cimport DenseMatrix, Lines
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport axpy, clear, dot, fill, multiply_entries

cdef enum:
    BAND = 64  # rows gathered at a time, whose cache lines neighbouring columns then share
    LINE_COST = 12  # a sparse row or column takes as long to begin as this many entries
    TALL = 4  # rows for each column, past which a pass by rows gains from the shorter vector that it revisits
cdef double ENTRY_WORK = 20  # the operations of a dense product that take as long as an entry


@cython.final
cdef class Columns:
    cdef bint is_spent(self) noexcept nogil:
        return self.work > self.most_work

    cdef int fetch(self, const Py_ssize_t* chosen, Py_ssize_t count) except -1 nogil:
        """Make contiguous, centred copies of the chosen columns of a dense matrix that have none yet."""
        cdef Py_ssize_t i, j, k, band, n = self.design.rows, p = self.design.A.columns
        cdef double* values
        cdef const double* source
        if self.is_sparse:
            return 0
        for k in range(count):
            if self.items[chosen[k]].value == NULL:
                self.items[chosen[k]].value = self.design.memory.doubles(n)
        for band in range((n + BAND - 1) // BAND):
            for k in range(count):
                j = chosen[k]
                if self.items[j].count < n:
                    values = <double*>self.items[j].value
                    source = (<DenseMatrix>self.design.A).entries + j - self.design.lead
                    self.items[j].count = min(BAND * (band + 1), n)
                    for i in range(BAND * band, self.items[j].count):
                        values[i] = source[i * p] - self.design.center[j]
        return 0

    cdef void weigh(self, const Py_ssize_t* chosen, Py_ssize_t count) noexcept nogil:
        """Bring ``coupling`` and ``diagonal`` up to date with the curvatures."""
        cdef Py_ssize_t k, n = self.design.rows, w = self.design.width
        cdef Column* column
        cdef double shared, squares
        cdef double* weighted = self.scratch
        if self.design.lead:
            multiply_entries(n, self.curvature, self.items[0].value, weighted)
            self.level_curvature = dot(n, weighted, self.items[0].value)
        if self.sums != NULL and self.is_stale:
            clear(2 * w, self.sums)
            self.design.add_gradient(Block(0, n * self.design.lead, NULL), weighted, self.sums)
            self.design.add_squares(self.curvature, self.sums + w)
        for k in range(count):
            column = self.items + chosen[k]
            if column.diagonal > 0.0 and not self.is_stale:
                continue
            if self.sums != NULL:
                shared, squares = self.sums[chosen[k]], self.sums[w + chosen[k]]
            else:
                shared = column_dot(column, weighted) if self.level_curvature > 0.0 else 0.0
                squares = weighted_squares(column, self.curvature, self.scratch + n)
            column.coupling = shared / self.level_curvature if shared else 0.0
            column.diagonal = max(squares - shared * column.coupling, 0.0)
        self.is_stale = False

    cdef double product(self, Py_ssize_t j, const Image* image) noexcept nogil:
        """Entry j of H d, from the image of d."""
        cdef Column* column = self.items + j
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

    cdef void select(self, const Py_ssize_t* chosen, Py_ssize_t count) noexcept nogil:
        """Name the places of the ``amounts`` below; d is zero in the others."""
        cdef Py_ssize_t k, part, done = 0
        self.selected, self.count, self.selected_entries = chosen, count, 0
        for k in range(count):
            self.selected_entries += self.items[chosen[k]].count + LINE_COST
        k = 0
        for part in range(1, PARTS + 1):
            while done < self.selected_entries * part // PARTS:
                done, k = done + self.items[chosen[k]].count + LINE_COST, k + 1
            self.ends[part] = k
        clear(self.design.width, self.spread)

    cdef double level_of(self, const double* amounts) noexcept nogil:
        cdef Py_ssize_t k
        cdef double level = 0.0
        for k in range(self.count if self.design.lead else 0):
            level -= amounts[k] * self.items[self.selected[k]].coupling
        return level

    cdef double multiply(self, const double* amounts, Image* image) noexcept nogil:
        """Set the image of d, and return d' H d."""
        cdef Py_ssize_t part, n = self.design.rows
        cdef double* rows = self.scratch
        self.amounts = amounts
        parallel_for(scatter_task, <void*>self, PARTS, ENTRY_WORK * self.selected_entries)
        for part in range(1, PARTS):
            axpy(n, 1.0, rows + part * n, rows)
        multiply_entries(n, self.curvature, rows, image.rows)
        image.level = self.level_of(amounts)
        return dot(n, rows, image.rows) - self.level_curvature * image.level ** 2

    cdef void scatter_part(self, Py_ssize_t part) noexcept nogil:
        cdef Py_ssize_t k
        cdef Column* column
        cdef double* rows = self.scratch + part * self.design.rows
        clear(self.design.rows, rows)
        for k in range(self.ends[part], self.ends[part + 1]):
            column = self.items + self.selected[k]
            if column.index == NULL:
                axpy(column.count, self.amounts[k], column.value, rows)
            else:
                sparse_axpy(column.count, column.index, column.value, self.amounts[k], rows)

    cdef void gather_part(self, Py_ssize_t part) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.ends[part], self.ends[part + 1]):
            self.out[k] += self.product(self.selected[k], self.image)

    cdef int add_response(self, const double* amounts, double* out, Image* image) except -1 nogil:
        """out += H d in the selected places, by columns or by rows. ``image`` is workspace."""
        cdef Py_ssize_t k
        self.work += self.selected_entries + self.design.rows
        if self.sums != NULL:
            self.work += self.design.rows * self.design.row_length
        cdef double row_cost = self.design.row_length + (LINE_COST if self.is_sparse else 0)
        if self.design.rows > TALL * self.design.width:
            row_cost *= 0.5
        if self.sums == NULL and self.selected_entries < self.design.rows * row_cost:
            self.multiply(amounts, image)
            self.image, self.out = image, out
            parallel_for(gather_task, <void*>self, PARTS, ENTRY_WORK * self.selected_entries)
            return 0
        self.spread[0] = self.level_of(amounts)
        for k in range(self.count):
            self.spread[self.selected[k]] = amounts[k]
        cdef const double* response = self.sweep.respond(self.spread, image.rows)
        for k in range(self.count):
            out[k] += response[self.selected[k]]
        return 0


cdef void scatter_task(void* columns, Py_ssize_t part) noexcept nogil:
    (<Columns>columns).scatter_part(part)


cdef void gather_task(void* columns, Py_ssize_t part) noexcept nogil:
    (<Columns>columns).gather_part(part)


cdef inline double column_dot(const Column* column, const double* rows) noexcept nogil:
    if column.index == NULL:
        return dot(column.count, column.value, rows)
    return sparse_dot(column.count, column.index, column.value, rows)


cdef double weighted_squares(const Column* column, const double* weights, double* squares) noexcept nogil:
    cdef Py_ssize_t k
    cdef double total = 0.0
    if column.index == NULL:
        multiply_entries(column.count, column.value, column.value, squares)
        return dot(column.count, squares, weights)
    for k in range(column.count):
        total += column.value[k] ** 2 * weights[column.index[k]]
    return total


cdef vectorized add_weighted(
    Py_ssize_t size, double factor, Source weights, Source x, Target y
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        y[i] += factor * weights[i] * x[i]


cdef Columns new_columns(Sweep sweep, double most_work, bint needs_entries):
    """For a design whose anchor, if any, is the intercept. Without ``needs_entries``, only for responses."""
    cdef Columns columns = Columns.__new__(Columns)
    cdef Design design = sweep.design
    cdef Py_ssize_t n = design.rows
    cdef double* ones
    columns.sweep, columns.design, columns.most_work = sweep, design, most_work
    columns.curvature = sweep.curvature = design.memory.doubles(n)
    columns.spread, columns.scratch = design.memory.doubles(design.width), design.memory.doubles(PARTS * n)
    columns.items = <Column*>design.memory.allocate(design.width, sizeof(Column))
    if design.lead:
        columns.items[0] = Column(n, NULL, design.ones, 0.0, 0.0)
        if design.ones == NULL:
            columns.items[0].value = ones = design.memory.doubles(n)
            fill(n, 1.0, ones)
    columns.is_sparse = isinstance(design.A, Compressed)
    if columns.is_sparse and not needs_entries:  # which spares a transposition
        columns.sums = design.memory.doubles(2 * design.width)
    elif columns.is_sparse:
        borrow_lines(design, (<Compressed>design.A).lines(True)[0], columns.items + design.lead)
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
