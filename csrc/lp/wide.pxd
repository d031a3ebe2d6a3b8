cimport cython

from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.model.program cimport Program, Solution
from convexdet._core.simplex.solver cimport Simplex


@cython.final
cdef class Sifter:
    cdef Program whole, part  # both the caller's program, unless it is wide: then their lower bounds are zero
    cdef Simplex simplex
    cdef Solution solution  # of the part
    cdef Py_ssize_t* column  # for each place in the part: the column of the whole that it holds
    cdef Py_ssize_t* place  # for each column of the whole, or -1
    cdef Py_ssize_t oldest  # the place that has held its column longest
    cdef double* reduced_cost  # of the whole

    cdef Status solve(self, Monitor monitor) except RAISED nogil
    cdef void admit(self, Py_ssize_t j) noexcept nogil
    cdef Py_ssize_t admit_gainful(self, bint is_feasible) noexcept nogil


cdef bint is_wide(Program program) noexcept
cdef Sifter new_sifter(Program program)
cdef Solution basis_from_few_columns(Program program, Monitor monitor)
