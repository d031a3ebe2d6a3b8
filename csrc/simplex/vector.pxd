# Vectors with one entry per variable, and the keys by which the largest of some scores is found.
from libc.stdint cimport int64_t
from libc.string cimport memset

from convexdet._core.base.memory cimport Arena

cdef extern from "linalg/simd.h" nogil:
    # Doubles that are not negative have the order of their bits, and maxima of integers vectorize.
    int64_t to_bits "(int64_t)cd_to_bits"(double x)
    double from_bits "cd_from_bits"(int64_t bits)
    ctypedef int64_t* Keys "int64_t* __restrict"
    ctypedef const int* Index "const int* __restrict"
    ctypedef const signed char* Flags "const signed char* __restrict"


# Listed: `value` is zero outside index[:count]. Full: `index` is NULL and `count` is the length.
cdef struct Vector:
    Py_ssize_t count
    int* index
    int* storage
    double* value


cdef inline int allocate_vector(Vector* vector, Arena memory, Py_ssize_t length) except -1:
    vector.count, vector.value = 0, memory.doubles(length)
    vector.index = vector.storage = memory.ints(length + 1)
    return 0


cdef inline Py_ssize_t at(const int* index, Py_ssize_t k) noexcept nogil:
    """The k-th variable of a vector. Compilers split a loop on this test, and vectorize the full case."""
    return k if index == NULL else index[k]


cdef inline void empty(Vector* vector) noexcept nogil:
    cdef Py_ssize_t k
    if vector.index == NULL:
        memset(vector.value, 0, vector.count * sizeof(double))
    else:
        for k in range(vector.count):
            vector.value[vector.index[k]] = 0.0
    vector.count, vector.index = 0, vector.storage


cdef inline void append(Vector* vector, Py_ssize_t j, double value) noexcept nogil:
    vector.index[vector.count], vector.value[j] = j, value
    vector.count += 1


cdef inline int64_t make_key(double score, Py_ssize_t j) noexcept nogil:
    """The leading half of a score that is not negative, followed by its variable."""
    return (to_bits(score) >> 32 << 32) | j


cdef inline Py_ssize_t key_owner(int64_t key) noexcept nogil:
    """The variable of a key, or -1 if its score is zero."""
    return <int>key if key >> 32 else -1


cdef inline Py_ssize_t padded(Py_ssize_t size) noexcept nogil:
    """Whole vector registers, so that short loops have no scalar tail."""
    return (size + 7) // 8 * 8
