"""The layout of an MPS file: lines, comments and sections."""

cimport cython
from libc.math cimport isnan
from libc.string cimport memchr

from convexdet._core.mps.fields cimport (
    Field,
    Line,
    decoded,
    is_blank,
    opens_comment,
    quoted,
    same_text,
    split_fixed,
    split_free,
    wrong_fields,
)
from convexdet._core.mps.model cimport Model, bound_takes_value
from convexdet._core.mps.numbers cimport parse_number

cdef enum Section:
    START, NAME, OBJSENSE, OBJNAME, ROWS, COLUMNS, RHS, RANGES, BOUNDS, ENDATA

SECTIONS = {
    "NAME": NAME, "OBJSENSE": OBJSENSE, "OBJSENCE": OBJSENSE, "OBJNAME": OBJNAME, "ROWS": ROWS,
    "COLUMNS": COLUMNS, "RHS": RHS, "RANGES": RANGES, "BOUNDS": BOUNDS, "ENDATA": ENDATA,
}
REFUSED_SECTIONS = {
    "QUADOBJ": "a quadratic objective", "QMATRIX": "a quadratic objective", "QSECTION": "quadratic terms",
    "QCMATRIX": "a quadratic constraint", "CSECTION": "a cone", "SOS": "special ordered sets",
    "SETS": "special ordered sets", "INDICATORS": "indicator constraints", "GENCONS": "general constraints",
    "PWLOBJ": "a piecewise-linear objective", "LAZYCONS": "lazy constraints", "USERCUTS": "cutting planes",
}
SENSES = {
    "MAX": True, "MAXIMIZE": True, "MAXIMISE": True, "MIN": False, "MINIMIZE": False, "MINIMISE": False,
}
# Far above any real line, and low enough that a file without line ends is refused at once.
LONGEST_LINE = 65536


@cython.final
cdef class Reader:
    """Takes a file as UTF-8 with newline line ends, in pieces of whole lines.

    After a ``ValueError``, ``line_number`` is the place at fault.
    """

    cdef Model model
    cdef readonly str name
    cdef bint fixed
    cdef Section section
    cdef int seen  # a bit for each section so far
    cdef dict sets  # for each named set of right-hand sides, ranges or bounds, whether it is used
    cdef bytes last_set
    cdef bint last_set_used

    def __init__(self, bint fixed, bint relax, double infinity):
        self.model, self.fixed, self.name = Model(relax, infinity), fixed, ""

    @property
    def line_number(self):
        return self.model.line_number

    @property
    def warnings(self):
        return list(self.model.warnings.values())

    def feed(self, bytes piece):
        cdef const char* text = piece
        cdef const char* end = text + len(piece)
        cdef const char* line_end
        cdef const char* nul = <char*>memchr(text, 0, end - text)
        cdef Py_ssize_t longest = LONGEST_LINE
        while text < end:
            line_end = <char*>memchr(text, c"\n", end - text)
            if line_end == NULL:
                line_end = end
            self.model.line_number += 1
            if nul != NULL and nul < line_end:
                raise ValueError(
                    "there is a NUL byte: save UTF-16 text as UTF-8, and end the name of a compressed "
                    "file in .gz, .bz2 or .xz"
                )
            if line_end - text > longest:
                raise ValueError(f"the line is longer than the limit of {longest} bytes")
            read_line(self, Field(text, line_end - text))
            text = line_end + 1

    def finish(self):
        """The program, whether it is the negative of a maximum, and its row and column names as lines."""
        if self.section == START:
            raise ValueError("the file holds no MPS sections")
        if self.section != ENDATA:
            raise ValueError("the file ends without ENDATA, so it may be truncated")
        program, row_names, column_names = self.model.finish()
        return program, self.model.maximize, row_names, column_names


