# Vector loops written in Cython:
#
#     cdef vectorized square(Py_ssize_t size, Source x, Target out) noexcept nogil:
#
# `vectorized` is `void`, compiled once for each instruction set; such a function stays out of .pxd files.
# A Target overlaps no other argument. Sums and maxima do not vectorize here: take them from `vectors`.
cdef extern from "linalg/simd.h" nogil:
    ctypedef void vectorized "CD_VECTORIZED"
    ctypedef const double* Source "const double* __restrict"
    ctypedef double* Target "double* __restrict"

    double vector_exp "cd_exp"(double x)
    double vector_log "cd_log"(double x)
    double vector_log1p "cd_log1p"(double x)
    double larger "cd_larger"(double a, double b)
    double smaller "cd_smaller"(double a, double b)
