"""One pass over the data for the value, gradient and Hessian of the sum of a term over the rows.

Each block of rows is centred, multiplied, evaluated and accumulated while it is in the cache. The blocks are
dealt into shares by the shape of the data alone, so the sums are the same for any number of threads.
"""

cimport cython
from libc.math cimport fma, sqrt

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.parallel cimport parallel_for
from convexdet._core.linalg.blas cimport transpose
from convexdet._core.linalg.qr cimport append_rows
from convexdet._core.linalg.simd cimport Source, Target, larger, vectorized
from convexdet._core.linalg.vectors cimport axpy, clear, copy, max_abs, multiply_entries, scale, total

cdef enum:
    BLOCK_ROWS = 128  # of some dozens of columns, they stay near the first-level cache
    PYTHON_BLOCK_ROWS = 1024  # a call into Python needs more rows to repay it
    MOST_SHARES = 8
cdef double SHARE_WORK = 2e5  # operations that repay a share's own workspace
cdef double SUM_WORK = 100  # and those that repay clearing and adding up one entry of it
cdef double MERGED_ROWS = 16  # for each column, that repay merging a careful share's triangle
cdef double MOST_SHARED_ENTRIES = 4e6  # in all the shares' Gram matrices together
cdef double BLOCK_ENTRIES = 32768  # very long rows come fewer at a time, unless a Gram matrix needs depth
cdef double TERM_WORK = 100  # the operations in one evaluation of a term
cdef double STREAMING = 10  # an entry read from memory costs as much as this many operations of a product


