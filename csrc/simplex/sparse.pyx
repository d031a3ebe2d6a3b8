"""A sparse basis: LU factors, and the translation between their positions and the program's variables."""

cimport cython
from libc.math cimport fabs

from convexdet._core.linalg.matrix cimport Lines
from convexdet._core.linalg.simd cimport larger
from convexdet._core.simplex.factors cimport Factors, load, new_factors
from convexdet._core.simplex.lines cimport Entry, Line, Store, new_store, open_line, push, put
from convexdet._core.simplex.markowitz cimport ACTIVE, Elimination, new_elimination
from convexdet._core.simplex.vector cimport Vector, append, empty, padded

cdef double TINY = 1e-14  # smaller entries of a tableau's row or column are rounding
cdef double PRESENT = 1e-150  # added to a listed sum, so that cancellation does not make it look unlisted
cdef double UPDATE_ERROR = 1e-8  # the relative error in a pivot that shows an update to be unstable
cdef double SWEPT_SHARE = 0.3  # products per variable, from which a row is quicker to sweep than to list
# What a fresh start costs, in entries of a solve: per entry of the factors, of A, and per variable.
cdef double FACTOR_ENTRY_WORK = 40.0, MATRIX_ENTRY_WORK = 4.0, VARIABLE_WORK = 8.0

cdef enum:
    LEAST_UPDATES = 100  # that there is room for; larger programs get more
    MOST_UPDATES = 2000


