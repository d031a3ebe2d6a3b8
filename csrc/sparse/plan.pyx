"""The choice of a pivot order for [Dx A'; A -Dz], by predicted work.

An order *opens* with one side of the matrix. Taking the columns first forms the normal equations
A inv(Dx) A' + Dz, and taking the rows first forms those of a tall matrix. Either way a long line would fill
them, so it stays behind, as in the augmented system. The rest is ordered by minimum degree. Each further
candidate is tried only if it could repay its analysis.
"""

cimport cython
from libc.math cimport INFINITY

from convexdet._core.base.memory cimport Arena, require_memory
from convexdet._core.ordering.degree cimport order_by_degree
from convexdet._core.ordering.dissection cimport order_by_dissection
from convexdet._core.ordering.graph cimport GONE, bipartite_graph, contract
from convexdet._core.sparse.tree cimport elimination_tree

# Costs are in units of one scattered update, which is about a cycle.
cdef double DENSE_FLOP_COST = 0.1
cdef double ENTRY_COST = 6.0  # of the factor, to clear and fill it
cdef double NODE_COST = 50.0  # a pivot's typical share, before any order is known
cdef double SOLVE_ENTRY_COST = 1.5, SOLVE_EDGE_COST = 2.0, SOLVE_NODE_COST = 20.0  # with the loop's part
cdef double CACHED_ENTRIES = 1e6, FETCH_COST = 2.0  # a solve reads the others from memory, twice
cdef double SOLVES = 4.0  # in an iteration
# An ordering's cost for each edge, divided among the iterations that share it and by the likely gain.
cdef double PAIR_COST = 2.0, DEGREE_COST = 15.0, DISSECTION_COST = 100.0, EDGES_PER_NODE = 10.0
cdef double SINGLE_USE = 40.0  # how much dearer that is where no iterations share it
cdef int MOST_DISSECTIONS = 4
cdef double DEARER = 3.0  # each further dissection is this much less likely to gain
cdef double CLEAR_GAIN = 0.9  # without it, the graph has no good cuts to look for
cdef double FILLED = 0.15  # nor has one that takes this share of a full matrix's work
cdef double MOST_SAVING = 4.0  # of entries by dissection: a factor that is still too large is refused untried
cdef int SHORT = 12  # a line of up to this length always goes first
cdef double LONG = 8.0  # a line this many times the root mean square of the shorter ones stays behind
cdef double RIVAL = 2.0  # an opening that looks this much worse than another is not tried
cdef double HOPELESS = 100.0  # entries for each edge: such fill comes from the graph, whichever side opens it


