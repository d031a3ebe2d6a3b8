"""Choices that change the work of a solve, and not its answer."""

from convexdet._core.linalg.matrix cimport DenseMatrix, count_nonzeros, sparse_copy
from convexdet._core.model.program cimport with_matrix
from convexdet._core.systems.dense cimport DenseSystem
from convexdet._core.systems.sparse cimport SparseSystem

# An entry held sparsely costs about as much as this many that vector instructions pass over.
cdef double SPARSE_ENTRY_COST = 8.0
cdef double SPARSE_SETUP_ENTRIES = 2000.0  # presolve and analysis, in dense entries
# The simplex method makes a few passes over the matrix for each line of the shorter side. The interior-point
# loop makes some 150 in all.
cdef Py_ssize_t SIMPLEX_SHORT_SIDE = 50


cdef Program in_best_storage(Program program):
    """A dense matrix that is mostly zeros becomes a sparse one."""
    cdef double spare = <double>program.rows * program.columns - SPARSE_SETUP_ENTRIES
    if spare > 0.0 and isinstance(program.A, DenseMatrix):
        if SPARSE_ENTRY_COST * count_nonzeros(<DenseMatrix>program.A) < spare:
            return in_sparse_storage(program)
    return program


cdef Program in_sparse_storage(Program program):
    return with_matrix(program, sparse_copy(<DenseMatrix>program.A), True)


cdef bint is_mostly_bounds(Program program) noexcept:
    """Whether half the rows of a small dense program have one entry or none, which suits presolve."""
    if not isinstance(program.A, DenseMatrix) or program.rows * program.columns > SPARSE_SETUP_ENTRIES:
        return False
    cdef const double* entries = (<DenseMatrix>program.A).entries
    cdef Py_ssize_t i, j, count, long_rows = 0
    for i in range(program.rows):
        j = count = 0
        while j < program.columns and count < 2:
            count += entries[i * program.columns + j] != 0.0
            j += 1
        long_rows += count == 2
    return 2 * long_rows <= program.rows


cdef bint suits_simplex(Program program) noexcept:
    return min(program.rows, program.columns) <= SIMPLEX_SHORT_SIDE


cdef NewtonSystem newton_system(Program program):
    if isinstance(program.A, DenseMatrix):
        return DenseSystem(program)
    return SparseSystem(program)
