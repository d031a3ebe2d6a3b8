"""A change of coefficients that makes the columns of a design roughly orthonormal, from a sample of rows."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, ilogb, ldexp, sqrt

from convexdet._core.base.memory cimport Arena
from convexdet._core.fits.design cimport Block
from convexdet._core.linalg.qr cimport append_rows, keep_independent
from convexdet._core.linalg.vectors cimport axpy, clear, copy, max_abs, scale

cdef Py_ssize_t SAMPLE_PER_COLUMN = 4, LEAST_SAMPLE = 16  # enough rows to whiten within a factor of three
cdef Py_ssize_t GROWTH = 8  # of a sample that has missed a rare category
cdef Py_ssize_t FACTORED_ROWS = 256, LOADED_ROWS = 32  # at a time, so that they stay in the cache
# A column is known only to the rounding of its raw entries, and to that of the factorization.
cdef double ENTRY_NOISE = 4.0 * DBL_EPSILON, FACTOR_NOISE = 1e-13

# The triangle of all the columns, each in a unit in which its squares neither overflow nor vanish.
cdef struct ScaledRoot:
    double* R
    double* unit
    double* noise


@cython.final
cdef class Whitening:
    cdef void gather(self, const Py_ssize_t* rows, Py_ssize_t count, double* X) noexcept nogil:
        """The listed rows, centred and transposed: X has a line for each kept coefficient."""
        cdef Py_ssize_t k, i, done = 0, part, pitch = self.design.pitch
        while done < count:
            part = min(count - done, LOADED_ROWS)
            load_rows(self.design, rows + done, part, self.block)
            for k in range(self.rank):
                for i in range(part):
                    X[k * count + done + i] = self.block[i * pitch + self.kept[k]]
            done += part


cdef void load_rows(Design design, const Py_ssize_t* rows, Py_ssize_t count, double* block) noexcept nogil:
    """Each run of consecutive rows at once."""
    cdef Py_ssize_t end, start = 0
    for end in range(1, count + 1):
        if end == count or rows[end] != rows[end - 1] + 1:
            design.load(Block(rows[start], end - start, block + start * design.pitch))
            start = end


cdef Whitening new_whitening(Design design, const double* C, Py_ssize_t extras):
    cdef Whitening self = Whitening.__new__(Whitening)
    cdef Arena memory = design.memory
    cdef Py_ssize_t size = design.width, sample = SAMPLE_PER_COLUMN * size + LEAST_SAMPLE
    cdef ScaledRoot root = ScaledRoot(memory.doubles(size * size), memory.doubles(size), memory.doubles(size))
    self.design, self.size, self.extras = design, size, extras
    self.block, self.spread = memory.doubles(LOADED_ROWS * design.pitch), memory.doubles(size)
    self.extra, self.extra_unit = memory.doubles(extras * size), memory.doubles(extras)
    self.R, self.kept = memory.doubles(size * size), memory.indices(size)
    self.own_column = memory.indices(extras)
    with nogil:
        factor_sample(self, root, min(sample, design.rows))
        while self.rank < size and sample < design.rows:  # a sample proves independence, never dependence
            sample *= GROWTH
            factor_sample(self, root, min(sample, design.rows))
        read_extras(self, C)
    self.dependent = dependent_columns(self)
    if extras and self.rank < size:
        factor_extras(self, root)
    return self


cdef int factor_sample(Whitening self, ScaledRoot root, Py_ssize_t sample) except -1 nogil:
    """Of evenly spaced rows."""
    cdef Py_ssize_t i, j, count, done = 0, size = self.size, most = min(sample, FACTORED_ROWS)
    cdef Py_ssize_t* rows = self.design.memory.indices(most)
    cdef double* X = self.design.memory.doubles(size * most)
    cdef double spacing = <double>self.design.rows / sample
    clear(size * size, root.R)
    clear(size, root.unit)
    self.rank = size
    for j in range(size):
        self.kept[j] = j
    while done < sample:
        count = min(most, sample - done)
        for i in range(count):
            rows[i] = <Py_ssize_t>((done + i + 0.5) * spacing)
        self.gather(rows, count, X)
        append_in_units(size, root, count, X)
        done += count
    scale(size * size, 1.0 / sqrt(sample), root.R)
    measure_columns(self, root)
    keep_determined(self, root, X)
    return 0


cdef int factor_extras(Whitening self, ScaledRoot root) except -1:
    """A direction that the data do not see may still matter to the hinges on the coefficients."""
    cdef Py_ssize_t k, j
    cdef double* X = self.design.memory.doubles(self.size * self.extras)
    for j in range(self.size):
        for k in range(self.extras):
            X[j * self.extras + k] = self.extra[k * self.size + j]
    append_in_units(self.size, root, self.extras, X)
    keep_determined(self, root, X)
    return 0


cdef void append_in_units(Py_ssize_t size, ScaledRoot root, Py_ssize_t count, double* X) noexcept nogil:
    """Each column's first nonzeros set its unit."""
    cdef Py_ssize_t j
    for j in range(size):
        if root.unit[j] == 0.0:
            root.unit[j] = max_abs(count, X + j * count)
        if root.unit[j] != 0.0:
            scale(count, 1.0 / root.unit[j], X + j * count)
    append_rows(size, root.R, size, count, X)


