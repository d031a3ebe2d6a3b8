"""The LAPACK routines that NumPy does not offer, taken from SciPy on first need."""

from convexdet._core.base.arrays cimport write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.blas cimport scipy_routine

import numpy as np

ctypedef void (*Dgejsv)(
    const char*, const char*, const char*, const char*, const char*, const char*, int*, int*, double*, int*,
    double*, double*, int*, double*, int*, double*, int*, int*, int*,
) noexcept nogil


def graded_eigenpairs(factor):
    """The eigenvalues, ascending, and eigenvectors of ``factor @ factor.T``, for a square ``factor``.

    Jacobi's method finds the small eigenvalues to full relative accuracy however the rows of the factor
    differ in size (Demmel and Veselic), where the usual methods lose all below 1e-16 of the largest.
    """
    cdef Dgejsv dgejsv = <Dgejsv>scipy_routine("lapack", "dgejsv")
    cdef int n = len(factor), length = 2 * n * n + 8 * n + 8, failed = 0
    copied, values, vectors = np.array(factor, order="C"), np.empty(n), np.empty((n, n))
    cdef double* A = write_doubles(copied, <Py_ssize_t>n * n)  # in column order, the factor's transpose
    cdef double* singular = write_doubles(values, -1)
    cdef double* V = write_doubles(vectors, -1)
    cdef Arena arena = Arena()
    cdef double* U = arena.doubles(<Py_ssize_t>n * n)
    cdef double* work = arena.doubles(length)
    cdef int* integers = arena.ints(4 * n + 4)
    with nogil:
        dgejsv(
            "C", "U", "V", "N", "N", "N", &n, &n, A, &n, singular, U, &n, V, &n, work, &length, integers,
            &failed,
        )
    if failed:
        raise np.linalg.LinAlgError("Jacobi's method did not converge")
    return np.flip(values * (work[0] / work[1])) ** 2, np.flip(vectors, axis=0).T
