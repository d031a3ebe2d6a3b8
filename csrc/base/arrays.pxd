# The pointers stay valid while the caller keeps the array. A negative size accepts any size.
cdef const double* read_doubles(object array, Py_ssize_t size) except? NULL
cdef double* write_doubles(object array, Py_ssize_t size) except? NULL
cdef const int* read_ints(object array, Py_ssize_t size) except? NULL
cdef void* array_data(array, str codes, Py_ssize_t item_bytes, Py_ssize_t size, bint write) except? NULL

cdef object new_array(const double* values, Py_ssize_t size)
cdef object new_int_array(const int* values, Py_ssize_t size)
