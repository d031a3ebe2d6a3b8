"""Sparse Gaussian elimination: singletons, then Markowitz's rule with a threshold, then a dense remainder."""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt

from convexdet._core.linalg.simd cimport larger
from convexdet._core.linalg.vectors cimport axpy, clear, max_abs, scale
from convexdet._core.simplex.lines cimport Entry, cut, open_line, push, put, take

cdef double THRESHOLD = 0.1  # the least share of its column's largest entry that a pivot has
cdef double SINGLETON_THRESHOLD = 1e-3  # a singleton changes no other entry, so it can be smaller
cdef double CANCELLED = 1e-14  # a difference under this share of its terms is zero
cdef double DENSE_SHARE = 0.3  # of nonzeros, from which vector instructions beat index lists
cdef double LONG_COLUMN = 3.0  # times the square root of the active entries, so that few can be long
cdef double DENSE_ENTRY_WORK = 0.1  # in sparse entries

cdef enum:
    SEARCHED_LINES = 4  # that offer a pivot, before the best is taken (Zlatev)
    LEAST_DENSE_COLUMNS = 16


cdef struct Choice:
    int row, column
    double fill  # Markowitz's bound


@cython.final
cdef class Elimination:
    cdef int eliminate(self, double least_pivot) except -1 nogil:
        """Take pivots from the active rows until every column has one or is dropped as dependent.

        The caller has filled the columns' lines, and each row's ``count`` and ``step``.
        """
        self.least_pivot, self.dense_first, self.dense_last = least_pivot, 0, 0
        list_rows(self)
        peel_singletons(self, &self.columns, &self.rows, True)
        peel_singletons(self, &self.rows, &self.columns, False)
        cdef Py_ssize_t c, first_step = self.steps, first_multiplier = self.lower.count
        cdef bint has_deferred = defer_long_columns(self)
        eliminate_kernel(self)
        if has_deferred:
            for c in range(self.columns.size):
                if self.columns.step[c] == DEFERRED:
                    catch_up(self, c, first_step, first_multiplier)
                elif self.columns.step[c] == ACTIVE:
                    self.columns.step[c] = DROPPED
            gather_kernel(self)
            eliminate_densely(self)
        return 0


cdef Elimination new_elimination(Py_ssize_t rows, Arena memory, Store store):
    cdef Elimination e = Elimination.__new__(Elimination)
    e.store, e.rows, e.columns = store, new_side(rows, memory), new_side(rows, memory)
    e.pivot, e.largest, e.multiplier = memory.doubles(rows), memory.doubles(rows), memory.doubles(rows)
    e.seen, e.pivot_row = memory.ints(rows), memory.ints(rows)
    return e


cdef Side new_side(Py_ssize_t size, Arena memory) except *:
    return Side(
        size, <Line*>memory.allocate(size, sizeof(Line)), memory.ints(size), memory.ints(size),
        memory.ints(2 * size + 2), memory.ints(2 * size + 2),
    )


cdef inline void record_pivot(Elimination e, int row, int column, double pivot) noexcept nogil:
    e.rows.step[row] = e.columns.step[column] = e.steps
    e.pivot[e.steps], e.pivot_row[e.steps] = pivot, row
    e.steps += 1


cdef int list_rows(Elimination e) except -1 nogil:
    cdef Py_ssize_t i, c
    cdef Line line
    cdef Entry entry
    for i in range(e.rows.size):
        open_line(e.store, &e.rows.lines[i], e.rows.count[i])
    for c in range(e.columns.size):
        line = e.columns.lines[c]
        e.columns.step[c], e.columns.count[c] = ACTIVE, line.count
        for entry in line.entries[:line.count]:
            put(&e.rows.lines[entry.index], c, entry.value, 0)
    return 0


