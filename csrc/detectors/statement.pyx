"""The linear program behind every design, held as its factors so that memory is that of the models.

    minimize  cost' u   subject to   risk(T) + coupling u <= bound,   each column of T a distribution.

The *levels* u are worst cases, and none is negative. Each *part* adds loss' T Q[source] to the risk of one
row. Source s m + j is the distribution of hypothesis j in scenario s.
"""

from convexdet._core.linalg.vectors cimport copy, scale, total


cdef class Statement:
    """Its maker adds the rows and parts that it has room for. After that it does not change."""

    @property
    def scenarios(self):
        return self.sources // self.m

    cdef void share(self, Statement base) noexcept:
        """Become the same program, on the same arrays."""
        self.base, self.n, self.m, self.sources = base, base.n, base.m, base.sources
        self.parts, self.rows, self.levels = base.parts, base.rows, base.levels
        self.Q, self.barred, self.cost, self.known_unit = base.Q, base.barred, base.cost, base.known_unit
        self.row, self.source, self.loss = base.row, base.source, base.loss
        self.bound, self.start = base.bound, base.start
        self.is_equality, self.coupling = base.is_equality, base.coupling

    cdef Statement extended(self, Py_ssize_t rows, Py_ssize_t parts, Py_ssize_t levels):
        """A copy with room for this many more rows and parts, and with this many more levels, at no cost."""
        cdef Statement other = Statement.__new__(Statement)
        cdef Py_ssize_t p, r
        other.memory = Arena.__new__(Arena)
        other.share(self)
        allocate(other, self.rows + rows, self.parts + parts, self.levels + levels)
        copy_levels(self, other)
        for r in range(self.rows):
            copy_row(self, r, other)
        for p in range(self.parts):
            copy(self.m, self.loss + p * self.m, other.add_part(self.source[p]))
            other.row[p] = self.row[p]
        return other

    cdef Statement only_rows(self, const Py_ssize_t* rows, Py_ssize_t count):
        """The program with these rows, in this order, and only the sources that they use."""
        cdef Arena scratch = Arena.__new__(Arena)
        cdef Py_ssize_t* row_number = scratch.indices(self.rows)  # in the other program, from 1
        cdef Py_ssize_t* source_number = scratch.indices(self.sources)
        cdef Py_ssize_t k, p, c, parts = 0, used = 0
        for k in range(count):
            row_number[rows[k]] = k + 1
        for p in range(self.parts):
            parts += row_number[self.row[p]] > 0
            if row_number[self.row[p]] and not source_number[self.source[p]]:
                source_number[self.source[p]] = used = used + 1
        cdef Statement other = new_statement(max(used, 1), self.n, self.m)
        other.base, other.barred = self, self.barred
        allocate(other, count, parts, self.levels)
        copy_levels(self, other)
        for c in range(self.sources):
            if source_number[c]:
                copy(self.n, self.Q + c * self.n, other.Q + (source_number[c] - 1) * self.n)
        for k in range(count):
            copy_row(self, rows[k], other)
        scale(count, total(self.rows, self.start) / (total(count, other.start) or 1.0), other.start)
        for p in range(self.parts):
            if row_number[self.row[p]]:
                copy(self.m, self.loss + p * self.m, other.add_part(source_number[self.source[p]] - 1))
                other.row[other.parts - 1] = row_number[self.row[p]] - 1
        return other

    cdef void add_row(self, double bound, double start, Py_ssize_t level) noexcept:
        """A row whose risk is at most ``bound``, plus the level unless that is -1."""
        self.bound[self.rows], self.start[self.rows] = bound, start
        if level >= 0:
            self.coupling[self.rows * self.levels + level] = -1.0
        self.rows += 1

    cdef double* add_part(self, Py_ssize_t source) noexcept:
        """A part of the last row. Returns its loss, which is zero until the caller fills it in."""
        self.row[self.parts], self.source[self.parts] = self.rows - 1, source
        self.parts += 1
        return self.loss + (self.parts - 1) * self.m


cdef Statement new_statement(Py_ssize_t sources, Py_ssize_t n, Py_ssize_t m):
    """A program without rows. The caller fills in Q."""
    cdef Statement self = Statement.__new__(Statement)
    self.memory, self.sources, self.n, self.m = Arena.__new__(Arena), sources, n, m
    self.Q = self.memory.doubles(sources * n)
    return self


cdef int allocate(Statement self, Py_ssize_t rows, Py_ssize_t parts, Py_ssize_t levels) except -1:
    cdef Arena memory = self.memory
    self.rows, self.parts, self.levels = 0, 0, levels
    self.row, self.source = memory.indices(parts), memory.indices(parts)
    self.loss, self.coupling = memory.doubles(parts * self.m), memory.doubles(rows * levels)
    self.bound, self.start, self.is_equality = memory.doubles(rows), memory.doubles(rows), memory.flags(rows)
    self.cost, self.known_unit = memory.doubles(levels), memory.doubles(levels)
    return 0


cdef void copy_levels(Statement source, Statement target) noexcept:
    cdef Py_ssize_t a
    for a in range(source.levels):
        target.cost[a], target.known_unit[a] = source.cost[a], source.known_unit[a]


cdef void copy_row(Statement source, Py_ssize_t r, Statement target) noexcept:
    """Append a row, without its parts."""
    copy(source.levels, source.coupling + r * source.levels, target.coupling + target.rows * target.levels)
    target.is_equality[target.rows] = source.is_equality[r]
    target.add_row(source.bound[r], source.start[r], -1)
