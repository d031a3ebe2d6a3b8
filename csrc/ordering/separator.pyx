"""A small set of nodes that cuts a graph in two, by the multilevel method (Karypis and Kumar, 1998).

A separator is grown on a much coarser graph, and improved on each finer one by passes in the manner of
Fiduccia and Mattheyses. A pass moves separator nodes to one side, and draws in their neighbors on the other.
"""

from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from convexdet._core.ordering.coarsen cimport coarsen, random_below

cdef double IMBALANCE = 0.1  # the graphs of linear programs often have their best cuts off center
cdef int COARSEST = 100
cdef double LEAST_SHRINKING = 0.9  # a level that keeps more of its nodes is the last
cdef int SEEDS = 4
cdef int PATIENCE = 200  # moves without a gain before a pass gives up
cdef int MOST_PASSES = 10

cdef struct Cut:
    const Level* level
    signed char* side
    int[3] weight  # of each side, and of the separator
    int* gain  # by which the separator shrinks if this node of it moves
    int* heap  # the separator's nodes, largest gain first
    int* place  # of each node in the heap
    int* log  # the nodes that this pass has moved, each by one step
    int queued, logged, total


cdef signed char* find_separator(Level* graph, uint64_t seed, Arena memory) except NULL nogil:
    """The side of each node. All nodes of ``graph`` weigh one."""
    cdef Cut cut
    cut.gain, cut.heap, cut.place = memory.ints(graph.size), memory.ints(graph.size), memory.ints(graph.size)
    cut.log, cut.total = memory.ints(2 * graph.size), graph.size
    cut_level(&cut, graph, &seed, memory)
    return cut.side


cdef int cut_level(Cut* cut, Level* level, uint64_t* seed, Arena memory) except -1 nogil:
    cdef Level coarse
    cdef signed char* side = memory.flags(level.size)
    cdef int v
    if level.size > COARSEST:
        coarsen(level, &coarse, 2 + 2 * cut.total // COARSEST, seed, memory)
    if level.size <= COARSEST or coarse.size > LEAST_SHRINKING * level.size:
        cut.level, cut.side = level, side
        grow_best(cut, seed, memory.flags(level.size))
        return 0
    cut_level(cut, &coarse, seed, memory)
    for v in range(level.size):
        side[v] = cut.side[level.merged[v]]
    cut.level, cut.side = level, side
    improve(cut)
    return 0


cdef inline double cost(const Cut* cut) noexcept nogil:
    """The separator's weight, raised as the sides grow unequal."""
    cdef double light = min(cut.weight[0], cut.weight[1]), heavy = max(cut.weight[0], cut.weight[1])
    return (cut.weight[<int>SEPARATOR] + 1.0) * (1.0 + IMBALANCE * heavy / light) if light > 0.0 else INFINITY


cdef void grow_best(Cut* cut, uint64_t* seed, signed char* best_side) noexcept nogil:
    cdef int size = cut.level.size
    cdef int[3] best_weight
    cdef double best = INFINITY
    for _ in range(SEEDS):
        memset(cut.side, 1, size)
        cut.weight[0], cut.weight[1], cut.weight[2] = 0, cut.total, 0
        run_pass(cut, 0, size, random_below(size, seed))
        improve(cut)
        if cost(cut) <= best:
            best, best_weight = cost(cut), cut.weight
            memcpy(best_side, cut.side, size)
    memcpy(cut.side, best_side, size)
    cut.weight = best_weight


cdef void improve(Cut* cut) noexcept nogil:
    cdef int turn, failures = 0, lighter = cut.weight[1] < cut.weight[0]
    for turn in range(MOST_PASSES):
        failures = 0 if run_pass(cut, (lighter + turn) % 2, PATIENCE, -1) else failures + 1
        if failures == 2:
            break


cdef bint run_pass(Cut* cut, int to, int patience, int spare) noexcept nogil:
    """Make the best moves, good or bad, and go back to the best cut met. Says whether that is a new one.

    With a ``spare`` node, the search for another goes on from there whenever the separator is empty.
    """
    cdef int v, kept = 0, idle = 0
    cdef double best = cost(cut)
    cut.queued = cut.logged = 0
    for v in range(cut.level.size):
        if cut.side[v] == SEPARATOR:
            enqueue(cut, v, 1 - to, 0)
    while idle < patience and cut.weight[1 - to] > 0 and (cut.queued or spare >= 0):
        if cut.queued == 0:
            while cut.side[spare] == to:
                spare = (spare + 1) % cut.level.size
            draw_in(cut, spare, 1 - to)
        move(cut, take_best(cut), to)
        idle += 1
        if cost(cut) < best:
            best, kept, idle = cost(cut), cut.logged, 0
    while cut.logged > kept:
        cut.logged -= 1
        v = cut.log[cut.logged]
        set_side(cut, v, SEPARATOR if cut.side[v] == to else 1 - to)
    return kept > 0


cdef inline void set_side(Cut* cut, int v, int side) noexcept nogil:
    cut.weight[cut.side[v]] -= cut.level.weight[v]
    cut.weight[side] += cut.level.weight[v]
    cut.side[v] = side


cdef inline void step(Cut* cut, int v, int side) noexcept nogil:
    set_side(cut, v, side)
    cut.log[cut.logged] = v
    cut.logged += 1


cdef inline void move(Cut* cut, int v, int to) noexcept nogil:
    cdef int k
    step(cut, v, to)
    for k in range(cut.level.start[v], cut.level.start[v + 1]):
        if cut.side[cut.level.neighbor[k]] == 1 - to:
            draw_in(cut, cut.level.neighbor[k], 1 - to)


cdef inline void draw_in(Cut* cut, int v, int source) noexcept nogil:
    step(cut, v, SEPARATOR)
    enqueue(cut, v, source, cut.level.weight[v])


cdef inline void enqueue(Cut* cut, int v, int source, int relief) noexcept nogil:
    """Queue v by its gain. Its neighbors in the separator gain ``relief``, as they need not draw it in."""
    cdef const Level* level = cut.level
    cdef int k, u, gain = level.weight[v]
    for k in range(level.start[v], level.start[v + 1]):
        u = level.neighbor[k]
        gain -= level.weight[u] * (cut.side[u] == source)
        if relief and cut.side[u] == SEPARATOR:
            cut.gain[u] += relief
            sift_up(cut, u, cut.place[u])
    cut.gain[v] = gain
    cut.queued += 1
    sift_up(cut, v, cut.queued - 1)


cdef inline void sift_up(Cut* cut, int v, int at) noexcept nogil:
    while at > 0 and cut.gain[cut.heap[(at - 1) // 2]] <= cut.gain[v]:
        cut.heap[at] = cut.heap[(at - 1) // 2]
        cut.place[cut.heap[at]] = at
        at = (at - 1) // 2
    cut.heap[at], cut.place[v] = v, at


cdef inline int take_best(Cut* cut) noexcept nogil:
    """The gap at the top sinks to the bottom, and the last node rises from there."""
    cdef int best = cut.heap[0], at = 0, child = 1
    cut.queued -= 1
    while child < cut.queued:
        child += cut.gain[cut.heap[child + 1]] > cut.gain[cut.heap[child]] and child + 1 < cut.queued
        cut.heap[at] = cut.heap[child]
        cut.place[cut.heap[at]] = at
        at, child = child, 2 * child + 1
    if cut.queued:
        sift_up(cut, cut.heap[cut.queued], at)
    return best
