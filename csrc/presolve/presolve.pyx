"""Shrinking a sparse linear program before it is solved, and carrying the answer back.

The rules follow Andersen and Andersen, "Presolving in linear programming" (1995). Each compares a sum with
the size of its own terms, so none depends on the units of a row, a column or the costs. Only the choice of
pivots expects a balanced matrix.
"""

cimport cython
from libc.math cimport INFINITY, isfinite

from convexdet._core.base.status cimport INFEASIBLE, OPTIMAL, UNBOUNDED
from convexdet._core.linalg.matrix cimport SparseMatrix, allocate_sparse, transpose_lines
from convexdet._core.linalg.vectors cimport all_finite, copy, dot, scale, total
from convexdet._core.model.program cimport AT_LOWER, AT_UPPER, AT_ZERO, BASIC, new_program, new_solution
from convexdet._core.presolve.columns cimport reduce_column
from convexdet._core.presolve.dominance cimport Range, remove_dominated
from convexdet._core.presolve.implied cimport remove_implied_rows
from convexdet._core.presolve.parallel_lines cimport remove_parallel
from convexdet._core.presolve.postsolve cimport Point, undo_steps
from convexdet._core.presolve.rows cimport reduce_row
from convexdet._core.presolve.work cimport Entry, Variable, Work, new_work

# A round costs a few passes over the matrix, which pays while it removes this share of the variables.
cdef double WORTHWHILE_SHARE = 0.01
cdef int MOST_ROUNDS = 20
# Searches may visit this many times the matrix, so that no structure makes presolve take quadratic time.
cdef Py_ssize_t EFFORT_PER_ENTRY = 500


cdef class Reduction:
    """A smaller linear program that stands for another."""

    cpdef Solution restore(self, Solution reduced_solution):
        """The original's solution, with its basis or certificate. The caller checks it on the original."""
        raise NotImplementedError


@cython.final
cdef class Presolved(Reduction):
    """A linear program with a ``SparseMatrix``, reduced."""

    def __init__(self, Program program not None):
        cdef Work work = new_work(program)
        cdef Py_ssize_t budget = EFFORT_PER_ENTRY * ((<SparseMatrix>program.A).nonzeros + program.size)
        with nogil:
            reduce_program(work, budget)
        self.original, self.reduced, self.history = program, program, work.history
        if work.reductions == 0 and work.proof == NULL:
            return
        self.origin = work.history.ints(program.size)
        cdef Program reduced = remaining_program(work, self.origin)
        reduced.offset, self.constant = program.offset + total(program.size, work.constant), work.constant
        if is_representable(reduced):
            self.reduced, self.last_step, self.proof = reduced, work.last_step, work.proof
            self.has_ray = work.has_ray

    cpdef Solution restore(self, Solution reduced_solution):
        if self.reduced is self.original:
            return reduced_solution
        cdef Solution solution = new_solution(self.original)
        solution.status = reduced_solution.status if self.proof == NULL else INFEASIBLE
        if self.has_ray and solution.status == OPTIMAL:
            solution.status = UNBOUNDED
        if solution.status == INFEASIBLE or solution.status == UNBOUNDED:
            restore_certificate(self, reduced_solution, solution)
        if solution.status != INFEASIBLE:
            with nogil:
                restore_point(self, reduced_solution, solution)
        return solution


cdef int reduce_program(Work work, Py_ssize_t budget) except -1 nogil:
    cdef Range* ranges = <Range*>work.memory.allocate(work.size - work.columns, sizeof(Range))
    cdef Py_ssize_t before, worthwhile = <Py_ssize_t>(WORTHWHILE_SHARE * work.size)
    cdef int _, parallel_searches = 0
    for _ in range(MOST_ROUNDS):
        before = work.reductions
        sweep(work, work.columns, work.size, budget)
        if work.proof == NULL:
            remove_dominated(work, ranges)
        sweep(work, 0, work.columns, budget)
        # Multiples are sought once the cheap rules have run, and once more when those have run dry.
        if parallel_searches == 0 or (parallel_searches == 1 and work.reductions - before <= worthwhile):
            remove_parallel(work, work.columns, work.size)
            remove_parallel(work, 0, work.columns)
            if parallel_searches == 0 and work.proof == NULL:
                remove_implied_rows(work)
            parallel_searches += 1
        if work.proof != NULL or work.reductions - before <= worthwhile:
            break
    return settle_urgent(work, budget)


cdef inline int reduce_variable(Work work, int v, Py_ssize_t budget) except -1 nogil:
    if work.variables[v].removed or work.proof != NULL or work.effort > budget:
        return 0
    work.variables[v].changed = False
    return reduce_column(work, v) if v < work.columns else reduce_row(work, v)


cdef int settle_urgent(Work work, Py_ssize_t budget) except -1 nogil:
    """Follow a chain of fixed columns and short rows to its end, in whatever order it is numbered."""
    cdef int v
    while work.urgent_count:
        work.urgent_count -= 1
        v = work.urgent[work.urgent_count]
        work.variables[v].urgent = False
        reduce_variable(work, v, budget)
    return 0


cdef int sweep(Work work, int first, int end, Py_ssize_t budget) except -1 nogil:
    cdef int v
    settle_urgent(work, budget)
    for v in range(first, end):
        if work.variables[v].changed and not work.variables[v].removed:
            if v >= work.columns:
                mark_columns(work, v)
            reduce_variable(work, v, budget)
            settle_urgent(work, budget)
    return 0


