/* The normal distribution's upper tail, in a form that compilers vectorize. */
#include "linalg/simd.h"

/* For x >= 0, Q(x) = exp(-x^2/2) p(x) / q(x). The ratio is a least-squares fit, within about 1e-15 relatively
   up to x = 39, where Q underflows. Every coefficient is positive, so nothing cancels. */
CD_INLINE double cd_normal_tail(double z) {
    double x = cd_smaller(fabs(z), 39.0), tail;
    double p = 1.3711815071816433e-06, q = 3.4370423355634067e-06;
    p = p * x + 3.6936820250935425e-05;  q = q * x + 9.258687801373711e-05;
    p = p * x + 0.0004869954694200052;   q = q * x + 0.001224153655807705;
    p = p * x + 0.004066061911314478;    q = q * x + 0.010284692619741822;
    p = p * x + 0.023514618297288882;    q = q * x + 0.06015625005862776;
    p = p * x + 0.09735134027266555;     q = q * x + 0.2540305420470458;
    p = p * x + 0.28856728765902456;     q = q * x + 0.7798665169305232;
    p = p * x + 0.5929883976680355;      q = q * x + 1.7109627110363825;
    p = p * x + 0.7741541017373328;      q = q * x + 2.557967778620743;
    p = p * x + 0.5;                     q = q * x + 2.3461927642775247;
    tail = p / (q * x + 1.0) * cd_exp(-0.5 * x * x);
    return z < 0.0 ? 1.0 - tail : tail;
}
