from convexdet._core.ordering.graph cimport Graph


cdef int order_by_dissection(Graph graph, int seed, int* order) except -1
