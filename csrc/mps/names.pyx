"""Row and column names, numbered in order of appearance and kept as text until someone asks for them."""

cimport cython
from libc.limits cimport INT_MAX
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memset

from convexdet._core.base.memory cimport require_memory
from convexdet._core.mps.fields cimport same_text

cdef Py_ssize_t FIRST_BYTES = 4096
cdef Py_ssize_t FIRST_SLOTS = 256


@cython.final
cdef class Growing:
    """An array that grows at its end, and may move when it does."""

    def __cinit__(self):
        self.extend(0)

    def __dealloc__(self):
        free(self.data)

    cdef void* extend(self, Py_ssize_t size) except NULL:
        """Append ``size`` zeroed bytes, and return their address."""
        cdef Py_ssize_t capacity
        cdef void* moved
        if self.size + size >= self.capacity:
            capacity = max(2 * self.capacity, self.size + size + FIRST_BYTES)
            require_memory(capacity, "reading the MPS file")
            moved = realloc(self.data, capacity)
            if moved == NULL:
                raise MemoryError("there is not enough memory to read the MPS file")
            self.data, self.capacity = <char*>moved, capacity
        self.size += size
        return memset(self.data + self.size - size, 0, size)


cdef inline unsigned int hash_of(Field name) noexcept:
    """FNV-1a, with the high bits folded into the low ones that choose the slot."""
    cdef unsigned int state = 2166136261U
    cdef Py_ssize_t k
    for k in range(name.size):
        state = (state ^ <unsigned char>name.text[k]) * 16777619U
    return state ^ (state >> 16)


@cython.final
cdef class Names:
    """A hash table with linear probing, at most half full."""

    def __cinit__(self):
        self.text, self.starts = Growing(), Growing()
        self.starts.extend(sizeof(Py_ssize_t))
        resize(self, FIRST_SLOTS)

    cdef int find(self, Field name) noexcept:
        cdef const Slot* slots = <Slot*>self.table.data
        cdef unsigned int code = hash_of(name)
        cdef size_t place = code & self.mask
        while slots[place].number:
            if slots[place].hash == code and same_text(self.name(slots[place].number - 1), name):
                break
            place = (place + 1) & self.mask
        return slots[place].number - 1

    cdef int add(self, Field name) except -1:
        if self.count == INT_MAX // 2:
            raise ValueError(f"a model is limited to {self.count} rows, and as many columns")
        cdef char* stored = <char*>self.text.extend(name.size + 1)
        memcpy(stored, name.text, name.size)
        stored[name.size] = b"\n"
        (<Py_ssize_t*>self.starts.extend(sizeof(Py_ssize_t)))[0] = self.text.size
        self.count += 1
        if 2 * <size_t>self.count > self.mask:
            resize(self, 4 * (self.mask + 1))
        insert(self, Slot(hash_of(name), self.count))
        return self.count - 1

    cdef Field name(self, int number) noexcept:
        cdef const Py_ssize_t* start = <Py_ssize_t*>self.starts.data + number
        return Field(self.text.data + start[0], start[1] - start[0] - 1)

    cdef str joined(self):
        return self.text.data[:self.text.size].decode("utf-8", "replace")


cdef void insert(Names names, Slot slot) noexcept:
    cdef Slot* slots = <Slot*>names.table.data
    cdef size_t place = slot.hash & names.mask
    while slots[place].number:
        place = (place + 1) & names.mask
    slots[place] = slot


cdef int resize(Names names, size_t slots) except -1:
    cdef Growing old = names.table, new = Growing()
    cdef size_t place
    new.extend(slots * sizeof(Slot))
    names.table, names.mask = new, slots - 1
    if old is not None:
        for place in range(old.size // sizeof(Slot)):
            if (<Slot*>old.data)[place].number:
                insert(names, (<Slot*>old.data)[place])
    return 0
