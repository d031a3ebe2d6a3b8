"""Sparse triangular factors B = L U in the order of their pivots, with Forrest and Tomlin's update.

An update opens a new last position, with one more row of L and one more column of U, and abandons the
position of the column that left. So both factors stay triangular as numbered, and nothing is ever deleted.
A solve visits the set bits of a bitmap in order, so its cost follows the nonzeros of its result. Once
that fills in, it visits every position that remains.
"""

cimport cython
from libc.math cimport fabs
from libc.string cimport memset

from convexdet._core.linalg.vectors cimport axpy, clear
from convexdet._core.base.bits cimport highest_bit, lowest_bit, mark, mark_range
from convexdet._core.simplex.lines cimport Entry, cut, open_line, push, put

cdef double SQUARE_WORK = 0.15  # of a dense entry, in sparse ones
cdef double FILLED = 0.2  # entries used for each position, from which visiting all costs less than marking

cdef enum:
    LEAST_SQUARE = 32  # shorter lines gain nothing from vector instructions
    VISIT_WORK = 4  # to reach a nonzero, in entries

cdef struct Sweep:
    const Line* lines
    const double* square
    const double* inverse_pivot
    bint forward
    double tiny
    Entry* found  # where the next nonzero of the result goes


@cython.final
cdef class Factors:
    cdef int adopt(self, Elimination elimination) except -1 nogil:
        """Take over an elimination in which every row has a step."""
        cdef Py_ssize_t k, kept = 0
        cdef Entry entry
        cdef Line* lower = &elimination.lower
        cdef Line* upper = &elimination.upper
        self.size = elimination.steps
        for k in range(self.size):
            self.inverse_pivot[k] = 1.0 / elimination.pivot[k]
        for k in range(lower.count):
            lower.entries[k].index = elimination.rows.step[lower.entries[k].index]
        for entry in upper.entries[:upper.count]:
            k = elimination.columns.step[entry.other]
            upper.entries[kept] = Entry(entry.value, elimination.rows.step[entry.index], k)
            kept += k >= 0
        upper.count = kept
        self.entries, self.added_entries, self.work = self.size + lower.count + upper.count, 0.0, 0.0
        open_square(self, elimination.dense_first, elimination.dense_last)
        cdef Line below = outside_square(self, lower[0]), above = outside_square(self, upper[0])
        distribute(self, below, self.lower)
        distribute(self, above, self.upper)
        self.solve_entries = self.size + below.count + above.count
        self.solve_entries += SQUARE_WORK * (self.last - self.first) * (self.last - self.first)
        return 0

    cdef void solve(self, double tiny, Line* halfway, Line* out) noexcept nogil:
        """List inv(L) x and, unless ``out`` is NULL, inv(B) x, without entries up to ``tiny``."""
        sweep(self, self.lower.by_column, self.square_by_column, NULL, True, tiny, halfway)
        if out != NULL:
            reload(self, halfway[0])
            sweep(self, self.upper.by_column, self.square_by_column, self.inverse_pivot, False, tiny, out)

    cdef void solve_transposed(self, double tiny, Line* halfway, Line* out) noexcept nogil:
        """List inv(U') x and, unless ``out`` is NULL, inv(B') x, whose rows keep their first positions."""
        sweep(self, self.upper.by_row, self.square_by_row, self.inverse_pivot, True, tiny, halfway)
        if out != NULL:
            reload(self, halfway[0])
            sweep(self, self.lower.by_row, self.square_by_row, NULL, False, tiny, out)

    cdef double replace(self, Py_ssize_t position, Line spike, Line eta) except? -1.0 nogil:
        """Exchange a column for a, given the halfway results of solves for a and for the position's unit row.

        Returns the entry of inv(B) a at the position, as the new factors have it.
        """
        cdef Py_ssize_t last = self.size
        cdef double old_pivot = 1.0 / self.inverse_pivot[position], product = 0.0
        cdef Entry entry
        self.inverse_pivot[position] = 0.0
        open_position(self, self.lower, eta.count, 0)
        open_position(self, self.upper, 0, spike.count)
        for entry in spike.entries[:spike.count]:
            self.x[entry.index] = entry.value
            if self.inverse_pivot[entry.index] != 0.0:
                insert(self, self.upper, entry.index, last, entry.value)
        for entry in eta.entries[:eta.count]:
            product += entry.value * self.x[entry.index]
            insert(self, self.lower, last, entry.index, -old_pivot * entry.value)
        for entry in spike.entries[:spike.count]:
            self.x[entry.index] = 0.0
        self.inverse_pivot[last] = 1.0 / (old_pivot * product)
        self.size += 1
        self.added_entries += spike.count + eta.count
        return product


cdef Factors new_factors(Py_ssize_t capacity, Arena memory, Store store):
    cdef Factors factors = Factors.__new__(Factors)
    cdef Line* lines = <Line*>memory.allocate(4 * capacity, sizeof(Line))
    cdef Py_ssize_t words = capacity // 64 + 1
    factors.store, factors.capacity = store, capacity
    factors.lower = Triangle(lines, lines + capacity)
    factors.upper = Triangle(lines + 2 * capacity, lines + 3 * capacity)
    factors.inverse_pivot, factors.x = memory.doubles(capacity), memory.doubles(capacity)
    factors.marks = <uint64_t*>memory.allocate(words, sizeof(uint64_t))
    return factors


