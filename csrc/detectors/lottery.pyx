"""From the soft detector to a deterministic one, and the order in which its alternatives are released.

Where a great many outcomes are tied, no sorting tells them apart. Each is therefore frozen on a decision
drawn from its chances, which keeps the rows about as the estimate balanced them. Likewise an alternative's
turn is drawn in proportion to its chance and its width, and against the rivalry of its pair of decisions, so
that ties leave room for the outcomes near other boundaries. The draws are a fixed, evenly spread sequence.
"""

from libc.math cimport INFINITY

from convexdet._core.detectors.risks cimport BATCH, batch_size, batches
from convexdet._core.linalg.simd cimport Source, Target, larger, smaller, vector_log, vectorized

cdef double MARGIN_OFFSET = 50.0  # margins must be positive, and the logarithm of a draw is not


cdef int draw_decisions(SoftDetector soft, const double* pair_rivalry, double* margin) except -1 nogil:
    """Round T in place, find its risks, and give each choice that it does not take a margin."""
    cdef Py_ssize_t i, j, batch, first, size, n = soft.risks.n, m = soft.risks.m
    cdef double* rivalry = soft.risks.memory.doubles(m * m)
    cdef int* drawn = soft.risks.memory.ints(BATCH)
    for i in range(m):
        for j in range(i):
            rivalry[i * m + j] = rivalry[j * m + i] = pair_rivalry[i * m + j] + soft.scale / n
    for batch in range(batches(n)):
        first, size = batch * BATCH, batch_size(n, batch)
        soft.risks.score(first, size, False)
        draw_batch(m, first, size, n, soft.work, drawn, soft.T + first)
        rank_alternatives(
            m, first, size, n, soft.tau, rivalry, soft.risks.scores, soft.width + first, drawn, soft.work,
            margin + first,
        )
        soft.risks.tally(soft.T, first, size)
    soft.risks.add_up()
    return 0


cdef vectorized draw_batch(
    Py_ssize_t m, Py_ssize_t first, Py_ssize_t size, Py_ssize_t n, Target draw, int* drawn, Target T
) noexcept nogil:
    cdef Py_ssize_t i, k
    for k in range(size):
        draw[k], drawn[k] = spread(<unsigned int>(first + k)), 0
    for i in range(m - 1):
        for k in range(size):
            draw[k] -= T[i * n + k]
            drawn[k] += draw[k] > 0.0
    for i in range(m):
        for k in range(size):
            T[i * n + k] = 1.0 if drawn[k] == <int>i else 0.0


cdef vectorized rank_alternatives(
    Py_ssize_t m, Py_ssize_t first, Py_ssize_t size, Py_ssize_t n, double tau, Source rivalry, Source scores,
    Source width, const int* drawn, Target least, Target margin,
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef unsigned int outcome
    cdef double draw, distance
    for k in range(size):
        least[k] = INFINITY
    for i in range(m):
        for k in range(size):
            least[k] = smaller(least[k], scores[i * BATCH + k])
    for i in range(m):
        for k in range(size):
            outcome = <unsigned int>(first + k)
            draw = spread(outcome * (outcome + <unsigned int>i))  # unrelated to the decision's own draw
            distance = (scores[i * BATCH + k] - least[k]) / (tau * width[k])
            distance += vector_log(draw * rivalry[i * m + drawn[k]] / width[k])
            margin[i * n + k] = INFINITY if drawn[k] == <int>i else larger(distance + MARGIN_OFFSET, 1.0)
