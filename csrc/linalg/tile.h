/* The register tile of a matrix product, once for each precision and vector width.
 *
 *     C[:rows, :columns] += A[:rows, :depth] panel[:depth, :columns]
 *
 * A has any strides. The panel is aligned and padded, with rows CD_PANEL_BYTES apart. A tile has at most
 * `rows` rows and three vectors of `width` columns.
 */
#include "simd.h"

#define CD_PANEL_BYTES 192
#define CD_PANEL_WIDTH (CD_PANEL_BYTES / 8)
#define CD_SINGLE_PANEL_WIDTH (CD_PANEL_BYTES / 4)
#define CD_TILE_PARAMETERS(real)                                                                            \
    ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t depth, const real* A, ptrdiff_t row_step,                  \
    ptrdiff_t depth_step, const real* panel, real* C, ptrdiff_t ldc
#define CD_TILE_ARGUMENTS rows, columns, depth, A, row_step, depth_step, panel, C, ldc

#ifdef __GNUC__
#define CD_VECTOR(name, real, width)                                                                        \
    typedef real name __attribute__((vector_size(sizeof(real) * width), aligned(sizeof(real)), may_alias))
#define CD_UNROLLED _Pragma("GCC unroll 8")
#define CD_PLAIN_WIDTH(real) (int)(16 / sizeof(real))
#else
#define CD_VECTOR(name, real, width) typedef real name
#define CD_UNROLLED
#define CD_PLAIN_WIDTH(real) 1
#endif

#define CD_TILE(name, real, target, width, height)                                                          \
    CD_VECTOR(name##_vector, real, width);                                                                  \
    CD_INLINE target void name##_of(const int high, const int wide, CD_TILE_PARAMETERS(real)) {             \
        name##_vector sum[height][3], zero = {0};                                                           \
        ptrdiff_t row[height];                                                                              \
        CD_UNROLLED for (int i = 0; i < high; i++) {                                                        \
            row[i] = (i < rows ? i : 0) * row_step;                                                         \
            CD_UNROLLED for (int j = 0; j < wide; j++) sum[i][j] = zero;                                    \
        }                                                                                                   \
        for (ptrdiff_t k = 0; k < depth; k++, A += depth_step, panel += CD_PANEL_BYTES / sizeof(real))      \
            CD_UNROLLED for (int i = 0; i < high; i++)                                                      \
                CD_UNROLLED for (int j = 0; j < wide; j++)                                                  \
                    sum[i][j] += A[row[i]] * ((const name##_vector*)panel)[j];                              \
        CD_UNROLLED for (int i = 0; i < high; i++) {                                                        \
            if (i >= rows) break;                                                                           \
            CD_UNROLLED for (int j = 0; j < wide; j++) {                                                    \
                real* out = C + i * ldc + j * width;                                                        \
                if (j + 1 < wide || columns == wide * width) {                                              \
                    *(name##_vector*)out += sum[i][j];                                                      \
                } else {                                                                                    \
                    real last[width] = {0};                                                                 \
                    *(name##_vector*)last = sum[i][j];                                                      \
                    for (int l = 0; l < width - 1; l++) if (l < columns - j * width) out[l] += last[l];     \
                }                                                                                           \
            }                                                                                               \
        }                                                                                                   \
    }                                                                                                       \
    static target void name(CD_TILE_PARAMETERS(real)) {                                                     \
        if (columns <= width) name##_of(height, 1, CD_TILE_ARGUMENTS);                                      \
        else if (columns <= 2 * width) name##_of(height, 2, CD_TILE_ARGUMENTS);                             \
        else name##_of(height, 3, CD_TILE_ARGUMENTS);                                                       \
    }

typedef struct { void (*add)(CD_TILE_PARAMETERS(double)); ptrdiff_t rows, width; } cd_tile;
typedef struct { void (*add)(CD_TILE_PARAMETERS(float)); ptrdiff_t rows, width; } cd_single_tile;

CD_TILE(cd_tile_plain, double, , CD_PLAIN_WIDTH(double), 4)
CD_TILE(cd_single_tile_plain, float, , CD_PLAIN_WIDTH(float), 4)
#ifdef CD_DISPATCH
CD_TILE(cd_tile_avx2, double, __attribute__((target("arch=x86-64-v3"))), 4, 4)
CD_TILE(cd_tile_avx512, double, __attribute__((target("arch=x86-64-v4"))), 8, 8)
CD_TILE(cd_single_tile_avx2, float, __attribute__((target("arch=x86-64-v3"))), 8, 4)
CD_TILE(cd_single_tile_avx512, float, __attribute__((target("arch=x86-64-v4"))), 16, 8)
#endif

static inline cd_tile cd_best_tile(void) {
#ifdef CD_DISPATCH
    if (__builtin_cpu_supports("x86-64-v4")) return (cd_tile){cd_tile_avx512, 8, 8};
    if (__builtin_cpu_supports("x86-64-v3")) return (cd_tile){cd_tile_avx2, 4, 4};
#endif
    return (cd_tile){cd_tile_plain, 4, CD_PLAIN_WIDTH(double)};
}

static inline cd_single_tile cd_best_single_tile(void) {
#ifdef CD_DISPATCH
    if (__builtin_cpu_supports("x86-64-v4")) return (cd_single_tile){cd_single_tile_avx512, 8, 16};
    if (__builtin_cpu_supports("x86-64-v3")) return (cd_single_tile){cd_single_tile_avx2, 4, 8};
#endif
    return (cd_single_tile){cd_single_tile_plain, 4, CD_PLAIN_WIDTH(float)};
}
