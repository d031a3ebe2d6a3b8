cimport cython

from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.lp.verify cimport Verifier
from convexdet._core.model.program cimport Program, Solution
from convexdet._core.simplex.solver cimport Simplex


@cython.final
cdef class Prepared:
    cdef readonly Program program  # its own copy, whose costs and limits may change between solves
    cdef readonly Solution solution  # of the last solve, in the program's units
    cdef Program draft  # changes wait here until all are known to be valid
    cdef Verifier verifier
    cdef Simplex simplex
    cdef double iteration_work  # of the interior-point loop; infinite if pivots are always quicker
    cdef Py_ssize_t iterations  # that the loop is expected to take
    cdef Py_ssize_t overruns  # how many solves in a row the pivots have not finished

    cdef Status resolve(self, Monitor monitor) except RAISED nogil
