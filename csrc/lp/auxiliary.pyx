"""Programs that always have an optimum, from which a certificate for a scaled linear program is read."""

from libc.math cimport INFINITY

from convexdet._core.linalg.vectors cimport copy
from convexdet._core.model.program cimport Kinks, with_matrix

cdef double LOOSE = 1e6  # a limit this far beyond zero stays firm: as a kink it would dominate the start


cdef Program elastic_program(Program program):
    """The least total violation of the row limits. If that is positive, its row duals prove it."""
    cdef Program elastic = with_matrix(program, program.A, False)
    cdef Py_ssize_t j
    cdef double lower, upper
    elastic.allocate_kinks(2 * program.rows)
    elastic.kinks.count = 0
    for j in range(program.columns, program.size):
        lower, upper = program.lower[j], program.upper[j]
        if lower > -LOOSE or lower == upper:
            elastic.lower[j] = -INFINITY
            add_kink(&elastic.kinks, j, lower, -1.0, 1.0 if lower == upper else 0.0)
        if upper < LOOSE or lower == upper:
            elastic.upper[j] = INFINITY
            if lower != upper:
                add_kink(&elastic.kinks, j, upper, 0.0, 1.0)
    return elastic


cdef inline void add_kink(
    Kinks* kinks, Py_ssize_t variable, double position, double left, double right
) noexcept:
    cdef Py_ssize_t k = kinks.count
    kinks.variable[k], kinks.position[k], kinks.left[k], kinks.right[k] = variable, position, left, right
    kinks.count += 1


cdef Program recession_program(Program program):
    """The steepest descent, within the unit box, that no limit stops. If it descends, it is a ray."""
    cdef Program recession = with_matrix(program, program.A, False)
    cdef Py_ssize_t j
    cdef double reach
    copy(program.columns, program.cost, recession.cost)
    for j in range(program.size):
        reach = 1.0 if j < program.columns else INFINITY
        recession.lower[j] = -reach if program.lower[j] == -INFINITY else 0.0
        recession.upper[j] = reach if program.upper[j] == INFINITY else 0.0
    return recession
