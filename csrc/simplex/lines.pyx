"""The memory of sparse factors, which is used again by each factorization."""

cimport cython
from libc.limits cimport INT_MAX
from libc.string cimport memcpy


@cython.final
cdef class Store:
    """Hands out entries from one block. Setting ``used`` to zero takes them all back."""

    cdef int enlarge(self, Py_ssize_t least) except -1 nogil:
        """Go on in a larger block. Lines cut from earlier ones stay where they are."""
        cdef Py_ssize_t capacity = max(2 * self.capacity, least)
        self.block = <Entry*>self.memory.allocate(capacity, sizeof(Entry))
        self.used, self.capacity = 0, capacity
        return 0

    cdef int widen(self, Line* line) except -1 nogil:
        cdef Line old = line[0]
        if old.count > INT_MAX // 2 - 2:
            with gil:
                raise MemoryError("the factors of a simplex basis are limited to 1e9 nonzeros")
        open_line(self, line, 2 * old.count + 4)
        memcpy(line.entries, old.entries, old.count * sizeof(Entry))
        line.count = old.count
        return 0


cdef Store new_store(Arena memory, Py_ssize_t capacity):
    cdef Store store = Store.__new__(Store)
    store.memory = memory
    store.enlarge(capacity)
    return store