cdef void measure_columns(Whitening self, ScaledRoot root) noexcept nogil:
    cdef Py_ssize_t i, j, size = self.size
    cdef double squares, offset
    for j in range(size):
        squares = 0.0
        for i in range(j + 1):
            squares += root.R[i * size + j] * root.R[i * size + j]
        self.spread[j], root.noise[j] = sqrt(squares) * root.unit[j], FACTOR_NOISE * sqrt(squares)
    for j in range(size):
        offset = fabs(self.design.center[j]) * self.spread[max(self.design.anchor, 0)]
        root.noise[j] += ENTRY_NOISE * offset / root.unit[j] if root.unit[j] else FACTOR_NOISE


cdef void keep_determined(Whitening self, ScaledRoot root, double* work) noexcept nogil:
    cdef Py_ssize_t i, j, size = self.size
    copy(size * size, root.R, self.R)
    self.rank = keep_independent(size, self.R, size, root.noise, self.kept, work)
    for i in range(self.rank):
        for j in range(i, self.rank):
            self.R[i * size + j] *= root.unit[self.kept[j]]


cdef void read_extras(Whitening self, const double* C) noexcept nogil:
    """The rows of C for the centred coefficients, at the size of a row of data: one rounding serves all."""
    cdef Py_ssize_t k, j, lead = self.design.lead, columns = self.size - lead
    cdef double gain
    cdef double* row
    for k in range(self.extras):
        row, gain = self.extra + k * self.size, 0.0
        self.own_column[k] = lone_one(columns, C + k * columns)
        copy(columns, C + k * columns, row + lead)
        if self.design.anchor >= 0:
            axpy(self.size, -row[self.design.anchor], self.design.center, row)
        for j in range(self.size):
            if self.spread[j]:
                gain += fabs(row[j]) / self.spread[j]
            elif row[j] and j - lead != self.own_column[k]:
                self.lacks_unit = True
        self.extra_unit[k] = ldexp(1.0, ilogb(gain)) if gain else 1.0
        scale(self.size, 1.0 / self.extra_unit[k], row)


cdef Py_ssize_t lone_one(Py_ssize_t size, const double* row) noexcept nogil:
    cdef Py_ssize_t j, place = -1
    for j in range(size):
        if row[j] and (row[j] != 1.0 or place >= 0):
            return -1
        place = j if row[j] else place
    return place


cdef tuple dependent_columns(Whitening self):
    if self.rank == self.size:
        return ()
    cdef Py_ssize_t k
    kept = {self.kept[k] - self.design.lead for k in range(self.rank)}
    return tuple([k for k in range(self.design.A.columns) if k not in kept])
