from convexdet._core.linalg.matrix cimport Matrix
from convexdet._core.linalg.simd cimport larger, smaller


cdef Matrix balanced_matrix(Matrix A, bint geometric, double* unit, double* work)
cdef Py_ssize_t label_components(Matrix A, int* label) noexcept


cdef extern from "linalg/simd.h" nogil:
    unsigned long long cd_to_bits(double x)
    double cd_from_bits(unsigned long long bits)


cdef inline double exponent_of(double x) noexcept nogil:
    """log2 |x|, to within 0.09: the bits of a float, read as an integer, grow like its logarithm."""
    return cd_from_bits((cd_to_bits(x) << 1 >> 13) | 0x4330000000000000ULL) / 2.0 ** 40 - (2.0 ** 12 + 1023.0)


cdef inline double two_to_the(double exponent) noexcept nogil:
    """Rounded to a whole exponent, within a range whose products of two do not overflow."""
    return cd_from_bits(cd_to_bits(smaller(larger(exponent, -500.0), 500.0) + (2.0 ** 52 + 1023.0)) << 52)
