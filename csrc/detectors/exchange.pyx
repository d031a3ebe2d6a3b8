"""The rounds of the exchange method, whose game `detection.set_exchange` states.

A move puts the mass 1 / |extra| on its outcome, for each of its ceilings. The 2 m *limits* of an outcome are
the least entries that the ceilings allow in its column of T, and then the negatives of the greatest.
"""

cimport cython
from libc.math cimport fabs
from libc.string cimport memcpy

from convexdet._core.base.arrays cimport array_data, read_doubles, write_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport NUMERICAL, OPTIMAL, RAISED, Status
from convexdet._core.linalg.blas cimport gemv_transposed
from convexdet._core.linalg.matrix cimport (
    DenseMatrix,
    Lines,
    SparseMatrix,
    allocate_sparse,
    sparse_copy,
    transpose_lines,
)
from convexdet._core.linalg.select cimport kth_smallest
from convexdet._core.linalg.simd cimport Source, Target, vectorized
from convexdet._core.linalg.vectors cimport axpy, clear, copy, fill, minimum
from convexdet._core.model.program cimport BASIC, Program, Solution, new_program, new_solution
from convexdet._core.simplex.solver cimport Simplex

cdef double OVERDRAWN = 1e-11  # by which the ceilings may miss leaving a column, as a probability
cdef int MOST_ROUNDS = 200
cdef Py_ssize_t ROWS_PER_NEWCOMER = 2


cdef struct Ceiling:
    Py_ssize_t decision
    double usual, extra
    Py_ssize_t first_row, rows
    const double* functions
    const double* upper


