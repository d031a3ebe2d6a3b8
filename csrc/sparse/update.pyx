"""Subtracting from a block the products U' S U of the earlier blocks that touch its pivots."""

from libc.math cimport fabs

from convexdet._core.linalg.blas cimport gemm
from convexdet._core.linalg.simd cimport Source, vectorized
from convexdet._core.linalg.vectors cimport clear

cdef extern from "sparse/lanes.h" nogil:
    void small_product "cd_small_product"(
        Py_ssize_t depth, const double* A, const double* sign, const double* B, Py_ssize_t ld, double* out
    )
    void subtract_eight "cd_subtract_eight"(const double* x, double* y)

cdef enum:
    TILE_ROWS = 4
    TILE_COLUMNS = 8
    BAND = 8  # rows of the target that are written at a time

# Up to so many rows of the source, or of the target, packing for a matrix product costs more than it saves.
cdef int SHALLOW = 24, FEW = 12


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


cdef inline void track_peaks(
    const Receiver* receiver, const int* columns, int left, int right
) noexcept nogil:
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
    cdef int count, begin = update.begin, rows = min(update.end, right) - begin
    cdef Py_ssize_t top = receiver.offset[source.columns[begin]]
    if source.rows <= SHALLOW or rows <= FEW:
        subtract_small(receiver, source, sign, begin, rows, left, right)
    elif receiver.offset[source.columns[right - 1]] - top == right - 1 - begin:
        gemm(  # the columns lie side by side in the target too
            True, False, rows, right - left, source.rows, -1.0, source.values + begin, source.width, sign,
            source.values + left, source.width, target.values + top * target.width + top + left - begin,
            target.width, left == begin,
        )
    else:
        while left < right:
            count = min(right - left, CHUNK)
            rows = min(update.end, left + count) - begin
            clear(rows * CHUNK, receiver.product)
            gemm(
                True, False, rows, count, source.rows, 1.0, source.values + begin, source.width, sign,
                source.values + left, source.width, receiver.product, CHUNK, left == begin,
            )
            subtract_product(receiver, source.columns + begin, rows, source.columns + left, count)
            left += count


cdef vectorized subtract_small(
    const Receiver* receiver, const Block* source, Source sign, int begin, int rows, int left, int right
) noexcept nogil:
    """Form the product a tile at a time, straight from the source."""
    cdef double[TILE_ROWS * TILE_COLUMNS] tile
    cdef int[TILE_COLUMNS] place
    cdef int top, count
    while left < right:
        count, top = find_places(receiver, source.columns + left, right - left, place), begin
        while top < min(begin + rows, left + count):
            small_product(source.rows, source.values + top, sign, source.values + left, source.width, tile)
            scatter(
                receiver.block, source.columns + top, min(begin + rows - top, TILE_ROWS), place, count, tile,
                TILE_COLUMNS,
            )
            top += TILE_ROWS
        left += count


cdef vectorized subtract_product(
    const Receiver* receiver, const int* pivots, int rows, const int* columns, int width
) noexcept nogil:
    cdef int[TILE_COLUMNS] place
    cdef int left, count, top = 0
    while top < rows:
        left = 0
        while left < width:
            count = find_places(receiver, columns + left, width - left, place)
            scatter(
                receiver.block, pivots + top, min(rows - top, BAND), place, count,
                receiver.product + top * CHUNK + left, CHUNK,
            )
            left += count
        top += BAND


cdef inline int find_places(
    const Receiver* receiver, const int* columns, int count, int* place
) noexcept nogil:
    cdef int j
    for j in range(TILE_COLUMNS):
        place[j] = receiver.offset[columns[min(j, count - 1)]]
    return min(count, TILE_COLUMNS)


cdef inline void scatter(
    const Block* target, const int* pivots, int rows, const int* place, int count, const double* tile, int ld
) noexcept nogil:
    """What falls below the target's diagonal does no harm."""
    cdef bint is_run = place[TILE_COLUMNS - 1] - place[0] == TILE_COLUMNS - 1 and count == TILE_COLUMNS
    cdef double* row
    cdef Py_ssize_t i, j
    for i in range(rows):
        row = target.values + <Py_ssize_t>(pivots[i] - target.first) * target.width
        if is_run:
            subtract_eight(tile + i * ld, row + place[0])
        elif count == TILE_COLUMNS:
            for j in range(TILE_COLUMNS):
                row[place[j]] -= tile[i * ld + j]
        else:
            for j in range(count):
                row[place[j]] -= tile[i * ld + j]
