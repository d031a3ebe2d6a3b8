"""Between the Python face of linear programs and the solver, where a call has microseconds to spend.

The functions that take arrays return ``None`` or false for anything but plain, valid input. The caller then
converts it, or raises the error that names the fault.
"""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_IsContiguous, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from libc.math cimport INFINITY
from libc.string cimport memcpy

from convexdet._core.base.arrays cimport new_array, new_int_array
from convexdet._core.linalg.matrix cimport DenseMatrix, Lines, Matrix, SparseMatrix, dense_view, new_dense
from convexdet._core.linalg.vectors cimport all_finite, copy, fill
from convexdet._core.lp.stacking cimport stack_compressed
from convexdet._core.model.program cimport Program, Solution, new_program

import numpy as np

from convexdet._inputs import as_floats

cdef object ndarray = np.ndarray, float64 = np.dtype(np.float64)


cdef struct Block:
    const double* entries
    Py_ssize_t rows, columns  # a vector is one column


cdef bint view_block(object array, int ndim, Block* block) except -1:
    """Whether this is an aligned, C-contiguous float64 array."""
    if type(array) is not ndarray or array.dtype != float64:
        return False
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_RECORDS_RO)
    cdef bint clean = (
        view.ndim == ndim and PyBuffer_IsContiguous(&view, b"C") and <size_t>view.buf % sizeof(double) == 0
    )
    if clean:
        block[0] = Block(<double*>view.buf, view.shape[0], view.shape[1] if ndim == 2 else 1)
    PyBuffer_Release(&view)
    return clean


cdef object plain(object value):
    """A list or a bare array as floats, if it holds numbers. Anything else as it is."""
    if type(value) is not list and type(value) is not tuple and type(value) is not ndarray:
        return value
    try:
        return as_floats(value, "")
    except ValueError:
        return value


cdef bint view_finite(object array, int ndim, Block* block) except -1:
    return view_block(array, ndim, block) and all_finite(block.rows * block.columns, block.entries)


cdef bint view_optional(object array, int ndim, Py_ssize_t columns, Block* block) except -1:
    block[0] = Block(NULL, 0, columns)
    return array is None or (view_finite(array, ndim, block) and block.columns == columns)


cdef inline bint is_one_limit(object side) noexcept:
    return side is None or type(side) is int or isinstance(side, float)


cdef bint read_side(object side, double open_end, Py_ssize_t size, double* target) except -1:
    """Fill ``target`` from None, a number or a vector."""
    cdef Block block
    if is_one_limit(side):
        fill(size, open_end if side is None else side, target)
        return True
    if not view_block(side, 1, &block):
        side = plain(side)
        if not view_block(side, 1, &block):
            return False
    if block.rows != size:
        return False
    copy(size, block.entries, target)
    return True


cdef bint are_ordered(Py_ssize_t size, const double* lower, const double* upper) noexcept:
    """Whether each pair of limits holds a number; NaN fails."""
    cdef Py_ssize_t k
    cdef bint ordered = True
    for k in range(size):
        ordered &= (lower[k] <= upper[k]) & (lower[k] < INFINITY) & (upper[k] > -INFINITY)
    return ordered


cdef bint read_pair(object pair, Py_ssize_t size, double* lower, double* upper) except -1:
    if (type(pair) is not tuple and type(pair) is not list) or len(pair) != 2:
        return False
    first, second = pair
    if not (is_one_limit(first) and is_one_limit(second)):  # to SciPy two vectors are pairs, not sides
        return False
    return read_side(first, -INFINITY, size, lower) and read_side(second, INFINITY, size, upper)


cdef bint read_bounds(object bounds, Py_ssize_t n, double* lower, double* upper) except -1:
    """One pair for all the variables, a pair for each, or an n by 2 array."""
    cdef Block block
    cdef Py_ssize_t j
    if read_pair(bounds, n, lower, upper):
        return True
    if view_block(bounds, 2, &block) and block.rows == n and block.columns == 2:
        for j in range(n):
            lower[j], upper[j] = block.entries[2 * j], block.entries[2 * j + 1]
        return True
    if (type(bounds) is not tuple and type(bounds) is not list) or len(bounds) != n:
        return False
    for j in range(n):
        if not read_pair(bounds[j], 1, lower + j, upper + j):
            return False
    return True


cdef Matrix stack(object A_ub, object A_eq, Py_ssize_t inequalities, Py_ssize_t n):
    cdef Block top, bottom
    if not (view_optional(A_ub, 2, n, &top) and view_optional(A_eq, 2, n, &bottom)):
        matrix = stack_compressed([A for A in (A_ub, A_eq) if A is not None], n)
        if matrix is None or inequalities != (0 if A_ub is None else A_ub.shape[0]):
            return None
        return matrix
    if top.rows != inequalities:
        return None
    if top.rows and not bottom.rows:
        return dense_view(top.rows, n, top.entries, A_ub)
    if bottom.rows and not top.rows:
        return dense_view(bottom.rows, n, bottom.entries, A_eq)
    cdef DenseMatrix both = new_dense(top.rows + bottom.rows, n)
    if top.rows:
        copy(top.rows * n, top.entries, both.entries)
        copy(bottom.rows * n, bottom.entries, both.entries + top.rows * n)
    return both


