"""The final order of the pivots, in groups whose rows of the factor share one pattern.

Most pivots of a linear program lie low in the tree and have a few entries each. These *thin* ones go first,
singly, sorted by height and then by width: neighbors in that order do not wait for each other, and their
loops have the same length. The rest merge into dense supernodes, in postorder.
"""

cimport cython
from libc.string cimport memset

from convexdet._core.sparse.tree cimport NONE, rank_in_postorder

# Costs in units of one scattered update, which is about a cycle.
cdef double SUPERNODE_COST = 400.0  # the calls and loop starts of one supernode, with its solves
cdef double STORED_ZERO_COST = 1.5  # one more entry in each solve of an iteration
cdef double DENSE_UPDATE_COST = 0.1  # a multiplication and addition within a matrix product
cdef double MOST_ZEROS = 0.4  # of a supernode's entries: this bounds the memory
cdef double BUNDLED_SHARE = 0.25, MOST_BUNDLED = 32  # beyond these, a bundle holds too many zeros

cdef struct Group:
    int rows, width
    int leader  # the pivot that it has merged into, or itself
    int child, sibling  # a list of children that starts with the widest
    double zeros


@cython.final
cdef class Supernodes:
    pass


cdef Supernodes find_supernodes(EliminationTree tree, int positive):
    cdef Supernodes result = Supernodes.__new__(Supernodes)
    cdef Arena scratch = Arena.__new__(Arena), memory = Arena.__new__(Arena)
    cdef int size = tree.size
    cdef int* height = scratch.ints(size)
    cdef int* supernode = scratch.ints(size)
    cdef Group* groups = <Group*>scratch.allocate(size, sizeof(Group))
    result.memory = memory
    number_thin_pivots(result, tree, height, supernode, scratch)
    merge_groups(tree, positive, height, groups)
    bundle_leaves(tree, height, groups, scratch.ints(size))
    number_groups(result, tree, height, groups, supernode, scratch)

    result.order, result.first = memory.ints(size), memory.ints(result.count + 1)
    result.width, result.parent = memory.ints(result.count), memory.ints(result.count)
    lay_out(result, tree, groups, supernode)
    return result


cdef int number_thin_pivots(
    Supernodes result, EliminationTree tree, int* height, int* supernode, Arena scratch
) except -1:
    """Set ``height`` to a thin pivot's distance from the leaves, and to NONE for the others."""
    cdef int pivot, parent, key, tallest = 0
    for pivot in range(tree.size):
        parent = tree.parent[pivot]
        if tree.width[pivot] > THIN_WIDTH:
            height[pivot] = NONE
        tallest = max(tallest, height[pivot])
        if parent != NONE and height[parent] != NONE:
            height[parent] = NONE if height[pivot] == NONE else max(height[parent], height[pivot] + 1)
    cdef int* start = scratch.ints((tallest + 1) * <Py_ssize_t>THIN_WIDTH + 1)
    for pivot in range(tree.size):
        if height[pivot] != NONE:
            start[height[pivot] * THIN_WIDTH + tree.width[pivot]] += 1
    for key in range((tallest + 1) * THIN_WIDTH):
        start[key + 1] += start[key]
    result.leaves, result.thin = start[<int>THIN_WIDTH], start[(tallest + 1) * THIN_WIDTH]
    for pivot in range(tree.size):
        if height[pivot] != NONE:
            key = height[pivot] * THIN_WIDTH + tree.width[pivot] - 1
            supernode[pivot] = start[key]
            start[key] += 1
    return 0


cdef void merge_groups(
    EliminationTree tree, int positive, const int* height, Group* groups
) noexcept nogil:
    cdef int pivot, child
    cdef bint same_sign
    for pivot in range(tree.size):
        groups[pivot] = Group(1, tree.width[pivot], pivot, NONE, NONE, 0.0)
    for pivot in range(tree.size):
        if height[pivot] != NONE:
            continue
        child = groups[pivot].child
        while child != NONE:
            # A leaf of the other sign makes up the diagonal by which this pivot's rounding is judged.
            same_sign = (tree.order[child] < positive) == (tree.order[pivot] < positive)
            if same_sign or groups[child].child != NONE:
                merge_if_cheaper(groups + child, groups + pivot)
            child = groups[child].sibling
        if tree.parent[pivot] != NONE:
            add_child(groups, tree.parent[pivot], pivot)
    for pivot in range(tree.size - 1, -1, -1):
        groups[pivot].leader = groups[groups[pivot].leader].leader


