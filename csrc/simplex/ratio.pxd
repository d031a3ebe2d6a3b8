from convexdet._core.simplex.vertex cimport Vertex


cdef Py_ssize_t choose_entering(Vertex v, double sign, double slope, double least_pivot) noexcept nogil
cdef Py_ssize_t choose_leaving(Vertex v, double sign, double longest, double least_pivot) noexcept nogil
