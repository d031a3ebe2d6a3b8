"""Designs with the hundreds of rows that many scenarios give. Few bind, so the rest are frozen as slack."""

cimport cython
from libc.math cimport INFINITY, fabs

from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport RAISED, Status
from convexdet._core.detectors.design cimport Design
from convexdet._core.detectors.lottery cimport spread
from convexdet._core.freeze.loop cimport Freezable, freeze_and_verify
from convexdet._core.linalg.vectors cimport copy, fill

# A Newton step costs the cube of the rows. Each hypothesis is likely to have rows that bind.
cdef Py_ssize_t FEW_ROWS = 230, FIRST_ROWS = 40, ROWS_PER_HYPOTHESIS = 3
cdef double ROUNDING = 1e-12  # of a row's unit


def solve_design(Design design not None, Monitor monitor not None):
    """Returns the status. T is a detector whatever that is; after INFEASIBLE the multipliers prove it."""
    cdef Py_ssize_t likely = ROWS_PER_HYPOTHESIS * design.risks.m
    if design.risks.rows <= FEW_ROWS + likely:
        return <int>design.solve(monitor)
    cdef ManyRows problem = ManyRows.__new__(ManyRows)
    problem.whole, problem.terms = design, design.risks.rows
    cdef Status status = freeze_and_verify(problem, FIRST_ROWS + likely, monitor)
    design.risks.set_prices(design.multiplier)
    return <int>status


@cython.final
cdef class ManyRows(Freezable):
    cdef Design whole

    cdef int freeze(self, double* margin) except -1 nogil:
        self.whole.start()
        self.whole.risks.choose_units(False)
        return self.verify(margin)

    cdef Status solve_released(
        self, const Py_ssize_t* released, Py_ssize_t count, Monitor monitor
    ) except RAISED:
        cdef Design whole = self.whole
        cdef Py_ssize_t k
        statement = whole.risks.statement.only_rows([released[k] for k in range(count)])
        cdef Design part = Design(statement, whole.risks.is_lenient)
        cdef Status status = part.solve(monitor)
        with nogil:
            fill(self.terms, 0.0, whole.multiplier)
            for k in range(count):
                whole.multiplier[released[k]] = part.multiplier[k]
            copy(whole.terms, part.chance, whole.chance)
            copy(whole.risks.levels, part.level, whole.level)
            whole.risks.evaluate(whole.chance)
            whole.risks.choose_units(False)
        return status

    cdef int verify(self, double* margin) except -1 nogil:
        """Neighbouring scenarios fail alike, so margins are scaled by a draw, to release a variety."""
        cdef Py_ssize_t r
        cdef double slack
        for r in range(self.terms):
            slack = self.whole.slack(r) / self.whole.risks.row_unit[r]
            if self.whole.risks.is_equality[r]:
                slack = -1.0 - fabs(slack)
            margin[r] = (slack + ROUNDING) * spread(<unsigned int>r)
        return 0

    cdef bint verify_certificate(self, double* margin) except -1 nogil:
        """More rows cannot mend a conflict."""
        fill(self.terms, INFINITY, margin)
        return True
