"""Matrix products: our own tiles for small and middle sizes, SciPy's BLAS for large ones.

Importing ``scipy.linalg`` takes longer than most solves, so it waits for a product that repays it.
"""

from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer
from libc.limits cimport INT_MAX

from convexdet._core.base.parallel cimport in_parallel, parallel_for
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport axpy, dot

from importlib import import_module

cdef extern from "linalg/tile.h" nogil:
    enum:
        PANEL_WIDTH "CD_PANEL_WIDTH"
    ctypedef struct Tile "cd_tile":
        void (*add)(
            Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t depth, const double* A, Py_ssize_t row_step,
            Py_ssize_t depth_step, const double* panel, double* C, Py_ssize_t ldc,
        ) noexcept nogil
        Py_ssize_t rows, width
    Tile cd_best_tile()

cdef extern from "linalg/narrow.h" nogil:
    Py_ssize_t cd_narrow_product(
        Py_ssize_t m, Py_ssize_t n, double alpha, const double* A, Py_ssize_t lda, const double* x, double* y
    )
    Py_ssize_t cd_narrow_transposed_product(
        Py_ssize_t m, Py_ssize_t n, double alpha, const double* A, Py_ssize_t lda, const double* x, double* y
    )

cdef extern from "linalg/transpose.h" nogil:
    Py_ssize_t cd_transpose_fours(
        Py_ssize_t m, Py_ssize_t n, const double* A, Py_ssize_t lda, double* B, Py_ssize_t ldb
    )

cdef enum:
    BAND_ROWS = 16
    NARROW = 96  # columns; longer rows fill vector loops of their own
    PANEL_DEPTH = 128  # a packed panel then fills half of a first-level cache
    SLAB_DEPTH = 256  # the part of A that every panel meets stays in the second level
    BLOCK_ROWS = 512

# Below this a product is over before the two thread pools, ours and BLAS's, have stopped competing.
cdef double BLAS_FLOPS = 4e9

ctypedef void (*Dgemm)(
    const char*, const char*, int*, int*, int*, double*, const double*, int*, const double*, int*, double*,
    double*, int*,
) noexcept nogil

cdef Tile tile = cd_best_tile()
cdef Dgemm dgemm = NULL

cdef struct Product:
    Py_ssize_t m, n, k, a_row_step, a_depth_step, b_depth_step, b_column_step, ldc, panels
    double alpha
    const double* A
    const double* weights
    const double* B
    double* C
    bint upper