cdef int read_line(Reader reader, Field text) except -1:
    cdef Line line
    split_free(text, &line)
    if line.count == 0 or (opens_comment(text) and (text.text[0] == c"*" or not is_record(reader, &line))):
        return 0
    cdef bint may_be_header = line.count == 1 or not is_blank(text.text[0]) or reader.section < ROWS
    if may_be_header and read_header(reader, text, &line):
        return 0
    if reader.section == ENDATA or (opens_comment(line.field[0]) and not is_record(reader, &line)):
        return 0
    if reader.fixed and reader.section >= ROWS and not split_fixed(text, &line):
        raise ValueError("the line does not keep to the columns of the fixed format")
    drop_comment(reader, &line)
    if reader.section == COLUMNS:
        return reader.model.read_column(&line)
    if reader.section == ROWS:
        return reader.model.read_row(&line)
    if reader.section == RHS or reader.section == RANGES:
        return read_limits(reader, &line)
    if reader.section == BOUNDS:
        return read_bound(reader, &line)
    if line.count == 1 and (reader.section == OBJSENSE or reader.section == OBJNAME):
        return read_objective_setting(reader, line.field[0])
    raise ValueError(f"expected a section such as NAME or ROWS, but found {quoted(line.field[0])}")


cdef bint is_row(Reader reader, Field field) noexcept:
    return reader.model.row_names.find(field) >= 0


cdef bint is_column(Reader reader, Field field) noexcept:
    return reader.model.column_names.find(field) >= 0


cdef bint is_record(Reader reader, const Line* line) except -1:
    """Whether a line that begins like a comment holds data instead: a name may begin with * or $."""
    if reader.section == OBJNAME:
        return line.count == 1 and reader.model.objective_name is None
    cdef int k
    if COLUMNS <= reader.section <= RANGES:
        for k in range(min(2, line.count - 1)):
            if is_row(reader, line.field[k]) and not isnan(parse_number(line.field[k + 1])):
                return True
    return False


cdef void drop_comment(Reader reader, Line* line) noexcept:
    """End the line at a field that begins like a comment, unless it declares a name or uses a known one."""
    cdef int k
    for k in range(2 if reader.section == ROWS or reader.section == BOUNDS else 1, line.count):
        if opens_comment(line.field[k]):
            if reader.section == BOUNDS:
                if k == 2 and is_column(reader, line.field[k]):
                    continue
            elif reader.section != ROWS and k + 1 < line.count and is_row(reader, line.field[k]):
                continue
            line.count = k
            return


cdef bint read_header(Reader reader, Field text, const Line* line) except -1:
    """Open the section that the line names. False if it is a record, which need not be indented."""
    cdef bint bare = line.count == 1 or (opens_comment(line.field[1]) and not is_record(reader, line))
    keyword = decoded(line.field[0]).upper()
    if keyword in REFUSED_SECTIONS and not is_record(reader, line):
        raise ValueError(f"{keyword} states {REFUSED_SECTIONS[keyword]}, and only linear programs are solved")
    cdef Section section = SECTIONS.get(keyword, START)
    if section == START:
        if bare and ROWS <= reader.section < ENDATA and not is_blank(text.text[0]):
            raise ValueError(f"{quoted(line.field[0])} is neither a section nor a whole record")
        return False
    if section == NAME and reader.section == ENDATA:  # a quadratic part may follow, under a name of its own
        return True
    if not bare and (section >= ROWS or is_record(reader, line)):
        return False
    open_section(reader, section, keyword)
    if section == NAME:
        reader.name = model_name(text, line)
    elif not bare:
        read_objective_setting(reader, line.field[1])
    return True


cdef str model_name(Field text, const Line* line):
    """What stands between the keyword and any comment."""
    cdef int k
    for k in range(line.count - 1, 0, -1):
        if opens_comment(line.field[k]):
            text.size = line.field[k].text - text.text
    return "".join(decoded(text).split(None, 1)[1:]).strip()


