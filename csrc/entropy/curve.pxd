from convexdet._core.base.memory cimport Arena
from convexdet._core.model.program cimport Program


cdef struct Home:  # an entry of a matrix, which a sparse one stores twice
    double* by_row
    double* by_column


cdef struct Samples:  # of a term, at each of its arguments
    double* point
    double* value
    double* slope
    double* curvature


cdef struct Curve:
    void* term  # a SmoothTerm, borrowed
    Py_ssize_t row, first, count, mass
    Py_ssize_t first_bend  # a row, or -1 where the mass is fixed at 1
    Py_ssize_t pair  # of the row's upper limit, in the iterate
    const double* shift
    double limit
    double remainder  # at the point tried last
    Home* homes  # of the slopes, the mass entry, and each bend's two entries
    Samples here, trial


cdef Curve bind_curve(Arena memory, Program program, tuple stated) except *
cdef Samples new_samples(Arena memory, Py_ssize_t count) except *
cdef int write_tangent(Curve* curve, const double* x) except -1 nogil
cdef void write_bends(Curve* curve, const double* x, double multiplier) noexcept nogil
cdef int measure_remainder(Curve* curve, const double* x) except -1 nogil
cdef double excess_over_tangent(Py_ssize_t count, const Samples* here, Samples* there) noexcept nogil
