/* A weighted sum of chosen rows, kept in registers until each strip of columns is complete. */
#include "linalg/narrow.h"

#define CD_LINE(k) (A + ld * (line ? line[k] : (k)))
#define CD_ADD_LINE(vectors, sum, k) \
    for (int v = 0; v < vectors; v++) sum[v] += factor[k] * CD_FOUR(CD_LINE(k) + j + 4 * v)
/* Adds the strips of `vectors` times four columns that fit, from column j on. A narrow strip takes its rows
 * in two `ways`, so that an addition need not wait for the one before. */
#define CD_STRIPS(vectors, ways)                                                              \
    for (; j + 4 * vectors <= width; j += 4 * vectors) {                                      \
        cd_four sum[2][vectors];                                                              \
        ptrdiff_t k = 0;                                                                      \
        for (int v = 0; v < vectors; v++) sum[0][v] = sum[1][v] = (cd_four){0};               \
        for (; k + ways <= count; k += ways)                                                  \
            for (int way = 0; way < ways; way++) CD_ADD_LINE(vectors, sum[way], k + way);     \
        if (k < count) CD_ADD_LINE(vectors, sum[0], k);                                       \
        for (int v = 0; v < vectors; v++)                                                     \
            *(cd_four*)(out + j + 4 * v) += sign * (sum[0][v] + sum[1][v]);                   \
    }

/* out += sign sum_k factor[k] A[line[k], :]; a null `line` stands for 0, 1, 2, ... */
static CD_CLONES void cd_add_lines(
    ptrdiff_t count, ptrdiff_t width, double sign, const double* __restrict factor, const int* __restrict line,
    const double* __restrict A, ptrdiff_t ld, double* __restrict out
) {
    ptrdiff_t j = 0;
#ifdef __GNUC__
    CD_STRIPS(8, 1) CD_STRIPS(4, 2) CD_STRIPS(2, 2) CD_STRIPS(1, 2)
#endif
    for (; j < width; j++) {
        double sum = 0.0;
        for (ptrdiff_t k = 0; k < count; k++) sum += factor[k] * CD_LINE(k)[j];
        out[j] += sign * sum;
    }
}
