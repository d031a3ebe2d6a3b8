"""Approximate minimum degree ordering (Amestoy, Davis and Duff, 1996).

An eliminated node becomes an *element*, which stands for the clique of its neighbors, so the graph never
grows. Nodes with the same neighbors merge into one weighted *variable*. Pivots are ranked by the fill that
their degree implies, less the clique that is known to be there already (Rothberg and Eisenstat, 1998).
"""

from libc.math cimport sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from convexdet._core.base.arrays cimport new_int_array
from convexdet._core.base.memory cimport Arena

cdef enum:
    NONE = -1
    ABSORBED = 0  # the mark of an element that lies within a later one

# A dense node has many times the mean degree, and more neighbors than there are such nodes to fill in among.
cdef double DENSE_RATIO = 10.0, LEAST_DENSE = 100.0, DENSE_CROWD = 2.0
cdef double EDGE_COST = 20.0  # of an ordinary ordering, in entries scanned: hubs that add less are let be
# An element of so many distinct variables shows a graph with no small separators. Each further pivot would
# scan as many, to save a few percent of the fill, so the rest go in the order of their present rank.
cdef int HUGE_ELEMENT = 2000
# So does a smaller one among a crowd of variables: in a mesh nearly all have merged by then.
cdef int LARGE_ELEMENT = 250, CROWD = 20_000

cdef struct Node:
    int start, length  # its list: a variable's elements and then its variables, or an element's variables
    int elements
    int weight  # the nodes that a variable stands for: negated within the new element, and 0 once it is gone
    int degree  # of a variable, an upper bound; of an element, the weight of its variables
    int bucket, previous, next  # its place in the queue; within the new element, in the hash table
    int follower, last_follower  # the chain of nodes merged into it
    int64_t mark

cdef struct Quotient:
    int size, used, capacity
    int remaining, ordered  # nodes still in the graph, and nodes in `order`
    int lowest, current_stage, queued
    int64_t clock  # above every mark
    Node* nodes
    int* lists
    int* queue
    int* hashed
    int* order
    const int* stage


cdef int order_by_degree(Graph graph, const int* stage, int* order) except -1:
    """Fill ``order`` with the nodes, first pivot first. Lower ``stage`` numbers (NULL: none) go earlier.

    Returns whether it has met a crowd of variables that no small separator parts.
    """
    cdef Arena memory = Arena.__new__(Arena)
    cdef int pivot, size = graph.size, edges = graph.start[size]
    cdef bint is_crowded = False
    cdef Quotient q
    q.size, q.used, q.capacity = size, edges, edges + edges // 2 + 2 * size
    q.nodes, q.lists = <Node*>memory.allocate(size, sizeof(Node)), memory.ints(q.capacity)
    q.queue, q.hashed = memory.ints(size + 1), memory.ints(size)
    q.order, q.stage = order, stage if stage != NULL else memory.ints(size)
    with nogil:
        load(&q, graph.start, graph.neighbor)
        while q.remaining > 0:
            while q.queued == 0:
                open_next_stage(&q)
            pivot = take_pivot(&q)
            eliminate(&q, pivot)
            is_crowded = q.queued > CROWD
            if stage == NULL and q.nodes[pivot].length > (LARGE_ELEMENT if is_crowded else HUGE_ELEMENT):
                while q.queued:
                    emit(&q, take_pivot(&q))
    return is_crowded


def minimum_degree(Graph graph):
    """The ordering as an array."""
    cdef Arena memory = Arena.__new__(Arena)
    cdef int* order = memory.ints(graph.size)
    order_by_degree(graph, NULL, order)
    return new_int_array(order, graph.size)


cdef double dense_degree(int size, const int* start) noexcept nogil:
    """A node with more neighbors is scanned once for each of them, which costs more than putting it last."""
    cdef double outstanding = max(LEAST_DENSE, DENSE_RATIO * start[size] / max(size, 1))
    cdef double degree, count = 0.0, scans = 0.0, ceiling = DENSE_RATIO * sqrt(size)
    cdef int v
    for v in range(size):
        degree = start[v + 1] - start[v]
        if degree > outstanding:
            count, scans = count + 1.0, scans + degree * degree
    return min(max(outstanding, DENSE_CROWD * count), ceiling) if scans > EDGE_COST * start[size] else ceiling


