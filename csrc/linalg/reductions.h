/* Sums and maxima, kept in eight lanes so that they vectorize without any licence to reorder. */
#include "simd.h"

#define CD_LANES(statement) _Pragma("omp simd") for (int lane = 0; lane < 8; lane++) { statement; }
/* Four independent chains hide the latency of the operation. */
#define CD_REDUCTION(name, parameters, start, combine, term)                                        \
    static CD_CLONES double name parameters {                                                       \
        double result = start;                                                                      \
        ptrdiff_t i = 0;                                                                            \
        if (size >= 8) {                                                                            \
            double a[8], b[8], c[8], d[8];                                                          \
            CD_LANES(a[lane] = b[lane] = c[lane] = d[lane] = start)                                 \
            for (; i + 32 <= size; i += 32) {                                                       \
                CD_LANES(a[lane] = combine(a[lane], term(i + lane));                                \
                         b[lane] = combine(b[lane], term(i + 8 + lane));                            \
                         c[lane] = combine(c[lane], term(i + 16 + lane));                           \
                         d[lane] = combine(d[lane], term(i + 24 + lane)))                           \
            }                                                                                       \
            for (; i + 8 <= size; i += 8) { CD_LANES(a[lane] = combine(a[lane], term(i + lane))) }  \
            if (size >= 32) {                                                                       \
                CD_LANES(a[lane] = combine(combine(a[lane], b[lane]), combine(c[lane], d[lane])))   \
            }                                                                                       \
            result = combine(combine(combine(a[0], a[4]), combine(a[2], a[6])),                     \
                             combine(combine(a[1], a[5]), combine(a[3], a[7])));                    \
        }                                                                                           \
        for (; i < size; i++) result = combine(result, term(i));                                    \
        return result;                                                                              \
    }

#define CD_ADD(a, b) ((a) + (b))
#define CD_ENTRY(i) x[i]
#define CD_MAGNITUDE(i) fabs(x[i])
#define CD_PRODUCT(i) (x[i] * y[i])
#define CD_PRODUCT_MAGNITUDE(i) fabs(x[i] * y[i])
#define CD_ZERO_IF_FINITE(i) (x[i] * 0.0)
#define CD_ONE (ptrdiff_t size, const double* x)
#define CD_TWO (ptrdiff_t size, const double* x, const double* y)

CD_REDUCTION(cd_sum, CD_ONE, 0.0, CD_ADD, CD_ENTRY)
CD_REDUCTION(cd_sum_abs, CD_ONE, 0.0, CD_ADD, CD_MAGNITUDE)
CD_REDUCTION(cd_zero_if_finite, CD_ONE, 0.0, CD_ADD, CD_ZERO_IF_FINITE)
CD_REDUCTION(cd_max, CD_ONE, -INFINITY, cd_larger, CD_ENTRY)
CD_REDUCTION(cd_min, CD_ONE, INFINITY, cd_smaller, CD_ENTRY)
CD_REDUCTION(cd_max_abs, CD_ONE, 0.0, cd_larger, CD_MAGNITUDE)
CD_REDUCTION(cd_dot, CD_TWO, 0.0, CD_ADD, CD_PRODUCT)
CD_REDUCTION(cd_dot_abs, CD_TWO, 0.0, CD_ADD, CD_PRODUCT_MAGNITUDE)
CD_REDUCTION(cd_max_abs_product, CD_TWO, 0.0, cd_larger, CD_PRODUCT_MAGNITUDE)
