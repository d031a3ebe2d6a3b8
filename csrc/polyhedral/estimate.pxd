from convexdet._core.base.monitor cimport Monitor
from convexdet._core.polyhedral.passes cimport Passes


cdef Py_ssize_t estimate(Passes passes, Py_ssize_t sample, Monitor monitor) except -1
