"""The sections of an MPS file, from ROWS on.

Each line holds one entry, with the shortest digits that give back its double. The fields stand in the
columns of the fixed format wherever the names fit, and are valid free format unless a name has a space.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.string cimport memchr, memcpy, memset

from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.matrix cimport DenseMatrix, Lines, SparseMatrix, sparse_copy
from convexdet._core.model.program cimport Program
from convexdet._core.mps.fields cimport Field
from convexdet._core.mps.numbers cimport LONGEST_NUMBER, format_number

cdef Py_ssize_t PIECE = 1 << 16  # bytes at a time: they stay in cache, and memory does not follow the file
cdef Py_ssize_t NAME_WIDTH = 8
cdef Py_ssize_t SPACING = 64  # more than a line holds beside its names and its number
RANGE_DIGITS = 25  # enough to reach any double from the limit nearer zero, and more than any double needs

cdef Field RHS = Field("RHS", 3), RANGE = Field("RANGE", 5), BOUND = Field("BOUND", 5)


@cython.final
cdef class Writer:
    """``rows`` and ``columns`` hold a line for each name; the objective's is the last of the rows."""

    cdef Arena memory
    cdef Program program
    cdef double sign
    cdef object write, name_lines
    cdef Field* rows
    cdef Field* columns
    cdef char* text
    cdef char* end

    def __init__(self, Program program, bint maximize, bytes rows, bytes columns, write):
        cdef Py_ssize_t longest = 0
        self.memory, self.program, self.sign = Arena.__new__(Arena), program, -1.0 if maximize else 1.0
        self.write, self.name_lines = write, (rows, columns)
        self.rows = split_lines(rows, program.rows + 1, self.memory, &longest)
        self.columns = split_lines(columns, program.columns, self.memory, &longest)
        self.text = self.end = <char*>self.memory.allocate(PIECE + 2 * longest + LONGEST_NUMBER + SPACING, 1)

    def write_sections(self, double infinity):
        """A free row is no N row, since readers drop those: its limit is ``infinity``."""
        self.write_rows()
        self.write_columns()
        self.write_right_sides(infinity)
        self.write_ranges()
        self.write_bounds()
        self.put("ENDATA\n")
        self.flush()

    cdef int write_rows(self) except -1:
        cdef Py_ssize_t i
        self.put("ROWS\n")
        self.put_name_line(" N  ", self.rows[self.program.rows])
        for i in range(self.program.rows):
            if self.lower(i) == self.upper(i):
                self.put_name_line(" E  ", self.rows[i])
            else:
                self.put_name_line(" G  " if self.states_lower(i) else " L  ", self.rows[i])
        return 0

    cdef int write_columns(self) except -1:
        cdef Py_ssize_t j, k
        cdef SparseMatrix A = (
            sparse_copy(self.program.A) if isinstance(self.program.A, DenseMatrix) else self.program.A
        )
        cdef Lines lines = A.by_column
        cdef double cost
        self.put("COLUMNS\n")
        for j in range(A.columns):
            cost = self.sign * self.program.cost[j] + 0.0
            if cost != 0.0 or lines.start[j] == lines.start[j + 1]:  # a column exists only through entries
                self.put_entry("    ", self.columns[j], self.rows[A.rows], cost)
            for k in range(lines.start[j], lines.start[j + 1]):
                self.put_entry("    ", self.columns[j], self.rows[lines.index[k]], lines.value[k])
        return 0

    cdef int write_right_sides(self, double infinity) except -1:
        cdef Py_ssize_t i
        cdef double limit
        self.put("RHS\n")
        if self.program.offset != 0.0:
            self.put_entry("    ", RHS, self.rows[self.program.rows], -self.sign * self.program.offset)
        for i in range(self.program.rows):
            limit = self.lower(i) if self.states_lower(i) else min(self.upper(i), infinity)
            if limit != 0.0:
                self.put_entry("    ", RHS, self.rows[i], limit)
        return 0

    cdef int write_ranges(self) except -1:
        cdef Py_ssize_t i
        cdef double lower, upper
        cdef const char* heading = "RANGES\n"
        for i in range(self.program.rows):
            lower, upper = self.lower(i), self.upper(i)
            if not -INFINITY < lower < upper < INFINITY:
                continue
            self.put(heading)
            heading = ""
            if lower + (upper - lower) == upper or upper - (upper - lower) == lower:
                self.put_entry("    ", RANGE, self.rows[i], upper - lower)
            else:
                self.put_names("    ", RANGE, self.rows[i])
                self.put(exact_difference(upper, lower))
                self.end_line()
        return 0

    cdef int write_bounds(self) except -1:
        cdef Py_ssize_t j
        cdef double lower, upper
        self.put("BOUNDS\n")
        for j in range(self.program.columns):
            lower, upper = self.program.lower[j], self.program.upper[j]
            if lower == -INFINITY:
                self.put(" FR " if upper == INFINITY else " MI ")
                self.put_name_line("BOUND     ", self.columns[j])
            elif lower == upper or lower != 0.0:
                self.put_entry(" FX " if lower == upper else " LO ", BOUND, self.columns[j], lower)
            if lower < upper < INFINITY:
                self.put_entry(" UP ", BOUND, self.columns[j], upper)
        return 0

    cdef inline double lower(self, Py_ssize_t row) noexcept:
        return self.program.lower[self.program.columns + row]

    cdef inline double upper(self, Py_ssize_t row) noexcept:
        return self.program.upper[self.program.columns + row]

    cdef bint states_lower(self, Py_ssize_t row) noexcept:
        """Whether the right-hand side is the lower limit: the one from which a range reaches the other."""
        cdef double lower = self.lower(row), upper = self.upper(row)
        if lower == -INFINITY or upper == INFINITY or lower + (upper - lower) == upper:
            return lower > -INFINITY
        return upper - (upper - lower) != lower and fabs(lower) < fabs(upper)

    cdef inline void put(self, const char* text) noexcept:
        while text[0]:
            self.end[0], self.end, text = text[0], self.end + 1, text + 1

    cdef inline void put_field(self, Field name) noexcept:
        memset(self.end, c" ", NAME_WIDTH)
        memcpy(self.end, name.text, name.size)
        self.end += max(name.size, NAME_WIDTH)
        self.put("  ")

    cdef void put_names(self, const char* kind, Field first, Field second) noexcept:
        self.put(kind)
        self.put_field(first)
        self.put_field(second)

    cdef int put_entry(self, const char* kind, Field first, Field second, double value) except -1:
        self.put_names(kind, first, second)
        self.end += format_number(value, self.end)
        return self.end_line()

    cdef int put_name_line(self, const char* start, Field name) except -1:
        self.put(start)
        self.end = <char*>memcpy(self.end, name.text, name.size) + name.size
        return self.end_line()

    cdef int end_line(self) except -1:
        self.put("\n")
        return self.flush() if self.end - self.text >= PIECE else 0

    cdef int flush(self) except -1:
        self.write(self.text[:self.end - self.text].decode())
        self.end = self.text
        return 0


cdef Field* split_lines(bytes lines, Py_ssize_t count, Arena memory, Py_ssize_t* longest) except NULL:
    cdef Field* fields = <Field*>memory.allocate(count, sizeof(Field))
    cdef const char* text = lines
    cdef const char* end = text + len(lines)
    cdef const char* line_end
    cdef Py_ssize_t k
    for k in range(count):
        line_end = <char*>memchr(text, c"\n", end - text)
        if line_end == NULL:
            raise ValueError(f"expected {count} names, not {k}")
        fields[k], text = Field(text, line_end - text), line_end + 1
        longest[0] = max(longest[0], fields[k].size)
    return fields


cdef bytes exact_difference(double upper, double lower):
    from decimal import Context, Decimal

    width = Context(prec=RANGE_DIGITS).subtract(Decimal.from_float(upper), Decimal.from_float(lower))
    return format(width, f".{RANGE_DIGITS - 1}e").encode()


def largest_limit(Program program):
    """Of the finite ones, in size."""
    cdef Py_ssize_t v
    cdef double size, largest = 0.0
    for v in range(program.size):
        for size in (fabs(program.lower[v]), fabs(program.upper[v])):
            largest = size if largest < size < INFINITY else largest
    return largest
