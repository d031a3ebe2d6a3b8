"""Linear programs: a drop-in for SciPy's ``linprog``, a model with row limits, and MPS files."""

from convexdet.lp._linprog import linprog
from convexdet.lp._linprog_result import LinprogResult
from convexdet.lp._mps_reader import read_mps
from convexdet.lp._prepared import PreparedProgram
from convexdet.lp._program import LinearProgram
from convexdet.lp._solution import LinearSolution

__all__ = ["LinearProgram", "LinearSolution", "LinprogResult", "PreparedProgram", "linprog", "read_mps"]
