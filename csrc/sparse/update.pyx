"""Subtracting from a block the products U' S U of the earlier blocks that touch its pivots."""

from libc.math cimport fabs

from convexdet._core.linalg.blas cimport gemm
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport clear

cdef enum:
    SHALLOW = 4  # rows of a source up to which packing it for a matrix product costs more than it saves


cdef void apply_updates(
    const Receiver* receiver, const Block* blocks, const Update* updates, const double* sign
) noexcept nogil:
    cdef const Block* target = receiver.block
    cdef const Block* source
    cdef const Update* update
    cdef int k, left, right
    for k in range(target.updates):
        update = updates + target.first_update + k
        source = blocks + update.source
        left, right = update.begin, source.width
        if receiver.left > 0:
            left = first_column_from(source, left, target.columns[receiver.left])
        if receiver.right < target.width:
            right = first_column_from(source, left, target.columns[receiver.right])
        if left < right:
            subtract(receiver, source, update, left, right, sign + source.first)
            track_peaks(receiver, source.columns, left, min(right, update.end))


cdef inline int first_column_from(const Block* block, int low, int column) noexcept nogil:
    cdef int middle, high = block.width
    while low < high:
        middle = (low + high) // 2
        if block.columns[middle] < column:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline void track_peaks(const Receiver* receiver, const int* columns, int left, int right) noexcept nogil:
    cdef const Block* target = receiver.block
    cdef Py_ssize_t k, pivot
    for k in range(left, right):
        pivot = columns[k]
        receiver.peak[pivot] = max(
            receiver.peak[pivot], fabs(target.values[(pivot - target.first) * (target.width + 1)])
        )


cdef inline void subtract(
    const Receiver* receiver, const Block* source, const Update* update, int left, int right,
    const double* sign,
) noexcept nogil:
    """Apply the part of an update that the source's columns from ``left`` to ``right`` make."""
    cdef const Block* target = receiver.block
    cdef int[CHUNK] place
    cdef int j, count, rows, begin = update.begin
    cdef Py_ssize_t top = receiver.offset[source.columns[begin]]
    if source.rows > SHALLOW and receiver.offset[source.columns[right - 1]] - top == right - 1 - begin:
        gemm(  # the columns lie side by side in the target too
            True, False, min(update.end, right) - begin, right - left, source.rows, -1.0,
            source.values + begin, source.width, sign, source.values + left, source.width,
            target.values + top * target.width + top + left - begin, target.width, left == begin,
        )
        return
    while left < right:
        count = min(right - left, CHUNK)
        rows = min(update.end, left + count) - begin
        for j in range(count):
            place[j] = receiver.offset[source.columns[left + j]]
        if source.rows == 1:
            subtract_rank_one(target, source, sign[0], begin, rows, left, count, place)
        else:
            form_product(source, sign, begin, rows, left, count, receiver.product)
            scatter(target, source.columns + begin, rows, left - begin, count, place, receiver.product)
        left += count


cdef inline void subtract_rank_one(
    const Block* target, const Block* source, double sign, int begin, int rows, int left, int count,
    const int* place,
) noexcept nogil:
    cdef const double* values = source.values + left
    cdef double* row
    cdef double factor
    cdef Py_ssize_t i, j
    for i in range(begin, begin + rows):
        row = target.values + <Py_ssize_t>(source.columns[i] - target.first) * target.width
        factor = sign * source.values[i]
        for j in range(max(i - left, 0), count):
            row[place[j]] -= factor * values[j]


cdef inline void form_product(
    const Block* source, const double* sign, int begin, int rows, int left, int count, double* product
) noexcept nogil:
    if source.rows <= SHALLOW:
        multiply_shallow(
            rows, count, source.rows, source.values + begin, sign, source.values + left, source.width, product
        )
        return
    clear(rows * count, product)
    gemm(
        True, False, rows, count, source.rows, 1.0, source.values + begin, source.width, sign,
        source.values + left, source.width, product, count, left == begin,
    )


cdef vectorized multiply_shallow(
    Py_ssize_t rows, Py_ssize_t count, Py_ssize_t depth, Source A, Source sign, Source B, Py_ssize_t ld,
    Target product,
) noexcept nogil:
    """product = A' diag(sign) B for a depth from two to four."""
    cdef Py_ssize_t i, j, third = ld * min(2, depth - 1), fourth = ld * (depth - 1)
    cdef double a, b, c, d
    for i in range(rows):
        a, b = sign[0] * A[i], sign[1] * A[ld + i]
        c = sign[2] * A[third + i] if depth > 2 else 0.0
        d = sign[3] * A[fourth + i] if depth > 3 else 0.0
        for j in range(count):
            product[i * count + j] = a * B[j] + b * B[ld + j] + c * B[third + j] + d * B[fourth + j]


cdef inline void scatter(
    const Block* target, const int* pivots, int rows, int skipped, int count, const int* place,
    const double* product,
) noexcept nogil:
    """Subtract the upper part of a product whose first column is ``skipped`` right of the diagonal."""
    cdef double* row
    cdef Py_ssize_t i, j
    for i in range(rows):
        row = target.values + <Py_ssize_t>(pivots[i] - target.first) * target.width
        for j in range(max(i - skipped, 0), count):
            row[place[j]] -= product[i * count + j]