cdef int peel_singletons(Elimination e, Side* own, Side* other, bint are_columns) except -1 nogil:
    """Pivot on each line of ``own`` that has, or comes to have, one active entry. Only counts change."""
    cdef int* queue = e.seen
    cdef int k, head = 0, tail = 0
    cdef Entry* pivot
    cdef Entry entry
    cdef Line crossing
    for k in range(own.size):
        if own.count[k] == 1 and own.step[k] == ACTIVE:
            queue[tail], tail = k, tail + 1
    while head < tail:
        k, head = queue[head], head + 1
        if own.count[k] == 0:
            continue
        pivot = own.lines[k].entries
        while other.step[pivot.index] != ACTIVE:
            pivot += 1
        crossing = other.lines[pivot.index]
        if not fabs(pivot.value) > e.least_pivot or (
            not are_columns and fabs(pivot.value) < SINGLETON_THRESHOLD * largest_in(crossing)
        ):
            continue
        record_pivot(e, pivot.index if are_columns else k, k if are_columns else pivot.index, pivot.value)
        for entry in crossing.entries[:crossing.count]:
            if own.step[entry.index] != ACTIVE:
                continue
            if are_columns:
                push(e.store, &e.upper, pivot.index, entry.value, entry.index)
            else:
                push(e.store, &e.lower, entry.index, entry.value / pivot.value, e.steps - 1)
            own.count[entry.index] -= 1
            if own.count[entry.index] == 1:
                queue[tail], tail = entry.index, tail + 1
    return 0


cdef inline double largest_in(Line line) noexcept nogil:
    cdef double largest = 0.0
    cdef Entry entry
    for entry in line.entries[:line.count]:
        largest = larger(largest, fabs(entry.value))
    return largest


cdef bint defer_long_columns(Elimination e) noexcept nogil:
    """A long column would be swept by nearly every pivot, so it waits until the others are done."""
    cdef Py_ssize_t c
    cdef double entries = 0.0
    cdef bint has_deferred = False
    for c in range(e.columns.size):
        entries += e.columns.lines[c].count if e.columns.step[c] == ACTIVE else 0
    cdef double longest = LONG_COLUMN * sqrt(entries)
    for c in range(e.columns.size):
        if e.columns.step[c] == ACTIVE and e.columns.lines[c].count > longest:
            e.columns.step[c], has_deferred = DEFERRED, True
    return has_deferred


cdef int catch_up(Elimination e, int c, Py_ssize_t first_step, Py_ssize_t first_multiplier) except -1 nogil:
    """Apply to a deferred column the steps that it missed, and make it active."""
    cdef Line* line = &e.columns.lines[c]
    cdef double* x = e.multiplier
    cdef Py_ssize_t i
    cdef Entry entry
    for entry in line.entries[:line.count]:
        x[entry.index] = entry.value
    for entry in e.lower.entries[first_multiplier:e.lower.count]:
        x[entry.index] -= entry.value * x[e.pivot_row[entry.other]]
    line.count, e.columns.step[c] = 0, ACTIVE
    for i in range(e.rows.size):
        if x[i] != 0.0 and e.rows.step[i] == ACTIVE:
            push(e.store, line, i, x[i], 0)
        elif x[i] != 0.0 and e.rows.step[i] >= first_step:
            push(e.store, &e.upper, i, x[i], c)
        x[i] = 0.0
    return 0


cdef int eliminate_kernel(Elimination e) except -1 nogil:
    cdef Choice choice
    gather_kernel(e)
    while e.active_columns > 0:
        if e.active_columns >= LEAST_DENSE_COLUMNS and e.active_entries > (
            DENSE_SHARE * e.active_columns * (e.rows.size - e.steps)
        ):
            return eliminate_densely(e)
        choice = choose_pivot(e)
        if choice.column < 0:
            break
        if choice.row < 0:
            drop_column(e, choice.column)
        else:
            eliminate_pivot(e, choice.row, choice.column)
    return 0


cdef void gather_kernel(Elimination e) noexcept nogil:
    """From here on a line holds only active entries, and only the columns' values are kept up."""
    cdef Py_ssize_t k
    keep_active(&e.rows, e.columns.step, e.rows.size - e.steps)
    keep_active(&e.columns, e.rows.step, e.rows.size - e.steps)
    e.active_columns = e.active_entries = 0
    for k in range(e.columns.size):
        if e.columns.step[k] == ACTIVE:
            e.largest[k] = largest_in(e.columns.lines[k])
            e.active_columns += 1
            e.active_entries += e.columns.lines[k].count


