"""Freeze and verify: solve a large problem exactly on the few terms whose side is in doubt."""

from libc.math cimport INFINITY

from convexdet._core.base.memory cimport Arena
from convexdet._core.base.status cimport INFEASIBLE, LIMIT, NUMERICAL, OPTIMAL
from convexdet._core.linalg.select cimport kth_smallest


cdef class Freezable:
    """A sum of ``terms`` piecewise-linear terms, with an estimate of its solution."""

    cdef int freeze(self, double* margin) except -1 nogil:
        """Fix each term on the piece that the estimate gives it; its margin says how clear that choice is."""
        return 0

    cdef Status solve_released(
        self, const Py_ssize_t* released, Py_ssize_t count, Monitor monitor
    ) except RAISED:
        """Solve with the listed terms whole and the others frozen. Each list extends the one before."""
        return NUMERICAL

    cdef int verify(self, double* margin) except -1 nogil:
        """The margins at that solution: negative for a term that lies off its piece by more than rounding."""
        return 0

    cdef bint verify_certificate(self, double* margin) except -1 nogil:
        """As ``verify``, for a proof that the released terms are infeasible. False if it cannot tell."""
        return False


cdef Status freeze_and_verify(Freezable problem, Py_ssize_t keep, Monitor monitor) except RAISED:
    """Release the ``keep`` closest terms, then those that prove wrong. Only a verified status is final."""
    cdef Arena memory = Arena.__new__(Arena)
    cdef Py_ssize_t terms = problem.terms, count, before
    cdef double* margin = memory.doubles(terms)
    cdef double* scratch = memory.doubles(terms)
    cdef Py_ssize_t* released = memory.indices(terms)
    cdef Status status
    cdef bint verified
    with nogil:
        problem.freeze(margin)
        count = release_closest(terms, margin, INFINITY, max(keep, 1), released, 0, scratch)
    while True:
        status = problem.solve_released(released, count, monitor)
        if status == LIMIT or count == terms:
            return status
        before = count
        with nogil:
            if status == OPTIMAL:
                problem.verify(margin)
            verified = status == OPTIMAL or status == INFEASIBLE and problem.verify_certificate(margin)
            if verified:
                favour_a_sample(terms, margin, count)
            # With too little released there may be no optimum: then the next closest terms join.
            count = release_closest(
                terms, margin, 0.0 if verified else INFINITY, count, released, count, scratch
            )
        if count == before:
            return status


cdef void favour_a_sample(Py_ssize_t terms, double* margin, Py_ssize_t most) noexcept nogil:
    """If more than ``most`` terms are wrong, give half of the places to an even sample of them.

    On smooth data the worst terms are all neighbours, and say the same. After a sample few stay wrong
    (Clarkson, J. ACM 42, 1995).
    """
    cdef Py_ssize_t k, wrong = 0, due = 0
    for k in range(terms):
        wrong += margin[k] < 0.0
    for k in range(terms if wrong > most else 0):
        due += most // 2 if margin[k] < 0.0 else 0
        if due >= wrong:
            margin[k], due = -INFINITY, due - wrong


cdef Py_ssize_t release_closest(
    Py_ssize_t terms, double* margin, double limit, Py_ssize_t most, Py_ssize_t* released, Py_ssize_t count,
    double* scratch,
) noexcept nogil:
    """Append the frozen terms of least margin, at most ``most`` and all under ``limit``; return the count."""
    cdef Py_ssize_t k, candidates = 0, full = count + most
    cdef double cut = limit
    for k in range(count):
        margin[released[k]] = INFINITY
    for k in range(terms):
        scratch[candidates] = margin[k]
        candidates += margin[k] < limit
    if candidates > most:
        cut = kth_smallest(candidates, scratch, most)
    for k in range(terms):
        if margin[k] < cut:
            released[count] = k
            count += 1
    if candidates > most:
        for k in range(terms):
            if margin[k] == cut and count < full:
                released[count] = k
                count += 1
    return count