@cython.final
cdef class Plan:
    """The cheapest order by minimum degree. ``dissect`` may improve on it.

    An order for a ``single_use`` repays less analysis. With ``columns_first``, the rows never open it.
    """

    def __init__(self, SparseMatrix A not None, bint single_use=False, bint columns_first=False):
        self.graph, self.factor_cost = bipartite_graph(A), INFINITY
        self.dearness = SINGLE_USE if single_use else 1.0
        cdef Opening best = open_side(self.graph, 0, A.columns, A.rows)
        cdef Opening other = open_side(self.graph, A.columns, self.graph.size, A.columns)
        if estimate(other) < estimate(best) and not columns_first:
            best, other = other, best
        self.consider(best, None, 0)
        cdef double rival = RIVAL if self.tree.entries < HOPELESS * self.graph.start[self.graph.size] else 1.0
        if estimate(other) < rival * estimate(best) and not columns_first and is_worth_trying(self, other):
            self.consider(other, None, 0)
        other = open_side(self.graph, self.opening.first, self.opening.last, SHORT)
        if RIVAL * other.pairs < self.opening.pairs and is_worth_trying(self, other):
            self.consider(other, None, 0)

    cpdef int dissect(self) except -1:
        """Try nested dissection, and with other seeds for as long as the stakes are high."""
        cdef int seed, size = self.rest.size
        cdef double price = DISSECTION_COST * (self.rest.start[size] + EDGES_PER_NODE * size)
        cdef double by_degree = self.tree.flops
        if self.is_dissected or by_degree > FILLED * size * size * size / 3.0:
            return 0
        self.is_dissected = True
        require_memory(8.0 * self.tree.entries / MOST_SAVING, "the sparse factor, at the very least,")
        for seed in range(1, MOST_DISSECTIONS + 1):
            if DENSE_FLOP_COST * self.tree.flops <= price:
                break
            self.consider(self.opening, self.rest, seed)
            if self.tree.flops > CLEAR_GAIN * by_degree:
                break
            price *= DEARER
        return 0

    cdef double iteration_cost(self) noexcept:
        return self.factor_cost + SOLVES * self.solve_cost

    cdef int consider(self, Opening opening, Graph rest, int seed) except -1:
        """Order the ``rest`` (None: unformed) by degree, or with a seed by dissection. Keep the best."""
        cdef Arena scratch = Arena.__new__(Arena)
        cdef int k, size = self.graph.size, early = size - opening.remaining
        cdef int* label = scratch.ints(size)
        cdef int* order = scratch.ints(size)
        cdef int* node = scratch.ints(opening.remaining)
        split_nodes(self.graph, opening, label, order, node)
        if rest is None:
            rest = contract(self.graph, label, opening.remaining)
            if not repays(self, DEGREE_COST * (rest.start[rest.size] // 2 + self.graph.start[size])):
                return 0
        cdef bint has_no_cuts = False
        if seed:
            order_by_dissection(rest, seed, order + early)
        else:
            has_no_cuts = order_by_degree(rest, NULL, order + early)
        for k in range(early, size):
            order[k] = node[order[k]]
        cdef EliminationTree tree = elimination_tree(self.graph, order)
        cdef double factor = DENSE_FLOP_COST * tree.flops + ENTRY_COST * tree.entries + opening.pairs
        cdef double solve = SOLVE_ENTRY_COST * tree.entries + SOLVE_EDGE_COST * self.graph.start[size]
        solve += SOLVE_NODE_COST * (size + 1) + FETCH_COST * max(tree.entries - CACHED_ENTRIES, 0.0)
        if factor + SOLVES * solve < self.iteration_cost():
            self.opening, self.rest, self.tree = opening, rest, tree
            self.factor_cost, self.solve_cost = factor, solve
            self.is_dissected = seed or has_no_cuts
        return 0


cdef inline double estimate(Opening opening) noexcept:
    return opening.pairs + NODE_COST * opening.remaining


cdef inline bint is_worth_trying(Plan plan, Opening opening) noexcept:
    """Forming the rest is cheap, and shows how many of the pairs are distinct edges to order."""
    return repays(plan, PAIR_COST * opening.pairs + DEGREE_COST * plan.graph.start[plan.graph.size])


cdef inline bint repays(Plan plan, double analysis) noexcept:
    return plan.dearness * analysis < plan.factor_cost


cdef Opening open_side(Graph graph, int first, int last, int longest) except *:
    """Take one side's lines from the shortest up, to ``longest`` or to a wide gap in their lengths."""
    cdef Arena scratch = Arena.__new__(Arena)
    cdef int v, length, taken = 0
    cdef int* count = scratch.ints(longest + 2)
    cdef Opening opening = Opening(first, last, 0, graph.size, 0.0)
    cdef double pairs
    for v in range(first, last):
        count[min(graph.start[v + 1] - graph.start[v], longest + 1)] += 1
    for length in range(longest + 1):
        pairs = 0.5 * length * length
        if length > SHORT and pairs * taken > LONG * LONG * opening.pairs:
            break
        if count[length]:
            opening.longest, taken = length, taken + count[length]
            opening.pairs += count[length] * pairs
    opening.remaining -= taken
    return opening


cdef void split_nodes(Graph graph, Opening opening, int* label, int* early, int* rest) noexcept:
    """List the opening's nodes and the others; ``label`` gets each node's place among the others."""
    cdef int v, kept = 0
    for v in range(graph.size):
        if opening.first <= v < opening.last and graph.start[v + 1] - graph.start[v] <= opening.longest:
            label[v], early[v - kept] = GONE, v
        else:
            label[v], rest[kept] = kept, v
            kept += 1
