/* out[:width] = sum of x[a] A[rows[a], :width], for a width that is a multiple of 8. The sums stay in registers. */
#include "linalg/simd.h"

CD_INLINE void cd_combine_strip(
    const int width, ptrdiff_t count, const double* A, ptrdiff_t ld, const int* rows, const double* x, double* out
) {
    double sums[64] = {0};
    for (ptrdiff_t a = 0; a < count; a++) {
        const double* row = A + rows[a] * ld;
        _Pragma("GCC unroll 8") for (int left = 0; left < width; left += 8) {
            _Pragma("omp simd") for (int lane = 0; lane < 8; lane++) sums[left + lane] += x[a] * row[left + lane];
        }
    }
    memcpy(out, sums, width * sizeof(double));
}

static CD_VECTORIZED cd_combine_rows(
    ptrdiff_t count, ptrdiff_t width, const double* A, ptrdiff_t ld, const int* rows, const double* x, double* out
) {
#define CD_STRIPS(strip) \
    for (; width >= strip; width -= strip, A += strip, out += strip) cd_combine_strip(strip, count, A, ld, rows, x, out)
    CD_STRIPS(64);
    CD_STRIPS(32);
    CD_STRIPS(24);
    CD_STRIPS(16);
    CD_STRIPS(8);
}
