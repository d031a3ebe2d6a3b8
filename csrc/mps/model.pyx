"""What the records of an MPS file mean: the model as it is built up, and the program that it ends as."""

cimport cython
from libc.limits cimport INT_MAX
from libc.math cimport INFINITY, copysign, fabs, isfinite, isinf, isnan

from convexdet._core.linalg.matrix cimport new_sparse
from convexdet._core.model.program cimport Program, new_program
from convexdet._core.mps.fields cimport decoded, is_keyword, quoted, same_text, wrong_fields
from convexdet._core.mps.numbers cimport parse_number

cdef enum BoundType:
    UP, LO, FX, UI, LI, FR, MI, PL, BV  # those before FR take a value

cdef const char** BOUND_TYPES = ["UP", "LO", "FX", "UI", "LI", "FR", "MI", "PL", "BV"]
cdef int SETS_LOWER = ~(1 << UP | 1 << UI | 1 << PL)
cdef int SETS_UPPER = ~(1 << LO | 1 << LI | 1 << MI)
# No double needs more characters than this: a longer range is added to its limit before any rounding.
cdef Py_ssize_t LONGEST_DOUBLE = 24


@cython.final
cdef class Model:
    """Each ``read_`` method raises a ``ValueError`` that says what is wrong; the reader adds the line."""

    def __init__(self, bint relax, double infinity):
        self.relax, self.infinity, self.objective, self.warnings = relax, infinity, -1, {}
        self.row_names, self.column_names = Names(), Names()
        self.rows, self.columns = Growing(), Growing()
        self.starts, self.indices, self.values = Growing(), Growing(), Growing()

    cdef int read_row(self, const Line* line) except -1:
        if line.count != 2:
            raise wrong_fields(line, "ROWS", "a type (N, E, L or G) and a name")
        cdef Field name = line.field[1]
        cdef char kind = line.field[0].text[0] & ~32
        if line.field[0].size != 1 or kind not in b"NELG":
            raise ValueError(f"the row type {quoted(line.field[0])} is not N, E, L or G")
        if self.row_names.find(name) >= 0:
            raise ValueError(f"the row {quoted(name)} is declared twice")
        cdef int number = self.row_names.add(name)
        cdef Row* row = <Row*>self.rows.extend(sizeof(Row))
        row.kind, row.position = kind, -1 if kind == c"N" else self.constraints
        set_rhs(row, 0.0)
        if kind != c"N":
            self.constraints += 1
        elif self.objective < 0 and self.objective_name in (None, name.text[:name.size]):
            self.objective = number
        return 0

    cdef int read_column(self, const Line* line) except -1:
        cdef int k, last = self.column_names.count - 1
        if line.count == 3 and is_keyword(line.field[1], "'MARKER'"):
            return read_marker(self, line.field[2])
        if line.count != 3 and line.count != 5:
            raise wrong_fields(line, "COLUMNS", "a column, then one or two pairs of row and value")
        if last < 0 or not same_text(self.column_names.name(last), line.field[0]):
            add_column(self, line.field[0])
        for k in range(1, line.count, 2):
            add_entry(self, line.field[k], line.field[k + 1])
        return 0

    cdef int read_rhs(self, Field row_name, Field number) except -1:
        cdef Row* row = find_row(self, row_name)
        if row.has_rhs:
            raise ValueError(f"the row {quoted(row_name)} has a second right-hand side")
        row.has_rhs = True
        if row - <Row*>self.rows.data == self.objective:
            self.offset = 0.0 - finite_number(number)
            return 0
        set_rhs(row, limit(self, number))
        if row.kind != c"N" and (row.lower == INFINITY or row.upper == -INFINITY):
            raise ValueError(f"the row {quoted(row_name)} cannot reach the infinite limit {quoted(number)}")
        return 0

    cdef int read_range(self, Field row_name, Field number) except -1:
        cdef Row* row = find_row(self, row_name)
        cdef double width = limit(self, number)
        if row.has_range:
            raise ValueError(f"the row {quoted(row_name)} has a second range")
        row.has_range = True
        if row.kind == c"G" or (row.kind == c"E" and width > 0):
            row.upper = far_limit(self, row.lower, fabs(width), number)
        elif row.kind != c"N":
            row.lower = far_limit(self, row.upper, -fabs(width), number)
        return 0

    cdef int read_bound(self, Field kind, Field column_name, const Field* number) except -1:
        cdef int code = bound_type(kind)
        cdef Column* column = find_column(self, column_name)
        if code in (UI, LI, BV):
            require_relaxation(self, column_name)
        cdef double value = limit(self, number[0]) if number != NULL else 0.0
        cdef double lower = column.lower, upper = column.upper
        if SETS_LOWER & 1 << code:
            lower = -INFINITY if code in (FR, MI) else 0.0 if code == BV else value
        if SETS_UPPER & 1 << code:
            upper = INFINITY if code in (FR, PL) else 1.0 if code == BV else value
        if column.bound_types & 1 << code and (lower != column.lower or upper != column.upper):
            raise ValueError(f"the column {quoted(column_name)} has two different {decoded(kind)} bounds")
        column.lower, column.upper, column.bound_line = lower, upper, self.line_number
        column.bound_types |= 1 << code
        return 0

    cdef bint has_limit(self, Field row_name, bint of_range) except -1:
        """Whether the row has been given its right-hand side, or its range."""
        cdef Row* row = find_row(self, row_name)
        return row.has_range if of_range else row.has_rhs

    cdef bint has_bound(self, Field kind, Field column_name) except -1:
        """Whether the column has been given a bound on a side that this type sets."""
        cdef int given = find_column(self, column_name).bound_types, asked = 1 << bound_type(kind)
        return (given & SETS_LOWER and asked & SETS_LOWER) or (given & SETS_UPPER and asked & SETS_UPPER)

    cdef int warn(self, str kind, str message) except -1:
        """Keep the first warning of each kind."""
        self.warnings.setdefault(kind, f"line {self.line_number}: {message}")
        return 0

    cdef tuple finish(self):
        """The program, to be minimized; and the names of its rows and of its columns, one to a line."""
        cdef int j, n = self.column_names.count
        if self.objective_name is not None and self.objective < 0:
            raise ValueError(f"OBJNAME names {self.objective_name.decode()!r}, which is no N row")
        close_column(self)
        cdef Program program = new_program(new_sparse(
            self.constraints, n, <int*>self.starts.data, <int*>self.indices.data, <double*>self.values.data
        ))
        cdef Column* columns = <Column*>self.columns.data
        for j in range(n):
            settle_bounds(self, j)
            program.cost[j] = -columns[j].cost if self.maximize else columns[j].cost
            program.lower[j], program.upper[j] = columns[j].lower, columns[j].upper
        program.offset = -self.offset if self.maximize else self.offset
        return program, copy_constraints(self, program).joined(), self.column_names.joined()