@cython.final
cdef class SparseBasis(Basis):
    cdef SparseMatrix A
    cdef Py_ssize_t m, n
    cdef Store store
    cdef Elimination elimination
    cdef Factors factors
    cdef int* flagged  # the columns that the elimination was given
    cdef int* variable_at  # by position
    cdef int* position_of  # by basic variable
    cdef int* row_at  # by position, for those under m
    cdef int* row_position
    cdef Line spike, eta  # what the last `column` and `row` leave for `exchange`
    cdef Line inverse_row  # of the last `row`; it lies in `row_space`
    cdef Line row_space, halfway, solved
    cdef double* by_row
    cdef double restart_work, update_work

    cdef Py_ssize_t factor(self, double least_pivot) except -1 nogil:
        self.store.used = 0
        self.list_flagged(self.elimination)
        self.elimination.eliminate(least_pivot)
        cdef Py_ssize_t changed = self.assign_positions(self.elimination)
        self.factors.adopt(self.elimination)
        self.updates, self.update_work, self.last_entering, self.last_leaving = 0, 0.0, -1, -1
        self.restart_work = (
            self.elimination.work + FACTOR_ENTRY_WORK * self.factors.entries
            + MATRIX_ENTRY_WORK * self.A.nonzeros + VARIABLE_WORK * (self.m + self.n)
        )
        self.work += self.restart_work
        return changed

    cdef int list_flagged(self, Elimination e) except -1 nogil:
        """Basic row variables are the first pivots; what they leave of the basic columns is eliminated."""
        cdef Lines* columns = &self.A.by_column
        cdef Py_ssize_t i, j, k, c = 0
        e.steps, e.work = 0, 0.0
        open_line(self.store, &e.lower, e.lower.count + self.m)
        open_line(self.store, &e.upper, e.upper.count + self.m)
        for i in range(self.m):
            e.rows.count[i], e.rows.step[i] = 0, ACTIVE
            if self.is_basic[self.n + i]:
                self.pivot_on_row(e, i)
        for j in range(self.n):
            if not self.is_basic[j]:
                continue
            open_line(self.store, &e.columns.lines[c], columns.start[j + 1] - columns.start[j])
            for k in range(columns.start[j], columns.start[j + 1]):
                i = columns.index[k]
                if e.rows.step[i] == ACTIVE:
                    put(&e.columns.lines[c], i, columns.value[k], 0)
                    e.rows.count[i] += 1
                else:
                    push(self.store, &e.upper, i, columns.value[k], c)
            self.flagged[c], c = j, c + 1
        e.columns.size = c
        return 0

    cdef inline void pivot_on_row(self, Elimination e, Py_ssize_t i) noexcept nogil:
        self.place(self.n + i, e.steps)
        e.rows.step[i], e.pivot[e.steps] = e.steps, -1.0
        e.steps += 1

    cdef inline void place(self, Py_ssize_t j, Py_ssize_t position) noexcept nogil:
        self.is_basic[j], self.variable_at[position], self.position_of[j] = True, j, position

    cdef Py_ssize_t assign_positions(self, Elimination e) noexcept nogil:
        """Returns how many columns were dropped and row variables brought in."""
        cdef Py_ssize_t k, changed = self.m - e.steps
        for k in range(e.columns.size):
            if e.columns.step[k] >= 0:
                self.place(self.flagged[k], e.columns.step[k])
            else:
                self.is_basic[self.flagged[k]] = False
                changed += 1
        for k in range(self.m):
            if e.rows.step[k] == ACTIVE:
                self.pivot_on_row(e, k)
            self.row_at[e.rows.step[k]] = k
        return changed

    cdef inline void load_column(self, Py_ssize_t j, double factor) noexcept nogil:
        cdef Lines* columns = &self.A.by_column
        cdef Py_ssize_t k
        if j >= self.n:
            load(self.factors, self.row_position[j - self.n], -factor)
            return
        for k in range(columns.start[j], columns.start[j + 1]):
            load(self.factors, self.row_position[columns.index[k]], factor * columns.value[k])

    cdef void answer(self, Line* halfway, Vector* out) noexcept nogil:
        """out = -inv(B) x, for the x that has been loaded."""
        cdef Entry entry
        empty(out)
        self.factors.solve(TINY, halfway, &self.solved)
        for entry in self.solved.entries[:self.solved.count]:
            append(out, self.variable_at[entry.index], -entry.value)

    cdef void column(self, Py_ssize_t entering, Vector* out) noexcept nogil:
        self.load_column(entering, 1.0)
        self.answer(&self.spike, out)
        self.last_entering = entering

    cdef void respond(self, const Vector* change, Vector* out) noexcept nogil:
        cdef int j
        for j in change.index[:change.count]:
            self.load_column(j, change.value[j])
        self.answer(&self.halfway, out)

    cdef Line solve_for_rows(self, double tiny, Line* halfway, Line out) noexcept nogil:
        """inv(B') x, for the x that has been loaded. The positions that updates opened come first, and go."""
        self.factors.solve_transposed(tiny, halfway, &out)
        while out.count > 0 and out.entries.index >= self.m:
            out.entries, out.count = out.entries + 1, out.count - 1
        return out

    cdef void row(self, Py_ssize_t leaving, Vector* out) noexcept nogil:
        cdef Lines* rows = &self.A.by_row
        cdef Py_ssize_t i, products = 0
        cdef Entry entry
        empty(out)
        load(self.factors, self.position_of[leaving], 1.0)
        self.last_leaving, self.inverse_row = leaving, self.solve_for_rows(TINY, &self.eta, self.row_space)
        for entry in self.inverse_row.entries[:self.inverse_row.count]:
            i = self.row_at[entry.index]
            products += rows.start[i + 1] - rows.start[i] + 1
        self.work += products
        if products > SWEPT_SHARE * (self.m + self.n):
            out.count, out.index = padded(self.m + self.n), NULL
            self.subtract_rows(self.inverse_row, out.value, NULL)
            self.clear_basic(out.value)
        else:
            out.count = self.subtract_rows(self.inverse_row, out.value, out.index)
            self.keep_nonbasic(out)

    cdef inline Py_ssize_t subtract_rows(self, Line y, double* target, int* index) noexcept nogil:
        """target -= M' y. Unless ``index`` is NULL, lists and counts the entries that were zero."""
        cdef Lines rows = self.A.by_row
        cdef Py_ssize_t i, j, k, count = 0
        cdef Entry entry
        for entry in y.entries[:y.count]:
            i = self.row_at[entry.index]
            target[self.n + i] += entry.value
            if index != NULL:
                index[count], count = self.n + i, count + 1
            for k in range(rows.start[i], rows.start[i + 1]):
                j = rows.index[k]
                if index == NULL:
                    target[j] -= entry.value * rows.value[k]
                else:
                    index[count] = j
                    count += target[j] == 0.0
                    target[j] = target[j] - entry.value * rows.value[k] + PRESENT
        return count

    cdef void keep_nonbasic(self, Vector* out) noexcept nogil:
        cdef Py_ssize_t kept = 0
        cdef int j, keep
        for j in out.index[:out.count]:
            keep = (fabs(out.value[j]) > TINY) & (self.is_basic[j] == 0)
            out.index[kept], kept = j, kept + keep
            out.value[j] *= keep
        out.count = kept

    cdef double overlaps(self, Vector* out) noexcept nogil:
        cdef double norm = 0.0
        cdef Entry entry
        for entry in self.inverse_row.entries[:self.inverse_row.count]:
            load(self.factors, entry.index, -entry.value)
            norm += entry.value * entry.value
        self.answer(&self.halfway, out)
        return norm

    cdef double settle(self, double* value) noexcept nogil:
        cdef Py_ssize_t i
        cdef double largest = 0.0
        cdef Entry entry
        self.A.multiply(value, self.by_row)
        for i in range(self.m):
            load(self.factors, self.row_position[i], value[self.n + i] - self.by_row[i])
        self.factors.solve(0.0, &self.halfway, &self.solved)
        for entry in self.solved.entries[:self.solved.count]:
            value[self.variable_at[entry.index]] += entry.value
            largest = larger(largest, fabs(entry.value))
        return largest

    cdef double price(self, double* dual) noexcept nogil:
        cdef Py_ssize_t k
        cdef double largest = 0.0
        cdef Entry entry
        for k in range(self.factors.size):
            load(self.factors, k, dual[self.variable_at[k]])
        cdef Line y = self.solve_for_rows(0.0, &self.halfway, self.solved)
        self.subtract_rows(y, dual, NULL)
        for entry in y.entries[:y.count]:
            largest = larger(largest, fabs(entry.value))
        return largest

    cdef int exchange(self, Py_ssize_t entering, Py_ssize_t leaving, double pivot) except -1 nogil:
        """Fresh factors are due when the entries that updates added have cost as much as they would."""
        cdef Py_ssize_t position = self.position_of[leaving]
        if leaving != self.last_leaving:
            load(self.factors, position, 1.0)
            self.factors.solve_transposed(TINY, &self.eta, NULL)
        if entering != self.last_entering:
            self.load_column(entering, 1.0)
            self.factors.solve(TINY, &self.spike, NULL)
        self.is_basic[leaving], self.last_entering, self.last_leaving = False, -1, -1
        self.place(entering, self.factors.size)
        cdef double error = fabs(self.factors.replace(position, self.spike, self.eta) + pivot)
        cdef double added = self.factors.added_entries
        self.update_work += self.factors.work * added / (self.factors.solve_entries + added)
        self.work += self.factors.work
        self.factors.work = 0.0
        self.updates += 1
        return (
            self.update_work > self.restart_work
            or self.factors.size == self.factors.capacity
            or not error <= UPDATE_ERROR * fabs(pivot)
        )


cdef Basis new_sparse_basis(SparseMatrix A, Arena memory):
    cdef SparseBasis basis = SparseBasis.__new__(SparseBasis)
    cdef Py_ssize_t m = A.rows, capacity = m + min(LEAST_UPDATES + m // 4, MOST_UPDATES)
    cdef Entry* lists = <Entry*>memory.allocate(5 * capacity, sizeof(Entry))
    basis.A, basis.m, basis.n, basis.store = A, m, A.columns, new_store(memory, 8 * capacity)
    basis.elimination = new_elimination(m, memory, basis.store)
    basis.factors = new_factors(capacity, memory, basis.store)
    basis.flagged, basis.row_at, basis.by_row = memory.ints(m), memory.ints(m), memory.doubles(m)
    basis.variable_at, basis.position_of = memory.ints(capacity), memory.ints(m + A.columns)
    basis.row_position = basis.elimination.rows.step
    basis.spike.entries, basis.eta.entries = lists, lists + capacity
    basis.halfway.entries, basis.solved.entries = lists + 2 * capacity, lists + 3 * capacity
    basis.row_space.entries = lists + 4 * capacity
    return basis
