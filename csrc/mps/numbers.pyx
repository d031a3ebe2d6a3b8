"""Doubles from decimal text and back, exactly."""

from cpython.conversion cimport PyOS_double_to_string, PyOS_string_to_double
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY, NAN, fabs, fma, nextafter, rint
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, strlen

from convexdet._core.mps.fields cimport is_keyword

# A whole number below 2^53 and a power of ten up to 10^22 are exact, so their product or quotient is
# correctly rounded (Clinger's fast path).
cdef uint64_t EXACT_MANTISSA = 1ULL << 53
cdef double[23] EXACT_POWERS = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
    1e19, 1e20, 1e21, 1e22,
]
# Longer ones are within reach of `fma`, which gives the exact error of a product with such a power. A decimal
# belongs to a double if it is clearly nearer than half the way to the next.
cdef uint64_t LONG_MANTISSA = 1000000000000000000ULL
cdef double CLEAR_SHARE = 0.499
cdef double LEAST_PLAIN = 1e-4, MOST_PLAIN = 1e15  # numbers outside these are written with an exponent
cdef int SURE_DIGITS = 15, ENOUGH_DIGITS = 17  # that each decimal keeps in a double, and the reverse
cdef Py_ssize_t HUGE_EXPONENT = 1000000  # past every double, and no danger to the counter


cdef inline bint digit_at(Field field, Py_ssize_t k) noexcept:
    return k < field.size and c"0" <= field.text[k] <= c"9"


cdef inline bint sign_at(Field field, Py_ssize_t k) noexcept:
    return k < field.size and field.text[k] in b"+-"


cdef double parse_number(Field field) except? -1:
    """A decimal number whose exponent may follow E or D, or INF or INFINITY; correctly rounded."""
    cdef Py_ssize_t k = sign_at(field, 0), digits = 0, exponent = 0, point = -1
    cdef double power, value, sign = -1.0 if k and field.text[0] == c"-" else 1.0
    cdef Field word = Field(field.text + k, field.size - k)
    cdef uint64_t mantissa = 0
    while digit_at(field, k) or (point < 0 and k < field.size and field.text[k] == c"."):
        if field.text[k] == c".":
            point = digits
        else:
            mantissa = min(10 * mantissa + <uint64_t>(field.text[k] - c"0"), LONG_MANTISSA)
            digits += 1
        k += 1
    if digits == 0:
        return sign * INFINITY if is_keyword(word, "INF") or is_keyword(word, "INFINITY") else NAN
    if k < field.size and not parse_exponent(Field(field.text + k, field.size - k), &exponent):
        return NAN
    if point >= 0:
        exponent -= digits - point
    if mantissa == LONG_MANTISSA or not -22 <= exponent <= (22 if mantissa < EXACT_MANTISSA else 0):
        return parse_long_number(field)
    if mantissa >= EXACT_MANTISSA:
        power = EXACT_POWERS[-exponent]
        value = mantissa / power
        value += shortfall(value, power, mantissa) / power
        return sign * value if is_nearest(value, power, mantissa) else parse_long_number(field)
    if exponent < 0:
        return sign * mantissa / EXACT_POWERS[-exponent]
    return sign * mantissa * EXACT_POWERS[exponent]


cdef inline double shortfall(double value, double power, int64_t mantissa) noexcept:
    """mantissa - value * power, where the two are near each other and the mantissa has up to 18 digits."""
    cdef double head = <double>mantissa
    return fma(-value, power, head) + (mantissa - <int64_t>head)


cdef inline bint is_nearest(double value, double power, int64_t mantissa) noexcept:
    """Whether mantissa / power clearly rounds to this positive value. The gap below is never the wider."""
    return fabs(shortfall(value, power, mantissa)) < CLEAR_SHARE * (value - nextafter(value, 0.0)) * power


cdef Py_ssize_t format_number(double value, char* text) except -1:
    """As few digits as give the value back."""
    cdef double size = fabs(value)
    cdef int64_t mantissa
    cdef int places, first = 0
    if size < MOST_PLAIN and size == <int64_t>size:
        return put_decimal(value < 0.0, <int64_t>size, 0, text)
    if LEAST_PLAIN <= size < MOST_PLAIN:
        while size * EXACT_POWERS[first] < EXACT_POWERS[SURE_DIGITS - 1]:
            first += 1
        for places in range(first, first + ENOUGH_DIGITS - SURE_DIGITS + 1):
            mantissa = <int64_t>(size * EXACT_POWERS[places])
            mantissa -= <int64_t>rint(shortfall(size, EXACT_POWERS[places], mantissa))
            if is_nearest(size, EXACT_POWERS[places], mantissa):
                return put_decimal(value < 0.0, mantissa, places, text)
    cdef char* shortest = PyOS_double_to_string(value, c"r", 0, 0, NULL)
    cdef Py_ssize_t length = strlen(shortest)
    memcpy(text, shortest, length)
    PyMem_Free(shortest)
    return length


cdef Py_ssize_t put_decimal(bint is_negative, uint64_t mantissa, int places, char* text) noexcept:
    """mantissa / 10^places, without trailing zeros."""
    cdef char[LONGEST_NUMBER] digits
    cdef Py_ssize_t first = LONGEST_NUMBER
    while places > 0 and mantissa % 10 == 0:
        mantissa, places = mantissa // 10, places - 1
    while mantissa or places >= 0:
        first -= 1
        digits[first], mantissa, places = c"0" + mantissa % 10, mantissa // 10, places - 1
        if places == 0:
            first -= 1
            digits[first] = c"."
    if is_negative:
        first -= 1
        digits[first] = c"-"
    memcpy(text, &digits[first], LONGEST_NUMBER - first)
    return LONGEST_NUMBER - first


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