cdef Names copy_constraints(Model model, Program program):
    cdef Names names = Names()
    cdef Row* row
    cdef int i
    for i in range(model.row_names.count):
        row = <Row*>model.rows.data + i
        if row.position >= 0:
            names.add(model.row_names.name(i))
            program.lower[program.columns + row.position] = row.lower
            program.upper[program.columns + row.position] = row.upper
    return names


cdef double any_number(Field field) except? -1:
    cdef double value = parse_number(field)
    if isnan(value):
        raise ValueError(f"{quoted(field)} is not a number")
    return value


cdef double finite_number(Field field) except? -1:
    cdef double value = any_number(field)
    if isinf(value):
        raise ValueError(f"the coefficient {quoted(field)} is not finite")
    return value


cdef double limit(Model model, Field field) except? -1:
    cdef double value = any_number(field)
    return copysign(INFINITY, value) if fabs(value) >= model.infinity else value


cdef double far_limit(Model model, double rhs, double width, Field number) except? -1:
    """rhs + width. Some pairs of limits differ by no double, so a width with more digits keeps them."""
    if isinf(rhs):
        raise ValueError("a row with an infinite right-hand side cannot have a range")
    if number.size <= LONGEST_DOUBLE or width == 0 or (isinf(width) and isfinite(model.infinity)):
        return rhs + width
    from decimal import Context, Decimal

    context = Context(prec=2 * LONGEST_DOUBLE, traps=[])
    exact = context.create_decimal(decoded(number).upper().replace("D", "E"))
    return float(context.add(Decimal.from_float(rhs), exact.copy_sign(Decimal.from_float(width))))


