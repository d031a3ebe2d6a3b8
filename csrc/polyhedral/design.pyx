"""The regressors of a fit, seen centred and whitened, without a copy of them."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, ilogb, ldexp, sqrt

from convexdet._core.linalg.probes cimport constant_column, probed_median
from convexdet._core.linalg.qr cimport append_rows, keep_independent
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport clear, copy, dot, fill, max_abs, scale

cdef Py_ssize_t SAMPLE_PER_COLUMN = 4, LEAST_SAMPLE = 16  # enough rows to whiten within a factor of three
cdef Py_ssize_t BLOCK_ROWS = 256
# A column is known only to the rounding of its raw entries, and to that of the factorization.
cdef double ENTRY_NOISE = 4.0 * DBL_EPSILON, FACTOR_NOISE = 1e-13


@cython.final
cdef class Design:
    cdef void center_rows(self, Py_ssize_t start, Py_ssize_t count, double* block) noexcept nogil:
        """Consecutive rows of A less the centre, as they lie, without the intercept."""
        cdef Py_ssize_t n = self.columns
        subtract_center(count * n, REPEATS * n, self.A + start * n, self.center, block)

    cdef void gather(self, const Py_ssize_t* rows, Py_ssize_t count, double* X, Py_ssize_t ld) noexcept nogil:
        """The listed rows, centred and transposed: X has a line for each kept coefficient."""
        cdef Py_ssize_t k, j, i
        for k in range(self.rank):
            j = self.kept[k] - self.first
            if j < 0:
                fill(count, 1.0, X + k * ld)
                continue
            for i in range(count):
                X[k * ld + i] = self.A[rows[i] * self.columns + j] - self.center[j]

    cdef void uncenter(self, double* coef) noexcept nogil:
        if self.anchor >= 0:
            coef[self.anchor] -= dot(self.columns, self.center, coef + self.first) / self.level


cdef Design new_design(
    const double* A, Py_ssize_t rows, Py_ssize_t columns, bint intercept, const double* C, Py_ssize_t extras
):
    cdef Design design = Design.__new__(Design)
    cdef Arena memory = Arena.__new__(Arena)
    cdef Py_ssize_t size = columns + intercept, sample = SAMPLE_PER_COLUMN * size + LEAST_SAMPLE
    design.memory, design.A, design.rows, design.columns = memory, A, rows, columns
    design.first, design.size, design.extras = intercept, size, extras
    design.center, design.spread = memory.doubles(REPEATS * columns), memory.doubles(size)
    design.extra, design.R = memory.doubles(extras * size), memory.doubles(size * size)
    design.kept, design.extra_unit = memory.indices(size), memory.doubles(extras)
    fill(extras, 1.0, design.extra_unit)
    with nogil:
        choose_center(design)
        read_extras(design, C)
        whiten(design, min(sample, rows))
        if design.rank < size and sample < rows:  # a sample proves independence, never dependence
            whiten(design, rows)
        if design.rank == size:
            normalize_extras(design)
    return design


cdef void choose_center(Design design) noexcept nogil:
    cdef Py_ssize_t j
    design.anchor, design.level = 0 if design.first else find_anchor(design), 1.0
    if design.anchor < 0:
        return
    for j in range(design.columns):
        design.center[j] = probed_median(design.rows, design.A + j, design.columns)
    if not design.first:
        design.level, design.center[design.anchor] = design.center[design.anchor], 0.0
    for j in range(1, REPEATS):
        copy(design.columns, design.center, design.center + j * design.columns)


cdef Py_ssize_t find_anchor(Design design) noexcept nogil:
    cdef Py_ssize_t i, j = constant_column(design.rows, design.columns, design.A)
    for i in range(design.rows if j >= 0 else 0):
        if design.A[i * design.columns + j] != design.A[j]:
            return -1
    return j


cdef void read_extras(Design design, const double* C) noexcept nogil:
    """State the rows of C in the centred coefficients."""
    cdef Py_ssize_t k, j
    cdef double share
    cdef double* row
    for k in range(design.extras):
        row = design.extra + k * design.size
        copy(design.columns, C + k * design.columns, row + design.first)
        share = row[design.anchor] / design.level if design.anchor >= 0 else 0.0
        for j in range(design.columns):
            row[design.first + j] -= share * design.center[j]


cdef int whiten(Design design, Py_ssize_t sample) except -1 nogil:
    """Factor evenly spaced rows, and keep the independent columns."""
    cdef Py_ssize_t i, j, count, done = 0, size = design.size, block = min(sample, BLOCK_ROWS)
    cdef Py_ssize_t* rows = design.memory.indices(block)
    cdef double* X = design.memory.doubles(size * block)
    cdef double* unit = design.memory.doubles(3 * size)
    cdef double* noise = unit + size
    cdef double spacing = <double>design.rows / sample
    clear(size * size, design.R)
    design.rank = size
    for j in range(size):
        design.kept[j] = j
    while done < sample:
        count = min(block, sample - done)
        for i in range(count):
            rows[i] = <Py_ssize_t>((done + i + 0.5) * spacing)
        design.gather(rows, count, X, count)
        append_in_units(design, count, X, unit)
        done += count
    scale(size * size, 1.0 / sqrt(sample), design.R)
    measure_columns(design, unit, noise)
    design.rank = keep_independent(size, design.R, size, noise, design.kept, noise + size)
    for i in range(design.rank):
        for j in range(i, design.rank):
            design.R[i * size + j] *= unit[design.kept[j]]
    return 0


cdef void append_in_units(Design design, Py_ssize_t count, double* X, double* unit) noexcept nogil:
    """Each column's first nonzeros set its unit, in which squares neither overflow nor vanish."""
    cdef Py_ssize_t j
    for j in range(design.size):
        if unit[j] == 0.0:
            unit[j] = max_abs(count, X + j * count)
        if unit[j] != 0.0:
            scale(count, 1.0 / unit[j], X + j * count)
    append_rows(design.size, design.R, design.size, count, X)


cdef void measure_columns(Design design, double* unit, double* noise) noexcept nogil:
    cdef Py_ssize_t i, j, size = design.size
    cdef double squares
    for j in range(size):
        squares = 0.0
        for i in range(j + 1):
            squares += design.R[i * size + j] * design.R[i * size + j]
        design.spread[j], noise[j] = sqrt(squares) * unit[j], FACTOR_NOISE * sqrt(squares)
        if unit[j] == 0.0:
            unit[j], noise[j] = 1.0, FACTOR_NOISE
        elif j >= design.first:
            noise[j] += ENTRY_NOISE * fabs(design.center[j - design.first]) / unit[j]


cdef void normalize_extras(Design design) noexcept nogil:
    """Bring the extra rows to the size of a row of data, so that one rounding serves all residuals."""
    cdef Py_ssize_t k, j
    cdef double gain
    for k in range(design.extras):
        gain = 0.0
        for j in range(design.size):
            gain += fabs(design.extra[k * design.size + j]) / design.spread[j]
        design.extra_unit[k] = ldexp(1.0, ilogb(gain)) if gain else 1.0
        scale(design.size, 1.0 / design.extra_unit[k], design.extra + k * design.size)


cdef vectorized subtract_center(
    Py_ssize_t size, Py_ssize_t period, Source A, Source center, Target out
) noexcept nogil:
    cdef Py_ssize_t j, start = 0
    while start < size:
        for j in range(min(period, size - start)):
            out[start + j] = A[start + j] - center[j]
        start += period
