"""A linear program in its natural units. All are powers of two, so the scaled program is the same one.

After the matrix is balanced, each block of variables that it connects is an independent program, and gets
units of its own in which its limits and its costs are near one.
"""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt

from convexdet._core.base.status cimport OPTIMAL
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport clear, copy, dot, fill, maximum, multiply_entries, total
from convexdet._core.lp.balance cimport balanced_matrix, exponent_of, label_components, two_to_the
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
        """By how many bits, on average, the scaling has moved the costs or the row limits apart.

        Any that it has drawn together count against that: they show that the caller's units were arbitrary.
        """
        cdef Spread after = spread_of(self.scaled, self.work), before
        if max(after.costs, after.lower, after.upper) <= TORN_BITS:
            return 0.0
        before = spread_of(self.original, self.work)
        after = Spread(after.costs - before.costs, after.lower - before.lower, after.upper - before.upper)
        return max(after.costs, after.lower, after.upper) + min(after.costs, after.lower, after.upper, 0.0)

    cdef void rescale_vectors(self) noexcept nogil:
        """Choose each block's units for the original's present costs and limits, and scale those."""
        cdef Py_ssize_t n = self.original.columns, m = self.original.rows, size = n + m
        cdef const double* lower = self.original.lower
        cdef const double* upper = self.original.upper
        cdef Votes votes = Votes(self.work, self.work + size, self.work + 2 * size)
        vote_on_limits(n, lower, upper, self.unit, BOUND_VOTE, votes.exponent, votes.weight, votes.binding)
        vote_on_limits(
            m, lower + n, upper + n, self.unit + n, ROW_VOTE, votes.exponent + n, votes.weight + n,
            votes.binding + n,
        )
        count_votes(self, votes, size, self.worth)
        apply_units(size, self.worth, lower, upper, self.unit, self.scaled.lower, self.scaled.upper)
        multiply_entries(n, self.original.cost, self.unit, self.shown_cost)
        vote_on_costs(n, self.shown_cost, votes.exponent, votes.weight, votes.binding)
        count_votes(self, votes, n, self.worth)
        divide(n, self.shown_cost, self.worth, self.scaled.cost)

    cdef void unscale(self, Solution solution) noexcept nogil:
        cdef Py_ssize_t n = solution.columns
        unscale_point(solution.size, self.unit, self.worth, solution.value, solution.dual)
        if solution.status != OPTIMAL:
            multiply_entries(n, solution.ray, self.unit, solution.ray)
            divide(solution.rows, solution.ray + n, self.unit + n, self.work)
            copy(solution.rows, self.work, solution.ray + n)


cdef Scaling new_scaling(Program program, bint geometric):
    cdef Scaling scaling = Scaling.__new__(Scaling)
    cdef Arena memory = Arena.__new__(Arena)
    scaling.memory, scaling.original = memory, program
    scaling.unit, scaling.worth = memory.doubles(program.size), memory.doubles(program.size)
    scaling.shown_cost, scaling.work = memory.doubles(program.columns), memory.doubles(4 * program.size)
    scaling.block = memory.ints(program.size)
    scaling.blocks = label_components(program.A, scaling.block)
    scaling.tally = memory.doubles(3 * scaling.blocks)
    scaling.balance(geometric)
    if geometric and scaling.spread() > TORN_BITS:
        scaling.balance(False)
    return scaling


cdef struct Votes:  # for each variable, or each block
    double* exponent  # times its weight
    double* weight
    double* binding  # the largest exponent of a cost, or of a limit that excludes zero


