"""One line of an MPS file: its fields in free or fixed format."""

# The columns at which the six fields of the fixed format begin. A field may run on into the gap after it.
cdef Py_ssize_t[7] FIXED_STARTS = [0, 4, 14, 24, 39, 49, 72]
cdef Py_ssize_t NAME_WIDTH = 8
cdef Py_ssize_t QUOTED_BYTES = 60


cdef void split_free(Field text, Line* line) noexcept:
    cdef Py_ssize_t first, k = 0
    line.count = 0
    while line.count < MOST_FIELDS:
        while k < text.size and is_blank(text.text[k]):
            k += 1
        if k == text.size:
            return
        first = k
        while k < text.size and not is_blank(text.text[k]):
            k += 1
        line.field[line.count] = Field(text.text + first, k - first)
        line.count += 1


cdef bint split_fixed(Field text, Line* line) noexcept:
    """The fields that are not blank. False if a word lies across the start of a field."""
    cdef Py_ssize_t k, first, end
    cdef Field field
    line.count, text.size = 0, start_of_comment(text)
    for k in range(MOST_FIELDS):
        first, end = FIXED_STARTS[k], min(FIXED_STARTS[k + 1], text.size)
        while end < text.size and not is_blank(text.text[end - 1]) and not is_blank(text.text[end]):
            if k not in (3, 5):
                return False
            end += 1
        field = trimmed(text, first, end)
        if field.size:
            line.field[line.count] = field
            line.count += 1
        if end > FIXED_STARTS[k + 1]:  # a number with all its digits, which must then be the last field
            return trimmed(text, end, text.size).size == 0
    return True


cdef Py_ssize_t start_of_comment(Field text) noexcept:
    """In the fixed format: the first word that begins like a comment and cannot be part of a name."""
    cdef Py_ssize_t k
    for k in range(1, text.size):
        if opens_comment(Field(text.text + k, 1)) and is_blank(text.text[k - 1]) and not is_in_name(text, k):
            return k
    return text.size


cdef bint is_in_name(Field text, Py_ssize_t place) noexcept:
    """Whether the place lies in the field of a name, and the gap after that field is blank."""
    cdef Py_ssize_t k
    for k in (1, 2, 4):
        if FIXED_STARTS[k] <= place < FIXED_STARTS[k] + NAME_WIDTH:
            return trimmed(text, FIXED_STARTS[k] + NAME_WIDTH, min(FIXED_STARTS[k + 1], text.size)).size == 0
    return False


cdef Field trimmed(Field text, Py_ssize_t first, Py_ssize_t end) noexcept:
    if first >= end:
        return Field(text.text, 0)
    while first < end and is_blank(text.text[first]):
        first += 1
    while first < end and is_blank(text.text[end - 1]):
        end -= 1
    return Field(text.text + first, end - first)


cdef bint is_keyword(Field field, const char* keyword) noexcept:
    """Whether the field is ``keyword``, which is given in upper case, in any case."""
    cdef Py_ssize_t k
    cdef char letter
    for k in range(field.size):
        letter = field.text[k] - 32 if c"a" <= field.text[k] <= c"z" else field.text[k]
        if keyword[k] == 0 or letter != keyword[k]:
            return False
    return keyword[field.size] == 0


cdef str decoded(Field field):
    return field.text[:field.size].decode("utf-8", "replace")


cdef str quoted(Field field):
    """The field as a message shows it."""
    shown = decoded(Field(field.text, min(field.size, QUOTED_BYTES)))
    return repr(shown + "..." if field.size > QUOTED_BYTES else shown)


cdef object wrong_fields(const Line* line, str section, str expected):
    """The error for a line with too few or too many fields."""
    found = ", ".join([quoted(line.field[k]) for k in range(line.count)])
    return ValueError(f"a line of {section} must hold {expected}, but its fields are {found}")
