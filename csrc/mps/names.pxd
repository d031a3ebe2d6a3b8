cimport cython

from convexdet._core.mps.fields cimport Field


@cython.final
cdef class Growing:
    cdef char* data
    cdef Py_ssize_t size, capacity  # in bytes

    cdef void* extend(self, Py_ssize_t size) except NULL


cdef struct Slot:
    unsigned int hash
    int number  # the name's number plus one; 0 where the slot is vacant


@cython.final
cdef class Names:
    cdef Growing text, starts, table
    cdef int count
    cdef size_t mask

    cdef int find(self, Field name) noexcept  # -1 if absent
    cdef int add(self, Field name) except -1  # for a name that is absent
    cdef Field name(self, int number) noexcept
    cdef str joined(self)  # each name followed by a newline
