from convexdet._core.base.memory cimport Arena


# Limits on the running sums of p[order]. The last of each is 1.
cdef struct CdfBand:
    Py_ssize_t points
    const Py_ssize_t* order
    double* lower
    double* upper
    Py_ssize_t* queue  # workspace


cdef CdfBand read_band(object band, Arena memory) except *
cdef void fill_cheapest(const CdfBand* band, const double* price, double* mass) noexcept nogil
