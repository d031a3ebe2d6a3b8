"""The smooth penalties and log-likelihoods, in standard form. All are convex, with least value zero."""

cimport cython
from libc.math cimport INFINITY, copysign, fabs

from convexdet._core.base.arrays cimport read_doubles
from convexdet._core.linalg.simd cimport (
    Source,
    Target,
    larger,
    smaller,
    vector_exp,
    vector_log,
    vector_log1p,
    vectorized,
)
from convexdet._core.terms.term cimport Term

cdef double LEAST_EXPONENT = -600.0  # exp of less, divided by a count, could underflow


@cython.final
cdef class Huber(Term):
    """v^2 / 2 within ``delta`` of zero, and linear beyond. An infinite ``delta`` gives least squares."""

    cdef double delta

    def __init__(self, double delta):
        self.delta, self.is_quadratic = delta, delta == INFINITY

    cdef int evaluate(
        self, Py_ssize_t first, Py_ssize_t size, const double* point, double* value, double* slope,
        double* curvature,
    ) except -1 nogil:
        huber(size, self.delta, point, value, slope, curvature)
        return 0


cdef vectorized huber(
    Py_ssize_t size, double delta, Source v, Target value, Target slope, Target curvature
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        slope[k] = larger(smaller(v[k], delta), -delta)
        value[k] = slope[k] * (v[k] - 0.5 * slope[k])
        curvature[k] = 1.0 if fabs(v[k]) <= delta else 0.0


@cython.final
cdef class Barrier(Term):
    """-log(1 - v^2)."""

    cdef int evaluate(
        self, Py_ssize_t first, Py_ssize_t size, const double* point, double* value, double* slope,
        double* curvature,
    ) except -1 nogil:
        barrier(size, point, value, slope, curvature)
        return 0


cdef vectorized barrier(
    Py_ssize_t size, Source v, Target value, Target slope, Target curvature
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double square, room, penalty
    for k in range(size):
        square, room = v[k] * v[k], (1.0 - v[k]) * (1.0 + v[k])
        penalty = vector_log1p(square / room)  # accurate both near zero and near the ends
        value[k] = penalty if room > 0.0 else INFINITY
        slope[k] = 2.0 * v[k] / room
        curvature[k] = 2.0 * (1.0 + square) / (room * room)


cdef class Outcomes(Term):
    """A term with an observed outcome for each function."""

    cdef object owner
    cdef const double* y

    def __init__(self, y):
        self.owner, self.count, self.y = y, len(y), read_doubles(y, len(y))


@cython.final
cdef class Logistic(Outcomes):
    """-log P(y), for a label y and the log odds v of a one."""

    def count_ones(self):
        """Or -1, if some label is neither 0 nor 1."""
        cdef Py_ssize_t k, zeros = 0, ones = 0
        for k in range(self.count):
            zeros, ones = zeros + (self.y[k] == 0.0), ones + (self.y[k] == 1.0)
        return ones if zeros + ones == self.count else -1

    cdef int evaluate(
        self, Py_ssize_t first, Py_ssize_t size, const double* point, double* value, double* slope,
        double* curvature,
    ) except -1 nogil:
        logistic(size, self.y + first, point, value, slope, curvature)
        return 0


cdef vectorized logistic(
    Py_ssize_t size, Source y, Source v, Target value, Target slope, Target curvature
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double against, odds, likelier
    for k in range(size):
        against = v[k] * (1.0 - 2.0 * y[k])  # the log odds of the label that was not seen
        odds = vector_exp(-fabs(against))
        likelier = 1.0 / (1.0 + odds)
        value[k] = larger(against, 0.0) + vector_log1p(odds)
        slope[k] = copysign(likelier if against > 0.0 else odds * likelier, 0.5 - y[k])
        curvature[k] = odds * likelier * likelier


@cython.final
cdef class PoissonMean(Outcomes):
    """Half the deviance of a count y from the mean v. Where y is zero the caller keeps v nonnegative."""

    cdef int evaluate(
        self, Py_ssize_t first, Py_ssize_t size, const double* point, double* value, double* slope,
        double* curvature,
    ) except -1 nogil:
        poisson_mean(size, self.y + first, point, value, slope, curvature)
        return 0


cdef inline double half_deviance(double y, double mean) noexcept nogil:
    """mean - y - y log(mean / y), in a form whose terms do not cancel when the counts are huge."""
    cdef double ratio = mean / y
    cdef double loss = y * (ratio - 1.0 - vector_log(ratio))
    loss = loss if loss < INFINITY else INFINITY
    return loss if y > 0.0 else mean


cdef vectorized poisson_mean(
    Py_ssize_t size, Source y, Source v, Target value, Target slope, Target curvature
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double inverse
    for k in range(size):
        inverse = 1.0 / (v[k] if y[k] > 0.0 else 1.0)
        value[k] = half_deviance(y[k], v[k])
        slope[k] = (v[k] - y[k]) * inverse if y[k] > 0.0 else 1.0
        curvature[k] = y[k] * inverse * inverse


@cython.final
cdef class PoissonLog(Outcomes):
    """Half the deviance of a count y from the mean exp(v)."""

    cdef int evaluate(
        self, Py_ssize_t first, Py_ssize_t size, const double* point, double* value, double* slope,
        double* curvature,
    ) except -1 nogil:
        poisson_log(size, self.y + first, point, value, slope, curvature, LEAST_EXPONENT)
        return 0


cdef vectorized poisson_log(
    Py_ssize_t size, Source y, Source v, Target value, Target slope, Target curvature, double least
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double exponent
    for k in range(size):
        exponent = larger(v[k], least)
        curvature[k] = vector_exp(exponent)
        value[k] = half_deviance(y[k], curvature[k]) + y[k] * (exponent - v[k])
        slope[k] = curvature[k] - y[k]
