"""The patterns of symmetric matrices, as graphs without loops that list each edge at both of its ends."""

cimport cython
from libc.limits cimport INT_MAX
from libc.string cimport memcpy

from convexdet._core.linalg.vectors cimport copy


@cython.final
cdef class Graph:
    pass


cdef Graph new_graph(int size, Py_ssize_t edges):
    """Room for ``edges`` entries of the neighbor lists."""
    if edges > INT_MAX // 2:  # an ordering needs as much again for its own lists
        raise MemoryError(f"a sparse factorization is limited to a matrix of {INT_MAX // 2} nonzeros")
    cdef Graph graph = Graph.__new__(Graph)
    graph.memory, graph.size = Arena.__new__(Arena), size
    graph.start, graph.neighbor = graph.memory.ints(size + 1), graph.memory.ints(edges)
    return graph


def symmetric_graph(SparseMatrix matrix):
    """The graph of a symmetric matrix, with its entries off the diagonal."""
    cdef Graph graph = new_graph(matrix.rows, matrix.nonzeros)
    cdef const Lines* rows = &matrix.by_row
    cdef int node, k, edges = 0
    graph.value = graph.memory.doubles(matrix.nonzeros)
    for node in range(graph.size):
        for k in range(rows.start[node], rows.start[node + 1]):
            if rows.index[k] != node:
                graph.neighbor[edges], graph.value[edges] = rows.index[k], rows.value[k]
                edges += 1
        graph.start[node + 1] = edges
    return graph


cpdef Graph bipartite_graph(SparseMatrix A):
    """The graph of [0 A'; A 0] with its entries: the columns of A, then its rows."""
    cdef int k, n = A.columns, half = A.nonzeros
    cdef Graph graph = new_graph(n + A.rows, 2 * A.nonzeros)
    graph.value = graph.memory.doubles(2 * half)
    memcpy(graph.start, A.by_column.start, n * sizeof(int))
    for k in range(A.rows + 1):
        graph.start[n + k] = half + A.by_row.start[k]
    for k in range(half):
        graph.neighbor[k] = n + A.by_column.index[k]
    memcpy(graph.neighbor + half, A.by_row.index, half * sizeof(int))
    copy_entries(A, graph)
    return graph


cdef void copy_entries(SparseMatrix A, Graph bipartite) noexcept nogil:
    copy(A.nonzeros, A.by_column.value, bipartite.value)
    copy(A.nonzeros, A.by_row.value, bipartite.value + A.nonzeros)


cdef Graph contract(Graph graph, const int* label, int size):
    """What remains of a bipartite graph once the nodes labelled GONE, all on one side, are eliminated.

    The other labels number the ``size`` remaining nodes in their order. Neighbor lists must be sorted.
    """
    cdef Arena scratch = Arena.__new__(Arena)
    cdef int v, node, k
    cdef int* seen = scratch.ints(size)
    cdef int* later = scratch.ints(size)
    cdef int* count = scratch.ints(size)
    cdef int** earlier = <int**>scratch.allocate(size, sizeof(int*))
    cdef int* spare = NULL
    cdef Py_ssize_t room = 0, edges = 0
    for v in range(graph.size):
        node = label[v]
        if node == GONE:
            continue
        if room <= node:
            room = 4 * <Py_ssize_t>size + edges // 4
            spare = scratch.ints(room)
        earlier[node], count[node] = spare, list_earlier_neighbors(graph, label, v, seen, spare)
        for k in range(count[node]):
            later[spare[k]] += 1
        spare, room, edges = spare + count[node], room - count[node], edges + 2 * count[node]

    cdef Graph result = new_graph(size, edges)
    cdef int* end = seen
    for node in range(size):
        end[node] = result.start[node] + count[node]
        result.start[node + 1] = end[node] + later[node]
        for k in range(count[node]):
            v = earlier[node][k]
            result.neighbor[result.start[node] + k], result.neighbor[end[v]] = v, node
            end[v] += 1
    return result


cdef inline int list_earlier_neighbors(
    Graph graph, const int* label, int v, int* seen, int* found
) noexcept nogil:
    cdef int k, other, between, count = 0, node = label[v]
    cdef const int* member
    for k in range(graph.start[v], graph.start[v + 1]):
        between = graph.neighbor[k]
        if label[between] == GONE:
            member = graph.neighbor + graph.start[between]
            while member[0] != v:
                other = label[member[0]]
                found[count] = other
                count += seen[other] != node
                seen[other] = node
                member += 1
        elif between < v:
            found[count] = label[between]
            count += 1
    return count