cdef void count_votes(Scaling scaling, Votes votes, Py_ssize_t voters, double* result) noexcept nogil:
    """Give every variable the weighted mean of its block's votes."""
    cdef Py_ssize_t j, k, start = 0, run, blocks = scaling.blocks
    cdef double mean, near
    cdef Votes sums = Votes(scaling.tally, scaling.tally + blocks, scaling.tally + 2 * blocks)
    clear(2 * blocks, sums.exponent)
    fill(blocks, -INFINITY, sums.binding)
    while start < voters:
        k, run = scaling.block[start], voters - start if blocks == 1 else 1
        while start + run < voters and scaling.block[start + run] == k:
            run += 1
        sums.exponent[k] += total(run, votes.exponent + start)
        sums.weight[k] += total(run, votes.weight + start)
        sums.binding[k] = max(sums.binding[k], maximum(run, votes.binding + start))
        start += run
    for k in range(blocks):
        mean = sums.exponent[k] / sums.weight[k] if sums.weight[k] else 0.0
        mean = max(mean, sums.binding[k] - MOST_BITS_BELOW)
        near = two_to_the(mean)  # which reaches only half of the range of doubles
        sums.exponent[k] = near * two_to_the(mean - exponent_of(near))
    for j in range(scaling.original.size):
        result[j] = sums.exponent[scaling.block[j]]


cdef inline double limit_weight(double limit, double weight) noexcept nogil:
    """For an upper limit, or a negated lower one."""
    return 0.0 if (limit == 0.0) | (limit == INFINITY) else weight if limit < STAND_IN else STAND_IN_VOTE


cdef vectorized vote_on_limits(
    Py_ssize_t size, Source lower, Source upper, Source unit, double usual, Target exponent, Target weight,
    Target binding,
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double low, high, low_weight, high_weight
    for j in range(size):
        low, high = exponent_of(lower[j]) - exponent_of(unit[j]), exponent_of(upper[j]) - exponent_of(unit[j])
        low_weight, high_weight = limit_weight(-lower[j], usual), limit_weight(upper[j], usual)
        exponent[j], weight[j] = low_weight * low + high_weight * high, low_weight + high_weight
        binding[j] = low if lower[j] > 0.0 else high if upper[j] < 0.0 else -INFINITY


cdef vectorized vote_on_costs(
    Py_ssize_t size, Source cost, Target exponent, Target weight, Target binding
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(size):
        weight[j] = 1.0 if (cost[j] != 0.0) & (fabs(cost[j]) < INFINITY) else 0.0
        exponent[j] = weight[j] * exponent_of(cost[j])
        binding[j] = exponent_of(cost[j]) if cost[j] != 0.0 else -INFINITY


cdef vectorized apply_units(
    Py_ssize_t size, Source factor, Source lower, Source upper, Target unit, Target new_lower,
    Target new_upper,
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(size):
        unit[j] *= factor[j]
        new_lower[j], new_upper[j] = lower[j] * (1.0 / unit[j]), upper[j] * (1.0 / unit[j])


cdef vectorized divide(Py_ssize_t size, Source x, Source divisor, Target out) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(size):
        out[j] = x[j] / divisor[j]


cdef vectorized unscale_point(
    Py_ssize_t size, Source unit, Source worth, Target value, Target dual
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(size):
        value[j] *= unit[j]
        dual[j] *= worth[j] / unit[j]


cdef struct Spread:  # in bits: of the costs, and of the rows' limits
    double costs, lower, upper


cdef Spread spread_of(Program program, double* work) noexcept nogil:
    cdef Py_ssize_t n = program.columns, m = program.rows
    return Spread(
        deviation(n, program.cost, work), deviation(m, program.lower + n, work),
        deviation(m, program.upper + n, work),
    )


cdef double deviation(Py_ssize_t size, const double* x, double* work) noexcept nogil:
    """The standard deviation of the exponents of the finite nonzeros."""
    cdef Votes votes = Votes(work, work + size, work + 2 * size)
    vote_on_costs(size, x, votes.exponent, votes.weight, votes.binding)
    cdef double count = total(size, votes.weight), sums = total(size, votes.exponent)
    return sqrt(max(dot(size, votes.exponent, votes.exponent) * count - sums * sums, 0.0)) / max(count, 1.0)
