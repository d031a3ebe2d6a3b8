"""B' diag(weight) B in single precision, which takes half the time and is enough far from an optimum."""

cimport cython
from libc.math cimport fabs
from libc.string cimport memset

from convexdet._core.base.parallel cimport parallel_for
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport maximum

cdef extern from "linalg/tile.h" nogil:
    enum:
        WIDTH "CD_SINGLE_PANEL_WIDTH"
    ctypedef struct Tile "cd_single_tile":
        void (*add)(
            Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t depth, const float* A, Py_ssize_t row_step,
            Py_ssize_t depth_step, const float* panel, float* C, Py_ssize_t ldc,
        ) noexcept nogil
        Py_ssize_t rows, width
    Tile cd_best_single_tile()
    ctypedef const float* SingleSource "const float* __restrict"
    ctypedef float* SingleTarget "float* __restrict"

# Smaller entries and relative weights count as zero. Their products could be subnormal, which is slow.
cdef double LEAST_ENTRY = 1e-10, LEAST_WEIGHT = 1e-17
cdef double LEAST_DIAGONAL = 1e-11  # relative to the largest weight: beside it, those zeros are no loss

cdef enum:
    PANEL_DEPTH = 96  # a weighted panel then fills half of a first-level cache

cdef Tile tile = cd_best_single_tile()


@cython.final
cdef class RoughGram:
    """For a balanced matrix, whose lines have a largest entry near one."""

    cdef bint form(self, const double* weight, double* gram) noexcept nogil:
        """Fill the upper triangle. False if the weights range too widely for some of its rows."""
        cdef Py_ssize_t i
        self.largest, self.gram = maximum(self.depth, weight), gram
        narrow(self.depth, 1.0 / self.largest, weight, LEAST_WEIGHT, self.weight)
        parallel_for(form_panel, <void*>self, self.panels, 0.5 * self.order * self.order * self.depth)
        for i in range(self.order):
            if not gram[i * self.order + i] >= LEAST_DIAGONAL * self.largest:
                return False
        return True


cdef RoughGram new_rough_gram(DenseMatrix A, bint transposed):
    """For B = A, or its transpose."""
    cdef RoughGram rough = RoughGram.__new__(RoughGram)
    cdef Arena memory = Arena.__new__(Arena)
    cdef Py_ssize_t left, order = A.rows if transposed else A.columns, depth = A.rows + A.columns - order
    cdef Py_ssize_t step = A.columns if transposed else 1
    rough.memory, rough.order, rough.depth, rough.panels = memory, order, depth, (order + WIDTH - 1) // WIDTH
    rough.entries = <float*>memory.allocate(rough.panels * WIDTH * depth, sizeof(float))
    rough.sums = <float*>memory.allocate(rough.panels * WIDTH * order, sizeof(float))
    rough.weight = <float*>memory.allocate(depth, sizeof(float))
    for left in range(0, order, WIDTH):
        fill_panel(
            depth, min(order - left, WIDTH), A.entries + left * step, 1 if transposed else A.columns, step,
            rough.entries + left * depth,
        )
    return rough


cdef void form_panel(void* context, Py_ssize_t task) noexcept nogil:
    """The last panels, the triangle's tallest, go first."""
    cdef Py_ssize_t order = (<RoughGram>context).order, depth = (<RoughGram>context).depth
    cdef Py_ssize_t left = ((<RoughGram>context).panels - 1 - task) * WIDTH, bottom = min(order, left + WIDTH)
    cdef const float* entries = (<RoughGram>context).entries
    cdef float* sums = (<RoughGram>context).sums + left * order
    cdef float[PANEL_DEPTH * WIDTH + 16] storage
    cdef float* panel = <float*>((<size_t>&storage[0] + 63) // 64 * 64)
    cdef Py_ssize_t first = 0, count
    memset(sums, 0, bottom * WIDTH * sizeof(float))
    while first < depth:
        count = min(depth - first, PANEL_DEPTH)
        weigh(count, (<RoughGram>context).weight + first, entries + left * depth + first * WIDTH, panel)
        add_tiles(left, bottom, count, entries + first * WIDTH, depth, panel, sums)
        first += count
    widen(bottom, bottom - left, (<RoughGram>context).largest, sums, (<RoughGram>context).gram + left, order)


cdef inline void add_tiles(
    Py_ssize_t left, Py_ssize_t bottom, Py_ssize_t count, const float* entries, Py_ssize_t depth,
    const float* panel, float* sums,
) noexcept nogil:
    cdef Py_ssize_t j, i = 0, width = (bottom - left + tile.width - 1) // tile.width * tile.width
    while i < bottom:
        j = max(i - left, 0) // tile.width * tile.width
        while j < width:
            tile.add(
                min(bottom - i, tile.rows), min(width - j, 3 * tile.width), count,
                entries + i // WIDTH * WIDTH * depth + i % WIDTH, 1, WIDTH, panel + j, sums + i * WIDTH + j,
                WIDTH,
            )
            j += 3 * tile.width
        i += tile.rows


cdef vectorized fill_panel(
    Py_ssize_t depth, Py_ssize_t width, Source B, Py_ssize_t depth_step, Py_ssize_t column_step,
    SingleTarget panel,
) noexcept nogil:
    cdef Py_ssize_t k, j
    cdef double entry, least = LEAST_ENTRY
    for k in range(depth):
        for j in range(width):
            entry = B[k * depth_step + j * column_step]
            panel[k * WIDTH + j] = <float>(entry if fabs(entry) > least else 0.0)


cdef void narrow(Py_ssize_t size, double factor, Source x, double least, SingleTarget out) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        out[k] = <float>(factor * x[k] if factor * x[k] > least else 0.0)


cdef vectorized weigh(Py_ssize_t count, SingleSource weight, SingleSource B, SingleTarget out) noexcept nogil:
    cdef Py_ssize_t k, j
    for k in range(count):
        for j in range(WIDTH):
            out[k * WIDTH + j] = weight[k] * B[k * WIDTH + j]


cdef vectorized widen(
    Py_ssize_t rows, Py_ssize_t width, double factor, SingleSource panel, Target out, Py_ssize_t ld
) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(rows):
        for j in range(width):
            out[i * ld + j] = factor * panel[i * WIDTH + j]
