"""Finding rows, or columns, that are multiples of one another."""

from libc.limits cimport INT_MAX
from libc.math cimport fabs
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from convexdet._core.presolve.columns cimport reduce_parallel_columns
from convexdet._core.presolve.rows cimport reduce_parallel_rows
from convexdet._core.presolve.work cimport ROUNDING, ROW, Entry

cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15ULL  # 2^64 over the golden ratio, which mixes bits upward


cdef struct Slot:
    uint32_t fingerprint
    int line  # plus one; 0 where the slot is vacant


cdef int remove_parallel(Work work, int way) except -1 nogil:
    """Each line is compared with the last survivor that has its fingerprint."""
    cdef int v, first = work.columns if way == ROW else 0, end = work.size if way == ROW else work.columns
    cdef size_t place, slots = 2
    cdef Py_ssize_t lines = 0
    for v in range(first, end):
        lines += work.variables[v].count > 0
    while slots < 2 * <size_t>lines:
        slots *= 2
    cdef Slot* table = <Slot*>work.memory.allocate(slots, sizeof(Slot))
    cdef uint32_t code
    for v in range(first, end):
        if work.variables[v].count == 0 or work.proof != NULL:
            continue
        code = fingerprint(work, v, way)
        place = code & (slots - 1)
        while table[place].line and table[place].fingerprint != code:
            place = (place + 1) & (slots - 1)
        if table[place].line:
            reduce_if_parallel(work, table[place].line - 1, v, way)
        if not table[place].line or work.variables[table[place].line - 1].removed:
            table[place] = Slot(code, v + 1)
    return 0


cdef inline uint64_t mixed(uint64_t bits) noexcept nogil:
    bits *= GOLDEN
    return (bits ^ (bits >> 32)) * GOLDEN


cdef uint32_t fingerprint(Work work, int v, int way) noexcept nogil:
    """A hash of the pattern and, to single precision, of a weighted sum over the first entry's value."""
    cdef int e = work.variables[v].first, leader = INT_MAX
    cdef uint64_t pattern = 0, bits
    cdef double total = 0.0, leading = 1.0
    cdef const Entry* entry
    while e >= 0:
        entry = work.entries + e
        bits = mixed(entry.variable[1 - way] + 1)
        pattern += bits
        total += entry.value * <int>(bits >> 40)
        if entry.variable[1 - way] < leader:
            leader, leading = entry.variable[1 - way], entry.value
        e = entry.next[way]
    cdef float rounded = <float>(total / leading)
    cdef uint32_t rounded_bits
    memcpy(&rounded_bits, &rounded, sizeof(float))
    return mixed(pattern + rounded_bits) >> 32


cdef int reduce_if_parallel(Work work, int kept, int gone, int way) except -1 nogil:
    if work.variables[kept].count != work.variables[gone].count:
        return 0
    spread(work, kept, way, 1.0)
    cdef double factor = common_factor(work, gone, way)
    spread(work, kept, way, 0.0)
    if factor == 0:
        return 0
    if way == ROW:
        return reduce_parallel_rows(work, kept, gone, factor)
    return reduce_parallel_columns(work, kept, gone, factor)


cdef void spread(Work work, int v, int way, double multiple) noexcept nogil:
    cdef int e = work.variables[v].first
    while e >= 0:
        work.dense_line[work.entries[e].variable[1 - way]] = multiple * work.entries[e].value
        e = work.entries[e].next[way]


cdef double common_factor(Work work, int v, int way) noexcept nogil:
    """The line over the one that is spread out, or 0 if their ratio varies."""
    cdef int e = work.variables[v].first
    cdef double other = work.dense_line[work.entries[e].variable[1 - way]]
    cdef double factor = work.entries[e].value / other if other != 0 else 0.0
    while e >= 0:
        other = factor * work.dense_line[work.entries[e].variable[1 - way]]
        if not fabs(work.entries[e].value - other) <= ROUNDING * fabs(work.entries[e].value):
            return 0.0
        e = work.entries[e].next[way]
    return factor
