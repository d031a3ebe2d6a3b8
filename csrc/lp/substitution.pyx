"""A dense program without its equations: each is solved for one column, which takes the place of its row.

Every later product is then shorter by those columns, and the rows are no longer correlated. The equations'
right-hand sides go into one fixed column, the last, so that no limit has to move.
"""

cimport cython

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.status cimport INFEASIBLE, UNBOUNDED
from convexdet._core.linalg.blas cimport gemv, gemv_transposed
from convexdet._core.linalg.matrix cimport DenseMatrix, new_dense
from convexdet._core.linalg.vectors cimport copy, max_abs
from convexdet._core.lp.balance cimport exponent_of, two_to_the
from convexdet._core.model.program cimport AT_LOWER, Solution, new_program, new_solution
from convexdet._core.simplex.inversion cimport Tableau, invert

cdef double LEAST_PIVOT = 1e-5  # in a balanced matrix; equations that are nearer to dependence stay
# Fewer equations, or fewer for each column, do not repay their elimination.
cdef Py_ssize_t LEAST_EQUATIONS = 12
cdef double LEAST_SHARE = 0.35


cdef Reduction without_equations(Program program):
    """None if they are few, or nearly dependent."""
    cdef Py_ssize_t v, count = 0
    for v in range(program.columns, program.size):
        count += program.lower[v] == program.upper[v]
    if not max(LEAST_EQUATIONS, LEAST_SHARE * program.columns) <= count <= program.columns:
        return None
    cdef Substitution substitution = Substitution(program, count)
    return None if substitution.reduced is None else substitution


@cython.final
cdef class Substitution(Reduction):
    cdef Arena memory
    cdef Tableau W  # the equations, the other rows, and the costs
    cdef Py_ssize_t equations

    def __init__(self, Program program, Py_ssize_t count):
        cdef Arena memory = Arena.__new__(Arena)
        cdef Py_ssize_t m = program.rows, n = program.columns, rank
        self.memory, self.original, self.equations = memory, program, count
        self.W = Tableau(
            memory.doubles((m + 1) * n), m + 1, n, memory.ints(m), memory.ints(count), memory.doubles(n)
        )
        self.origin = memory.ints(program.size + 1)
        cdef Arena scratch = Arena.__new__(Arena)
        with nogil:
            self.load()
            rank = invert(self.W, count, LEAST_PIVOT, scratch.doubles(count * (m + 1)))
        if rank == count:
            self.reduced = new_program(new_dense(m, n - count + 1))
            self.relabel()
            self.fill_reduced(scratch.doubles(n), scratch.doubles(m + 1))

    cdef void load(self) noexcept nogil:
        cdef Py_ssize_t i, line, n = self.W.width, equations = 0, others = self.equations
        for i in range(self.original.rows):
            if self.original.lower[n + i] == self.original.upper[n + i]:
                line, equations = equations, equations + 1
            else:
                line, others = others, others + 1
            self.W.label[line] = n + i
            copy(n, (<DenseMatrix>self.original.A).entries + i * n, self.W.entries + line * n)
        copy(n, self.original.cost, self.W.entries + self.original.rows * n)

    cdef void relabel(self) noexcept:
        """The fixed column stands for the first equation's row, which is nonbasic as it is."""
        cdef Py_ssize_t i, j, v, kept = 0
        for j in range(self.W.width):
            self.origin[kept] = j
            kept += self.W.is_open[j] != 0.0
        self.origin[kept] = self.W.label[0]
        for i in range(self.reduced.rows):
            self.origin[kept + 1 + i] = self.W.pivot[i] if i < self.equations else self.W.label[i]
        for v in range(self.reduced.size):
            self.reduced.lower[v] = self.original.lower[self.origin[v]]
            self.reduced.upper[v] = self.original.upper[self.origin[v]]

    cdef int fill_reduced(self, double* right_side, double* level) except -1:
        """A line gives W[:, N] x[N] - W[:, P] b: the negative of a solved column, a row, or the objective."""
        cdef Py_ssize_t i, j, m = self.reduced.rows, n = self.W.width, last = self.reduced.columns - 1
        cdef double* entries = (<DenseMatrix>self.reduced.A).entries
        cdef double* target
        cdef double sign
        for i in range(self.equations):
            right_side[self.W.pivot[i]] = self.original.lower[self.W.label[i]]
        gemv(m + 1, n, -1.0, self.W.entries, n, right_side, level)
        cdef double size = two_to_the(exponent_of(max(max_abs(m, level), 1.0)))
        self.reduced.lower[last] = self.reduced.upper[last] = size
        for i in range(m + 1):
            sign = -1.0 if i < self.equations else 1.0
            target = entries + i * (last + 1) if i < m else self.reduced.cost
            for j in range(last):
                target[j] = sign * self.W.entries[i * n + self.origin[j]]
            target[last] = sign * level[i] / size if i < m else 0.0
        cdef double* constant = self.memory.doubles(self.original.size)
        for i in range(self.equations):
            constant[self.W.pivot[i]] = -self.original.cost[self.W.pivot[i]] * level[i]
        self.constant, self.reduced.offset = constant, self.original.offset + level[m]
        return 0

    cpdef Solution restore(self, Solution reduced_solution):
        cdef Solution part = reduced_solution, whole = new_solution(self.original)
        cdef Py_ssize_t i, v
        whole.status, whole.has_basis = part.status, part.has_basis
        if part.status == UNBOUNDED:
            self.reduced.A.multiply(part.ray, part.ray + part.columns)
        for v in range(part.size):
            whole.value[self.origin[v]], whole.dual[self.origin[v]] = part.value[v], part.dual[v]
            whole.state[self.origin[v]], whole.ray[self.origin[v]] = part.state[v], part.ray[v]
        for i in range(self.equations):
            whole.state[self.W.label[i]] = AT_LOWER
        self.price_equations(part.dual + part.columns, -1.0, whole.dual)
        if part.status == INFEASIBLE:
            self.price_equations(part.ray + part.columns, 0.0, whole.ray)
        return whole

    cdef int price_equations(self, const double* y, double cost_weight, double* whole) except -1:
        """Their multipliers: the derivative, in b, of the objective less y times the reduced rows."""
        cdef Arena scratch = Arena.__new__(Arena)
        cdef Py_ssize_t i, m = self.reduced.rows, n = self.W.width
        cdef double* weight = scratch.doubles(m + 1)
        cdef double* slope = scratch.doubles(n)
        for i in range(m):
            weight[i] = -y[i] if i < self.equations else y[i]
        weight[m] = cost_weight
        gemv_transposed(m + 1, n, 1.0, self.W.entries, n, weight, slope)
        for i in range(self.equations):
            whole[self.W.label[i]] = slope[self.W.pivot[i]]
        return 0
