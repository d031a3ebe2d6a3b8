"""A sparse matrix from a list of entries, without SciPy."""

from libc.limits cimport INT_MAX

from convexdet._core.base.arrays cimport array_data, read_doubles
from convexdet._core.base.memory cimport Arena
from convexdet._core.linalg.matrix cimport new_sparse


def sparse_from_entries(Py_ssize_t rows, Py_ssize_t columns, i, j, values):
    """The matrix with A[i, j] = values. No two entries may share a place."""
    cdef Py_ssize_t k, count = len(values)
    if max(rows + columns, count) >= INT_MAX:
        raise ValueError(f"a sparse matrix is limited to {INT_MAX - 1} nonzeros, and rows plus columns")
    cdef const Py_ssize_t* row = <Py_ssize_t*>array_data(i, "ilq", sizeof(Py_ssize_t), count, False)
    cdef const Py_ssize_t* column = <Py_ssize_t*>array_data(j, "ilq", sizeof(Py_ssize_t), count, False)
    cdef const double* given = read_doubles(values, count)
    cdef Arena memory = Arena.__new__(Arena)
    cdef int* start = memory.ints(columns + 1)
    cdef int* index = memory.ints(count)
    cdef double* value = memory.doubles(count)
    for k in range(count):
        start[column[k]] += 1
    for k in range(columns):
        start[k + 1] += start[k]
    for k in range(count):  # each start walks back from its column's end
        start[column[k]] -= 1
        index[start[column[k]]], value[start[column[k]]] = row[k], given[k]
    return new_sparse(rows, columns, start, index, value)
