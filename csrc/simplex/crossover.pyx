"""From an interior solution to a basis, by Megiddo's pushes.

The point is first made exactly complementary, which perturbs the program slightly. Pushes keep it optimal
for that perturbed program; the simplex method then mends what the perturbation spoiled.
"""

from libc.math cimport INFINITY, fabs

from convexdet._core.base.status cimport LIMIT, RUNNING
from convexdet._core.linalg.select cimport kth_smallest
from convexdet._core.linalg.simd cimport larger, smaller
from convexdet._core.linalg.vectors cimport copy, scale
from convexdet._core.simplex.ratio cimport choose_entering, choose_leaving
from convexdet._core.simplex.vector cimport at
from convexdet._core.simplex.vertex cimport add_multiple, gain, resting_place

# The first basis takes only safe pivots: whatever it leaves out, a push can bring in.
cdef double START_PIVOT = 1e-4
cdef double PUSH_PIVOT = 1e-6  # smaller entries do not block a push; the simplex method mends the damage
cdef double LOST_PIVOT = 1e-11  # while pushing, a basis with a smaller pivot is singular
# Where there is a choice, row variables make the first basis sparse, and with it the edges of the pushes.
cdef double ROW_PREFERENCE = 1e3

cdef enum:
    POLL_INTERVAL = 64  # pushes between looks at the clock


cdef Status push_to_vertex(Vertex v, Monitor monitor) except RAISED nogil:
    """Turn ``v.value`` and ``v.dual`` into a basis, with every nonbasic variable at its resting place."""
    cdef Py_ssize_t j, pushes = 0
    make_complementary(v, v.ratio)
    scale(v.size - v.columns, ROW_PREFERENCE, v.ratio + v.columns)
    choose_basis(v, v.ratio, v.drop)
    factor(v, START_PIVOT)
    for j in range(v.size):
        if v.basis.is_basic[j] and v.dual[j] != 0.0:
            pushes += 1
            if pushes % POLL_INTERVAL == 0 and monitor.poll():
                return LIMIT
            push_dual(v, j)
    for j in range(v.size):
        if not v.basis.is_basic[j] and v.lower[j] < v.value[j] < v.upper[j]:
            pushes += 1
            if pushes % POLL_INTERVAL == 0 and monitor.poll():
                return LIMIT
            push_primal(v, j)
    return RUNNING


cdef void make_complementary(Vertex v, double* distance) noexcept nogil:
    """Zero the smaller of each variable's reduced cost and its distance from the bound that this prices."""
    cdef Py_ssize_t j
    cdef double bound
    for j in range(v.size):
        v.value[j] = smaller(larger(v.value[j], v.lower[j]), v.upper[j])
        bound = v.lower[j] if v.dual[j] > 0.0 else v.upper[j]
        if fabs(v.value[j] - bound) <= fabs(v.dual[j]):
            v.value[j] = bound
        else:
            v.dual[j] = 0.0
        distance[j] = smaller(v.value[j] - v.lower[j], v.upper[j] - v.value[j])


cdef void choose_basis(Vertex v, const double* distance, double* scratch) noexcept nogil:
    """Flag the variables that lie deepest between their bounds, at most one for each row."""
    cdef Py_ssize_t j, places = v.size - v.columns
    cdef double least = INFINITY
    if places > 0:
        copy(v.size, distance, scratch)
        least = kth_smallest(v.size, scratch, v.columns)
    for j in range(v.size):
        v.basis.is_basic[j] = distance[j] > least
        places -= v.basis.is_basic[j]
    for j in range(v.size - 1, -1, -1):
        if places > 0 and distance[j] == least and least > 0.0:
            v.basis.is_basic[j] = True
            places -= 1


cdef int push_dual(Vertex v, Py_ssize_t leaving) except -1 nogil:
    """Bring a basic variable's reduced cost to zero, or exchange it for one that gets there first."""
    cdef Py_ssize_t j, k
    cdef double sign = -1.0 if v.dual[leaving] > 0.0 else 1.0
    v.basis.row(leaving, &v.row)
    cdef Py_ssize_t entering = choose_entering(v, sign, 0.0, PUSH_PIVOT)
    if entering >= 0 and sign * v.dual[entering] / v.row.value[entering] < fabs(v.dual[leaving]):
        v.pivot_duals(entering, leaving)
        exchange(v, entering, leaving, v.row.value[entering])
    else:
        add_multiple(v.dual[leaving], &v.row, v.dual)
        v.dual[leaving] = 0.0
    for k in range(v.row.count):
        j = at(v.row.index, k)
        v.dual[j] = 0.0 if gain(v.dual[j], v.value[j], v.lower[j], v.upper[j]) > 0.0 else v.dual[j]
    return 0


cdef int push_primal(Vertex v, Py_ssize_t entering) except -1 nogil:
    """Bring a nonbasic variable to a bound, or exchange it for a basic one that gets there first."""
    cdef Py_ssize_t j, k
    cdef double target = resting_place(v.value[entering], v.lower[entering], v.upper[entering])
    cdef double pivot, step = target - v.value[entering]
    v.basis.column(entering, &v.column)
    cdef Py_ssize_t leaving = choose_leaving(v, 1.0 if step > 0.0 else -1.0, fabs(step), PUSH_PIVOT)
    if leaving < 0:
        v.move(entering, step)
        v.value[entering] = target
    else:
        pivot = v.column.value[leaving]
        target = v.upper[leaving] if step * pivot > 0.0 else v.lower[leaving]
        v.move(entering, (target - v.value[leaving]) / pivot)
        v.value[leaving] = target
        exchange(v, entering, leaving, pivot)
    for k in range(v.column.count):
        j = at(v.column.index, k)
        v.value[j] = smaller(larger(v.value[j], v.lower[j]), v.upper[j])
    return 0


cdef int exchange(Vertex v, Py_ssize_t entering, Py_ssize_t leaving, double pivot) except -1 nogil:
    if v.basis.exchange(entering, leaving, pivot):
        factor(v, LOST_PIVOT)
    return 0


cdef int factor(Vertex v, double least_pivot) except -1 nogil:
    v.factorizations += 1
    v.basis.factor(least_pivot)
    return 0
