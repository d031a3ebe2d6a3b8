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
            return with_matrix(program, sparse_copy(<DenseMatrix>program.A), True)
    return program


cdef bint suits_simplex(Program program) noexcept:
    return min(program.rows, program.columns) <= SIMPLEX_SHORT_SIDE


cdef NewtonSystem newton_system(Program program):
    if isinstance(program.A, DenseMatrix):
        return DenseSystem(program)
    return SparseSystem(program)
