from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.simplex.vertex cimport Vertex


cdef Status push_to_vertex(Vertex v, Monitor monitor) except RAISED nogil
