"""Order statistics in linear expected time."""


cdef double kth_smallest(Py_ssize_t size, double* values, Py_ssize_t k) noexcept nogil:
    """The entry that sorting would put at index k. Reorders ``values``, which hold no NaN, around it."""
    cdef Py_ssize_t low = 0, high = size, below, through
    cdef unsigned long long seed = 1
    cdef double a, b, c, pivot
    while high - low > 1:
        seed = seed * 6364136223846793005ULL + 1442695040888963407ULL  # no ordering of the data is slow
        a, b, c = values[low + (seed >> 33) % (high - low)], values[(low + high) // 2], values[k]
        pivot = max(min(a, b), min(max(a, b), c))
        below = move_forward(values, low, high, pivot, False)
        if k < below:
            high = below
        elif below > low:
            low = below
        else:
            through = move_forward(values, low, high, pivot, True)
            if k < through or through == low:
                return pivot
            low = through
    return values[k]


cdef inline Py_ssize_t move_forward(
    double* values, Py_ssize_t low, Py_ssize_t high, double pivot, bint with_equal
) noexcept nogil:
    """Partition without a branch on the data; return where the entries under the pivot end."""
    cdef Py_ssize_t i
    cdef double value
    for i in range(low, high):
        value = values[i]
        values[i] = values[low]
        values[low] = value
        low += value <= pivot if with_equal else value < pivot
    return low
