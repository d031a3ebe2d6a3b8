from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.simplex.vertex cimport Vertex


cdef Status run_primal(Vertex v, Monitor monitor, double* ray) except RAISED nogil
