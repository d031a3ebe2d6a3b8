"""What a few evenly spaced rows tell about the columns of a tall matrix: enough to centre them."""

from libc.math cimport fabs

from convexdet._core.linalg.simd cimport larger, smaller

cdef enum:
    PROBES = 9
    OFFSET = 100  # times its spread: a column no farther from zero loses little by not being centred


cdef inline Py_ssize_t probed_row(Py_ssize_t rows, Py_ssize_t probe) noexcept nogil:
    return probe * (rows - 1) // (PROBES - 1)


cdef double probed_median(Py_ssize_t rows, const double* column, Py_ssize_t stride) noexcept nogil:
    """One of the data, so that subtracting it is exact nearby; a few outliers cannot move it."""
    cdef double[PROBES] seen
    cdef Py_ssize_t probe, k
    cdef double value
    for probe in range(PROBES):  # an insertion sort without branches
        value = column[probed_row(rows, probe) * stride]
        for k in range(probe):
            seen[k], value = smaller(seen[k], value), larger(seen[k], value)
        seen[probe] = value
    return seen[PROBES // 2]


cdef bint has_offsets(DenseMatrix A) noexcept:
    """Whether some column's probed entries all lie close together, and far from zero."""
    cdef Py_ssize_t j, probe
    for j in range(A.columns):
        for probe in range(1, PROBES):
            if OFFSET * fabs(A.entries[probed_row(A.rows, probe) * A.columns + j] - A.entries[j]) >= fabs(
                A.entries[j]
            ):
                break
        else:
            return True
    return False


cdef Py_ssize_t constant_column(Py_ssize_t rows, Py_ssize_t p, const double* entries) noexcept nogil:
    """The first column that is one nonzero number in all the probed rows, or -1."""
    cdef Py_ssize_t j, probe
    for j in range(p):
        for probe in range(PROBES):
            if entries[j] == 0.0 or entries[probed_row(rows, probe) * p + j] != entries[j]:
                break
        else:
            return j
    return -1
