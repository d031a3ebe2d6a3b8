from convexdet._core.linalg.matrix cimport Matrix


cdef enum Method:  # of finding a Newton step; those that suit are tried in this order
    GATHERED
    COORDINATES
    FACTORED
    METHODS


cdef struct Traits:
    Py_ssize_t constraints
    bint has_prior, has_hinges, has_kinks
    bint is_coupled  # the prior ties the coefficients together
    bint is_quadratic
    bint is_repeated  # for many targets, which share the Hessian of a quadratic
    bint is_last_resort  # the general program has failed, so a slow factor is better than none


cdef bint suits(Method method, Matrix A, Traits traits) noexcept
cdef double most_coordinate_work(Matrix A, Traits traits) noexcept