cdef void load(Quotient* q, const int* start, const int* neighbor) noexcept nogil:
    cdef int v, k, length
    cdef double dense = dense_degree(q.size, start)
    memcpy(q.lists, neighbor, q.used * sizeof(int))
    memset(q.queue, NONE, (q.size + 1) * sizeof(int))
    memset(q.hashed, NONE, q.size * sizeof(int))
    q.remaining, q.ordered, q.queued, q.lowest, q.current_stage, q.clock = q.size, 0, 0, 0, -1, 2
    for v in range(q.size):
        length = start[v + 1] - start[v]
        q.nodes[v] = Node(start[v], length, 0, 1, length, NONE, NONE, NONE, NONE, v, 1)
    for v in range(q.size):
        if q.nodes[v].length > dense:
            q.remaining -= 1
            q.order[q.remaining] = v
            q.nodes[v].weight = q.nodes[v].length = 0
            for k in range(start[v], start[v + 1]):
                q.nodes[neighbor[k]].degree -= 1


cdef void open_next_stage(Quotient* q) noexcept nogil:
    cdef int v
    q.current_stage += 1
    for v in range(q.size):
        if q.nodes[v].weight > 0 and q.stage[v] == q.current_stage:
            enqueue(q, v, 0)


cdef inline void enqueue(Quotient* q, int v, int in_clique) noexcept nogil:
    """Rank v by its fill, discounted by its weight, given that ``in_clique`` of its neighbors are joined."""
    cdef Node* node = q.nodes + v
    cdef double degree = node.degree, joined = min(in_clique, node.degree)
    node.bucket = <int>sqrt((degree * degree - joined * joined) / sqrt(node.weight))
    node.previous, node.next = NONE, q.queue[node.bucket]
    if node.next != NONE:
        q.nodes[node.next].previous = v
    q.queue[node.bucket] = v
    q.lowest = min(q.lowest, node.bucket)
    q.queued += 1


cdef inline void dequeue(Quotient* q, int v) noexcept nogil:
    cdef Node* node = q.nodes + v
    if q.stage[v] != q.current_stage:
        return
    if node.next != NONE:
        q.nodes[node.next].previous = node.previous
    if node.previous != NONE:
        q.nodes[node.previous].next = node.next
    else:
        q.queue[node.bucket] = node.next
    q.queued -= 1


cdef inline int take_pivot(Quotient* q) noexcept nogil:
    while q.queue[q.lowest] == NONE:
        q.lowest += 1
    cdef int pivot = q.queue[q.lowest]
    dequeue(q, pivot)
    return pivot


cdef void eliminate(Quotient* q, int pivot) noexcept nogil:
    cdef Node* element = q.nodes + pivot
    cdef int k
    emit(q, pivot)
    form_element(q, pivot)
    measure_outside(q, element)
    for k in range(element.start, element.start + element.length):
        update_variable(q, q.lists[k], pivot)
    q.clock += q.size + 1
    for k in range(element.start, element.start + element.length):
        if q.nodes[q.lists[k]].weight < 0:
            merge_twins(q, q.nodes[q.lists[k]].bucket)
    requeue_variables(q, element)


cdef inline void emit(Quotient* q, int v) noexcept nogil:
    """Put a variable's nodes next in the order."""
    q.nodes[v].weight = 0
    while v != NONE:
        q.order[q.ordered] = v
        q.ordered += 1
        q.remaining -= 1
        v = q.nodes[v].follower


cdef inline void form_element(Quotient* q, int pivot) noexcept nogil:
    """List the variables that the pivot reaches, itself or through its elements, which it absorbs."""
    cdef Node* element = q.nodes + pivot
    cdef Node* absorbed
    cdef int k
    if q.used + q.remaining > q.capacity:
        compact(q)
    cdef int first = q.used if element.elements else element.start
    cdef int end = first
    element.degree = 0
    for k in range(element.start, element.start + element.elements):
        absorbed = q.nodes + q.lists[k]
        end = collect(q, absorbed.start, absorbed.start + absorbed.length, end, element)
        absorbed.mark, absorbed.length = ABSORBED, 0
    end = collect(q, element.start + element.elements, element.start + element.length, end, element)
    element.start, element.length = first, end - first
    q.used = max(q.used, end)


cdef inline int collect(Quotient* q, int first, int last, int end, Node* element) noexcept nogil:
    cdef int k, v
    for k in range(first, last):
        v = q.lists[k]
        if q.nodes[v].weight > 0:
            element.degree += q.nodes[v].weight
            q.nodes[v].weight = -q.nodes[v].weight
            q.lists[end] = v
            end += 1
            dequeue(q, v)
    return end