@cython.final
cdef class Sweep:
    cdef int evaluate(self, const double* u, Depth depth) except -1 nogil:
        """Set ``value``, ``gradient``, ``predictor``, ``movement`` and, at the depth HESSIAN, ``gram``."""
        cdef Py_ssize_t k, w = self.design.width
        self.run(u, depth, self.predictor)
        self.value, self.movement = self.shares[0].value, self.shares[0].movement
        copy(w, self.shares[0].gradient, self.gradient)
        for k in range(1, self.share_count):
            self.value += self.shares[k].value
            self.movement = max(self.movement, self.shares[k].movement)
            if self.careful:
                self.merge_carefully(self.shares + k)
                continue
            axpy(w, 1.0, self.shares[k].gradient, self.gradient)
            if depth == HESSIAN:
                axpy(w * w, 1.0, self.shares[k].gram, self.gram)
        if self.careful:
            axpy(w, 1.0, self.shares[0].lost, self.gradient)
        if self.stride > 1:
            self.value *= self.stride
            scale(w, self.stride, self.gradient)
        if depth == HESSIAN and max(self.stride, self.gram_stride) > 1:
            scale(w * w, max(self.stride, self.gram_stride), self.gram)
        self.gram_stride = 1
        return 0

    cdef void merge_carefully(self, Share* share) noexcept nogil:
        cdef Py_ssize_t i, j, w = self.design.width
        cdef double one = 1.0
        add_precisely(1, w, share.gradient, w, &one, self.gradient, self.shares[0].lost)
        axpy(w, 1.0, share.lost, self.shares[0].lost)
        if self.depth == HESSIAN:
            for i in range(w):  # the share's triangle stands for its rows, which are wanted by columns
                for j in range(i):
                    share.gram[i * w + j], share.gram[j * w + i] = share.gram[j * w + i], 0.0
            append_rows(w, self.gram, w, w, share.gram)

    cdef const double* respond(self, const double* u, double* rows) except NULL nogil:
        """X' diag(curvature) X u, which lasts until the next pass. ``rows`` is workspace."""
        cdef Py_ssize_t k
        self.run(u, RESPONSE, rows)
        for k in range(1, self.share_count):
            axpy(self.design.width, 1.0, self.shares[k].gradient, self.shares[0].gradient)
        if self.stride > 1:
            scale(self.design.width, self.stride, self.shares[0].gradient)
        return self.shares[0].gradient

    cdef int predict(self, const double* u, double* out) except -1 nogil:
        """out = X u, in the rows that the stride selects."""
        return self.run(u, PREDICTOR, out)

    cdef int run(self, const double* u, Depth depth, double* output) except -1 nogil:
        cdef Py_ssize_t index
        self.depth, self.output, self.level = depth, output, 0.0
        copy(self.design.width, u, self.rest)
        if self.design.anchor >= 0 and not self.careful:
            self.level, self.rest[self.design.anchor] = u[self.design.anchor], 0.0
        if self.term.calls_python and depth >= GRADIENT:
            for index in range(self.share_count):
                self.run_share(index)
        else:
            parallel_for(share_task, <void*>self, self.share_count, work(self.design, depth) / self.stride)
        return 0

    cdef int run_share(self, Py_ssize_t index) except -1 nogil:
        cdef Share* share = self.shares + index
        cdef Py_ssize_t k, first, w = self.design.width
        cdef Py_ssize_t selected = (self.blocks + self.stride - 1) // self.stride
        if self.depth >= RESPONSE:
            share.value = share.movement = 0.0
            clear(w, share.gradient)
            clear(w if self.careful else 0, share.lost)
            clear(w * w if self.depth == HESSIAN else 0, share.gram)
        for k in range(selected * index // self.share_count, selected * (index + 1) // self.share_count):
            first = k * self.stride * self.block_rows
            self.run_block(Block(first, min(self.block_rows, self.design.rows - first), share.entries), share)
        return 0

    cdef int run_block(self, Block block, Share* share) except -1 nogil:
        cdef Py_ssize_t count = block.count, w = self.design.width, pitch = self.design.pitch
        cdef double* point = self.output + block.first
        cdef double* value = share.vectors
        cdef double* slope = value + count
        cdef double* curvature = slope + count if self.curvature == NULL else self.curvature + block.first
        cdef double* spare = slope + 2 * count
        cdef double* columns = block.entries + count * pitch
        copy(count, point, spare)
        clear(count, point)
        if self.design.target != NULL and self.depth >= GRADIENT:
            axpy(count, -1.0, self.design.target + block.first, point)
        if self.careful:
            self.design.load(block)
            transpose(count, w, block.entries, pitch, columns, count)
            clear(count, value)
            add_precisely(w, count, columns, count, self.rest, point, value)
            axpy(count, 1.0, value, point)
        else:
            self.design.multiply(block, self.level, self.rest, point)
            self.design.prefetch(block, 0)
        if self.depth == RESPONSE:
            multiply_entries(count, curvature, point, slope)
            self.design.add_gradient(block, slope, share.gradient)
        if self.depth < GRADIENT:
            return 0

        axpy(count, -1.0, point, spare)
        share.movement = max(share.movement, max_abs(count, spare))
        self.term.evaluate(block.first, count, point, value, slope, curvature)
        share.value += total(count, value)
        self.design.prefetch(block, 1)
        if not self.term.is_quadratic:
            damp(count, self.damping, self.unit, value, slope, curvature)
        if self.careful:
            add_precisely(count, w, block.entries, pitch, slope, share.gradient, share.lost)
            if self.depth == HESSIAN:
                add_to_triangle(count, w, columns, curvature, spare, share.gram)
        else:
            self.design.add_gradient(block, slope, share.gradient)
            self.design.prefetch(block, 2)
            if self.depth == HESSIAN and block.first // self.block_rows % self.gram_stride == 0:
                self.design.add_gram(block, curvature, share.gram)
        return 0


cdef void share_task(void* sweep, Py_ssize_t index) noexcept nogil:
    (<Sweep>sweep).run_share(index)


cdef double work(Design design, Depth depth) noexcept nogil:
    cdef double per_entry = STREAMING + design.row_length if depth == HESSIAN else STREAMING
    return design.rows * (TERM_WORK + design.row_length * per_entry)


cdef Sweep new_sweep(Design design, Term term, bint careful, bint has_gram, double* predictor):
    """A careful sweep gives the last digits only on a design that is not centred, since centring rounds."""
    cdef Sweep sweep = Sweep.__new__(Sweep)
    cdef Arena memory = design.memory
    cdef Py_ssize_t k, w = design.width, gram_size = w * w if has_gram else 0
    cdef Py_ssize_t rows = min(PYTHON_BLOCK_ROWS if term.calls_python else BLOCK_ROWS, design.rows)
    if not has_gram:
        rows = min(rows, 4 + <Py_ssize_t>(BLOCK_ENTRIES / max(design.row_length, 1.0)))
    sweep.design, sweep.term, sweep.careful, sweep.predictor = design, term, careful, predictor
    sweep.stride = sweep.gram_stride = 1
    sweep.block_rows, sweep.blocks, sweep.share_count = rows, (design.rows + rows - 1) // rows, 1
    cdef double most = min(
        work(design, HESSIAN if has_gram else GRADIENT) / max(SHARE_WORK, SUM_WORK * (gram_size + w)),
        MOST_SHARED_ENTRIES / (gram_size + w + 1),
    )
    if careful:
        most = min(most, design.rows / (MERGED_ROWS * w))
    while 2 * sweep.share_count <= min(most, <double>min(sweep.blocks, MOST_SHARES)):
        sweep.share_count *= 2
    cdef Py_ssize_t entries = rows * design.pitch * (2 if careful else design.loads_rows)
    sweep.shares = <Share*>memory.allocate(sweep.share_count, sizeof(Share))
    for k in range(sweep.share_count):
        sweep.shares[k] = Share(
            0.0, 0.0, memory.doubles(w), memory.doubles(w * careful), memory.doubles(gram_size),
            memory.doubles(entries), memory.doubles(4 * rows),
        )
    sweep.gradient, sweep.gram = memory.doubles(w), sweep.shares[0].gram
    sweep.rest = memory.doubles(w)
    return sweep


cdef void damp(
    Py_ssize_t size, double damping, double unit, const double* value, const double* slope, double* curvature
) noexcept nogil:
    """Give a function that is nearly linear a share of the curvature of a parabola with its value and slope.

    With all of it, Newton's method is iteratively reweighted least squares. ``unit`` is a typical value.
    """
    damp_loop(size, damping, unit, value, slope, curvature)


cdef vectorized damp_loop(
    Py_ssize_t size, double damping, double unit, Source value, Source slope, Target curvature
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double parabola
    for k in range(size):
        parabola = slope[k] * slope[k] / (2.0 * larger(value[k], 0.0) + unit)
        curvature[k] = larger(damping * parabola, curvature[k])


cdef vectorized add_precisely(
    Py_ssize_t m, Py_ssize_t n, Source A, Py_ssize_t lda, Source x, Target sums, Target lost
) noexcept nogil:
    """sums + lost += A' x, as if in twice the precision (Ogita, Rump and Oishi's compensated dot product)."""
    cdef Py_ssize_t i, j
    cdef double product, rounded, added
    for i in range(m):
        for j in range(n):
            product = x[i] * A[i * lda + j]
            rounded = sums[j] + product
            added = rounded - sums[j]
            lost[j] += (sums[j] - (rounded - added)) + (product - added) + fma(x[i], A[i * lda + j], -product)
            sums[j] = rounded


cdef void add_to_triangle(
    Py_ssize_t count, Py_ssize_t w, double* columns, const double* curvature, double* root, double* R
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        root[k] = sqrt(curvature[k])
    for k in range(w):
        multiply_entries(count, root, columns + k * count, columns + k * count)
    append_rows(w, R, w, count, columns)
