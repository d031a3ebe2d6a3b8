from convexdet._core.linalg.matrix cimport SparseMatrix


cdef SparseMatrix stack_compressed(list blocks, Py_ssize_t columns)
