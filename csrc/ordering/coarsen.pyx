"""A smaller graph of the same shape, made by merging pairs of nodes along heavy edges."""

from libc.string cimport memset

cdef enum:
    NONE = -1
    WINDOW = 256  # nodes are shuffled this far only, so that their lists are read from the cache


cdef int coarsen(Level* fine, Level* coarse, int heaviest, uint64_t* seed, Arena memory) except -1 nogil:
    """No merged node outweighs ``heaviest``."""
    cdef int edges = fine.start[fine.size]
    cdef int* mate = memory.ints(fine.size)
    cdef int* scratch = memory.ints(fine.size)
    fine.merged = memory.ints(fine.size)
    shuffle(fine.size, scratch, seed)
    match_neighbors(fine, scratch, heaviest, mate)
    match_leftovers(fine, heaviest, mate)
    coarse.size = number_pairs(fine, mate)
    coarse.start, coarse.weight = memory.ints(coarse.size + 1), memory.ints(coarse.size)
    coarse.neighbor, coarse.edge_weight = memory.ints(edges + 1), memory.ints(edges + 1)
    merge_lists(fine, mate, coarse, scratch)
    return 0


cdef void shuffle(int size, int* order, uint64_t* seed) noexcept nogil:
    cdef int k, other
    for k in range(size):
        other = k - random_below(min(k + 1, WINDOW), seed)
        order[k] = order[other]
        order[other] = k


cdef void match_neighbors(const Level* level, const int* order, int heaviest, int* mate) noexcept nogil:
    """Prefer an edge that is a large share of the neighbor's: hubs then stay apart from their spokes."""
    cdef int turn, k, v, u, best
    cdef float score, best_score
    memset(mate, NONE, level.size * sizeof(int))
    for turn in range(level.size):
        v, best, best_score = order[turn], NONE, 0.0
        if mate[v] != NONE:
            continue
        for k in range(level.start[v], level.start[v + 1]):
            u = level.neighbor[k]
            if mate[u] == NONE and level.weight[u] + level.weight[v] <= heaviest:
                score = level.edge_weight[k] if level.edge_weight != NULL else 1
                score = score * score / (level.start[u + 1] - level.start[u])
                if score > best_score:
                    best, best_score = u, score
        if best != NONE:
            mate[v], mate[best] = best, v


cdef void match_leftovers(const Level* level, int heaviest, int* mate) noexcept nogil:
    """Pair nodes that share a neighbor, or have none, if so many are left that the graph would not shrink."""
    cdef int v, k, waiting, lonely = NONE, left = 0
    for v in range(level.size):
        left += mate[v] == NONE
    for v in range(level.size if 3 * left > level.size else 0):
        waiting = NONE
        for k in range(level.start[v], level.start[v + 1]):
            waiting = offer(level, heaviest, mate, level.neighbor[k], waiting)
        if level.start[v] == level.start[v + 1]:
            lonely = offer(level, heaviest, mate, v, lonely)


cdef inline int offer(const Level* level, int heaviest, int* mate, int v, int waiting) noexcept nogil:
    """Match v with the node that is waiting; return the one that waits next."""
    if mate[v] != NONE or 2 * level.weight[v] > heaviest:
        return waiting
    if waiting == NONE:
        return v
    mate[v], mate[waiting] = waiting, v
    return NONE


cdef int number_pairs(Level* level, const int* mate) noexcept nogil:
    cdef int v, count = 0
    for v in range(level.size):
        if mate[v] == NONE or mate[v] > v:
            level.merged[v] = count
            count += 1
        else:
            level.merged[v] = level.merged[mate[v]]
    return count


cdef void merge_lists(const Level* fine, const int* mate, Level* coarse, int* place) noexcept nogil:
    cdef int v, pair, end = 0
    memset(place, NONE, coarse.size * sizeof(int))
    for v in range(fine.size):
        if mate[v] == NONE or mate[v] > v:
            pair = fine.merged[v]
            end = add_list(fine, v, coarse, place, end)
            if mate[v] != NONE:
                end = add_list(fine, mate[v], coarse, place, end)
            coarse.start[pair + 1] = end


cdef inline int add_list(const Level* fine, int v, Level* coarse, int* place, int end) noexcept nogil:
    cdef int k, other, at, pair = fine.merged[v], first = coarse.start[pair]
    cdef bint is_new
    coarse.weight[pair] += fine.weight[v]
    for k in range(fine.start[v], fine.start[v + 1]):
        other = fine.merged[fine.neighbor[k]]
        if other != pair:
            is_new = place[other] < first
            at = end if is_new else place[other]
            place[other], coarse.neighbor[at] = at, other
            coarse.edge_weight[at] += fine.edge_weight[k] if fine.edge_weight != NULL else 1
            end += is_new
    return end
