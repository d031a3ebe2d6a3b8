"""A linear program while it is being reduced: a matrix whose entries come and go, and what has changed."""

cimport cython
from libc.limits cimport INT_MAX
from libc.math cimport INFINITY, fabs, sqrt

from convexdet._core.linalg.matrix cimport Lines, SparseMatrix
from convexdet._core.linalg.vectors cimport copy

# Substitutions may add this many entries, net of all that the reductions remove.
cdef Py_ssize_t SPARE_ENTRIES = 64


@cython.final
cdef class Work:
    cdef void touch(self, int v) noexcept nogil:
        """Note that a variable's limits, cost or entries have changed."""
        cdef Variable* variable = self.variables + v
        variable.changed, variable.measured = True, False
        if variable.urgent or variable.removed:
            return
        if variable.lower == variable.upper if v < self.columns else variable.count <= 2:
            variable.urgent = True
            self.urgent[self.urgent_count] = v
            self.urgent_count += 1

    cdef void touch_rows(self, int column) noexcept nogil:
        """Note that a column's bounds have changed, and with them its rows' activities."""
        cdef int e = self.variables[column].first
        cdef Variable* row
        self.effort += self.variables[column].count
        while e >= 0:
            row = self.variables + self.entries[e].variable[ROW]
            row.changed, row.measured = True, False
            e = self.entries[e].next[COLUMN]

    cdef int find(self, int row, int column) noexcept nogil:
        """The entry at that place, or -1."""
        cdef int way = ROW if self.variables[row].count < self.variables[column].count else COLUMN
        cdef int along = row if way == ROW else column, wanted = column if way == ROW else row
        cdef int e = self.variables[along].first
        self.effort += self.variables[along].count
        while e >= 0 and self.entries[e].variable[1 - way] != wanted:
            e = self.entries[e].next[way]
        return e

    cdef void insert(self, int row, int column, double value) noexcept nogil:
        cdef int e = self.vacant
        self.vacant = self.entries[e].next[COLUMN]
        self.vacancies -= 1
        link(self, e, row, column, value)

    cdef void delete(self, int e) noexcept nogil:
        cdef Entry* entry = self.entries + e
        cdef int way
        for way in range(2):
            if entry.previous[way] >= 0:
                self.entries[entry.previous[way]].next[way] = entry.next[way]
            else:
                self.variables[entry.variable[way]].first = entry.next[way]
            if entry.next[way] >= 0:
                self.entries[entry.next[way]].previous[way] = entry.previous[way]
            self.variables[entry.variable[way]].count -= 1
            self.touch(entry.variable[way])
        entry.next[COLUMN], self.vacant = self.vacant, e
        self.vacancies += 1

    cdef int extract(self, int v, Term* terms) noexcept nogil:
        """Remove a row or column. Its entries go to ``terms``, and their count is returned."""
        cdef Variable* variable = self.variables + v
        cdef int k, count = variable.count, across = ROW if v < self.columns else COLUMN
        variable.removed = True
        for k in range(count):
            terms[k] = Term(self.entries[variable.first].variable[across], self.entries[variable.first].value)
            self.delete(variable.first)
        return count

    cdef const Activity* activity(self, int row) noexcept nogil:
        cdef Activity* activity = self.activities + (row - self.columns)
        if self.variables[row].measured:
            return activity
        cdef Extreme least = Extreme(0.0, 0.0, 0.0, 0.0), most = least
        cdef int e = self.variables[row].first
        cdef const Variable* column
        cdef double a
        while e >= 0:
            a, column = self.entries[e].value, self.variables + self.entries[e].variable[COLUMN]
            add_term(&least, weighted(a, column.lower, column.upper), fabs(a) * column.size)
            add_term(&most, weighted(a, column.upper, column.lower), fabs(a) * column.size)
            e = self.entries[e].next[ROW]
        activity.least, activity.most = least, most
        self.variables[row].measured = True
        return activity


cdef inline void add_term(Extreme* extreme, double term, double cancelled) noexcept nogil:
    cdef double size = fabs(term) + cancelled
    if fabs(term) > fabs(extreme.largest):
        term, extreme.largest = extreme.largest, term
        size, extreme.largest_size = extreme.largest_size, size
    extreme.rest += term
    extreme.rest_size += size


cdef inline void link(Work work, int e, int row, int column, double value) noexcept nogil:
    cdef Entry* entry = work.entries + e
    cdef Variable* owner
    cdef int way
    entry.value, entry.variable[COLUMN], entry.variable[ROW] = value, column, row
    for way in range(2):
        owner = work.variables + entry.variable[way]
        entry.previous[way], entry.next[way] = -1, owner.first
        if owner.first >= 0:
            work.entries[owner.first].previous[way] = e
        owner.first = e
        owner.count += 1


cdef void choose_units(SparseMatrix A, double* row_unit, double* unit) noexcept nogil:
    """Units in which each column's largest entry is 1, once each row is centred on 1."""
    cdef const Lines* rows = &A.by_row
    cdef const Lines* columns = &A.by_column
    cdef Py_ssize_t i, j, k
    cdef double least, most
    for i in range(rows.count):
        least, most = INFINITY, 0.0
        for k in range(rows.start[i], rows.start[i + 1]):
            least, most = min(least, fabs(rows.value[k])), max(most, fabs(rows.value[k]))
        row_unit[i] = 1.0 / (sqrt(least) * sqrt(most)) if most > 0 else 1.0
    for j in range(columns.count):
        most = 0.0
        for k in range(columns.start[j], columns.start[j + 1]):
            most = max(most, fabs(columns.value[k]) * row_unit[columns.index[k]])
        unit[j] = 1.0 / most if most > 0 else 1.0


cdef void load(Work work, Program program, const Lines* columns) noexcept nogil:
    cdef int v, e, nonzeros = columns.start[work.columns]
    for v in range(work.size):
        work.variables[v].lower, work.variables[v].upper = program.lower[v], program.upper[v]
        work.variables[v].first = -1
    for v in range(work.columns - 1, -1, -1):  # backwards, so that every list runs forwards in memory
        for e in range(columns.start[v + 1] - 1, columns.start[v] - 1, -1):
            link(work, e, work.columns + columns.index[e], v, columns.value[e])
    work.vacant = nonzeros
    for e in range(nonzeros, nonzeros + work.vacancies):
        work.entries[e].next[COLUMN] = e + 1
    for v in range(work.size - 1, -1, -1):
        work.touch(v)
    copy(work.columns, program.cost, work.cost)


cdef Work new_work(Program program):
    cdef SparseMatrix A = <SparseMatrix?>program.A
    cdef Work work = Work.__new__(Work)
    cdef Arena memory = Arena.__new__(Arena)
    cdef Py_ssize_t n = program.columns
    work.memory, work.history = memory, Arena.__new__(Arena)
    work.columns, work.size, work.offset = n, program.size, program.offset
    work.vacancies = min(SPARE_ENTRIES, INT_MAX - A.nonzeros)
    work.variables = <Variable*>memory.allocate(program.size, sizeof(Variable))
    work.entries = <Entry*>memory.allocate(A.nonzeros + work.vacancies, sizeof(Entry))
    work.activities = <Activity*>memory.allocate(program.rows, sizeof(Activity))
    work.cost, work.cost_size, work.unit = memory.doubles(n), memory.doubles(n), memory.doubles(program.size)
    work.urgent, work.dense_line = memory.ints(program.size), memory.doubles(program.size)
    with nogil:
        choose_units(A, work.unit + n, work.unit)
        load(work, program, &A.by_column)
    return work