cdef void keep_active(Side* side, const int* other_step, Py_ssize_t longest) noexcept nogil:
    cdef Py_ssize_t k, kept
    cdef Line* line
    cdef Entry entry
    for k in range(side.size, side.size + longest + 1):
        side.next[k] = side.previous[k] = k
    for k in range(side.size):
        if side.step[k] == ACTIVE:
            line, kept = &side.lines[k], 0
            for entry in line.entries[:line.count]:
                line.entries[kept] = entry
                kept += other_step[entry.index] == ACTIVE
            line.count = kept
            link(side, k)


cdef inline void link(Side* side, int k) noexcept nogil:
    cdef int ring = side.size + side.lines[k].count, first = side.next[ring]
    side.next[k], side.previous[k] = first, ring
    side.next[ring] = side.previous[first] = k


cdef inline void unlink(Side* side, int k) noexcept nogil:
    side.next[side.previous[k]], side.previous[side.next[k]] = side.next[k], side.previous[k]


cdef inline void relink(Side* side, int k) noexcept nogil:
    unlink(side, k)
    link(side, k)


cdef Choice choose_pivot(Elimination e) noexcept nogil:
    """The entry of least fill in the shortest lines, or a column without a row if it offers no pivot."""
    cdef Choice best = Choice(-1, -1, INFINITY)
    cdef int count, k, searched = 0
    cdef Entry entry
    for count in range(e.rows.size - e.steps + 1):
        k = e.columns.next[e.columns.size + count]
        while k < e.columns.size:
            if not e.largest[k] > e.least_pivot:
                return Choice(-1, k, 0.0)
            for entry in e.columns.lines[k].entries[:count]:
                consider(e, entry.index, k, entry.value, &best)
            searched += 1
            if searched >= SEARCHED_LINES or best.fill <= (count - 1.0) * (count - 1.0):
                return best
            k = e.columns.next[k]
        k = e.rows.next[e.rows.size + count]
        while k < e.rows.size and count > 0:
            for entry in e.rows.lines[k].entries[:count]:
                if (count - 1.0) * (e.columns.lines[entry.index].count - 1.0) < best.fill:
                    consider(e, k, entry.index, value_at(e.columns.lines[entry.index].entries, k), &best)
            searched += 1
            if best.row >= 0 and (searched >= SEARCHED_LINES or best.fill <= count * (count - 1.0)):
                return best
            k = e.rows.next[k]
    return best


cdef inline double value_at(const Entry* entries, int index) noexcept nogil:
    while entries.index != index:
        entries += 1
    return entries.value


cdef inline void consider(Elimination e, int row, int column, double value, Choice* best) noexcept nogil:
    """The pivot's share of its column breaks ties."""
    cdef double share = fabs(value) / e.largest[column]
    cdef double fill = (e.rows.lines[row].count - 1.0) * (e.columns.lines[column].count - 1.0) - 0.5 * share
    if fill < best.fill and share >= THRESHOLD and fabs(value) > e.least_pivot:
        best[0] = Choice(row, column, fill)


cdef void drop_column(Elimination e, int c) noexcept nogil:
    """Take a column out of the active matrix. Its own line stays as it is."""
    cdef Entry entry
    for entry in e.columns.lines[c].entries[:e.columns.lines[c].count]:
        take(&e.rows.lines[entry.index], c)
        relink(&e.rows, entry.index)
    unlink(&e.columns, c)
    e.columns.step[c] = DROPPED
    e.active_columns -= 1
    e.active_entries -= e.columns.lines[c].count


cdef int eliminate_pivot(Elimination e, int r, int c) except -1 nogil:
    cdef Line* column = &e.columns.lines[c]
    cdef Entry entry
    drop_column(e, c)
    unlink(&e.rows, r)
    cdef double pivot = take(column, r)
    for entry in column.entries[:column.count]:
        e.multiplier[entry.index] = entry.value / pivot
        push(e.store, &e.lower, entry.index, entry.value / pivot, e.steps)
    record_pivot(e, r, c, pivot)
    for entry in e.rows.lines[r].entries[:e.rows.lines[r].count]:
        update_column(e, entry.index, r, column[0])
    for entry in column.entries[:column.count]:
        e.multiplier[entry.index] = 0.0
        relink(&e.rows, entry.index)
    return 0


