"""A linear program while it is being reduced: a matrix whose entries come and go, and what has changed."""

cimport cython
from libc.limits cimport INT_MAX
from libc.math cimport fabs
from libc.string cimport memcpy

from convexdet._core.linalg.matrix cimport Lines, SparseMatrix
from convexdet._core.linalg.simd cimport larger, smaller
from convexdet._core.linalg.vectors cimport copy

# Substitutions may add this many entries, net of all that the reductions remove.
cdef Py_ssize_t SPARE_ENTRIES = 64


@cython.final
cdef class Work:
    cdef void touch(self, int v) noexcept nogil:
        """Note that a variable's limits, cost or entries have changed."""
        cdef Variable* variable = self.variables + v
        variable.changed, variable.measured, variable.fingerprint = True, False, 0
        if variable.urgent or variable.removed:
            return
        if variable.lower == variable.upper if v < self.columns else variable.count <= 2:
            variable.urgent = True
            self.urgent[self.urgent_count] = v
            self.urgent_count += 1

    cdef void touch_rows(self, int column) noexcept nogil:
        """Note that a column's bounds have changed, and with them its rows' activities."""
        cdef const Variable* variable = self.variables + column
        cdef Entry entry
        self.effort += variable.count
        for entry in variable.entries[:variable.count]:
            self.variables[entry.variable].changed, self.variables[entry.variable].measured = True, False

    cdef Entry* find(self, int row, int column) noexcept nogil:
        """Either copy of the nonzero at that place, or NULL."""
        cdef bint by_row = self.variables[row].count < self.variables[column].count
        cdef const Variable* line = self.variables + (row if by_row else column)
        cdef int k, wanted = column if by_row else row
        self.effort += line.count
        for k in range(line.count):
            if line.entries[k].variable == wanted:
                return line.entries + k
        return NULL

    cdef int insert(self, int row, int column, double value) except -1 nogil:
        make_room(self, self.variables + row)
        make_room(self, self.variables + column)
        link(self.variables, row, column, value)
        self.vacancies -= 1
        return 0

    cdef void delete(self, Entry entry) noexcept nogil:
        cdef Entry twin = twin_of(self, &entry)[0]
        unlink(self, entry.variable, entry.twin)
        unlink(self, twin.variable, twin.twin)
        self.vacancies += 1

    cdef int extract(self, int v, Entry* terms) noexcept nogil:
        """Remove a row or column. Its entries go to ``terms``, unless NULL, and their count is returned."""
        cdef Variable* variable = self.variables + v
        cdef int count = variable.count
        cdef Entry entry
        if terms != NULL:
            memcpy(terms, variable.entries, count * sizeof(Entry))
        for entry in variable.entries[:count]:
            unlink(self, entry.variable, entry.twin)
        variable.removed, variable.count = True, 0
        self.vacancies += count
        return count

    cdef const Activity* activity(self, int row) noexcept nogil:
        if not self.variables[row].measured:
            self.activities[row - self.columns] = measure(self.variables, self.variables + row)
            self.variables[row].measured = True
        return self.activities + (row - self.columns)


cdef Activity measure(const Variable* variables, const Variable* row) noexcept nogil:
    cdef Extreme least = Extreme(0.0, 0.0, 0.0, 0.0), most = least
    cdef const Variable* column
    cdef double at_lower, at_upper
    cdef Entry entry
    for entry in row.entries[:row.count]:
        column = variables + entry.variable
        at_lower, at_upper = entry.value * column.lower, entry.value * column.upper
        add_term(&least, smaller(at_lower, at_upper), fabs(entry.value) * column.size)
        add_term(&most, larger(at_lower, at_upper), fabs(entry.value) * column.size)
    return Activity(least, most)


cdef inline void add_term(Extreme* extreme, double term, double cancelled) noexcept nogil:
    cdef double size = fabs(term) + cancelled
    if fabs(term) > fabs(extreme.largest):
        term, extreme.largest = extreme.largest, term
        size, extreme.largest_size = extreme.largest_size, size
    extreme.rest += term
    extreme.rest_size += size


cdef inline void link(Variable* variables, int row, int column, double value) noexcept nogil:
    cdef int across = variables[row].count, down = variables[column].count
    variables[row].entries[across] = Entry(value, column, down)
    variables[column].entries[down] = Entry(value, row, across)
    variables[row].count, variables[column].count = across + 1, down + 1


cdef inline void unlink(Work work, int v, int place) noexcept nogil:
    """Remove one copy of a nonzero. The line's last entry takes its place."""
    cdef Variable* line = work.variables + v
    line.count -= 1
    if place != line.count:
        line.entries[place] = line.entries[line.count]
        twin_of(work, line.entries + place).twin = place
    work.touch(v)


cdef inline int make_room(Work work, Variable* line) except -1 nogil:
    cdef Entry* old = line.entries
    if line.count == line.room:
        line.room = min(2 * <Py_ssize_t>line.room + 2, work.size)
        line.entries = <Entry*>work.memory.allocate(line.room, sizeof(Entry))
        memcpy(line.entries, old, line.count * sizeof(Entry))
    return 0


cdef int place_lines(Work work, Variable* first, const Lines* lines) except -1 nogil:
    cdef Entry* entries = <Entry*>work.memory.allocate(lines.start[lines.count], sizeof(Entry))
    cdef Py_ssize_t k
    for k in range(lines.count):
        first[k].entries, first[k].room = entries + lines.start[k], lines.start[k + 1] - lines.start[k]
    return 0


cdef int load(Work work, Program program, SparseMatrix A) except -1 nogil:
    cdef int v, k, n = work.columns
    place_lines(work, work.variables, &A.by_column)
    place_lines(work, work.variables + n, &A.by_row)
    for v in range(n):
        for k in range(A.by_column.start[v], A.by_column.start[v + 1]):
            link(work.variables, n + A.by_column.index[k], v, A.by_column.value[k])
    for v in range(work.size - 1, -1, -1):
        work.variables[v].lower, work.variables[v].upper = program.lower[v], program.upper[v]
        work.touch(v)
    copy(n, program.cost, work.cost)
    return 0


cdef Work new_work(Program program):
    cdef SparseMatrix A = <SparseMatrix?>program.A
    cdef Work work = Work.__new__(Work)
    cdef Arena memory = Arena.__new__(Arena)
    work.memory, work.history = memory, Arena.__new__(Arena)
    work.columns, work.size, work.constant = program.columns, program.size, work.history.doubles(program.size)
    work.vacancies = min(SPARE_ENTRIES, INT_MAX - 1 - A.nonzeros)
    work.variables = <Variable*>memory.allocate(program.size, sizeof(Variable))
    work.activities = <Activity*>memory.allocate(program.rows, sizeof(Activity))
    work.cost, work.cost_size = memory.doubles(program.columns), memory.doubles(program.columns)
    work.urgent, work.dense_line = memory.ints(program.size), memory.doubles(program.size)
    with nogil:
        load(work, program, A)
    return work