cdef inline void add_child(Group* groups, int parent, int child) noexcept nogil:
    cdef int* link = &groups[parent].child
    cdef int widest = link[0], beyond = groups[child].width - groups[child].rows
    if widest != NONE and groups[widest].width - groups[widest].rows > beyond:
        link = &groups[widest].sibling
    groups[child].sibling = link[0]
    link[0] = child


cdef inline void merge_if_cheaper(Group* child, Group* parent) noexcept nogil:
    """Merging spares the child's scattered update, and pads its rows with zeros."""
    cdef double rows = child.rows + parent.rows, width = child.rows + parent.width
    cdef double added = child.rows * (width - child.width), beyond = child.width - child.rows
    cdef double zeros = child.zeros + parent.zeros + added
    cdef double cost = added * (STORED_ZERO_COST + DENSE_UPDATE_COST * (width + child.width) / 2)
    if cost <= SUPERNODE_COST + beyond * beyond / 2 and zeros <= MOST_ZEROS * rows * (width - rows / 2):
        parent.rows, parent.width, parent.zeros = <int>rows, <int>width, zeros
        child.leader = parent.leader


cdef void bundle_leaves(EliminationTree tree, const int* height, Group* groups, int* latest) noexcept nogil:
    """Join leaves that fill much of one parent's row, so that their updates form a matrix product.

    A bundle is given that row's width, which is a bound on its own.
    """
    cdef int pivot, parent, width
    cdef bint is_lone_leaf
    cdef Group* bundle
    for pivot in range(tree.size - 1, -1, -1):
        parent = tree.parent[pivot]
        is_lone_leaf = groups[pivot].child == NONE and groups[pivot].leader == pivot
        if height[pivot] != NONE or parent == NONE or not is_lone_leaf:
            continue
        bundle, width = groups + latest[parent], tree.width[parent]
        if tree.width[pivot] < BUNDLED_SHARE * width:
            continue
        if latest[parent] == 0 or bundle.rows >= min(BUNDLED_SHARE * width, MOST_BUNDLED):
            latest[parent] = pivot
        else:
            groups[pivot].leader = latest[parent]
            bundle.rows += 1
            bundle.width = bundle.rows + width


cdef int number_groups(
    Supernodes result, EliminationTree tree, const int* height, const Group* groups, int* supernode,
    Arena scratch,
) except -1:
    cdef int pivot, count = 0, most = tree.size - result.thin
    cdef int* parent = scratch.ints(most)
    cdef int* rank = scratch.ints(most)
    for pivot in range(tree.size):
        if height[pivot] == NONE and groups[pivot].leader == pivot:
            supernode[pivot], parent[count] = count, tree.parent[pivot]
            count += 1
    for pivot in range(count):
        if parent[pivot] != NONE:
            parent[pivot] = supernode[groups[parent[pivot]].leader]
    rank_in_postorder(count, parent, scratch.ints(count), rank)
    for pivot in range(tree.size - 1, -1, -1):
        if height[pivot] == NONE and groups[pivot].leader == pivot:
            supernode[pivot] = result.thin + rank[supernode[pivot]]
        else:
            supernode[pivot] = supernode[groups[pivot].leader]
    result.count = result.thin + count
    return 0


cdef void lay_out(
    Supernodes result, EliminationTree tree, const Group* groups, const int* supernode
) noexcept nogil:
    cdef int pivot, s
    memset(result.parent, NONE, result.count * sizeof(int))
    for pivot in range(tree.size):
        if groups[pivot].leader == pivot:
            s = supernode[pivot]
            result.first[s], result.width[s] = groups[pivot].rows, groups[pivot].width
            if tree.parent[pivot] != NONE:
                result.parent[s] = supernode[tree.parent[pivot]]
    for s in range(result.count):
        result.first[s + 1] += result.first[s]
    for pivot in range(tree.size - 1, -1, -1):  # each supernode's end walks back to its beginning
        result.first[supernode[pivot]] -= 1
        result.order[result.first[supernode[pivot]]] = tree.order[pivot]
