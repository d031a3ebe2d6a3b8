"""The choice of a pivot order for [Dx A'; A -Dz], by predicted work.

Taking the columns first forms the normal equations A inv(Dx) A' + Dz, and taking the rows first forms those
of a tall matrix. Either way a long line would fill them, so it stays behind, as in the augmented system. What
remains is ordered by minimum degree. Each further candidate is tried only if it could repay its analysis.
"""

from libc.math cimport INFINITY

from convexdet._core.base.memory cimport Arena
from convexdet._core.ordering.degree cimport order_by_degree
from convexdet._core.ordering.graph cimport GONE, contract
from convexdet._core.sparse.tree cimport elimination_tree

# Costs are in units of one scattered update, which is about a cycle.
cdef double DENSE_FLOP_COST = 0.08
cdef double ENTRY_COST = 12.0  # of the factor: its assembly, and its share of an iteration's solves
cdef double ANALYSIS_COST = 25.0  # of an edge, over the iterations that share it and the chance of a gain
cdef int SHORT = 12  # a line of up to this length always goes first
cdef double LONG = 8.0  # a line this many times the root mean square of the shorter ones stays behind


# The nodes from `first` to `last` that have at most `longest` neighbors go first.
cdef struct Opening:
    int first, last, longest
    int remaining
    double pairs  # the updates that they make


cpdef EliminationTree plan_elimination(Graph bipartite, int columns):
    """The cheapest order found for the graph of a matrix with so many columns."""
    cdef Opening wide = open_side(bipartite, 0, columns), tall = open_side(bipartite, columns, bipartite.size)
    if promise(tall) < promise(wide):
        wide, tall = tall, wide
    cdef EliminationTree best = order_after(bipartite, wide)
    best = try_opening(best, tall)
    return best


cdef double factor_cost(EliminationTree tree) noexcept:
    return DENSE_FLOP_COST * tree.flops + ENTRY_COST * tree.entries + tree.leaf_updates


cdef double solve_cost(EliminationTree tree) noexcept:
    return tree.entries + 8.0 * tree.graph.start[tree.size] + 10.0 * tree.size


cdef inline double promise(Opening opening) noexcept:
    return opening.pairs + 50.0 * opening.remaining


cdef Opening open_side(Graph graph, int first, int last) except *:
    """Find the first wide gap in the lengths of one side's lines, or where their pairs outgrow a dense block."""
    cdef Arena scratch = Arena.__new__(Arena)
    cdef int v, length, others = graph.size - (last - first)
    cdef int* count = scratch.ints(others + 1)
    cdef Opening opening = Opening(first, last, 0, graph.size, 0.0)
    for v in range(first, last):
        count[graph.start[v + 1] - graph.start[v]] += 1
    cdef double pairs, staying
    for length in range(others + 1):
        if count[length] == 0:
            continue
        pairs, staying = 0.5 * length * length, opening.remaining - others
        if length > SHORT and staying < others and pairs * (graph.size - opening.remaining) > LONG * LONG * opening.pairs and pairs > 10 * staying:
            break
        opening.longest, opening.remaining = length, opening.remaining - count[length]
        opening.pairs += count[length] * pairs
    return opening


cdef EliminationTree try_opening(EliminationTree best, Opening opening):
    if ANALYSIS_COST * (opening.pairs + best.graph.start[best.size]) > factor_cost(best):
        return best
    cdef EliminationTree other = order_after(best.graph, opening)
    return other if factor_cost(other) < factor_cost(best) else best


cdef EliminationTree order_after(Graph graph, Opening opening):
    cdef Arena scratch = Arena.__new__(Arena)
    cdef int v, early = 0, kept = 0
    cdef int* label = scratch.ints(graph.size)
    cdef int* order = scratch.ints(graph.size)
    cdef int* node = scratch.ints(opening.remaining)
    for v in range(graph.size):
        if opening.first <= v < opening.last and graph.start[v + 1] - graph.start[v] <= opening.longest:
            label[v], order[early] = GONE, v
            early += 1
        else:
            label[v], node[kept] = kept, v
            kept += 1
    order_by_degree(contract(graph, label, kept), NULL, order + early)
    for v in range(early, graph.size):
        order[v] = node[order[v]]
    cdef EliminationTree tree = elimination_tree(graph, order)
    tree.leaf_updates = opening.pairs
    return tree