cdef void gemm(
    bint transpose_a, bint transpose_b, Py_ssize_t m, Py_ssize_t n, Py_ssize_t k, double alpha,
    const double* A, Py_ssize_t lda, const double* weights, const double* B, Py_ssize_t ldb,
    double* C, Py_ssize_t ldc, bint upper,
) noexcept nogil:
    cdef int[6] size = [n, m, k, ldb, lda, ldc]
    cdef double one = 1.0
    if (
        2.0 * m * n * k >= BLAS_FLOPS and weights == NULL and not upper and not in_parallel()
        and max(m, n, k, lda, ldb, ldc) <= INT_MAX and (dgemm != NULL or bind_dgemm())
    ):
        # Read in column order, our matrices are their transposes: C' += op(B)' op(A)'.
        dgemm(
            "T" if transpose_b else "N", "T" if transpose_a else "N", &size[0], &size[1], &size[2],
            &alpha, B, &size[3], A, &size[4], &one, C, &size[5],
        )
        return
    cdef Product slab = Product(
        m, n, 0, 1 if transpose_a else lda, lda if transpose_a else 1, 1 if transpose_b else ldb,
        ldb if transpose_b else 1, ldc, (n + PANEL_WIDTH - 1) // PANEL_WIDTH, alpha, A, weights, B, C, upper,
    )
    cdef Py_ssize_t tasks = slab.panels * ((m + BLOCK_ROWS - 1) // BLOCK_ROWS)
    while k > 0:
        slab.k = min(k, SLAB_DEPTH)
        parallel_for(add_panel, &slab, tasks, (1.0 if upper else 2.0) * m * n * slab.k)
        k -= slab.k
        slab.A += slab.k * slab.a_depth_step
        slab.B += slab.k * slab.b_depth_step
        if weights != NULL:
            slab.weights += slab.k


cdef void add_panel(void* context, Py_ssize_t task) noexcept nogil:
    """Add one block of rows by one panel of columns; the last panels, a triangle's tallest, go first."""
    cdef Product* p = <Product*>context
    cdef double[PANEL_DEPTH * PANEL_WIDTH + 8] storage
    cdef double* panel = <double*>((<size_t>&storage[0] + 63) // 64 * 64)
    cdef Py_ssize_t left = (p.panels - 1 - task % p.panels) * PANEL_WIDTH, top = task // p.panels * BLOCK_ROWS
    cdef Py_ssize_t width = min(p.n - left, PANEL_WIDTH), bottom = min(p.m, top + BLOCK_ROWS)
    cdef Py_ssize_t first = 0, depth, i, j
    if p.upper:
        bottom = min(bottom, left + width)
    while first < p.k and top < bottom:
        depth = min(p.k - first, PANEL_DEPTH)
        pack(
            depth, width, p.alpha, p.weights + first if p.weights != NULL else p.weights,
            p.B + first * p.b_depth_step + left * p.b_column_step, p.b_depth_step, p.b_column_step, panel,
        )
        i = top
        while i < bottom:
            j = (i - left) // tile.width * tile.width if p.upper and i > left else 0
            while j < width:
                tile.add(
                    min(bottom - i, tile.rows), min(width - j, 3 * tile.width), depth,
                    p.A + i * p.a_row_step + first * p.a_depth_step, p.a_row_step, p.a_depth_step,
                    panel + j, p.C + i * p.ldc + left + j, p.ldc,
                )
                j += 3 * tile.width
            i += tile.rows
        first += depth


cdef vectorized pack(
    Py_ssize_t depth, Py_ssize_t width, double alpha, Source weights, Source B, Py_ssize_t depth_step,
    Py_ssize_t column_step, Target panel,
) noexcept nogil:
    """panel = alpha diag(weights) B, padded with zeros."""
    cdef Py_ssize_t k, j
    cdef double factor
    for k in range(depth):
        factor = alpha * weights[k] if weights != NULL else alpha
        if column_step == 1 and width == PANEL_WIDTH:
            for j in range(PANEL_WIDTH):
                panel[k * PANEL_WIDTH + j] = factor * B[k * depth_step + j]
        else:
            for j in range(PANEL_WIDTH):
                panel[k * PANEL_WIDTH + j] = 0.0
            for j in range(width):
                panel[k * PANEL_WIDTH + j] = factor * B[k * depth_step + j * column_step]


cdef void gemv(
    Py_ssize_t m, Py_ssize_t n, double alpha, const double* A, Py_ssize_t lda, const double* x, double* y
) noexcept nogil:
    cdef Py_ssize_t i, done = cd_narrow_product(m, n, alpha, A, lda, x, y) if n <= 2 * NARROW else 0
    for i in range(done, m):
        y[i] += alpha * dot(n, A + i * lda, x)


cdef void gemv_transposed(
    Py_ssize_t m, Py_ssize_t n, double alpha, const double* A, Py_ssize_t lda, const double* x, double* y
) noexcept nogil:
    cdef Py_ssize_t i
    if n >= min(NARROW, 2 * m) or cd_narrow_transposed_product(m, n, alpha, A, lda, x, y) == 0:
        add_rows_in_fours(m // 4, n, alpha, A, lda, x, y)
    for i in range(m // 4 * 4, m):
        axpy(n, alpha * x[i], A + i * lda, y)


cdef vectorized add_rows_in_fours(
    Py_ssize_t fours, Py_ssize_t n, double alpha, Source A, Py_ssize_t lda, Source x, Target y
) noexcept nogil:
    cdef Py_ssize_t four, i, j
    cdef double a, b, c, d
    for four in range(fours):
        i = 4 * four
        a, b, c, d = alpha * x[i], alpha * x[i + 1], alpha * x[i + 2], alpha * x[i + 3]
        i *= lda
        for j in range(n):
            y[j] += a * A[i + j] + b * A[i + lda + j] + c * A[i + 2 * lda + j] + d * A[i + 3 * lda + j]


cdef void transpose(
    Py_ssize_t m, Py_ssize_t n, const double* A, Py_ssize_t lda, double* B, Py_ssize_t ldb
) noexcept nogil:
    cdef Py_ssize_t rows, i, j, top = 0
    while top < m:  # bands of rows, so that both sides use whole cache lines
        rows = BAND_ROWS if m - top >= 2 * BAND_ROWS else m - top
        for j in range(cd_transpose_fours(rows, n, A + top * lda, lda, B + top, ldb), n):
            for i in range(top, top + rows):
                B[j * ldb + i] = A[i * lda + j]
        top += rows


cdef void mirror(Py_ssize_t first, Py_ssize_t n, double* A, Py_ssize_t lda) noexcept nogil:
    cdef Py_ssize_t band, i, j
    for band in range(first // 8, (n + 7) // 8):  # a cache line of columns at a time
        for j in range(min(8 * band + 8, n)):
            for i in range(max(8 * band, j + 1, first), min(8 * band + 8, n)):
                A[i * lda + j] = A[j * lda + i]


cdef void* scipy_routine(str library, str name) except NULL:
    capsule = import_module(f"scipy.linalg.cython_{library}").__pyx_capi__[name]
    return PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))


cdef bint bind_dgemm() noexcept with gil:
    global dgemm
    dgemm = <Dgemm>scipy_routine("blas", "dgemm")
    return True
