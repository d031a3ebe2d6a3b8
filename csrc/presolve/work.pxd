cimport cython
from libc.math cimport fabs

from convexdet._core.base.memory cimport Arena
from convexdet._core.model.program cimport Program

cdef extern from *:
    """
    #define PRESOLVE_ROUNDING 4e-15
    #define PRESOLVE_FAR 1e6
    """
    # A sum this small beside the size of its terms (about 16 units in the last place) counts as zero.
    const double ROUNDING "PRESOLVE_ROUNDING"
    # A variable on a bound this large in a scaled program costs the others digits, so it goes there only if
    # no other value will do.
    const double FAR "PRESOLVE_FAR"


# Each nonzero is held twice: among its row's entries and among its column's, in no order.
cdef struct Entry:
    double value
    int variable  # at its other end
    int twin  # its place among that variable's entries


# A column, or a row's value: numbered as in a Program, the columns first.
cdef struct Variable:
    double lower, upper
    double size  # of the terms that have cancelled in its limits, which sets their rounding error
    Entry* entries
    int count, room
    unsigned int fingerprint  # of its entries; 0 if they have changed since it was taken
    char removed
    char changed  # since the rules last looked at it
    char urgent  # it is on that stack
    char measured  # a row's activity is up to date


# The least or the most of a row over the bounds. The largest term, which may be infinite, is kept apart so
# that any one term can be taken out again without cancellation.
cdef struct Extreme:
    double largest, rest
    double largest_size, rest_size


cdef struct Activity:
    Extreme least, most


cdef enum Kind:
    FIX, DROP, TIGHTEN, EQUALIZE, SUBSTITUTE, MERGE


# What undoing one reduction needs. steps.pyx says what each kind means by the fields.
cdef struct Step:
    Step* earlier
    Kind kind
    int gone, kept, row
    signed char side
    char lower_moved, upper_moved, fixed
    int count, row_count
    double factor, value, cost
    Entry* terms


@cython.final
cdef class Work:
    cdef Arena memory, history  # the second outlives the reductions
    cdef int columns, size
    cdef Variable* variables
    cdef Py_ssize_t vacancies  # how many nonzeros may still be added
    cdef double* cost
    cdef double* cost_size  # of the terms that have cancelled in each cost
    cdef Activity* activities  # one per row
    cdef double* dense_line  # scratch, one per variable, zero between uses
    cdef double* constant  # what the removal of each variable has added to the objective
    cdef int* urgent  # variables to which a cheap rule may apply
    cdef int urgent_count
    cdef Py_ssize_t effort  # entries visited by searches, which could otherwise take quadratic time
    cdef Py_ssize_t reductions
    cdef Step* last_step
    cdef bint has_ray  # the program is unbounded unless it is infeasible
    cdef double* proof  # multipliers of a contradiction, by variable; NULL until one is found

    cdef void touch(self, int v) noexcept nogil
    cdef void touch_rows(self, int column) noexcept nogil
    cdef Entry* find(self, int row, int column) noexcept nogil
    cdef int insert(self, int row, int column, double value) except -1 nogil
    cdef void delete(self, Entry entry) noexcept nogil
    cdef int extract(self, int v, Entry* terms) noexcept nogil
    cdef const Activity* activity(self, int row) noexcept nogil


cdef Work new_work(Program program)


cdef inline Entry* twin_of(Work work, const Entry* entry) noexcept nogil:
    return work.variables[entry.variable].entries + entry.twin


cdef inline double cleaned(double total, double size) noexcept nogil:
    """``total``, or zero if it is only the rounding of finite terms of that size."""
    return 0.0 if fabs(total) < ROUNDING * size else total


cdef inline double weighted(double factor, double if_positive, double if_negative) noexcept nogil:
    return factor * (if_positive if factor > 0 else if_negative)
