"""Workspace that lives as long as its owner, and the refusal of what cannot fit."""

cimport cython
from libc.stdlib cimport free, malloc
from libc.string cimport memset

import os
import re

cdef extern from *:
    """
    #ifdef CONVEXDET_SANITIZE  /* one block per request, so that an overrun is seen */
    enum { CHUNK_BYTES = 0, ALIGNMENT = 8 };
    #else
    enum { CHUNK_BYTES = 16384, ALIGNMENT = 64 };
    #endif
    """
    const size_t CHUNK_BYTES, ALIGNMENT

# Asking the system costs microseconds, which only a large request repays.
cdef double UNCHECKED_BYTES = 2.0 ** 26

LINUX_LIMITS = [("/proc/meminfo", r"MemAvailable:\s*(\d+)", 1024), ("/sys/fs/cgroup/memory.max", r"\d+", 1)]

# glibc hands freed memory back to the system, to be faulted in anew by the next solve, until it has seen one
# large block freed. From then on it keeps up to twice that block's size. No page of this one is touched.
# A compiler removes a block that is only freed, so its address passes through a volatile variable.
cdef volatile size_t first_block = <size_t>malloc(16 << 20)
free(<void*>first_block)


@cython.final
cdef class Arena:
    """Hands out zeroed, cache-aligned arrays, and frees them all when it is collected."""

    def __dealloc__(self):
        cdef void* block
        while self.newest_block != NULL:
            block = self.newest_block
            self.newest_block = (<void**>block)[0]
            free(block)

    cdef void* allocate(self, Py_ssize_t count, size_t item_bytes) except NULL nogil:
        cdef size_t size = (count * item_bytes + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT
        cdef size_t capacity = max(size, CHUNK_BYTES)
        cdef char* block
        if <double>count * item_bytes > UNCHECKED_BYTES:
            require_workspace(<double>count * item_bytes)
        if size > self.spare_bytes or self.spare == NULL:
            block = <char*>malloc(capacity + ALIGNMENT)
            if block == NULL:
                fail_to_allocate(capacity)
            (<void**>block)[0] = self.newest_block
            self.newest_block = block
            self.spare = block + ALIGNMENT - <size_t>block % ALIGNMENT
            self.spare_bytes = capacity
        self.spare += size
        self.spare_bytes -= size
        return memset(self.spare - size, 0, size)

    cdef double* doubles(self, Py_ssize_t count) except NULL nogil:
        return <double*>self.allocate(count, sizeof(double))

    cdef int* ints(self, Py_ssize_t count) except NULL nogil:
        return <int*>self.allocate(count, sizeof(int))

    cdef Py_ssize_t* indices(self, Py_ssize_t count) except NULL nogil:
        return <Py_ssize_t*>self.allocate(count, sizeof(Py_ssize_t))

    cdef signed char* flags(self, Py_ssize_t count) except NULL nogil:
        return <signed char*>self.allocate(count, sizeof(signed char))


cdef int require_workspace(double needed_bytes) except -1 with gil:
    return require_memory(needed_bytes, "the solver's workspace")


cdef int fail_to_allocate(size_t size) except -1 with gil:
    raise MemoryError(f"the system refused {size / 2.0 ** 20:.0f} MiB for the solver's workspace")


cpdef int require_memory(double needed_bytes, str purpose) except -1:
    """Raise ``MemoryError`` now if ``needed_bytes`` cannot be held, before the system kills the process."""
    if needed_bytes > UNCHECKED_BYTES:
        available = available_bytes()
        if needed_bytes > available:
            raise MemoryError(
                f"{purpose} needs {needed_bytes / 2.0 ** 30:.3g} GiB of memory, "
                f"and {available / 2.0 ** 30:.3g} GiB are available"
            )
    return 0


def available_bytes():
    """The least of the free memory, the container's limit and the address-space limit."""
    if os.name != "posix":
        return float("inf")  # Windows does not overcommit: an allocation that is too large fails cleanly.
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    for path, pattern, unit in LINUX_LIMITS:
        if os.access(path, os.R_OK):
            with open(path) as file:
                limits += [int(figure) * unit for figure in re.findall(pattern, file.read())]
    return min([limit for limit in limits if limit > 0])
