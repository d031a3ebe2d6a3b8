from convexdet._core.linalg.matrix cimport Matrix


cdef bint restrain_outliers(Matrix scaled, double* unit, double* work) noexcept
