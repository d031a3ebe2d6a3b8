cimport cython


@cython.final
cdef class Arena:
    cdef void* newest_block
    cdef char* spare
    cdef size_t spare_bytes

    cdef void* allocate(self, Py_ssize_t count, size_t item_bytes) except NULL nogil
    cdef double* doubles(self, Py_ssize_t count) except NULL nogil
    cdef int* ints(self, Py_ssize_t count) except NULL nogil
    cdef Py_ssize_t* indices(self, Py_ssize_t count) except NULL nogil
    cdef signed char* flags(self, Py_ssize_t count) except NULL nogil


cpdef int require_memory(double needed_bytes, str purpose) except -1