cdef void mark_columns(Work work, int row) noexcept nogil:
    """A row that has changed may now imply its columns' bounds."""
    cdef Variable* variables = work.variables
    cdef Entry entry
    for entry in variables[row].entries[:variables[row].count]:
        variables[entry.variable].changed = True


cdef Program remaining_program(Work work, int* origin):
    """What is left; nothing after a contradiction."""
    cdef int v, k, size = 0, n = 0
    for v in range(work.size if work.proof == NULL else 0):
        if not work.variables[v].removed:
            origin[size] = v
            size, n = size + 1, n + (v < work.columns)
    cdef Program program = new_program(remaining_matrix(work, origin, size - n, n))
    for k in range(size):
        program.lower[k], program.upper[k] = work.variables[origin[k]].lower, work.variables[origin[k]].upper
    for k in range(n):
        program.cost[k] = work.cost[origin[k]]
    return program


cdef SparseMatrix remaining_matrix(Work work, const int* origin, int m, int n):
    cdef int* position = work.memory.ints(work.size)
    cdef int k, nonzeros = 0
    cdef Entry entry
    for k in range(m):
        position[origin[n + k]] = k
        nonzeros += work.variables[origin[n + k]].count
    cdef SparseMatrix A = allocate_sparse(m, n, nonzeros)
    nonzeros = 0
    for k in range(n):
        for entry in work.variables[origin[k]].entries[:work.variables[origin[k]].count]:
            A.by_column.index[nonzeros], A.by_column.value[nonzeros] = position[entry.variable], entry.value
            nonzeros += 1
        A.by_column.start[k + 1] = nonzeros
    transpose_lines(&A.by_column, &A.by_row)
    transpose_lines(&A.by_row, &A.by_column)  # which sorts the columns
    return A


cdef bint is_representable(Program program) noexcept:
    """False if a reduction has overflowed, which takes data near the ends of the floating-point range."""
    cdef SparseMatrix A = <SparseMatrix>program.A
    cdef Py_ssize_t v
    for v in range(program.size):
        if not (-INFINITY < program.upper[v] >= program.lower[v] < INFINITY):
            return False
    return (
        isfinite(program.offset)
        and all_finite(program.columns, program.cost)
        and all_finite(A.nonzeros, A.by_column.value)
    )


cdef void scatter(Presolved presolved, const double* reduced, double* original) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(presolved.reduced.size):
        original[presolved.origin[k]] = reduced[k]


cdef void restore_point(Presolved presolved, Solution reduced, Solution solution) noexcept nogil:
    cdef bint has_basis = reduced.has_basis and solution.status == OPTIMAL  # or the point may be off it
    cdef Point point = Point(solution.value, solution.dual, solution.state, has_basis, False)
    cdef Py_ssize_t k, n = solution.columns
    scatter(presolved, reduced.value, solution.value)
    scatter(presolved, reduced.dual, solution.dual)
    for k in range(reduced.size):
        solution.state[presolved.origin[k]] = reduced.state[k]
    undo_steps(presolved.last_step, &point)
    solution.has_basis = has_basis and rest_on_limits(presolved.original, solution)
    for k in range(n):
        solution.value[k] = max(solution.value[k], presolved.original.lower[k])
        solution.value[k] = min(solution.value[k], presolved.original.upper[k])
    presolved.original.A.multiply(solution.value, solution.value + n)
    solution.objective = presolved.original.offset + dot(n, presolved.original.cost, solution.value)


cdef bint rest_on_limits(Program program, Solution solution) noexcept nogil:
    """Put each nonbasic variable exactly on its limit. False if one is neither on a limit nor at zero."""
    cdef Py_ssize_t v
    cdef bint is_basis = True
    cdef signed char* state = solution.state
    for v in range(program.size):
        if state[v] == BASIC:
            continue
        if program.lower[v] == program.upper[v]:
            state[v] = AT_LOWER
        elif state[v] == AT_ZERO and solution.value[v] in (program.lower[v], program.upper[v]):
            state[v] = AT_LOWER if solution.value[v] == program.lower[v] else AT_UPPER
        if state[v] == AT_ZERO:
            is_basis &= solution.value[v] == 0
        else:
            solution.value[v] = program.lower[v] if state[v] == AT_LOWER else program.upper[v]
    return is_basis


cdef int restore_certificate(Presolved presolved, Solution reduced, Solution solution) except -1:
    """A ray is a point of the program with zero limits, and Farkas multipliers are duals for zero costs."""
    cdef Solution ray = new_solution(presolved.original)
    cdef Point point = Point(ray.value, ray.dual, ray.state, False, True)
    cdef Py_ssize_t n = reduced.columns
    cdef double* whole = ray.memory.doubles(reduced.size)
    if presolved.proof != NULL:
        copy(solution.size, presolved.proof, ray.dual)
    elif reduced.status == UNBOUNDED:
        copy(n, reduced.ray, whole)
        presolved.reduced.A.multiply(whole, whole + n)
        scatter(presolved, whole, ray.value)
    elif reduced.status == INFEASIBLE:
        copy(reduced.rows, reduced.ray + n, whole + n)
        presolved.reduced.A.multiply_transposed(whole + n, whole)
        scale(n, -1.0, whole)
        scatter(presolved, whole, ray.dual)
    undo_steps(presolved.last_step, &point)
    if solution.status == UNBOUNDED:
        copy(solution.columns, ray.value, solution.ray)
    else:
        copy(solution.rows, ray.dual + solution.columns, solution.ray + solution.columns)
    return 0
