"""A linear program in its natural units. All are powers of two, so the scaled program is the same one.

After the matrix is balanced, each block of variables that it connects is an independent program, and gets
units of its own in which its limits and its costs are near one.
"""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt

from convexdet._core.linalg.vectors cimport clear, fill
from convexdet._core.lp.balance cimport balanced_matrix, exponent_of, label_components, power_of_two
from convexdet._core.model.program cimport new_program

# Votes on the size of a solution. Bounds are often loose, and from STAND_IN up they often mean "none".
cdef double ROW_VOTE = 1.0, BOUND_VOTE = 1e-3, STAND_IN_VOTE = 1e-12, STAND_IN = 1e15
cdef double MOST_BITS_BELOW = 30.0  # no unit lies farther under the largest cost, or limit that excludes zero
# Entries that are small by nature (a kernel's tails) make geometric means tear limits and costs apart. It
# has happened if their mean distance from one another grows by this much.
cdef double TORN_BITS = 8.0


@cython.final
cdef class Scaling:
    cdef int balance(self, bint geometric) except -1:
        self.geometric = geometric
        self.scaled = new_program(balanced_matrix(self.original.A, geometric, self.unit, self.work))
        self.rescale_vectors()
        return 0

    cdef double spread(self) noexcept nogil:
        """By how many bits, on average, the scaling has moved the costs and the row limits apart."""
        cdef Py_ssize_t n = self.original.columns, m = self.original.rows
        return max(
            deviation(n, self.scaled.cost) - deviation(n, self.original.cost),
            deviation(m, self.scaled.lower + n) - deviation(m, self.original.lower + n),
            deviation(m, self.scaled.upper + n) - deviation(m, self.original.upper + n),
        )

    cdef void rescale_vectors(self) noexcept nogil:
        """Choose each block's units for the original's present costs and limits, and scale those."""
        cdef Py_ssize_t j, n = self.original.columns, size = self.original.size
        cdef Votes votes = start_votes(self.blocks, self.work)
        cdef double lower, upper, weight
        for j in range(size):
            lower, upper = self.original.lower[j], self.original.upper[j]
            weight = BOUND_VOTE if j < n else ROW_VOTE
            if lower != 0.0 and lower > -INFINITY:
                vote(&votes, self.block[j], lower / self.unit[j], weight if lower > -STAND_IN else STAND_IN_VOTE, lower > 0.0)
            if upper != 0.0 and upper < INFINITY:
                vote(&votes, self.block[j], upper / self.unit[j], weight if upper < STAND_IN else STAND_IN_VOTE, upper < 0.0)
        count_votes(&votes, self.blocks)
        for j in range(size):
            self.unit[j] *= votes.result[self.block[j]]
            self.scaled.lower[j] = self.original.lower[j] / self.unit[j]
            self.scaled.upper[j] = self.original.upper[j] / self.unit[j]
        votes = start_votes(self.blocks, self.work)
        for j in range(n):
            self.shown_cost[j] = self.original.cost[j] * self.unit[j]
            if self.shown_cost[j] != 0.0:
                vote(&votes, self.block[j], self.shown_cost[j], 1.0, True)
        count_votes(&votes, self.blocks)
        for j in range(size):
            self.worth[j] = votes.result[self.block[j]]
        for j in range(n):
            self.scaled.cost[j] = self.shown_cost[j] / self.worth[j]

    cdef void unscale(self, Solution solution) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(solution.size):
            solution.value[j] *= self.unit[j]
            solution.dual[j] *= self.worth[j] / self.unit[j]
            solution.ray[j] *= self.unit[j] if j < solution.columns else 1.0 / self.unit[j]


cdef Scaling new_scaling(Program program, bint geometric):
    cdef Scaling scaling = Scaling.__new__(Scaling)
    cdef Arena memory = Arena.__new__(Arena)
    scaling.memory, scaling.original = memory, program
    scaling.unit, scaling.worth = memory.doubles(program.size), memory.doubles(program.size)
    scaling.shown_cost, scaling.work = memory.doubles(program.columns), memory.doubles(4 * program.size)
    scaling.block = memory.ints(program.size)
    scaling.blocks = label_components(program.A, scaling.block)
    scaling.balance(geometric)
    if geometric and scaling.spread() > TORN_BITS:
        scaling.balance(False)
    return scaling


cdef struct Votes:  # for each block: a weighted mean of exponents, and the largest that binds
    double* result
    double* weight
    double* largest


cdef inline Votes start_votes(Py_ssize_t blocks, double* work) noexcept nogil:
    clear(2 * blocks, work)
    fill(blocks, -INFINITY, work + 2 * blocks)
    return Votes(work, work + blocks, work + 2 * blocks)


cdef inline void vote(Votes* votes, Py_ssize_t block, double size, double weight, bint binds) noexcept nogil:
    cdef double exponent = exponent_of(size)
    votes.result[block] += weight * exponent
    votes.weight[block] += weight
    if binds:
        votes.largest[block] = max(votes.largest[block], exponent)


cdef inline void count_votes(Votes* votes, Py_ssize_t blocks) noexcept nogil:
    cdef Py_ssize_t k
    cdef double mean
    for k in range(blocks):
        mean = votes.result[k] / votes.weight[k] if votes.weight[k] else 0.0
        votes.result[k] = power_of_two(max(mean, votes.largest[k] - MOST_BITS_BELOW))


cdef double deviation(Py_ssize_t size, const double* x) noexcept nogil:
    """The standard deviation of the exponents of the finite nonzeros."""
    cdef Py_ssize_t j
    cdef double count = 0.0, sums = 0.0, squares = 0.0, exponent
    for j in range(size):
        if 0.0 < fabs(x[j]) < INFINITY:
            exponent = exponent_of(x[j])
            count, sums, squares = count + 1.0, sums + exponent, squares + exponent * exponent
    return sqrt(max(squares * count - sums * sums, 0.0)) / max(count, 1.0)
