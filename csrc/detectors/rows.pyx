"""Solving a statement. Of the hundreds of rows that many scenarios give few bind, so the rest are frozen."""

cimport cython
from libc.math cimport INFINITY, fabs

from convexdet._core.base.arrays cimport new_array
from convexdet._core.base.monitor cimport Monitor
from convexdet._core.base.status cimport INFEASIBLE, NUMERICAL, OPTIMAL, RAISED, Status
from convexdet._core.detectors.design cimport Design, new_design
from convexdet._core.detectors.lottery cimport spread
from convexdet._core.detectors.statement cimport Statement
from convexdet._core.freeze.loop cimport Freezable, freeze_and_verify
from convexdet._core.linalg.vectors cimport copy, fill

# A Newton step costs the cube of the rows. Each hypothesis is likely to have rows that bind.
cdef Py_ssize_t FEW_ROWS = 230, FIRST_ROWS = 40, ROWS_PER_HYPOTHESIS = 3
# On a face the worst case of every entry of D binds, and finding those rows takes many rounds. So up to
# this many rows times alternatives, all are kept.
cdef double FEW_ENTRIES_ON_FACE = 5e6
cdef double ROUNDING = 1e-12  # of a row's unit


@cython.final
cdef class Answer:
    """What outlives a solve. T is always a detector; after INFEASIBLE the multipliers prove it."""

    cdef public int status
    cdef public object T, scenario_D, multipliers
    cdef readonly Statement face  # to be solved if another optimal detector may dominate T


def solve_design(Statement statement not None, Monitor monitor not None, bint find_face=False):
    """The statement's `Answer`. Where rounding stops the solve, a lenient one follows."""
    cdef Answer answer = Answer.__new__(Answer)
    cdef Design design = new_design(statement, False)
    answer.status = solve_rows(design, monitor)
    if answer.status == NUMERICAL or answer.status == INFEASIBLE and design.risks.is_on_face:  # never empty
        design = new_design(statement, True)
        answer.status = solve_rows(design, monitor)
    answer.T, answer.scenario_D = design.T, design.risks.scenario_D()
    answer.multipliers = new_array(design.multiplier, statement.rows)
    if find_face and answer.status == OPTIMAL:
        answer.face = design.optimal_face()
    return answer


cdef Status solve_rows(Design design, Monitor monitor) except RAISED:
    cdef Py_ssize_t likely = ROWS_PER_HYPOTHESIS * design.risks.m, rows = design.risks.rows
    cdef bint is_small = <double>rows * design.risks.alternatives <= FEW_ENTRIES_ON_FACE
    if rows <= FEW_ROWS + likely or design.risks.is_on_face and is_small:
        return design.solve(monitor)
    cdef ManyRows problem = ManyRows.__new__(ManyRows)
    problem.whole, problem.terms = design, rows
    cdef Status status = freeze_and_verify(problem, FIRST_ROWS + likely, monitor)
    design.risks.set_prices(design.multiplier)
    return status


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
        cdef Design part = new_design(whole.risks.only_rows(released, count), whole.risks.is_lenient)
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