cdef inline void measure_outside(Quotient* q, const Node* element) noexcept nogil:
    """Mark each element that meets the new one with the clock plus its weight outside the new one."""
    cdef const Node* variable
    cdef Node* other
    cdef int k, j
    cdef int64_t mark, clock = q.clock
    for k in range(element.start, element.start + element.length):
        variable = q.nodes + q.lists[k]
        for j in range(variable.start, variable.start + variable.elements):
            other = q.nodes + q.lists[j]
            mark = other.mark if other.mark >= clock else clock + other.degree
            other.mark = mark + variable.weight if other.mark != ABSORBED else ABSORBED


cdef inline void update_variable(Quotient* q, int v, int pivot) noexcept nogil:
    """Prune v's list, bound its degree outside the new element, and hash it by its neighbors."""
    cdef Node* node = q.nodes + v
    cdef int* entries = q.lists + node.start
    cdef int k, other, weight, elements, kept = 0
    cdef int64_t outside, degree = 0
    cdef unsigned int key = 0
    for k in range(node.elements):
        other = entries[k]
        outside = q.nodes[other].mark - q.clock
        if outside > 0:
            degree, key, entries[kept] = degree + outside, key + other, other
            kept += 1
        else:
            q.nodes[other].mark, q.nodes[other].length = ABSORBED, 0
    elements = kept
    for k in range(node.elements, node.length):
        other = entries[k]
        weight = max(q.nodes[other].weight, 0)
        degree, key, entries[kept] = degree + weight, key + other * (weight > 0), other
        kept += weight > 0
    if kept == 0:  # it causes no fill beyond the pivot's
        q.nodes[pivot].degree += node.weight
        node.length = 0
        emit(q, v)
        return
    entries[kept] = entries[elements]  # there is room: v has lost the pivot or one of its elements
    entries[elements] = pivot
    node.elements, node.length, node.degree = elements + 1, kept + 1, min(node.degree, degree)
    node.bucket = key % <unsigned int>q.size
    node.next = q.hashed[node.bucket]
    q.hashed[node.bucket] = v


cdef inline void merge_twins(Quotient* q, int bucket) noexcept nogil:
    """Merge the variables of one hash bucket that have equal lists."""
    cdef int k, other, v = q.hashed[bucket]
    cdef Node* node
    cdef Node* twin
    cdef int* link
    q.hashed[bucket] = NONE
    while v != NONE and q.nodes[v].next != NONE:
        node = q.nodes + v
        for k in range(node.start, node.start + node.length):
            q.nodes[q.lists[k]].mark = q.clock
        link = &node.next
        while link[0] != NONE:
            other = link[0]
            twin = q.nodes + other
            if twin.length == node.length and q.stage[other] == q.stage[v] and is_all_marked(q, twin):
                q.nodes[node.last_follower].follower = other
                node.last_follower, node.weight = twin.last_follower, node.weight + twin.weight
                twin.weight = twin.length = 0
                link[0] = twin.next
            else:
                link = &twin.next
        q.clock += 1
        v = node.next


cdef inline bint is_all_marked(const Quotient* q, const Node* node) noexcept nogil:
    cdef int k
    for k in range(node.start, node.start + node.length):
        if q.nodes[q.lists[k]].mark != q.clock:
            return False
    return True


cdef inline void requeue_variables(Quotient* q, Node* element) noexcept nogil:
    cdef int k, v, end = element.start
    cdef Node* node
    for k in range(element.start, element.start + element.length):
        v = q.lists[k]
        node = q.nodes + v
        if node.weight < 0:
            node.weight = -node.weight
            node.degree = min(node.degree + element.degree, q.remaining) - node.weight
            q.lists[end] = v
            end += 1
            if q.stage[v] == q.current_stage:
                enqueue(q, v, element.degree - node.weight)
    element.length = end - element.start


cdef void compact(Quotient* q) noexcept nogil:
    """Close the gaps between the lists. Each list's first entry makes way for its owner's complement."""
    cdef int v, k, source = 0, target = 0
    cdef Node* node
    for v in range(q.size):
        node = q.nodes + v
        if node.length > 0:
            k = node.start
            node.start = q.lists[k]
            q.lists[k] = ~v
    while source < q.used:
        if q.lists[source] >= 0:
            source += 1
            continue
        node = q.nodes + ~q.lists[source]
        q.lists[source] = node.start
        node.start = target
        for k in range(node.length):
            q.lists[target + k] = q.lists[source + k]
        source, target = source + node.length, target + node.length
    q.used = target
