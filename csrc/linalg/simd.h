/* Run-time choice of the instruction set, and exp and log in a form that compilers vectorize. */
#ifndef CONVEXDET_SIMD_H
#define CONVEXDET_SIMD_H
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(CONVEXDET_PORTABLE)
#define CD_DISPATCH 1
#define CD_CLONES __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define CD_CLONES
#endif
#define CD_VECTORIZED CD_CLONES void

#ifdef __GNUC__
#define CD_INLINE static inline __attribute__((always_inline))
#else
#define CD_INLINE static __forceinline
#endif

CD_INLINE double cd_from_bits(uint64_t bits) { double x; memcpy(&x, &bits, 8); return x; }
CD_INLINE uint64_t cd_to_bits(double x) { uint64_t bits; memcpy(&bits, &x, 8); return bits; }

#define CD_LN2_HIGH 0x1.62e42fee00000p-1 /* its multiples by an exponent are exact */
#define CD_LN2_LOW 0x1.a39ef35793c76p-33

/* exp(x) = 2^k exp(r) with |r| <= ln(2)/2, by Taylor's series. Results under 3e-308 become 0. */
CD_INLINE double cd_exp(double x) {
    const double shifter = 0x1.8p52; /* adding it rounds to an integer, held in the low bits */
    double shifted = x * 1.4426950408889634 + shifter, k = shifted - shifter;
    double r = x - k * CD_LN2_HIGH - k * CD_LN2_LOW;
    double p = 1.0 / 6227020800.0;
    p = p * r + 1.0 / 479001600.0; p = p * r + 1.0 / 39916800.0; p = p * r + 1.0 / 3628800.0;
    p = p * r + 1.0 / 362880.0;    p = p * r + 1.0 / 40320.0;    p = p * r + 1.0 / 5040.0;
    p = p * r + 1.0 / 720.0;       p = p * r + 1.0 / 120.0;      p = p * r + 1.0 / 24.0;
    p = p * r + 1.0 / 6.0;         p = p * r + 0.5;              p = p * r + 1.0;
    p = (p * r + 1.0) * 2.0 * cd_from_bits((cd_to_bits(shifted) + 1022) << 52);
    p = x < -708.0 ? 0.0 : p;
    return x > 709.79 ? INFINITY : p;
}

/* log(x) = k ln(2) + 2 atanh(s) with s = (f - 1)/(f + 1) and f = x / 2^k between sqrt(1/2) and sqrt(2). */
CD_INLINE double cd_log(double x) {
    const uint64_t root_half = 0x3fe6a09e667f3bcdULL, one = 0x3ff0000000000000ULL;
    uint64_t bits = cd_to_bits(x < 0x1p-1022 ? x * 0x1p54 : x) + (one - root_half);
    double k = cd_from_bits((bits >> 52) | 0x4330000000000000ULL) - (0x1p52 + 1023.0);
    double f = cd_from_bits((bits & 0x000fffffffffffffULL) + root_half);
    double s = (f - 1.0) / (f + 1.0), t = s * s, p = 2.0 / 19.0;
    k = x < 0x1p-1022 ? k - 54.0 : k;
    p = p * t + 2.0 / 17.0; p = p * t + 2.0 / 15.0; p = p * t + 2.0 / 13.0; p = p * t + 2.0 / 11.0;
    p = p * t + 2.0 / 9.0;  p = p * t + 2.0 / 7.0;  p = p * t + 2.0 / 5.0;  p = p * t + 2.0 / 3.0;
    p = k * CD_LN2_HIGH + (2.0 * s + (s * t * p + k * CD_LN2_LOW));
    p = x < INFINITY ? p : x;
    p = x == 0.0 ? -INFINITY : p;
    return x < 0.0 ? NAN : p;
}

/* The second term restores what rounding 1 + x lost. For finite x > -1. */
CD_INLINE double cd_log1p(double x) {
    double sum = 1.0 + x;
    return cd_log(sum) + (x - (sum - 1.0)) / sum;
}

CD_INLINE double cd_larger(double a, double b) { return a > b ? a : b; }
CD_INLINE double cd_smaller(double a, double b) { return a < b ? a : b; }
#endif
