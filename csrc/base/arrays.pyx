"""The border between NumPy arrays and pointers.

The buffer protocol is used directly: a typed memoryview costs a microsecond to make and adds over 100 kB to
each module that has one.
"""

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS,
    PyBUF_FORMAT,
    PyBUF_RECORDS_RO,
    PyBUF_WRITABLE,
    PyBuffer_IsContiguous,
    PyBuffer_Release,
    PyObject_GetBuffer,
)
from libc.string cimport memcpy

from convexdet._core.base.parallel cimport parallel_for
from convexdet._core.linalg.blas cimport transpose
from convexdet._core.linalg.vectors cimport all_finite, maximum, minimum, total

cdef object empty = None, ndarray, float64, intc


cdef int bind_numpy() except -1:
    """On first need: the command line solves a file in less time than the import takes."""
    global empty, ndarray, float64, intc
    if empty is None:
        import numpy as np

        ndarray, float64, intc, empty = np.ndarray, np.dtype(np.float64), np.dtype(np.intc), np.empty
    return 0


cdef void* array_data(array, str codes, Py_ssize_t item_bytes, Py_ssize_t size, bint write) except? NULL:
    """The address of a C-contiguous array of ``size`` items, whose struct code is one of ``codes``."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | (PyBUF_WRITABLE if write else 0))
    cdef bint right_type = view.itemsize == item_bytes and <Py_UCS4>view.format[0] in codes
    cdef void* data = view.buf
    cdef Py_ssize_t found = view.len // view.itemsize
    PyBuffer_Release(&view)
    if not right_type:
        raise TypeError(f"expected an array with type code {codes!r}, not {array.dtype}")
    if size >= 0 and found != size:
        raise ValueError(f"expected an array of {size} entries, not {found}")
    return data


cdef const double* read_doubles(object array, Py_ssize_t size) except? NULL:
    return <const double*>array_data(array, "d", sizeof(double), size, False)


cdef double* write_doubles(object array, Py_ssize_t size) except? NULL:
    return <double*>array_data(array, "d", sizeof(double), size, True)


cdef const int* read_ints(object array, Py_ssize_t size) except? NULL:
    return <const int*>array_data(array, "il", sizeof(int), size, False)


cdef object new_array(const double* values, Py_ssize_t size):
    """A NumPy copy of ``values``."""
    bind_numpy()
    array = empty(size)
    if size:
        memcpy(write_doubles(array, size), values, size * sizeof(double))
    return array


cdef object new_int_array(const int* values, Py_ssize_t size):
    bind_numpy()
    array = empty(size, intc)
    if size:
        memcpy(array_data(array, "il", sizeof(int), size, True), values, size * sizeof(int))
    return array


def set_fields(result, dict fields not None):
    """Give an immutable object these attributes, with their arrays made read-only, and return it."""
    bind_numpy()
    for value in fields.values():
        if type(value) is ndarray:
            value.setflags(False)
    (<dict>result.__dict__).update(fields)
    return result


cdef enum:
    SCAN_PARTS = 4

cdef struct Scan:
    const double* values
    Py_ssize_t size
    bint[SCAN_PARTS] finite


cdef void scan_part(void* context, Py_ssize_t part) noexcept nogil:
    cdef Scan* scan = <Scan*>context
    cdef Py_ssize_t first = scan.size * part // SCAN_PARTS, end = scan.size * (part + 1) // SCAN_PARTS
    scan.finite[part] = all_finite(end - first, scan.values + first)


cdef bint is_finite(Py_ssize_t size, const double* values) noexcept:
    """A scan of a large matrix waits on memory, and so gains from more cores."""
    cdef Scan scan
    cdef int part, finite = 0
    scan.values, scan.size = values, size
    parallel_for(scan_part, &scan, SCAN_PARTS, 2.0 * size)
    for part in range(SCAN_PARTS):
        finite += scan.finite[part]
    return finite == SCAN_PARTS


def is_clean(value, int ndim, bint scan=True):
    """Whether ``value`` is already an aligned C-contiguous float64 array, and (with ``scan``) finite."""
    bind_numpy()
    if type(value) is not ndarray or value.dtype != float64:
        return False
    cdef Py_buffer view
    PyObject_GetBuffer(value, &view, PyBUF_RECORDS_RO)
    cdef bint clean = (
        view.ndim == ndim
        and PyBuffer_IsContiguous(&view, b"C")
        and <size_t>view.buf % sizeof(double) == 0
        and (not scan or is_finite(view.len // sizeof(double), <const double*>view.buf))
    )
    PyBuffer_Release(&view)
    return clean


cdef enum:
    BAND_ENTRIES = 1 << 15  # of a band of rows, which stays in the cache while its columns are filled

cdef struct Turn:
    Py_ssize_t rows, columns, band
    const double* source
    double* target


cdef void turn_band(void* context, Py_ssize_t index) noexcept nogil:
    cdef Turn* turn = <Turn*>context
    cdef Py_ssize_t first = index * turn.band, rows = min(turn.band, turn.rows - first)
    cdef double* target = turn.target + first * turn.columns
    transpose(turn.columns, rows, turn.source + first, turn.rows, target, turn.columns)


def transposed(matrix):
    """A C-contiguous copy of the transpose of a clean matrix: how a data frame's columns become rows."""
    cdef Py_ssize_t columns = matrix.shape[0], rows = matrix.shape[1]
    bind_numpy()
    result = empty((rows, columns))
    cdef Py_ssize_t band = max(BAND_ENTRIES // max(columns, 1) // 8 * 8, 32)
    cdef Turn turn = Turn(rows, columns, band, read_doubles(matrix, -1), write_doubles(result, -1))
    with nogil:
        parallel_for(turn_band, &turn, (rows + band - 1) // band, 10.0 * rows * columns)
    return result


def extent(vector):
    """The least entry, the greatest and the sum, in less time than NumPy takes for one of them."""
    cdef Py_ssize_t size = len(vector)
    cdef const double* x = read_doubles(vector, size)
    return minimum(size, x), maximum(size, x), total(size, x)