cdef int update_column(Elimination e, int c, int r, Line pivot_column) except -1 nogil:
    """Move the column's entry in row r to the upper factor, and subtract that multiple of the multipliers."""
    cdef Line* line = &e.columns.lines[c]
    cdef Py_ssize_t kept = 0
    cdef Entry entry
    e.active_entries -= line.count
    cdef double change, largest = 0.0, factor = take(line, r)
    push(e.store, &e.upper, r, factor, c)
    for entry in pivot_column.entries[:pivot_column.count]:
        e.seen[entry.index] = -1
    for entry in line.entries[:line.count]:
        change, e.seen[entry.index] = factor * e.multiplier[entry.index], c
        entry.value -= change
        if fabs(entry.value) < CANCELLED * fabs(change):
            take(&e.rows.lines[entry.index], c)
        else:
            line.entries[kept], kept, largest = entry, kept + 1, larger(largest, fabs(entry.value))
    line.count = kept
    for entry in pivot_column.entries[:pivot_column.count]:
        if e.seen[entry.index] != c:
            change = factor * e.multiplier[entry.index]
            push(e.store, line, entry.index, -change, 0)
            push(e.store, &e.rows.lines[entry.index], c, 0.0, 0)
            largest = larger(largest, fabs(change))
    e.largest[c] = largest
    e.active_entries += line.count
    e.work += line.count + pivot_column.count
    relink(&e.columns, c)
    return 0


cdef int eliminate_densely(Elimination e) except -1 nogil:
    """Partial pivoting, the shortest columns first. The rows still active are the first ``height``."""
    cdef Py_ssize_t a, b, k, ld = e.rows.size - e.steps, height = ld, width = e.active_columns
    cdef int* row_at = e.rows.count
    cdef int* column_at = e.columns.count
    cdef double* W = spread_kernel(e, row_at, column_at)
    cdef double* column
    cdef double largest
    for a in range(width):
        column, k = W + a * ld, 0
        largest = max_abs(height, column)
        if not largest > e.least_pivot:
            continue
        while fabs(column[k]) < largest:
            k += 1
        height -= 1
        row_at[k], row_at[height] = row_at[height], row_at[k]
        for b in range(a, width):
            W[b * ld + k], W[b * ld + height] = W[b * ld + height], W[b * ld + k]
        scale(height, 1.0 / column[height], column)
        for k in range(height):
            if fabs(column[k]) > CANCELLED:
                push(e.store, &e.lower, row_at[k], column[k], e.steps)
        record_pivot(e, row_at[height], column_at[a], column[height])
        for b in range(a + 1, width):
            if fabs(W[b * ld + height]) > CANCELLED * e.largest[column_at[b]]:
                push(e.store, &e.upper, row_at[height], W[b * ld + height], column_at[b])
                axpy(height, -W[b * ld + height], column, W + b * ld)
                e.work += DENSE_ENTRY_WORK * height
    if ld - height > e.dense_last - e.dense_first:
        e.dense_first, e.dense_last = e.steps - (ld - height), e.steps
    return 0


cdef double* spread_kernel(Elimination e, int* row_at, int* column_at) except NULL nogil:
    """The active matrix, dense and by columns."""
    cdef Py_ssize_t k, count, height = 0, width = 0
    cdef Entry entry
    for k in range(e.rows.size):
        if e.rows.step[k] == ACTIVE:
            row_at[height], e.seen[k], height = k, height, height + 1
    cdef double* W = <double*>cut(e.store, (height * e.active_columns + 1) // 2)
    clear(height * e.active_columns, W)
    for count in range(height + 1):
        k = e.columns.next[e.columns.size + count]
        while k < e.columns.size:
            for entry in e.columns.lines[k].entries[:count]:
                W[width * height + e.seen[entry.index]] = entry.value
            column_at[width], width, k = k, width + 1, e.columns.next[k]
    return W
