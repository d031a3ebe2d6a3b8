"""SciPy's CSR, CSC and COO matrices, read from their arrays: its conversions outlast a small solve."""

from libc.limits cimport INT_MAX
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from convexdet._core.base.arrays cimport array_data, read_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.matrix cimport Lines, allocate_sparse, transpose_lines
from convexdet._core.linalg.vectors cimport all_finite

import numpy as np

from convexdet._inputs import is_sparse

cdef object contiguous = np.ascontiguousarray, float64 = np.dtype(np.float64), int64 = np.dtype(np.int64)
FORMATS = ("csr", "csc", "coo")


cdef SparseMatrix stack_compressed(list blocks, Py_ssize_t columns):
    """The blocks, one under another. None unless all are well formed, real, finite and without duplicates."""
    cdef Py_ssize_t rows = 0, nonzeros = 0
    for block in blocks:
        if not (is_sparse(block) and block.format in FORMATS and block.shape[1:] == (columns,)):
            return None
        rows, nonzeros = rows + block.shape[0], nonzeros + len(block.data)
    if max(rows + columns, nonzeros) >= INT_MAX:
        return None
    cdef SparseMatrix A = allocate_sparse(rows, columns, nonzeros)
    A.by_row.count = 0
    for block in blocks:
        if block.data.dtype.kind not in "biuf" or not append_block(block, columns, &A.by_row):
            return None
    transpose_lines(&A.by_row, &A.by_column)  # twice, which sorts both and drops stored zeros
    transpose_lines(&A.by_column, &A.by_row)
    A.nonzeros = A.by_row.start[rows]
    return None if has_duplicates(&A.by_row) else A


cdef bint append_block(object block, Py_ssize_t columns, Lines* rows) except -1:
    cdef Py_ssize_t k, m = block.shape[0], stored = len(block.data), used = rows.start[rows.count]
    cdef Lines target = Lines(m, rows.start + rows.count, rows.index + used, rows.value + used), source
    cdef Arena memory
    if block.format == "csr":
        if not read_lines(block, columns, &target):
            return False
    elif block.format == "coo":
        if not read_triples(block, columns, &target):
            return False
    else:
        memory = Arena.__new__(Arena)
        source = Lines(columns, memory.ints(columns + 1), memory.ints(stored), memory.doubles(stored))
        if not read_lines(block, m, &source):
            return False
        transpose_lines(&source, &target)
    for k in range(m + 1):
        target.start[k] += used
    rows.count += m
    return True


cdef bint read_lines(object block, Py_ssize_t length, Lines* lines) except -1:
    values = contiguous(block.data, float64)
    cdef Py_ssize_t k, stored = len(values)
    if not read_indices(block.indptr, lines.count + 1, stored + 1, lines.start) or lines.start[0] != 0:
        return False
    for k in range(lines.count):
        if lines.start[k] > lines.start[k + 1]:
            return False
    memcpy(lines.value, read_doubles(values, stored), stored * sizeof(double))
    return read_indices(block.indices, stored, length, lines.index) and all_finite(stored, lines.value)


cdef bint read_triples(object block, Py_ssize_t columns, Lines* rows) except -1:
    """Each entry is taken for a column of its own, so that a transposition sorts them into rows."""
    values = contiguous(block.data, float64)
    cdef Arena memory = Arena.__new__(Arena)
    cdef Py_ssize_t k, stored = len(values)
    cdef int* column = memory.ints(stored)
    cdef Lines entries = Lines(
        stored, memory.ints(stored + 1), memory.ints(stored), <double*>read_doubles(values, stored)
    )
    if not (
        read_indices(block.row, stored, rows.count, entries.index)
        and read_indices(block.col, stored, columns, column) and all_finite(stored, entries.value)
    ):
        return False
    for k in range(stored + 1):
        entries.start[k] = k
    transpose_lines(&entries, rows)
    for k in range(rows.start[rows.count]):
        rows.index[k] = column[rows.index[k]]
    return True


cdef bint read_indices(object array, Py_ssize_t size, Py_ssize_t end, int* target) except -1:
    """Whether there are ``size`` of them, each from 0 to before ``end``."""
    if len(array) != size:
        return False
    array = contiguous(array, int64)
    cdef const int64_t* source = <int64_t*>array_data(array, "lq", sizeof(int64_t), size, False)
    cdef Py_ssize_t k
    cdef bint inside = True
    for k in range(size):
        inside &= (source[k] >= 0) & (source[k] < end)
        target[k] = <int>source[k]
    return inside


cdef bint has_duplicates(const Lines* lines) noexcept:
    cdef Py_ssize_t line, k
    for line in range(lines.count):
        for k in range(lines.start[line] + 1, lines.start[line + 1]):
            if lines.index[k] == lines.index[k - 1]:
                return True
    return False
