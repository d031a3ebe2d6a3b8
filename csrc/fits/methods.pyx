"""Which ways of finding the Newton step suit a fit. They change the work, and not the answer."""

from convexdet._core.fits.compressed cimport Compressed

cdef Py_ssize_t FEW_COLUMNS = 100  # up to here a factor of the Hessian costs little more than a pass
cdef Py_ssize_t FEW_KINKED_COLUMNS = 64  # under a kinked prior no factor is needed to find dependent ones
# Past this each change of a dual active set is too slow, and so is a dense Hessian for sparse data.
cdef Py_ssize_t MOST_FACTORED_COLUMNS = 2000
cdef double MOST_DENSE_CONSTRAINTS = 2e7  # entries
cdef double LEAST_PASSES = 300  # over the data, that the method of coordinates may always take
cdef double FACTORED_SHARE = 0.2  # of the general program's time
cdef double USUAL_PASSES = 30  # that conjugate gradients take


cdef bint suits(Method method, Matrix A, Traits traits) noexcept:
    cdef bint is_dense = not isinstance(A, Compressed)
    cdef bint is_plain = is_dense and not traits.has_hinges and A.columns <= 2 * A.rows
    cdef bint is_worthwhile = traits.is_last_resort or A.columns <= FEW_COLUMNS + 2 * (
        A.rows + traits.constraints
    )
    cdef bint can_factor = is_plain or is_worthwhile and A.columns <= MOST_FACTORED_COLUMNS
    if method == FACTORED:
        return can_factor and <double>traits.constraints * A.columns <= MOST_DENSE_CONSTRAINTS
    cdef Py_ssize_t few = FEW_KINKED_COLUMNS if traits.has_kinks and is_dense else FEW_COLUMNS
    if traits.constraints or traits.is_coupled or can_factor and (
        A.columns <= few or traits.is_quadratic and traits.is_repeated and A.columns <= A.rows
    ):
        return False
    if method == GATHERED:
        return is_dense and traits.has_hinges
    if not can_factor:
        return True
    return not is_dense and (traits.has_prior or traits.has_hinges) and not (
        (traits.is_quadratic or not traits.has_hinges) and has_cheap_factor(<Compressed>A)
    )


cdef bint has_cheap_factor(Compressed A) noexcept:
    """In entries of a sparse pass: the Gram matrix, its storage, and a factorization at the dense rate."""
    cdef double size = A.nonzeros, columns = A.columns
    return size * size / (2 * A.rows) + columns * columns * (10 + columns / 100) <= USUAL_PASSES * size


cdef double most_coordinate_work(Matrix A, Traits traits) noexcept:
    """In entries read: about the cost of the next method, whose products run many times faster."""
    cdef double size = (<Compressed>A).nonzeros if isinstance(A, Compressed) else <double>A.rows * A.columns
    cdef double side = min(A.rows, A.columns)
    cdef double share = FACTORED_SHARE if suits(FACTORED, A, traits) else 1.0
    return LEAST_PASSES * (size + A.rows + A.columns) + share * side * (size + side * side)
