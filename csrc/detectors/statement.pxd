from convexdet._core.base.memory cimport Arena


cdef class Statement:
    cdef Arena memory
    cdef Statement base  # the owner of whatever arrays are not in `memory`
    cdef Py_ssize_t n, m, sources, parts, levels
    cdef readonly Py_ssize_t rows
    cdef double* Q  # a distribution of the n outcomes for each source
    cdef signed char* barred  # m by n, or NULL: the entries of T that must be zero
    # For each part:
    cdef Py_ssize_t* row
    cdef Py_ssize_t* source
    cdef double* loss  # m entries
    # For each row:
    cdef double* bound
    cdef double* start  # multipliers that cancel the cost: positive on the objective's rows, else zero
    cdef signed char* is_equality
    cdef double* coupling  # an entry for each level
    # For each level:
    cdef double* cost
    cdef double* known_unit  # its size, or zero where that is the objective's

    cdef void share(self, Statement base) noexcept
    cdef Statement extended(self, Py_ssize_t rows, Py_ssize_t parts, Py_ssize_t levels)
    cdef Statement only_rows(self, const Py_ssize_t* rows, Py_ssize_t count)
    cdef void add_row(self, double bound, double start, Py_ssize_t level) noexcept
    cdef double* add_part(self, Py_ssize_t source) noexcept


cdef Statement new_statement(Py_ssize_t sources, Py_ssize_t n, Py_ssize_t m)
