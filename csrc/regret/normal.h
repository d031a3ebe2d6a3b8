/* The normal distribution's upper tail, in a form that compilers vectorize. */
#include "linalg/simd.h"

/* For x >= 0, Q(x) = exp(-x^2/2) g(t) / (x + 5) with t = (x - 5)/(x + 5). The polynomial g is a least-squares
   fit at Chebyshev points, within 1e-15 relatively up to x = 39, where Q underflows. */
CD_INLINE double cd_normal_tail(double z) {
    double x = cd_smaller(fabs(z), 39.0), inverse = 1.0 / (x + 5.0), t = (x - 5.0) * inverse, s = t * t;
    double even = 3.1290371878624626e-09, odd = -5.878200952455327e-09, tail;
    even = even * s - 5.2858194036144046e-08; odd = odd * s + 4.090290148202331e-08;
    even = even * s + 4.162487183896941e-07;  odd = odd * s - 3.3844483764052407e-07;
    even = even * s - 2.756909554014489e-06;  odd = odd * s + 3.983289356622132e-06;
    even = even * s + 1.6675643996102263e-05; odd = odd * s - 4.976403120935856e-05;
    even = even * s - 5.937414343430909e-05;  odd = odd * s + 0.0005448993958394082;
    even = even * s - 0.0007978696787198234;  odd = odd * s - 0.0029933768201734936;
    even = even * s + 0.020795066829005338;   odd = odd * s - 0.06911863870244947;
    even = even * s + 0.16502036616880686;    odd = odd * s - 0.31353315667143594;
    even = even * s + 0.49530561597001094;    odd = odd * s - 0.6653825028900555;
    even = even * s + 0.7691930497500629;
    tail = (even + odd * t) * inverse * cd_exp(-0.5 * x * x);
    return z < 0.0 ? 1.0 - tail : tail;
}
