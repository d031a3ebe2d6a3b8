/* Products with a matrix whose rows are too short to fill a vector loop, so that four rows go at once.
 *
 * Where a row does not divide into vectors, its last one overlaps the one before, and the repeated lanes are
 * left out. Each function returns how many rows it has done; the caller does the rest.
 */
#ifndef CONVEXDET_NARROW_H
#define CONVEXDET_NARROW_H
#include "simd.h"

#ifdef __GNUC__
typedef double cd_four __attribute__((vector_size(32), aligned(8), may_alias));
#define CD_FOUR(address) (*(const cd_four*)(address))
#define CD_HALVES(a, b) ((cd_four){a[0], a[1], b[0], b[1]} + (cd_four){a[2], a[3], b[2], b[3]})

/* y += alpha A x */
static CD_CLONES ptrdiff_t cd_narrow_product(
    ptrdiff_t m, ptrdiff_t n, double alpha, const double* A, ptrdiff_t lda, const double* x, double* y
) {
    ptrdiff_t i = 0, whole = n / 4 * 4;
    cd_four last = {0};
    for (ptrdiff_t j = whole; j < n && whole; j++) last[j + 4 - n] = x[j];
    for (; i + 4 <= m; i += 4, A += 4 * lda) {
        const double *A1 = A + lda, *A2 = A1 + lda, *A3 = A2 + lda;
        cd_four sums = {0};
        if (whole) {
            cd_four a = {0}, b = {0}, c = {0}, d = {0};
            for (ptrdiff_t j = 0; j < n; j += 4) {
                ptrdiff_t at = j < whole ? j : n - 4;
                cd_four factor = j < whole ? CD_FOUR(x + j) : last;
                a += CD_FOUR(A + at) * factor; b += CD_FOUR(A1 + at) * factor;
                c += CD_FOUR(A2 + at) * factor; d += CD_FOUR(A3 + at) * factor;
            }
            cd_four ac = CD_HALVES(a, c), bd = CD_HALVES(b, d);
            sums = (cd_four){ac[0], bd[0], ac[2], bd[2]} + (cd_four){ac[1], bd[1], ac[3], bd[3]};
        } else {
            for (ptrdiff_t j = 0; j < n; j++) sums += (cd_four){A[j], A1[j], A2[j], A3[j]} * x[j];
        }
        *(cd_four*)(y + i) += alpha * sums;
    }
    return i;
}

/* y += alpha A' x, in bands of rows that stay in the cache while each strip of columns is summed. */
static CD_CLONES ptrdiff_t cd_narrow_transposed_product(
    ptrdiff_t m, ptrdiff_t n, double alpha, const double* A, ptrdiff_t lda, const double* x, double* y
) {
    const ptrdiff_t band = 64, done = m / 4 * 4;
    for (ptrdiff_t top = 0; top < done; top += band) {
        ptrdiff_t bottom = top + band < done ? top + band : done;
        for (ptrdiff_t j = 0; j < n && n < 4; j++) {
            const double* row = A + top * lda + j;
            cd_four a = {0};
            for (ptrdiff_t i = top; i < bottom; i += 4, row += 4 * lda)
                a += (cd_four){row[0], row[lda], row[2 * lda], row[3 * lda]} * CD_FOUR(x + i);
            y[j] += alpha * ((a[0] + a[1]) + (a[2] + a[3]));
        }
        for (ptrdiff_t j = 0; j < n && n >= 4; j += 4) {
            ptrdiff_t at = j + 4 <= n ? j : n - 4;
            const double* row = A + top * lda + at;
            cd_four a = {0}, b = {0}, c = {0}, d = {0};
            for (ptrdiff_t i = top; i < bottom; i += 4, row += 4 * lda) {
                a += CD_FOUR(row) * x[i]; b += CD_FOUR(row + lda) * x[i + 1];
                c += CD_FOUR(row + 2 * lda) * x[i + 2]; d += CD_FOUR(row + 3 * lda) * x[i + 3];
            }
            a = alpha * ((a + b) + (c + d));
            if (at == j) *(cd_four*)(y + j) += a;
            else for (ptrdiff_t k = j; k < n; k++) y[k] += a[k - at];
        }
    }
    return done;
}
#else
#define cd_narrow_product(m, n, alpha, A, lda, x, y) 0
#define cd_narrow_transposed_product(m, n, alpha, A, lda, x, y) 0
#endif
#endif