@cython.final
cdef class Exchange:
    """A *fault* of kind i < m is a crossing of entry i's limits. Kinds m and m + 1 are either side's sum."""

    cdef Arena memory
    cdef Py_ssize_t m, n, count, fixed, places, oldest, found
    cdef Ceiling* ceilings
    cdef Program program
    cdef Simplex simplex
    cdef Solution solution
    cdef Py_ssize_t* moves  # 1 + m entries for each place
    cdef double* limit  # 2 m by n
    cdef double* setter  # for each of those: the number of the ceiling that sets it, or -1
    cdef double* line  # workspace
    cdef Py_ssize_t* faults  # kind times n, plus outcome
    cdef double* margins  # of the faults, with as much workspace after them

    cdef Status run(self, Monitor monitor) except RAISED nogil:
        cdef Py_ssize_t kind
        for _ in range(MOST_ROUNDS):
            self.write_moves()
            if self.simplex.solve(self.solution, monitor) != OPTIMAL:
                return self.solution.status
            self.find_limits()
            self.found = 0
            for kind in range(self.m + 2):
                self.find_faults(kind)
            if self.found == 0:
                return OPTIMAL
            self.admit_worst()
        return NUMERICAL

    cdef void write_moves(self) noexcept nogil:
        """The columns in the basis come out as they were, so its factors still serve."""
        cdef Lines* columns = &(<SparseMatrix>self.program.A).by_column
        cdef Py_ssize_t place, c, r, end = columns.start[self.fixed]
        cdef const Py_ssize_t* move
        cdef const Ceiling* ceiling
        cdef double usual, mass
        for place in range(self.places):
            move, usual = self.moves + place * (1 + self.m), 0.0
            clear(self.m, self.line)
            for c in move[1:1 + self.m]:
                if c < 0:
                    continue
                ceiling, mass = &self.ceilings[c], 1.0 / fabs(self.ceilings[c].extra)
                usual += mass * ceiling.usual
                self.line[ceiling.decision] += mass * ceiling.extra
                for r in range(ceiling.rows):
                    columns.index[end] = ceiling.first_row + r
                    columns.value[end] = mass * ceiling.functions[r * self.n + move[0]]
                    end += columns.value[end] != 0.0
            columns.start[self.fixed + place + 1] = end
            self.program.cost[self.fixed + place] = -usual - minimum(self.m, self.line)
        (<SparseMatrix>self.program.A).nonzeros = end
        transpose_lines(columns, &(<SparseMatrix>self.program.A).by_row)

    cdef void find_limits(self) noexcept nogil:
        cdef Py_ssize_t c, first, m = self.m, n = self.n
        cdef const double* y = self.solution.dual + self.program.columns
        cdef Ceiling ceiling
        cdef double mass
        clear(m * n, self.limit)
        fill(m * n, -1.0, self.limit + m * n)
        fill(2 * m * n, -1.0, self.setter)
        for c in range(self.count):
            ceiling, mass = self.ceilings[c], 1.0 / fabs(self.ceilings[c].extra)
            fill(n, mass * ceiling.usual, self.line)
            gemv_transposed(ceiling.rows, n, mass, ceiling.functions, n, y + ceiling.first_row, self.line)
            first = (ceiling.decision + m * (ceiling.extra > 0.0)) * n
            tighten(n, self.line, ceiling.upper, c, self.limit + first, self.setter + first)

    cdef void find_faults(self, Py_ssize_t kind) noexcept nogil:
        """Neighbours are usually alike, so an overdrawn run gives its peak and a point on each slope."""
        cdef Py_ssize_t i, k, peak = 0, first = 0, m = self.m, n = self.n
        cdef double* overdraft = self.line
        fill(n, 0.0 if kind < m else -1.0 if kind == m else 1.0, overdraft)
        for i in range(2 * m):
            if involves(kind, i, m):
                axpy(n, 1.0, self.limit + i * n, overdraft)
        for k in range(n + 1):
            if k < n and overdraft[k] > OVERDRAWN:
                peak = k if overdraft[k] > overdraft[peak] else peak
                continue
            if first < k:
                self.note(kind, peak)
            if first < peak:
                self.note(kind, (first + peak) // 2)
            if peak + 1 < k:
                self.note(kind, (peak + k) // 2)
            first = peak = k + 1

    cdef void note(self, Py_ssize_t kind, Py_ssize_t k) noexcept nogil:
        self.faults[self.found], self.margins[self.found] = kind * self.n + k, -self.line[k]
        self.found += 1

    cdef void admit_worst(self) noexcept nogil:
        cdef Py_ssize_t f, room = self.program.rows // ROWS_PER_NEWCOMER
        copy(self.found, self.margins, self.margins + self.found)
        cdef double cut = kth_smallest(self.found, self.margins + self.found, min(room, self.found) - 1)
        for f in range(self.found):
            if self.margins[f] <= cut and room > 0:
                self.admit(self.faults[f] // self.n, self.faults[f] % self.n)
                room -= 1

    cdef void admit(self, Py_ssize_t kind, Py_ssize_t outcome) noexcept nogil:
        """A fault's move takes the place of the oldest that is neither in the basis nor free."""
        cdef Py_ssize_t i, j = self.fixed + self.oldest, used = 0, m = self.m
        while self.solution.state[j] == BASIC or self.program.lower[j] < 0.0:
            j = self.fixed + (j - self.fixed + 1) % self.places
        cdef Py_ssize_t* move = self.moves + (j - self.fixed) * (1 + m)
        move[0], self.oldest = outcome, (j - self.fixed + 1) % self.places
        for i in range(2 * m):
            if involves(kind, i, m):
                used += 1
                move[used] = <Py_ssize_t>self.setter[i * self.n + outcome]
        for i in range(used, m):
            move[1 + i] = -1


def exchange_moves(Program game not None, ceilings, moves, Py_ssize_t free, limits, Monitor monitor not None):
    """Solve the game with the moves as further columns. Updates them, and fills in the limits."""
    cdef Exchange self = Exchange.__new__(Exchange)
    cdef Arena memory = Arena.__new__(Arena)
    cdef Py_ssize_t c, m, n, rows, longest = 0
    _, m, n = limits.shape
    self.memory, self.m, self.n = memory, m, n
    self.count, self.fixed, self.places = len(ceilings), game.columns, len(moves)
    self.ceilings = <Ceiling*>memory.allocate(self.count, sizeof(Ceiling))
    for c, (decision, usual, extra, first_row, functions, upper) in enumerate(ceilings):
        rows, longest = len(functions), max(longest, len(functions))
        self.ceilings[c] = Ceiling(
            decision, usual, extra, first_row, rows, read_doubles(functions, rows * n), read_doubles(upper, n)
        )
    self.moves = <Py_ssize_t*>array_data(moves, "ilq", sizeof(Py_ssize_t), self.places * (1 + m), True)
    while self.moves[self.oldest * (1 + m)] >= 0:
        self.oldest += 1
    self.limit, self.setter = write_doubles(limits, 2 * m * n), memory.doubles(2 * m * n)
    self.faults, self.margins = memory.indices((m + 2) * n), memory.doubles(2 * (m + 2) * n)
    self.line, self.program = memory.doubles(max(m, n)), with_places(game, self.places, m * longest)
    clear(self.places - free, self.program.lower + self.fixed + free)
    self.simplex, self.solution = Simplex(self.program), new_solution(self.program)
    self.simplex.optimality_tol, self.simplex.feasibility_tol = 0.1 * OVERDRAWN, 10 * OVERDRAWN
    with nogil:
        self.solution.status = self.run(monitor)
    return self.solution


cdef Program with_places(Program game, Py_ssize_t places, Py_ssize_t length):
    """The game's program, with room for this many more free columns of this length."""
    cdef Py_ssize_t fixed = game.columns
    cdef SparseMatrix given = sparse_copy(game.A) if isinstance(game.A, DenseMatrix) else game.A
    cdef SparseMatrix A = allocate_sparse(game.rows, fixed + places, given.nonzeros + places * length)
    cdef Program program = new_program(A)
    memcpy(A.by_column.start, given.by_column.start, (fixed + 1) * sizeof(int))
    memcpy(A.by_column.index, given.by_column.index, given.nonzeros * sizeof(int))
    copy(given.nonzeros, given.by_column.value, A.by_column.value)
    copy(fixed, game.cost, program.cost)
    copy(fixed, game.lower, program.lower)
    copy(fixed, game.upper, program.upper)
    copy(game.rows, game.lower + fixed, program.lower + fixed + places)
    copy(game.rows, game.upper + fixed, program.upper + fixed + places)
    return program


cdef inline bint involves(Py_ssize_t kind, Py_ssize_t limit, Py_ssize_t m) noexcept nogil:
    return (limit == kind or limit == kind + m) if kind < m else (limit < m) == (kind == m)


cdef vectorized tighten(
    Py_ssize_t n, Source line, Source upper, double ceiling, Target limit, Target setter
) noexcept nogil:
    cdef Py_ssize_t k
    cdef bint is_tighter
    for k in range(n):
        is_tighter = (line[k] > limit[k]) & (upper[k] != 0.0)
        limit[k], setter[k] = line[k] if is_tighter else limit[k], ceiling if is_tighter else setter[k]
