from convexdet._core.base.monitor cimport Monitor
from convexdet._core.polyhedral.problem cimport HingeProblem


cdef Py_ssize_t estimate(HingeProblem problem, Py_ssize_t sample, Monitor monitor) except -1
