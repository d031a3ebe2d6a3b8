from convexdet._core.ordering.graph cimport Graph


cdef int order_by_degree(Graph graph, const int* stage, int* order) except -1
cdef double dense_degree(int size, const int* start) noexcept nogil
