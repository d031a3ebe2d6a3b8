/* The register tile of a matrix product, once for each vector width.
 *
 *     C[:rows, :columns] += A[:rows, :depth] panel[:depth, :columns]
 *
 * A has any strides. The panel is aligned and padded, with rows CD_PANEL_WIDTH apart. A tile has at most
 * `rows` rows and three vectors of `width` columns.
 */
#include "simd.h"

#define CD_PANEL_WIDTH 24
#define CD_TILE_PARAMETERS                                                                             \
    ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t depth, const double* A, ptrdiff_t row_step,           \
    ptrdiff_t depth_step, const double* panel, double* C, ptrdiff_t ldc
#define CD_TILE_ARGUMENTS rows, columns, depth, A, row_step, depth_step, panel, C, ldc

#ifdef __GNUC__
#define CD_VECTOR(name, width) typedef double name __attribute__((vector_size(8 * width), aligned(8), may_alias))
#define CD_UNROLLED _Pragma("GCC unroll 8")
#define CD_PLAIN_WIDTH 2
#else
#define CD_VECTOR(name, width) typedef double name
#define CD_UNROLLED
#define CD_PLAIN_WIDTH 1
#endif

#define CD_TILE(name, target, width, height)                                                           \
    CD_VECTOR(name##_vector, width);                                                                   \
    CD_INLINE target void name##_of(const int high, const int wide, CD_TILE_PARAMETERS) {              \
        name##_vector sum[height][3], zero = {0};                                                      \
        ptrdiff_t row[height];                                                                         \
        CD_UNROLLED for (int i = 0; i < high; i++) {                                                   \
            row[i] = (i < rows ? i : 0) * row_step;                                                    \
            CD_UNROLLED for (int j = 0; j < wide; j++) sum[i][j] = zero;                               \
        }                                                                                              \
        for (ptrdiff_t k = 0; k < depth; k++, A += depth_step, panel += CD_PANEL_WIDTH)                \
            CD_UNROLLED for (int i = 0; i < high; i++)                                                 \
                CD_UNROLLED for (int j = 0; j < wide; j++)                                             \
                    sum[i][j] += A[row[i]] * ((const name##_vector*)panel)[j];                         \
        CD_UNROLLED for (int i = 0; i < high; i++) {                                                   \
            if (i >= rows) break;                                                                      \
            CD_UNROLLED for (int j = 0; j < wide; j++) {                                               \
                double* out = C + i * ldc + j * width;                                                 \
                if (j + 1 < wide || columns == wide * width) {                                         \
                    *(name##_vector*)out += sum[i][j];                                                 \
                } else {                                                                               \
                    double last[8] = {0};                                                              \
                    *(name##_vector*)last = sum[i][j];                                                 \
                    cd_add_few(columns - j * width, last, out);                                        \
                }                                                                                      \
            }                                                                                          \
        }                                                                                              \
    }                                                                                                  \
    static target void name(CD_TILE_PARAMETERS) {                                                      \
        if (columns <= width) name##_of(height, 1, CD_TILE_ARGUMENTS);                                 \
        else if (columns <= 2 * width) name##_of(height, 2, CD_TILE_ARGUMENTS);                        \
        else name##_of(height, 3, CD_TILE_ARGUMENTS);                                                  \
    }

CD_INLINE void cd_add_few(ptrdiff_t count, const double* x, double* y) {
    for (ptrdiff_t i = 0; i < 7; i++) if (i < count) y[i] += x[i];
}

typedef struct { void (*add)(CD_TILE_PARAMETERS); ptrdiff_t rows, width; } cd_tile;

CD_TILE(cd_tile_plain, , CD_PLAIN_WIDTH, 4)
#ifdef CD_DISPATCH
CD_TILE(cd_tile_avx2, __attribute__((target("arch=x86-64-v3"))), 4, 4)
CD_TILE(cd_tile_avx512, __attribute__((target("arch=x86-64-v4"))), 8, 8)
#endif

static cd_tile cd_best_tile(void) {
#ifdef CD_DISPATCH
    if (__builtin_cpu_supports("x86-64-v4")) return (cd_tile){cd_tile_avx512, 8, 8};
    if (__builtin_cpu_supports("x86-64-v3")) return (cd_tile){cd_tile_avx2, 4, 4};
#endif
    return (cd_tile){cd_tile_plain, 4, CD_PLAIN_WIDTH};
}
