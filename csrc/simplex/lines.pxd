# Sparse rows and columns that can grow, and the store that they are cut from.
cimport cython

from convexdet._core.base.memory cimport Arena


cdef struct Entry:
    double value
    int index
    int other  # the second coordinate, in a list that holds a whole matrix


cdef struct Line:
    Entry* entries
    int count, capacity


@cython.final
cdef class Store:
    cdef Arena memory
    cdef Entry* block
    cdef Py_ssize_t used, capacity

    cdef int enlarge(self, Py_ssize_t least) except -1 nogil
    cdef int widen(self, Line* line) except -1 nogil


cdef Store new_store(Arena memory, Py_ssize_t capacity)


cdef inline Entry* cut(Store store, Py_ssize_t count) except NULL nogil:
    if store.used + count > store.capacity:
        store.enlarge(count)
    store.used += count
    return store.block + store.used - count


cdef inline int open_line(Store store, Line* line, Py_ssize_t capacity) except -1 nogil:
    line.entries, line.count, line.capacity = cut(store, capacity), 0, capacity
    return 0


cdef inline void put(Line* line, int index, double value, int other) noexcept nogil:
    """Add an entry to a line that has room for it."""
    line.entries[line.count] = Entry(value, index, other)
    line.count += 1


cdef inline int push(Store store, Line* line, int index, double value, int other) except -1 nogil:
    if line.count == line.capacity:
        store.widen(line)
    put(line, index, value, other)
    return 0


cdef inline double take(Line* line, int index) noexcept nogil:
    """Remove an entry that the line holds, and return its value."""
    cdef Entry* entry = line.entries
    while entry.index != index:
        entry += 1
    cdef double value = entry.value
    line.count -= 1
    entry[0] = line.entries[line.count]
    return value
