cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.matrix cimport Lines, SparseMatrix

cdef enum:
    GONE = -1


@cython.final
cdef class Graph:
    cdef Arena memory
    cdef readonly int size
    cdef int* start  # node v has the neighbors from start[v] to start[v + 1], in any order
    cdef int* neighbor
    cdef double* value  # the matrix entry of each edge, or NULL


cdef Graph new_graph(int size, Py_ssize_t edges)
cpdef Graph bipartite_graph(SparseMatrix A)
cdef void copy_entries(SparseMatrix A, Graph bipartite) noexcept nogil
cdef Graph contract(Graph graph, const int* label, int size)
