from libc.string cimport memcmp


cdef struct Field:
    const char* text  # not terminated
    Py_ssize_t size


cdef enum:
    MOST_FIELDS = 6  # a valid line has five at most; the sixth tells a comment from a mistake


cdef struct Line:
    int count
    Field field[MOST_FIELDS]


cdef void split_free(Field text, Line* line) noexcept
cdef bint split_fixed(Field text, Line* line) noexcept
cdef bint is_keyword(Field field, const char* keyword) noexcept
cdef str decoded(Field field)
cdef str quoted(Field field)
cdef object wrong_fields(const Line* line, str section, str expected)


cdef inline bint same_text(Field a, Field b) noexcept:
    return a.size == b.size and memcmp(a.text, b.text, a.size) == 0


cdef inline bint is_blank(char c) noexcept:
    return <unsigned char>c <= 32 and c != 0


cdef inline bint opens_comment(Field field) noexcept:
    return field.size > 0 and field.text[0] in b"*$#"