cdef void set_rhs(Row* row, double value) noexcept:
    row.lower = -INFINITY if row.kind == c"L" else value
    row.upper = INFINITY if row.kind == c"G" else value


cdef Row* find_row(Model model, Field name) except NULL:
    cdef int i = model.row_names.find(name)
    if i < 0:
        raise ValueError(f"the row {quoted(name)} is not in ROWS")
    return <Row*>model.rows.data + i


cdef Column* find_column(Model model, Field name) except NULL:
    cdef int j = model.column_names.find(name)
    if j < 0:
        raise ValueError(f"the column {quoted(name)} is not in COLUMNS")
    return <Column*>model.columns.data + j


cdef int require_relaxation(Model model, Field column_name) except -1:
    if not model.relax:
        raise ValueError(
            f"{quoted(column_name)} is an integer variable, and only linear programs are solved; "
            "relax=True (--relax on the command line) asks for the continuous relaxation"
        )
    return 0


cdef int read_marker(Model model, Field kind) except -1:
    model.in_markers = is_keyword(kind, "'INTORG'")
    if not model.in_markers and not is_keyword(kind, "'INTEND'"):
        raise ValueError(f"the marker {quoted(kind)} is not supported: only linear programs are solved")
    return 0


cdef int close_column(Model model) except -1:
    (<int*>model.starts.extend(sizeof(int)))[0] = model.indices.size // sizeof(int)
    return 0


cdef int add_column(Model model, Field name) except -1:
    if model.column_names.find(name) >= 0:
        raise ValueError(f"the column {quoted(name)} appears again after another; keep its lines together")
    if model.in_markers:
        require_relaxation(model, name)
    close_column(model)
    model.column_names.add(name)
    cdef Column* column = <Column*>model.columns.extend(sizeof(Column))
    column.upper, column.marked = INFINITY, model.in_markers
    return 0


cdef int add_entry(Model model, Field row_name, Field number) except -1:
    cdef Row* row = find_row(model, row_name)
    cdef double value = finite_number(number)
    cdef int count = model.column_names.count
    if row.last_column == count:
        if value != row.last_value:  # some readers add the two, and some keep the first
            raise ValueError(f"the row {quoted(row_name)} has two different entries in this column")
        return model.warn("repeat", "an entry is repeated, and counts once")
    row.last_column, row.last_value = count, value
    if row.position >= 0:
        if model.indices.size // sizeof(int) == INT_MAX - 1:
            raise ValueError(f"a model is limited to {INT_MAX - 1} nonzeros")
        (<int*>model.indices.extend(sizeof(int)))[0] = row.position
        (<double*>model.values.extend(sizeof(double)))[0] = value
    elif row - <Row*>model.rows.data == model.objective:
        (<Column*>model.columns.data)[count - 1].cost = value
    return 0


cdef int bound_type(Field kind) except -1:
    cdef int code
    for code in range(BV + 1):
        if is_keyword(kind, BOUND_TYPES[code]):
            return code
    if is_keyword(kind, "SC") or is_keyword(kind, "SI"):
        raise ValueError(f"semi-continuous variables (bound type {decoded(kind)}) are not supported")
    raise ValueError(f"the bound type {quoted(kind)} is not UP, LO, FX, FR, MI, PL, BV, LI or UI")


cdef bint bound_takes_value(Field kind) except -1:
    return bound_type(kind) < FR


cdef int settle_bounds(Model model, int j) except -1:
    """Apply the defaults that depend on all of a column's bounds, and refuse bounds that hold no value."""
    cdef Column* column = <Column*>model.columns.data + j
    if column.marked and not column.bound_types:
        column.upper = 1.0
    model.line_number = column.bound_line
    if column.upper < 0 and not column.bound_types & SETS_LOWER:
        column.lower = -INFINITY
        model.warn(
            "negative",
            f"{quoted(model.column_names.name(j))} has a negative upper bound and no lower bound, so its "
            "lower bound is -inf, not 0; an MI bound says so to every reader",
        )
    if column.lower > column.upper or column.lower == INFINITY or column.upper == -INFINITY:
        raise ValueError(
            f"no value lies between the bounds {column.lower} and {column.upper} "
            f"of the column {quoted(model.column_names.name(j))}"
        )
    return 0
