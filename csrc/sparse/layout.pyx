"""The symbolic factorization: where each entry of U lies, and where each update goes."""

cimport cython
from libc.limits cimport INT_MAX, UINT_MAX
from libc.string cimport memcpy, memset

from convexdet._core.base.memory cimport require_memory
from convexdet._core.ordering.graph cimport Graph
from convexdet._core.sparse.supernodes cimport Supernodes, find_supernodes
from convexdet._core.sparse.tree cimport NONE

# A thin pivot whose targets are being listed waits in the queue of the next column in its row.
cdef struct Cursor:
    int entry, next
    Place* target


@cython.final
cdef class Layout:
    pass


cdef Layout lay_out_factor(EliminationTree tree, int positive):
    """The first nodes have ``positive`` pivots. Raises ``MemoryError`` before allocating too much."""
    cdef Supernodes supernodes = find_supernodes(tree, positive)
    cdef Layout layout = Layout.__new__(Layout)
    cdef Arena scratch = Arena.__new__(Arena)
    cdef int k, size = tree.size
    cdef int* position = scratch.ints(size)
    layout.memory, layout.size = Arena.__new__(Arena), size
    layout.thin, layout.leaves = supernodes.thin, supernodes.leaves
    allocate(layout, supernodes, tree.graph.start[size] // 2)
    memcpy(layout.order, supernodes.order, size * sizeof(int))
    for k in range(size):
        position[layout.order[k]] = k
    list_columns(layout, supernodes, tree.graph, position, scratch)
    cut_blocks(layout, supernodes)
    list_updates(layout, scratch)
    find_places(layout, tree.graph, position, scratch)
    layout.leaf_entries = layout.start[layout.leaves] - layout.leaves
    return layout


cdef int allocate(Layout layout, Supernodes supernodes, Py_ssize_t entries) except -1:
    cdef Py_ssize_t s, piece, top, rows, width, columns = 0, targets = 0
    for s in range(supernodes.count):
        rows, width = supernodes.first[s + 1] - supernodes.first[s], supernodes.width[s]
        columns += width
        if s < layout.thin:
            layout.stored += width
            targets += width * (width - 1) // 2
            continue
        for piece in range((rows + BLOCK_ROWS - 1) // BLOCK_ROWS):
            top = piece * BLOCK_ROWS
            layout.stored += min(rows - top, BLOCK_ROWS) * (width - top)
            layout.block_count += 1
    require_memory(8.0 * layout.stored + 4.0 * (columns + targets) + 8.0 * entries, "the sparse factor")
    if layout.stored > <double>UINT_MAX or columns > INT_MAX:
        raise MemoryError(f"the sparse factor needs {layout.stored} entries, and is limited to {UINT_MAX}")
    cdef Arena memory = layout.memory
    layout.order, layout.start = memory.ints(layout.size), memory.ints(supernodes.count + 1)
    layout.columns, layout.values = memory.ints(columns), memory.doubles(layout.stored + OVERRUN)
    layout.diagonal, layout.targets = <Place*>memory.ints(layout.size), <Place*>memory.ints(targets)
    layout.entry_place, layout.entry_edge = <Place*>memory.ints(entries), memory.ints(entries)
    layout.blocks = <Block*>memory.allocate(layout.block_count, sizeof(Block))
    return 0


cdef int list_columns(
    Layout layout, Supernodes supernodes, Graph graph, const int* position, Arena scratch
) except -1:
    """Column j is in every supernode on the paths from j's earlier neighbors up to j."""
    cdef int s, j, k, node
    cdef int* owner = scratch.ints(layout.size)
    cdef int* end = scratch.ints(supernodes.count)
    cdef int* columns = layout.columns
    for s in range(supernodes.count):
        end[s] = layout.start[s]
        layout.start[s + 1] = layout.start[s] + supernodes.width[s]
        for j in range(supernodes.first[s], supernodes.first[s + 1]):
            owner[j], columns[end[s]] = s, j
            end[s] += 1
    for j in range(layout.leaves, layout.size):
        node = layout.order[j]
        for k in range(graph.start[node], graph.start[node + 1]):
            s = owner[position[graph.neighbor[k]]]
            while s < owner[j] and columns[end[s] - 1] != j:
                columns[end[s]] = j
                end[s] += 1
                s = supernodes.parent[s]
    for s in range(layout.thin, supernodes.count):
        supernodes.width[s] = end[s] - layout.start[s]
    return 0


cdef void cut_blocks(Layout layout, Supernodes supernodes) noexcept nogil:
    cdef int s, k, piece, top, rows
    cdef Py_ssize_t place = layout.start[layout.thin]
    cdef Block* block = layout.blocks
    for k in range(layout.thin):
        layout.diagonal[k] = layout.start[k]
    for s in range(layout.thin, supernodes.count):
        rows = supernodes.first[s + 1] - supernodes.first[s]
        for piece in range((rows + BLOCK_ROWS - 1) // BLOCK_ROWS):
            top = piece * BLOCK_ROWS
            block[0] = Block(
                supernodes.first[s] + top, min(rows - top, BLOCK_ROWS), supernodes.width[s] - top, NONE, 0, 0,
                layout.columns + layout.start[s] + top, layout.values + place, 0.0,
            )
            for k in range(block.rows):
                layout.diagonal[block.first + k] = place + k
                place += block.width
            block += 1
    layout.stored = place


cdef int list_updates(Layout layout, Arena scratch) except -1:
    cdef int b, k, total = 0
    cdef int* owner = scratch.ints(layout.size)
    cdef Block* block
    for b in range(layout.block_count):
        block = layout.blocks + b
        for k in range(block.first, block.first + block.rows):
            owner[k] = b
    for b in range(layout.block_count):
        send_updates(layout, b, owner)
    for b in range(layout.block_count):
        block = layout.blocks + b
        block.first_update, total = total, total + block.updates
        block.updates = 0
        if block.width > block.rows:
            block.parent = owner[block.columns[block.rows]]
    layout.updates = <Update*>layout.memory.allocate(total, sizeof(Update))
    for b in range(layout.block_count):
        send_updates(layout, b, owner)
    return 0


cdef void send_updates(Layout layout, int b, const int* owner) noexcept nogil:
    """Count block b's updates at their targets and, once there is room for them, record them."""
    cdef const Block* source = layout.blocks + b
    cdef Block* target
    cdef int begin, end = source.rows
    while end < source.width:
        begin, target = end, layout.blocks + owner[source.columns[end]]
        while end < source.width and source.columns[end] < target.first + target.rows:
            end += 1
        if layout.updates != NULL:
            layout.updates[target.first_update + target.updates] = Update(b, begin, end)
            target.flops += <double>source.rows * (end - begin) * (2 * source.width - begin - end)
        target.updates += 1


cdef int find_places(Layout layout, Graph graph, const int* position, Arena scratch) except -1:
    """Visit the rows of U in order, and place the matrix entries and the thin updates that fall in each."""
    cdef int* offset = scratch.ints(layout.size)  # of each column within the row at hand
    cdef int* waiting = scratch.ints(layout.size)
    cdef Cursor* cursors = <Cursor*>scratch.allocate(layout.thin, sizeof(Cursor))
    cdef Place* target = layout.targets
    cdef const Block* block
    cdef int b, k, row, width
    memset(waiting, NONE, layout.size * sizeof(int))
    for row in range(layout.thin):
        width = layout.start[row + 1] - layout.start[row]
        for k in range(width):
            offset[layout.columns[layout.start[row] + k]] = k
        place_entries(layout, graph, position, row, layout.start[row], offset)
        place_targets(layout, cursors, waiting, row, layout.start[row], offset)
        cursors[row].entry, cursors[row].target = layout.start[row], target
        advance(layout, cursors, waiting, row)
        target += width * (width - 1) // 2
    for b in range(layout.block_count):
        block = layout.blocks + b
        for k in range(block.width):
            offset[block.columns[k]] = k
        for row in range(block.first, block.first + block.rows):
            place_entries(layout, graph, position, row, layout.diagonal[row] - offset[row], offset)
            place_targets(layout, cursors, waiting, row, layout.diagonal[row] - offset[row], offset)
    return 0


cdef inline void place_entries(
    Layout layout, Graph graph, const int* position, int row, Place base, const int* offset
) noexcept nogil:
    cdef int k, column, node = layout.order[row]
    for k in range(graph.start[node], graph.start[node + 1]):
        column = position[graph.neighbor[k]]
        if column > row:
            layout.entry_place[layout.entry_count] = base + offset[column]
            layout.entry_edge[layout.entry_count] = k
            layout.entry_count += 1


cdef inline void place_targets(
    Layout layout, Cursor* cursors, int* waiting, int row, Place base, const int* offset
) noexcept nogil:
    cdef int k, following, source = waiting[row]
    cdef Cursor* cursor
    while source != NONE:
        cursor = cursors + source
        following = cursor.next
        for k in range(cursor.entry, layout.start[source + 1]):
            cursor.target[0] = base + offset[layout.columns[k]]
            cursor.target += 1
        advance(layout, cursors, waiting, source)
        source = following


cdef inline void advance(Layout layout, Cursor* cursors, int* waiting, int source) noexcept nogil:
    cdef Cursor* cursor = cursors + source
    cursor.entry += 1
    if cursor.entry < layout.start[source + 1]:
        cursor.next = waiting[layout.columns[cursor.entry]]
        waiting[layout.columns[cursor.entry]] = source
