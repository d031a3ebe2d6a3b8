"""One line of an MPS file: its fields in free or fixed format, and their numbers."""

from cpython.conversion cimport PyOS_string_to_double
from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint64_t

# The columns at which the six fields of the fixed format begin. A field may run on into the gap after it.
cdef Py_ssize_t[7] FIXED_STARTS = [0, 4, 14, 24, 39, 49, 72]
cdef Py_ssize_t NAME_WIDTH = 8
cdef Py_ssize_t QUOTED_BYTES = 60

# A whole number below 2^53 and a power of ten up to 10^22 are exact, so their product or quotient is
# correctly rounded (Clinger's fast path).
cdef uint64_t EXACT_MANTISSA = 1ULL << 53
cdef double[23] EXACT_POWERS = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
    1e19, 1e20, 1e21, 1e22,
]
cdef Py_ssize_t HUGE_EXPONENT = 1000000  # past every double, and no danger to the counter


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


cdef inline bint digit_at(Field field, Py_ssize_t k) noexcept:
    return k < field.size and c"0" <= field.text[k] <= c"9"


cdef inline bint sign_at(Field field, Py_ssize_t k) noexcept:
    return k < field.size and field.text[k] in b"+-"


cdef double parse_number(Field field) except? -1:
    """A decimal number whose exponent may follow E or D, or INF or INFINITY; correctly rounded."""
    cdef Py_ssize_t k = sign_at(field, 0), digits = 0, exponent = 0, point = -1
    cdef double sign = -1.0 if k and field.text[0] == c"-" else 1.0
    cdef Field word = Field(field.text + k, field.size - k)
    cdef uint64_t mantissa = 0
    while digit_at(field, k) or (point < 0 and k < field.size and field.text[k] == c"."):
        if field.text[k] == c".":
            point = digits
        else:
            mantissa = min(10 * mantissa + <uint64_t>(field.text[k] - c"0"), EXACT_MANTISSA)
            digits += 1
        k += 1
    if digits == 0:
        return sign * INFINITY if is_keyword(word, "INF") or is_keyword(word, "INFINITY") else NAN
    if k < field.size and not parse_exponent(Field(field.text + k, field.size - k), &exponent):
        return NAN
    if point >= 0:
        exponent -= digits - point
    if mantissa == EXACT_MANTISSA or not -22 <= exponent <= 22:
        return parse_long_number(field)
    if exponent < 0:
        return sign * mantissa / EXACT_POWERS[-exponent]
    return sign * mantissa * EXACT_POWERS[exponent]


cdef bint parse_exponent(Field field, Py_ssize_t* exponent) noexcept:
    cdef Py_ssize_t k = 1 + sign_at(field, 1)
    if field.text[0] not in b"EeDd" or not digit_at(field, k):
        return False
    while digit_at(field, k):
        exponent[0] = min(10 * exponent[0] + field.text[k] - c"0", HUGE_EXPONENT)
        k += 1
    if field.text[1] == c"-":
        exponent[0] = -exponent[0]
    return k == field.size


cdef double parse_long_number(Field field) except? -1:
    """By Python's own conversion, which unlike ``strtod`` ignores the locale."""
    cdef bytes text = field.text[:field.size]
    cdef char* end
    cdef double value = PyOS_string_to_double(text, &end, NULL)
    if end[0] != 0:
        text = text.upper().replace(b"D", b"E")
        value = PyOS_string_to_double(text, &end, NULL)
    return value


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
