"""What an ordering will cost: its elimination tree and row lengths, in time near linear in the matrix."""

cimport cython
from libc.string cimport memcpy, memset

from convexdet._core.base.arrays cimport new_int_array, read_ints


@cython.final
cdef class EliminationTree:
    """The pivots of U' S U, in an order that puts children before parents."""

    @property
    def widths(self):
        return new_int_array(self.width, self.size)


def analyse(Graph graph, order):
    """The tree of an ordering that is given as an array."""
    if sorted(order) != list(range(graph.size)):
        raise ValueError("an ordering must list each node once")
    return elimination_tree(graph, read_ints(order, graph.size))


cdef EliminationTree elimination_tree(Graph graph, const int* order):
    cdef EliminationTree tree = EliminationTree.__new__(EliminationTree)
    cdef Arena scratch = Arena.__new__(Arena)
    cdef int k, size = graph.size
    cdef int* position = scratch.ints(size)
    tree.memory, tree.graph, tree.size = Arena.__new__(Arena), graph, size
    tree.order = tree.memory.ints(size)
    tree.parent, tree.width = tree.memory.ints(size), tree.memory.ints(size)
    memcpy(tree.order, order, size * sizeof(int))
    for k in range(size):
        position[order[k]] = k
    find_parents(tree, position, scratch.ints(size))
    count_widths(tree, position, scratch)
    for k in range(size):
        tree.entries += tree.width[k]
        tree.flops += <double>tree.width[k] * tree.width[k]
    return tree


cdef void find_parents(EliminationTree tree, const int* position, int* ancestor) noexcept nogil:
    """Liu's algorithm: each pivot adopts the roots of the subtrees that hold its earlier neighbors."""
    cdef const int* start = tree.graph.start
    cdef const int* neighbor = tree.graph.neighbor
    cdef int pivot, k, below, above
    for pivot in range(tree.size):
        tree.parent[pivot], ancestor[pivot] = NONE, pivot
        for k in range(start[tree.order[pivot]], start[tree.order[pivot] + 1]):
            below = position[neighbor[k]]
            while below < pivot:
                above = ancestor[below]
                ancestor[below] = pivot
                if above == below:
                    tree.parent[below] = pivot
                    break
                below = above


cdef void rank_in_postorder(int size, const int* parent, int* first, int* rank) noexcept nogil:
    """Number a forest whose parents follow their children so that v's subtree is first[v] to rank[v]."""
    cdef int v, descendants, end = size
    memset(rank, 0, size * sizeof(int))
    for v in range(size):
        if parent[v] != NONE:
            rank[parent[v]] += rank[v] + 1
    for v in range(size - 1, -1, -1):  # first[v] walks down as v's children take their ranges
        descendants = rank[v]
        if parent[v] == NONE:
            rank[v] = end - 1
            end -= descendants + 1
        else:
            rank[v] = first[parent[v]] - 1
            first[parent[v]] -= descendants + 1
        first[v] = rank[v]


cdef int count_widths(EliminationTree tree, const int* position, Arena scratch) except -1:
    """Gilbert, Ng and Peyton's count. Column j of U is a subtree with root j, so a row's width is the number
    of these subtrees that hold it: the sum below it of +1 at their leaves, and -1 where their paths meet.
    """
    cdef int k, edge, pivot, later, size = tree.size
    cdef const int* start = tree.graph.start
    cdef const int* neighbor = tree.graph.neighbor
    cdef int* width = tree.width
    cdef int* first = scratch.ints(size)
    cdef int* rank = scratch.ints(size)
    cdef int* visit = scratch.ints(size)
    cdef int* ancestor = scratch.ints(size)
    cdef int* last_leaf = scratch.ints(size)
    rank_in_postorder(size, tree.parent, first, rank)
    for pivot in range(size):
        visit[rank[pivot]], ancestor[pivot], last_leaf[pivot] = pivot, pivot, NONE
        width[pivot] = first[pivot] == rank[pivot]
    for k in range(size):
        pivot = visit[k]
        for edge in range(start[tree.order[pivot]], start[tree.order[pivot] + 1]):
            later = position[neighbor[edge]]
            if later > pivot and (last_leaf[later] == NONE or rank[last_leaf[later]] < first[pivot]):
                width[pivot] += 1
                if last_leaf[later] != NONE:
                    width[find_root(ancestor, last_leaf[later])] -= 1
                last_leaf[later] = pivot
        if tree.parent[pivot] != NONE:
            ancestor[pivot] = tree.parent[pivot]
            width[tree.parent[pivot]] += width[pivot] - 1
    return 0


cdef inline int find_root(int* ancestor, int v) noexcept nogil:
    while ancestor[v] != v:
        ancestor[v] = ancestor[ancestor[v]]
        v = ancestor[v]
    return v
