"""Nested dissection: a separator goes after the two parts that it keeps apart, each of which is cut again.

The cuts only set stages. Minimum degree then orders the whole graph, stage by stage, and so sees how each
part borders on its separators.
"""

from cpython.exc cimport PyErr_CheckSignals

from convexdet._core.base.arrays cimport new_int_array
from convexdet._core.base.memory cimport Arena
from convexdet._core.ordering.coarsen cimport Level
from convexdet._core.ordering.degree cimport dense_degree, order_by_degree
from convexdet._core.ordering.separator cimport SEPARATOR, find_separator

cdef int LEAST_PART = 200  # minimum degree does as well on a smaller one
cdef int PARTS = 16  # the first cuts decide nearly all the work
cdef int DEEPEST = 12  # lopsided cuts would otherwise go on and on

cdef struct Dissection:
    int* stage
    int least_part, seed


cdef int order_by_dissection(Graph graph, int seed, int* order) except -1:
    cdef Arena memory = Arena.__new__(Arena)
    cdef Level whole = Level(graph.size, graph.start, graph.neighbor, NULL, NULL, NULL)
    cdef Dissection dissection = Dissection(
        memory.ints(graph.size), max(LEAST_PART, graph.size // PARTS), seed
    )
    cdef int* node = memory.ints(graph.size)
    cdef signed char* is_dense = memory.flags(graph.size)
    cdef double dense = dense_degree(graph.size, graph.start)
    cdef int v
    for v in range(graph.size):
        node[v], is_dense[v] = v, graph.start[v + 1] - graph.start[v] > dense
    dissect(&dissection, &whole, node, is_dense, 0, DEEPEST)
    return order_by_degree(graph, dissection.stage, order)


def nested_dissection(Graph graph):
    """The ordering as an array."""
    cdef Arena memory = Arena.__new__(Arena)
    cdef int* order = memory.ints(graph.size)
    order_by_dissection(graph, 1, order)
    return new_int_array(order, graph.size)


cdef int dissect(
    const Dissection* dissection, const Level* parent, const int* parent_node, const signed char* parent_side,
    int chosen, int last_stage,
) except -1:
    """Cut one side of a graph, whose nodes are ``parent_node`` in the whole, and then its sides."""
    PyErr_CheckSignals()
    cdef Arena memory = Arena.__new__(Arena), scratch = Arena.__new__(Arena)
    cdef int* number = memory.ints(parent.size)
    cdef int* node = memory.ints(parent.size)
    cdef int v, size = 0
    for v in range(parent.size):
        number[v], node[size] = size if parent_side[v] == chosen else -1, parent_node[v]
        size += parent_side[v] == chosen
    if size <= dissection.least_part or last_stage == 0:
        return 0
    cdef Level part = subgraph(parent, number, size, memory)
    cdef signed char* side = memory.flags(size)
    cdef const signed char* found
    with nogil:
        found = find_separator(&part, dissection.seed, scratch)
    for v in range(size):
        side[v] = found[v]
        if side[v] == SEPARATOR:
            dissection.stage[node[v]] = last_stage
    scratch = None
    for v in range(2):
        dissect(dissection, &part, node, side, v, last_stage - 1)
    return 0


cdef Level subgraph(const Level* parent, const int* number, int size, Arena memory) except *:
    cdef Level part = Level(
        size, memory.ints(size + 1), memory.ints(parent.start[parent.size] + 1), NULL, memory.ints(size), NULL
    )
    cdef int v, k, end = 0
    for v in range(parent.size):
        if number[v] >= 0:
            for k in range(parent.start[v], parent.start[v + 1]):
                part.neighbor[end] = number[parent.neighbor[k]]
                end += part.neighbor[end] >= 0
            part.start[number[v] + 1], part.weight[number[v]] = end, 1
    return part
