from convexdet._core.sparse.layout cimport Block, Update

cdef enum:
    CHUNK = 96  # columns of an update that are formed at a time, so that they are scattered from the cache


# The columns from `left` to `right` of a block that is receiving its updates.
cdef struct Receiver:
    const Block* block
    int left, right
    const int* offset  # of each pivot among the block's columns
    double* peak  # by pivot: the largest magnitude that its diagonal has had
    double* product  # scratch


cdef void apply_updates(
    const Receiver* receiver, const Block* blocks, const Update* updates, const double* sign
) noexcept nogil