cdef int open_square(Factors factors, Py_ssize_t first, Py_ssize_t last) except -1 nogil:
    cdef Py_ssize_t side = last - first if last - first >= LEAST_SQUARE else 0
    factors.first, factors.last = first, first + side
    factors.square_by_column = <double*>cut(factors.store, side * side)
    factors.square_by_row = factors.square_by_column + side * side
    clear(2 * side * side, factors.square_by_column)
    return 0


cdef Line outside_square(Factors factors, Line matrix) noexcept nogil:
    """Move to the square the entries that lie in it."""
    cdef size_t row, column, side = factors.last - factors.first
    cdef Line rest = Line(matrix.entries, 0, matrix.count)
    cdef Entry entry
    if side == 0:
        return matrix
    for entry in matrix.entries[:matrix.count]:
        row, column = entry.index - factors.first, entry.other - factors.first
        if row < side and column < side:
            factors.square_by_row[row * side + column] = entry.value
            factors.square_by_column[column * side + row] = entry.value
        else:
            put(&rest, entry.index, entry.value, entry.other)
    return rest


cdef int distribute(Factors factors, Line matrix, Triangle triangle) except -1 nogil:
    cdef Py_ssize_t k
    cdef Entry entry
    memset(triangle.by_row, 0, factors.size * sizeof(Line))
    memset(triangle.by_column, 0, factors.size * sizeof(Line))
    for entry in matrix.entries[:matrix.count]:
        triangle.by_row[entry.index].count += 1
        triangle.by_column[entry.other].count += 1
    for k in range(factors.size):
        open_line(factors.store, &triangle.by_row[k], triangle.by_row[k].count)
    for k in range(factors.size):
        open_line(factors.store, &triangle.by_column[k], triangle.by_column[k].count)
    for entry in matrix.entries[:matrix.count]:
        put(&triangle.by_row[entry.index], entry.other, entry.value, 0)
        put(&triangle.by_column[entry.other], entry.index, entry.value, 0)
    return 0


cdef inline int open_position(Factors factors, Triangle triangle, int in_row, int in_column) except -1 nogil:
    open_line(factors.store, &triangle.by_row[factors.size], in_row)
    return open_line(factors.store, &triangle.by_column[factors.size], in_column)


cdef inline int insert(Factors factors, Triangle triangle, int row, int column, double value) except -1 nogil:
    push(factors.store, &triangle.by_row[row], column, value, 0)
    return push(factors.store, &triangle.by_column[column], row, value, 0)


cdef inline void reload(Factors factors, Line line) noexcept nogil:
    cdef Entry entry
    for entry in line.entries[:line.count]:
        load(factors, entry.index, entry.value)


cdef void subtract_in_square(
    Factors factors, const double* square, Py_ssize_t k, double value, bint forward
) noexcept nogil:
    """Use the part of line k that lies ahead."""
    cdef Py_ssize_t first = factors.first, side = factors.last - first
    cdef Py_ssize_t begin = k + 1 if forward else first, end = factors.last if forward else k
    axpy(end - begin, -value, square + (k - first) * side + (begin - first), factors.x + begin)
    factors.work += SQUARE_WORK * (end - begin)
    mark_range(factors.marks, begin, end)


cdef inline Py_ssize_t take_marked(Factors factors, Py_ssize_t k, bint forward) noexcept nogil:
    """Clear and return the next marked position, which is not behind k; or -1."""
    cdef uint64_t* marks = factors.marks
    cdef Py_ssize_t word = k >> 6, last = factors.size >> 6
    while not marks[word]:
        word += 1 if forward else -1
        if not 0 <= word <= last:
            return -1
    cdef int bit = lowest_bit(marks[word]) if forward else highest_bit(marks[word])
    marks[word] ^= <uint64_t>1 << bit
    return 64 * word + bit


cdef inline Py_ssize_t settle(Factors factors, Sweep* s, Py_ssize_t k, bint marking) noexcept nogil:
    """Finish position k, list it, and take its line from those ahead. Returns the entries used."""
    cdef double* x = factors.x
    cdef double value = x[k] if s.inverse_pivot == NULL else x[k] * s.inverse_pivot[k]
    cdef Entry entry
    x[k] = 0.0
    if fabs(value) <= s.tiny:
        return 0
    s.found.index, s.found.value = k, value
    s.found += 1
    for entry in s.lines[k].entries[:s.lines[k].count]:
        x[entry.index] -= value * entry.value
        if marking:
            mark(factors.marks, entry.index)
    if factors.first <= k < factors.last:
        subtract_in_square(factors, s.square, k, value, s.forward)
    return s.lines[k].count


cdef inline void sweep(
    Factors factors, const Line* lines, const double* square, const double* inverse_pivot, bint forward,
    double tiny, Line* out,
) noexcept nogil:
    """Substitution with a triangle; NULL stands for a diagonal of ones."""
    cdef Sweep s = Sweep(lines, square, inverse_pivot, forward, tiny, out.entries)
    cdef Py_ssize_t work = 0, filled = <Py_ssize_t>(FILLED * factors.size), size = factors.size
    cdef Py_ssize_t k = take_marked(factors, 0 if forward else size, forward)
    while k >= 0 and work <= filled:
        work += settle(factors, &s, k, True)
        k = take_marked(factors, k, forward)
    if k >= 0:
        while 0 <= k < size:
            work += settle(factors, &s, k, False)
            k += 1 if forward else -1
        memset(factors.marks, 0, (size // 64 + 1) * sizeof(uint64_t))
    out.count = s.found - out.entries
    factors.work += work + VISIT_WORK * out.count
