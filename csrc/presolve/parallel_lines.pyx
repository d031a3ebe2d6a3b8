"""Finding rows, or columns, that are multiples of one another."""

from libc.math cimport fabs
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from convexdet._core.presolve.columns cimport reduce_parallel_columns
from convexdet._core.presolve.rows cimport reduce_parallel_rows
from convexdet._core.presolve.work cimport ROUNDING, Entry, Variable

cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15ULL  # 2^64 over the golden ratio, which mixes bits upward


cdef struct Slot:
    uint32_t fingerprint  # 0 where the slot is vacant
    int line


cdef int remove_parallel(Work work, int first, int end) except -1 nogil:
    """Each line is compared with the last survivor that has its fingerprint."""
    cdef size_t place, slots = 2, lines = take_fingerprints(work, first, end)
    while slots < 3 * lines:
        slots *= 2
    cdef Slot* table = <Slot*>work.memory.allocate(slots, sizeof(Slot))
    cdef uint32_t code
    cdef int v
    for v in range(first, end):
        code = work.variables[v].fingerprint
        if work.variables[v].count == 0 or work.proof != NULL:
            continue
        place = code & (slots - 1)
        while table[place].fingerprint and table[place].fingerprint != code:
            place = (place + 1) & (slots - 1)
        if table[place].fingerprint:
            reduce_if_parallel(work, table[place].line, v)
        if not table[place].fingerprint or work.variables[table[place].line].removed:
            table[place] = Slot(code, v)
    return 0


cdef size_t take_fingerprints(Work work, int first, int end) noexcept nogil:
    """Bring them up to date, and count the lines that have entries."""
    cdef size_t lines = 0
    cdef int v
    for v in range(first, end):
        if work.variables[v].count:
            lines += 1
            if not work.variables[v].fingerprint:
                work.variables[v].fingerprint = fingerprint(work.variables + v)
    return lines


cdef inline uint64_t mixed(uint64_t bits) noexcept nogil:
    bits *= GOLDEN
    return (bits ^ (bits >> 32)) * GOLDEN


cdef inline uint32_t fingerprint(const Variable* line) noexcept nogil:
    """A hash of the pattern and, to single precision, of the ratio of two weighted sums. Never zero."""
    cdef uint64_t pattern = 0, bits
    cdef double first = 0.0, second = 0.0
    cdef Entry entry
    for entry in line.entries[:line.count]:
        bits = mixed(entry.variable + 1)
        pattern += bits
        first += entry.value * <int>(bits >> 33)
        second += entry.value * <int>(<uint32_t>bits >> 1)
    cdef float ratio = <float>(first / second)
    cdef uint32_t ratio_bits
    memcpy(&ratio_bits, &ratio, sizeof(float))
    return max(<uint32_t>(mixed(pattern + ratio_bits) >> 32), 1U)


cdef int reduce_if_parallel(Work work, int kept, int gone) except -1 nogil:
    if work.variables[kept].count != work.variables[gone].count:
        return 0
    spread(work.variables + kept, 1.0, work.dense_line)
    cdef double factor = common_factor(work.variables + gone, work.dense_line)
    spread(work.variables + kept, 0.0, work.dense_line)
    if factor == 0:
        return 0
    if kept < work.columns:
        return reduce_parallel_columns(work, kept, gone, factor)
    return reduce_parallel_rows(work, kept, gone, factor)


cdef void spread(const Variable* line, double multiple, double* dense) noexcept nogil:
    cdef Entry entry
    for entry in line.entries[:line.count]:
        dense[entry.variable] = multiple * entry.value


cdef double common_factor(const Variable* line, const double* other) noexcept nogil:
    """The line over the other one, or 0 if their ratio varies."""
    cdef Entry entry = line.entries[0]
    cdef double factor = entry.value / other[entry.variable] if other[entry.variable] != 0 else 0.0
    for entry in line.entries[:line.count]:
        if not fabs(entry.value - factor * other[entry.variable]) <= ROUNDING * fabs(entry.value):
            return 0.0
    return factor
