"""Solve a linear program in an MPS file.

The exit code is 0 for an optimum, 1 where there is none or the solve stopped short, and 2 for bad input.
"""

from __future__ import annotations

import sys
import warnings
from contextlib import redirect_stdout
from math import isfinite
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from collections.abc import Iterator, Sequence

    from convexdet.lp import LinearProgram, LinearSolution


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE.mps", help="free or fixed format; may end in .gz, .bz2 or .xz")
    parser.add_argument("--json", action="store_true", help="print the outcome as one JSON object")
    parser.add_argument(
        "--solution", metavar="FILE", help="write values and duals, or the certificate, by name"
    )
    parser.add_argument("--relax", action="store_true", help="treat integer variables as continuous")
    parser.add_argument("--time-limit", metavar="S", type=float, help="stop solving after S seconds")
    parser.add_argument("--no-vertex", action="store_true", help="accept the interior-point solution")
    parser.add_argument("-v", "--verbose", action="store_true", help="print a line for each iteration")


def run(arguments: Namespace) -> int:
    try:
        lp = _read(arguments)
        # Under --json the log goes to standard error, so that standard output stays one JSON object.
        with redirect_stdout(sys.stderr if arguments.json else sys.stdout):
            result = lp.solve(
                not arguments.no_vertex, time_limit=arguments.time_limit, verbose=arguments.verbose
            )
        _print_summary(_summary(lp, result), arguments.json)
        if arguments.solution is not None:
            with open(arguments.solution, "w", encoding="utf-8") as file:
                file.writelines(_solution_lines(lp, result))
    except BrokenPipeError:
        raise
    except (ValueError, OSError, MemoryError) as error:
        print(f"convexdet solve: {error}", file=sys.stderr)
        return 2
    return 0 if result.success else 1


def _read(arguments: Namespace) -> LinearProgram:
    from convexdet.lp import read_mps

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        lp = read_mps(arguments.file, relax=arguments.relax)
    for warning in caught:
        print(f"convexdet solve: warning: {warning.message}", file=sys.stderr)
    return lp


def _summary(lp: LinearProgram, result: LinearSolution) -> dict[str, Any]:
    """What is printed. JSON has no infinity or NaN, so such figures are None."""
    figures = {name: value if isfinite(value) else None for name, value in result.report._asdict().items()}
    return {
        "name": lp.name,
        "sense": "maximize" if lp.maximize else "minimize",
        "rows": lp.shape[0],
        "columns": lp.shape[1],
        "status": result.status.name.lower(),
        "message": result.message,
        "objective": result.fun if result.success else None,
        **figures,
    }


def _print_summary(summary: dict[str, Any], as_json: bool) -> None:
    if as_json:
        import json

        print(json.dumps(summary))
        return
    for name, value in summary.items():
        if value not in (None, ""):
            digits = ".12g" if name == "objective" else ".3g" if isinstance(value, float) else ""
            print(f"{name.replace('_', ' '):<16} {value:{digits}}")


def _solution_lines(lp: LinearProgram, result: LinearSolution) -> Iterator[str]:
    """Tab-separated, since MPS names can hold spaces but no tabs."""
    status = result.status.name.lower()
    yield f"status\t{status}\n"
    if result.success:
        yield f"objective\t{result.fun!r}\n"
        yield from _table("column", lp.column_names, value=result.x, reduced_cost=result.reduced_costs)
        yield from _table("row", lp.row_names, value=result.row_values, dual=result.row_duals)
    elif status == "infeasible":
        yield from _table("row", lp.row_names, multiplier=result.certificate)
    elif status == "unbounded":
        yield from _table("column", lp.column_names, ray=result.certificate)


def _table(kind: str, names: Sequence[str], **columns: Any) -> Iterator[str]:
    yield "\n" + "\t".join([kind, *columns]) + "\n"
    for name, *values in zip(names, *(column.tolist() for column in columns.values()), strict=True):
        yield "\t".join([name, *(repr(value + 0.0) for value in values)]) + "\n"
