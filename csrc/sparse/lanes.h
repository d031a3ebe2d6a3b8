/* Four rows of a block at a time, in whole vectors. A row's last vector reads past its end, which the factor
 * leaves room for; the callers ignore those lanes, or multiply them by zero.
 */
#include "linalg/simd.h"

#define CD_EACH(count, statement) _Pragma("omp simd") for (int lane = 0; lane < count; lane++) { statement; }

/* out[i][j] = sum over k of A[k][i] sign[k] B[k][j], for four i and eight j. */
CD_INLINE void cd_small_product(
    ptrdiff_t depth, const double* A, const double* sign, const double* B, ptrdiff_t ld, double* __restrict out
) {
    double a[8] = {0}, b[8] = {0}, c[8] = {0}, d[8] = {0};
    for (ptrdiff_t k = 0; k < depth; k++, A += ld, B += ld) {
        CD_EACH(8, double entry = sign[k] * B[lane];
                   a[lane] += A[0] * entry; b[lane] += A[1] * entry;
                   c[lane] += A[2] * entry; d[lane] += A[3] * entry)
    }
    CD_EACH(8, out[lane] = a[lane]; out[8 + lane] = b[lane]; out[16 + lane] = c[lane]; out[24 + lane] = d[lane])
}

CD_INLINE void cd_subtract_eight(const double* __restrict x, double* __restrict y) { CD_EACH(8, y[lane] -= x[lane]) }

/* y[j] -= sum over i of factor[i] row[i][j], from `first` up to `end`. */
CD_INLINE void cd_subtract_rows(
    ptrdiff_t first, ptrdiff_t end, const double* const* row, const double* factor, double* __restrict y
) {
    const double a = factor[0], b = factor[1], c = factor[2], d = factor[3];
    for (ptrdiff_t j = first; j < end; j += 4) {
        CD_EACH(4, y[j + lane] -= (a * row[0][j + lane] + b * row[1][j + lane])
                                + (c * row[2][j + lane] + d * row[3][j + lane]))
    }
}

/* out[i] = sum over j of row[i][j] x[j], from `first` up to `end`. */
CD_INLINE void cd_dot_rows(ptrdiff_t first, ptrdiff_t end, const double* const* row, const double* x, double* out) {
    double a[4] = {0}, b[4] = {0}, c[4] = {0}, d[4] = {0};
    for (ptrdiff_t j = first; j < end; j += 4) {
        CD_EACH(4, a[lane] += row[0][j + lane] * x[j + lane]; b[lane] += row[1][j + lane] * x[j + lane];
                   c[lane] += row[2][j + lane] * x[j + lane]; d[lane] += row[3][j + lane] * x[j + lane])
    }
    out[0] = (a[0] + a[2]) + (a[1] + a[3]); out[1] = (b[0] + b[2]) + (b[1] + b[3]);
    out[2] = (c[0] + c[2]) + (c[1] + c[3]); out[3] = (d[0] + d[2]) + (d[1] + d[3]);
}
