cimport cython
from libc.stdint cimport int64_t, uint64_t

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.model.program cimport Program
from convexdet._core.simplex.basis cimport Basis
from convexdet._core.simplex.vector cimport Vector

cdef enum:
    # A bound beyond this is stood on only when the objective leads there: it would cost the other values
    # of a scaled program their accuracy.
    FAR = 1000000


# A point at which the dual ratio test passes a variable, and what its flip takes from the slope.
cdef struct Breakpoint:
    double ratio
    double drop
    Py_ssize_t variable


@cython.final
cdef class Vertex:
    cdef Arena memory
    cdef Program program
    cdef Basis basis
    cdef Py_ssize_t columns, size, length  # variables from size to length are padding, fixed at zero
    # The program's costs and bounds, as perturbed and shifted.
    cdef double* cost
    cdef double* lower
    cdef double* upper
    cdef bint costs_moved, bounds_moved
    cdef double* value
    cdef double* dual
    cdef double primal_tol, dual_tol
    cdef double primal_noise, dual_noise  # what the last refinement could not remove
    cdef double perturbation
    # Pricing: a squared edge length and a key for each variable.
    cdef double* weight
    cdef int64_t* key
    cdef int64_t* block_key  # the largest in each block of keys, or STALE
    cdef bint has_dual_edges
    cdef Vector column, row, flips, response
    cdef double* ratio
    cdef double* drop
    cdef Breakpoint* breakpoints
    cdef uint64_t* marks
    cdef double last_ratio  # the length of the last long dual step
    cdef Py_ssize_t pivots, max_pivots, max_kernel, stalls, setbacks, repairs, factorizations
    cdef double max_work, reviewed_work
    cdef uint64_t seed

    cdef void read_costs(self) noexcept nogil
    cdef void read_bounds(self) noexcept nogil
    cdef void rest_nonbasic(self) noexcept nogil
    cdef int factor(self) except -1 nogil
    cdef int refactor(self, bint lenient) except -1 nogil
    cdef void compute_values(self) noexcept nogil
    cdef void compute_duals(self) noexcept nogil
    cdef void refine(self, bint lenient) noexcept nogil
    cdef double primal_infeasibility(self) noexcept nogil
    cdef double dual_infeasibility(self) noexcept nogil
    cdef void rekeyed(self, Py_ssize_t count, const int* index) noexcept nogil
    cdef Py_ssize_t best_candidate(self) noexcept nogil
    cdef Status begin_pivot(self, Monitor monitor) except RAISED nogil
    cdef double least_pivot(self, const Vector* entries, bint last_resort) noexcept nogil
    cdef double pivot_error(self, Py_ssize_t entering, Py_ssize_t leaving) noexcept nogil
    cdef double rounding_of(self, const double* y, const double* x) noexcept nogil
    cdef void move(self, Py_ssize_t entering, double step) noexcept nogil
    cdef void pivot_duals(self, Py_ssize_t entering, Py_ssize_t leaving) noexcept nogil
    cdef void update_devex(self, const Vector* entries, Py_ssize_t old, Py_ssize_t new) noexcept nogil
    cdef bint is_stalled(self, bint degenerate) noexcept nogil
    cdef double nudge(self, double size) noexcept nogil


cdef Vertex new_vertex(Program program)
cdef void add_multiple(double factor, const Vector* vector, double* target) noexcept nogil


cdef inline double room(double direction, double value, double lower, double upper) noexcept nogil:
    """How far a variable can go in the direction of this sign."""
    return upper - value if direction > 0.0 else value - lower


cdef inline void widen_bounds(Vertex v, Py_ssize_t j) noexcept nogil:
    """Let a variable be twice as far out of its bounds as it is."""
    v.lower[j] = min(v.lower[j], 2.0 * v.value[j] - v.lower[j])
    v.upper[j] = max(v.upper[j], 2.0 * v.value[j] - v.upper[j])


cdef inline void shift_cost(Vertex v, Py_ssize_t j, double dual) noexcept nogil:
    """Give a nonbasic variable this reduced cost."""
    v.cost[j] += dual - v.dual[j]
    v.dual[j], v.costs_moved = dual, True


cdef inline double resting_place(double near, double lower, double upper) noexcept nogil:
    """The bound nearest to ``near``, or zero if both are far."""
    cdef double otherwise = upper if upper < FAR else 0.0
    return lower if (lower > -FAR) & ((upper >= FAR) | (near - lower <= upper - near)) else otherwise


cdef inline double gain(double dual, double value, double lower, double upper) noexcept nogil:
    """The rate at which a move of a nonbasic variable can lower the objective."""
    return abs(dual) if room(-dual, value, lower, upper) > 0.0 else 0.0


cdef inline bint is_doubtful(Vertex v, double pivot_error) noexcept nogil:
    """Whether a pivot's two computations differ by so much that the updated factors should be renewed."""
    return v.basis.updates > 0 and not pivot_error < 1e-8


cdef inline bint is_rounding(double pivot_error) noexcept nogil:
    """Whether, by fresh factors, they differ by so much that the entry is no more than noise."""
    return not pivot_error < 1e-2
