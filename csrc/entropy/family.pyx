"""The exponential family p ∝ q exp(y' f) on a finite support: every pass over the points."""

cimport cython
from libc.math cimport INFINITY, copysign, log, sqrt

from convexdet._core.base.parallel cimport Task, parallel_for
from convexdet._core.linalg.cholesky cimport cholesky
from convexdet._core.linalg.qr cimport append_rows
from convexdet._core.linalg.simd cimport Source, Target, vector_exp, vectorized
from convexdet._core.linalg.vectors cimport axpy, clear, copy, dot, maximum, scale

cdef enum:
    BLOCK = 256  # points at a time: twenty weighted functions then stay in the first-level cache
    CHUNK = 8192  # the fewest points that are worth a task
    MOST_CHUNKS = 16

# A Cholesky pivot this far below its column's norm has lost ten digits, so a QR factorization takes over.
cdef double LEAST_PIVOT = 1e-5
# Relative size of the ridge that keeps the factor of dependent functions invertible.
cdef double RIDGE = 1e-14
cdef double LEAST_DEVIATION = 1e-100  # for a function that is constant wherever there is mass


@cython.final
cdef class Family:
    """A distribution held by its logarithms, with the mean and covariance of ``count`` functions under it.

    The functions are read in place, and centred block by block on their last mean: offsets cost no digits.
    """

    cdef int allocate(
        self, Arena memory, Py_ssize_t points, Py_ssize_t count, const double** functions, double* output
    ) except -1:
        """The caller then fills in the logits and the centre. ``output`` holds the amplitudes."""
        cdef Py_ssize_t chunks = min(max(points // CHUNK, 1), MOST_CHUNKS), order = count + 1
        self.sweep = Sweep(
            points, count, chunks, functions, memory.doubles(count), output, memory.doubles(points),
            memory.doubles(points), NULL, 0.0, 0.0, False,
            memory.doubles(chunks * order * min(points, BLOCK)), memory.doubles(chunks * order * order),
            memory.doubles(chunks * order),
        )
        self.excess, self.deviation = memory.doubles(count), memory.doubles(count)
        self.factor = memory.doubles(count * count)
        self.mass = 1.0
        return 0

    cdef void measure(self) noexcept nogil:
        """Move the centre to the last mean, then find ``excess``, ``deviation`` and ``factor``.

        With the constant 1 as a first function, the triangular factor of the second moments holds that of the
        covariance in its other rows.
        """
        cdef Sweep* sweep = &self.sweep
        cdef Py_ssize_t j, count = sweep.count, order = count + 1
        cdef double* row
        axpy(count, 1.0, self.excess, sweep.centre)
        if not sweep.orthogonal:
            sweep.orthogonal = not factor_products(sweep)
        if sweep.orthogonal:
            factor_orthogonally(sweep)
        clear(count, self.deviation)
        for j in range(order):
            row = sweep.triangles + j * order
            scale(order - j, 1.0 / sqrt(self.mass), row + j)
            add_squares(order - max(j, 1), row + max(j, 1), self.deviation + max(j - 1, 0))
        for j in range(count):
            self.excess[j] = sweep.sums[j + 1] / sweep.sums[0]
            self.deviation[j] = max(sqrt(self.deviation[j]), LEAST_DEVIATION)
            row = self.factor + j * count
            clear(j, row)
            copy(count - j, sweep.triangles + (j + 1) * order + j + 1, row + j)
            row[j] = copysign(sqrt(row[j] * row[j] + (RIDGE * self.deviation[j]) ** 2), row[j])

    cdef void aim(self, const double* direction) noexcept nogil:
        """Find how the logits change when y moves by ``direction``."""
        self.sweep.direction = direction
        run(aim_chunk, &self.sweep, 8.0 * self.sweep.count)

    cdef double try_step(self, double step) noexcept nogil:
        """Set the amplitudes for that step, and return log E exp(step * change)."""
        cdef Sweep* sweep = &self.sweep
        cdef Py_ssize_t chunk
        sweep.step = step
        run(find_peak, sweep, 8.0)
        sweep.shift = maximum(sweep.chunks, sweep.sums)
        run(exponentiate_chunk, sweep, 30.0)
        self.trial_mass = 0.0
        for chunk in range(sweep.chunks):
            self.trial_mass += sweep.sums[chunk]
        return sweep.shift + log(self.trial_mass / self.mass)

    cdef void accept_step(self) noexcept nogil:
        run(move_chunk, &self.sweep, 8.0)
        self.mass = self.trial_mass


cdef inline void run(Task task, Sweep* sweep, double flops_per_point) noexcept nogil:
    parallel_for(task, sweep, sweep.chunks, flops_per_point * sweep.points)


cdef inline Py_ssize_t chunk_start(const Sweep* sweep, Py_ssize_t chunk) noexcept nogil:
    return sweep.points if chunk == sweep.chunks else sweep.points // sweep.chunks // BLOCK * BLOCK * chunk


cdef bint factor_products(Sweep* sweep) noexcept nogil:
    """Leave the Cholesky factor of the second moments in the first triangle; say whether it is accurate."""
    cdef Py_ssize_t chunk, j, order = sweep.count + 1
    cdef double* triangle = sweep.triangles
    cdef double* norms = sweep.blocks
    sum_chunks(sweep)
    for chunk in range(1, sweep.chunks):
        axpy(order * order, 1.0, triangle + chunk * order * order, triangle)
    for j in range(order):
        norms[j] = sqrt(triangle[j * order + j])
    cholesky(order, triangle, order)
    for j in range(order):
        if not LEAST_PIVOT * norms[j] < triangle[j * order + j] < INFINITY:
            return False
    return True


cdef void factor_orthogonally(Sweep* sweep) noexcept nogil:
    """The same factor by Householder reflections, which do not square the condition number."""
    cdef Py_ssize_t chunk, i, j, order = sweep.count + 1
    cdef double* other
    sum_chunks(sweep)
    for chunk in range(1, sweep.chunks):
        other = sweep.triangles + chunk * order * order
        for i in range(order):
            for j in range(i):
                other[i * order + j], other[j * order + i] = other[j * order + i], 0.0
        append_rows(order, sweep.triangles, order, order, other)


cdef void sum_chunks(Sweep* sweep) noexcept nogil:
    cdef Py_ssize_t chunk, order = sweep.count + 1
    run(measure_chunk, sweep, 2.0 * order * (order + 4))
    for chunk in range(1, sweep.chunks):
        axpy(order, 1.0, sweep.sums + chunk * order, sweep.sums)


cdef void measure_chunk(void* context, Py_ssize_t chunk) noexcept nogil:
    cdef Sweep* sweep = <Sweep*>context
    cdef Py_ssize_t i, j, size, order = sweep.count + 1
    cdef Py_ssize_t first = chunk_start(sweep, chunk), last = chunk_start(sweep, chunk + 1)
    cdef double* block = sweep.blocks + chunk * order * min(sweep.points, BLOCK)
    cdef double* triangle = sweep.triangles + chunk * order * order
    cdef double* sums = sweep.sums + chunk * order
    clear(order * order, triangle)
    clear(order, sums)
    while first < last:
        size = min(last - first, BLOCK)
        copy(size, sweep.amplitude + first, block)
        for j in range(1, order):
            weigh(size, sweep.functions[j - 1] + first, sweep.centre[j - 1], block, block + j * size)
        for j in range(order):
            sums[j] += dot(size, block, block + j * size)
        if sweep.orthogonal:
            append_rows(order, triangle, order, size, block)
        else:
            for i in range(1, order):
                for j in range(i, order):
                    triangle[i * order + j] += dot(size, block + i * size, block + j * size)
        first += size
    if not sweep.orthogonal:
        copy(order, sums, triangle)


cdef void aim_chunk(void* context, Py_ssize_t chunk) noexcept nogil:
    cdef Sweep* sweep = <Sweep*>context
    cdef double* change = sweep.change
    cdef Py_ssize_t j, size, first = chunk_start(sweep, chunk), last = chunk_start(sweep, chunk + 1)
    while first < last:
        size = min(last - first, 8 * BLOCK)
        clear(size, change + first)
        for j in range(sweep.count):
            if sweep.direction[j] != 0.0:
                add_centred(
                    size, sweep.direction[j], sweep.functions[j] + first, sweep.centre[j], change + first
                )
        first += size


cdef void find_peak(void* context, Py_ssize_t chunk) noexcept nogil:
    """Put the trial logits in the amplitudes' place."""
    cdef Sweep* sweep = <Sweep*>context
    cdef Py_ssize_t first = chunk_start(sweep, chunk), size = chunk_start(sweep, chunk + 1) - first
    copy(size, sweep.logit + first, sweep.amplitude + first)
    axpy(size, sweep.step, sweep.change + first, sweep.amplitude + first)
    sweep.sums[chunk] = maximum(size, sweep.amplitude + first)


cdef void exponentiate_chunk(void* context, Py_ssize_t chunk) noexcept nogil:
    cdef Sweep* sweep = <Sweep*>context
    cdef Py_ssize_t first = chunk_start(sweep, chunk), size = chunk_start(sweep, chunk + 1) - first
    root_of_exp(size, sweep.shift, sweep.amplitude + first)
    sweep.sums[chunk] = dot(size, sweep.amplitude + first, sweep.amplitude + first)


cdef void move_chunk(void* context, Py_ssize_t chunk) noexcept nogil:
    cdef Sweep* sweep = <Sweep*>context
    cdef Py_ssize_t first = chunk_start(sweep, chunk), size = chunk_start(sweep, chunk + 1) - first
    move(size, sweep.step, sweep.change + first, sweep.shift, sweep.logit + first)


cdef vectorized weigh(Py_ssize_t size, Source f, double centre, Source amplitude, Target out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] = (f[i] - centre) * amplitude[i]


cdef vectorized add_centred(
    Py_ssize_t size, double factor, Source f, double centre, Target out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] += factor * (f[i] - centre)


cdef vectorized root_of_exp(Py_ssize_t size, double shift, Target x) noexcept nogil:
    """Probabilities under 1e-304 become zero, before they slow the products down as subnormal numbers."""
    cdef Py_ssize_t i
    for i in range(size):
        x[i] = vector_exp(0.5 * (x[i] - shift) if x[i] - shift > -700.0 else -INFINITY)


cdef vectorized move(Py_ssize_t size, double step, Source change, double shift, Target logit) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        logit[i] = logit[i] + step * change[i] - shift


cdef inline void add_squares(Py_ssize_t size, const double* x, double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] += x[i] * x[i]