cdef int open_section(Reader reader, Section section, str keyword) except -1:
    if reader.section == ENDATA:
        raise ValueError(f"the section {keyword} comes after ENDATA")
    if reader.seen & 1 << section:
        raise ValueError(f"the section {keyword} appears twice")
    if section > ROWS and not reader.seen & 1 << ROWS:
        raise ValueError(f"ROWS must come before {keyword}")
    if section > COLUMNS and not reader.seen & 1 << COLUMNS:
        raise ValueError(f"COLUMNS must come before {keyword}")
    if (section == RHS and reader.seen & 1 << RANGES) or (section == OBJNAME and reader.seen & 1 << ROWS):
        raise ValueError(f"{keyword} must come before {'RANGES' if section == RHS else 'ROWS'}")
    reader.section, reader.sets, reader.last_set = section, {}, b""
    reader.seen |= 1 << section
    return 0


cdef int read_objective_setting(Reader reader, Field field) except -1:
    if reader.section == OBJNAME:
        reader.model.objective_name = field.text[:field.size]
        return 0
    sense = SENSES.get(decoded(field).upper())
    if sense is None:
        raise ValueError(f"OBJSENSE must be MIN or MAX, not {quoted(field)}")
    reader.model.maximize = sense
    return 0


cdef bint uses_set(Reader reader, const Line* line) except -1:
    """Whether the set that the line names is part of the model.

    A later set that begins by restating a limit is an alternative to the first, which is the one that counts.
    One that begins with something new continues it under another name.
    """
    cdef Field name = line.field[1 if reader.section == BOUNDS else 0]
    if not same_text(Field(reader.last_set, len(reader.last_set)), name):
        reader.last_set = name.text[:name.size]
        if reader.section == BOUNDS:
            restates = reader.model.has_bound(line.field[0], line.field[2])
        else:
            restates = reader.model.has_limit(line.field[1], reader.section == RANGES)
        reader.last_set_used = reader.sets.setdefault(reader.last_set, not (reader.sets and restates))
        if not reader.last_set_used:
            reader.model.warn(f"set {reader.section}", f"{quoted(name)} is an alternative set, left out")
    return reader.last_set_used


cdef int read_limits(Reader reader, const Line* line) except -1:
    """A line of RHS or RANGES, whose set name may be left out."""
    cdef int k
    if not 2 <= line.count <= 5:
        raise wrong_fields(line, "RHS or RANGES", "a set name, then one or two pairs of row and value")
    if line.count % 2 and not uses_set(reader, line):
        return 0
    for k in range(line.count % 2, line.count, 2):
        if reader.section == RHS:
            reader.model.read_rhs(line.field[k], line.field[k + 1])
        else:
            reader.model.read_range(line.field[k], line.field[k + 1])
    return 0


cdef int read_bound(Reader reader, const Line* line) except -1:
    """Type, set, column and value. The set may be left out, and a type that needs no value may have one."""
    cdef bint takes_value = bound_takes_value(line.field[0])
    if not 2 + takes_value <= line.count <= 4:
        raise wrong_fields(line, "BOUNDS", "a type, a set name, a column and a value")
    cdef bint has_set = line.count == 4 or (line.count == 3 and ends_with_column(reader, line, takes_value))
    if has_set and takes_value and line.count == 3:
        raise ValueError(f"the bound on {quoted(line.field[2])} has no value")
    if has_set and not uses_set(reader, line):
        return 0
    cdef Field* number = <Field*>&line.field[2 + has_set] if 2 + has_set < line.count else NULL
    return reader.model.read_bound(line.field[0], line.field[1 + has_set], number)


cdef bint ends_with_column(Reader reader, const Line* line, bint takes_value) except -1:
    """Whether a bound of three fields is type, set and column, rather than type, column and value."""
    if takes_value:
        return is_column(reader, line.field[2]) and not is_column(reader, line.field[1])
    return is_column(reader, line.field[2]) or isnan(parse_number(line.field[2]))
