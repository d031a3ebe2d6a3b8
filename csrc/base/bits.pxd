# Sets of small integers, one bit each.
from libc.stdint cimport uint64_t

cdef extern from *:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    static int lowest_bit(unsigned __int64 word) { unsigned long k; _BitScanForward64(&k, word); return k; }
    static int highest_bit(unsigned __int64 word) { unsigned long k; _BitScanReverse64(&k, word); return k; }
    #else
    #define lowest_bit(word) __builtin_ctzll(word)
    #define highest_bit(word) (63 - __builtin_clzll(word))
    #endif
    """
    int lowest_bit(uint64_t word) nogil
    int highest_bit(uint64_t word) nogil


cdef inline void mark(uint64_t* marks, size_t position) noexcept nogil:
    marks[position >> 6] |= <uint64_t>1 << (position & 63)


cdef inline void mark_range(uint64_t* marks, size_t begin, size_t end) noexcept nogil:
    cdef size_t count
    while begin < end:
        count = min(end - begin, 64 - (begin & 63))
        marks[begin >> 6] |= ~<uint64_t>0 >> (64 - count) << (begin & 63)
        begin += count