def linprog_program(c, A_ub, b_ub, A_eq, b_eq, bounds):
    """The program of SciPy's arguments, inequalities first."""
    return clean_linprog_program(c, A_ub, b_ub, A_eq, b_eq, bounds) or clean_linprog_program(
        plain(c), plain(A_ub), plain(b_ub), plain(A_eq), plain(b_eq), bounds
    )


cdef Program clean_linprog_program(c, A_ub, b_ub, A_eq, b_eq, bounds):
    cdef Block cost, limits, targets
    if not (view_finite(c, 1, &cost) and cost.rows):
        return None
    if not (view_optional(b_ub, 1, 1, &limits) and view_optional(b_eq, 1, 1, &targets)):
        return None
    cdef Py_ssize_t n = cost.rows, first_equation = n + limits.rows
    cdef Matrix stacked = stack(A_ub, A_eq, limits.rows, n)
    if stacked is None or stacked.rows != limits.rows + targets.rows:
        return None
    cdef Program program = new_program(stacked)
    if not read_bounds(bounds, n, program.lower, program.upper):
        return None
    if not are_ordered(n, program.lower, program.upper):
        return None
    copy(n, cost.entries, program.cost)
    if limits.rows:
        copy(limits.rows, limits.entries, program.upper + n)
    if targets.rows:
        copy(targets.rows, targets.entries, program.lower + first_equation)
        copy(targets.rows, targets.entries, program.upper + first_equation)
    return program


def linprog_answer(Program program, Solution solution):
    """x; and as bytes the residuals and marginals, with the numbers of columns and of inequalities.

    The bytes hold, for the columns and then the rows, the room under the upper limits and its marginals;
    then, for the columns, the same of the lower bounds.
    """
    cdef Py_ssize_t v, n = program.columns, size = program.size, inequalities = 0
    packed = PyBytes_FromStringAndSize(NULL, 2 * (size + n) * sizeof(double))
    cdef double* above = <double*>PyBytes_AsString(packed)
    cdef double* below = above + 2 * size
    cdef double dual
    for v in range(n):
        dual = solution.dual[v]
        above[size + v] = dual if (dual < 0.0) & (program.upper[v] < INFINITY) else 0.0
        below[n + v] = dual if (dual > 0.0) & (program.lower[v] > -INFINITY) else 0.0
        below[v] = solution.value[v] - program.lower[v]
    for v in range(n, size):
        above[size + v] = solution.dual[v] + 0.0
        inequalities += program.lower[v] == -INFINITY
    for v in range(size):
        above[v] = program.upper[v] - solution.value[v]
    return new_array(solution.value, n), (packed, n, inequalities)


cdef bint read_vectors(
    Program program, double sign, object c, object row_lower, object row_upper, object lower, object upper
) except -1:
    cdef Py_ssize_t j, m = program.rows, n = program.columns
    cdef Block cost
    if not (view_finite(c, 1, &cost) and cost.rows == n):
        return False
    for j in range(n):
        program.cost[j] = sign * cost.entries[j]
    return (
        read_side(lower, -INFINITY, n, program.lower)
        and read_side(upper, INFINITY, n, program.upper)
        and read_side(row_lower, -INFINITY, m, program.lower + n)
        and read_side(row_upper, INFINITY, m, program.upper + n)
        and are_ordered(program.size, program.lower, program.upper)
    )


def owned_program(double sign, c, A, row_lower, row_upper, lower, upper):
    """The program that minimizes sign c' x, on a copy of A."""
    cdef Block block
    cdef Matrix matrix = None
    if not (view_block(c, 1, &block) and view_block(A, 2, &block)):
        c, A = plain(c), plain(A)
    if view_finite(A, 2, &block):
        matrix = new_dense(block.rows, block.columns)
        copy(block.rows * block.columns, block.entries, (<DenseMatrix>matrix).entries)
    elif view_block(c, 1, &block):
        matrix = stack_compressed([A], block.rows)
    if matrix is None:
        return None
    cdef Program program = new_program(matrix)
    return program if read_vectors(program, sign, c, row_lower, row_upper, lower, upper) else None


def program_vectors(Program program):
    """Copies of the costs, and of the lower and the upper limits of the columns and then the rows."""
    cdef Py_ssize_t n = program.columns, size = program.size
    return new_array(program.cost, n), new_array(program.lower, size), new_array(program.upper, size)


def program_matrix(Program program):
    """A copy of the matrix: a dense array, or the values, indices and starts of its compressed columns."""
    if isinstance(program.A, DenseMatrix):
        entries = new_array((<DenseMatrix>program.A).entries, program.rows * program.columns)
        return entries.reshape(program.rows, program.columns)
    cdef Lines* columns = &(<SparseMatrix?>program.A).by_column
    cdef Py_ssize_t count = columns.start[columns.count]
    return (
        new_array(columns.value, count), new_int_array(columns.index, count),
        new_int_array(columns.start, columns.count + 1),
    )


def pack_solution(Solution solution):
    """Values, duals and ray, then the basis if there is one, as bytes that outlive the solver's memory."""
    cdef Py_ssize_t part = solution.size * sizeof(double), states = solution.size * solution.has_basis
    packed = PyBytes_FromStringAndSize(NULL, 3 * part + states)
    cdef char* target = PyBytes_AsString(packed)
    memcpy(target, solution.value, part)
    memcpy(target + part, solution.dual, part)
    memcpy(target + 2 * part, solution.ray, part)
    memcpy(target + 3 * part, solution.state, states)
    return packed
