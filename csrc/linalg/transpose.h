/* B = A', four rows by four columns at a time. */
#include "narrow.h"

/* Returns how many columns it has done; the caller does the rest. The last four rows may overlap others. */
static CD_CLONES ptrdiff_t cd_transpose_fours(
    ptrdiff_t m, ptrdiff_t n, const double* __restrict A, ptrdiff_t lda, double* __restrict B, ptrdiff_t ldb
) {
    ptrdiff_t j = 0;
#ifdef __GNUC__
    for (; j + 4 <= n && m >= 4; j += 4)
        for (ptrdiff_t next = 0; next < m; next += 4) {
            ptrdiff_t i = next + 4 <= m ? next : m - 4;
            const double* from = A + i * lda + j;
            cd_four a = CD_FOUR(from), b = CD_FOUR(from + lda);
            cd_four c = CD_FOUR(from + 2 * lda), d = CD_FOUR(from + 3 * lda);
            for (int k = 0; k < 4; k++) *(cd_four*)(B + (j + k) * ldb + i) = (cd_four){a[k], b[k], c[k], d[k]};
        }
#endif
    return j;
}
