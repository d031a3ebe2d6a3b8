"""Solve a linear program in an MPS file.

The exit code is 0 for an optimum, 1 where there is none or the solve stopped short, and 2 for bad input.
"""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from math import isfinite
from typing import TYPE_CHECKING, Any

from convexdet._core.base.monitor import Monitor
from convexdet._core.lp.solve import solve_linear
from convexdet._errors import MESSAGES, Status
from convexdet._mps.reading import Model, read_model

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from collections.abc import Iterator

    from convexdet._core.model.program import Solution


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
    """Goes to the solver directly: importing NumPy for a `LinearProgram` takes longer than most solves."""
    try:
        model = read_model(arguments.file, arguments.relax)
        for message in model.warnings:
            print(f"convexdet solve: warning: {message}", file=sys.stderr)
        monitor = Monitor({"time_limit": arguments.time_limit, "verbose": arguments.verbose})
        # Under --json the log goes to standard error, so that standard output stays one JSON object.
        with redirect_stdout(sys.stderr if arguments.json else sys.stdout):
            solution = solve_linear(model.program, monitor, not arguments.no_vertex)
        summary = _summary(model, solution, monitor)
        _print_summary(summary, arguments.json)
        if arguments.solution is not None:
            with open(arguments.solution, "w", encoding="utf-8") as file:
                file.writelines(_solution_lines(model, solution, summary))
    except BrokenPipeError:
        raise
    except (ValueError, OSError, MemoryError) as error:
        print(f"convexdet solve: {error}", file=sys.stderr)
        return 2
    return 0 if solution.code == Status.OPTIMAL else 1


def _summary(model: Model, solution: Solution, monitor: Monitor) -> dict[str, Any]:
    """What is printed. JSON has no infinity or NaN, so such figures are None."""
    figures = {name: value if isfinite(value) else None for name, value in monitor.report()._asdict().items()}
    status = Status(solution.code)
    return {
        "name": model.name,
        "sense": "maximize" if model.maximize else "minimize",
        "rows": model.program.rows,
        "columns": model.program.columns,
        "status": status.name.lower(),
        "message": MESSAGES[status].format(monitor.stop_reason),
        "objective": _in_own_sense(model, solution.objective) if status is Status.OPTIMAL else None,
        **figures,
    }


def _in_own_sense(model: Model, minimized: Any) -> Any:
    return 0.0 - minimized if model.maximize else minimized + 0.0


def _print_summary(summary: dict[str, Any], as_json: bool) -> None:
    if as_json:
        import json

        print(json.dumps(summary))
        return
    for name, value in summary.items():
        if value not in (None, ""):
            digits = ".12g" if name == "objective" else ".3g" if isinstance(value, float) else ""
            print(f"{name.replace('_', ' '):<16} {value:{digits}}")


def _solution_lines(model: Model, solution: Solution, summary: dict[str, Any]) -> Iterator[str]:
    """Tab-separated, since MPS names can hold spaces but no tabs."""
    yield f"status\t{summary['status']}\n"
    if solution.code == Status.OPTIMAL:
        costs, duals = _in_own_sense(model, solution.reduced_costs), _in_own_sense(model, solution.row_duals)
        yield f"objective\t{summary['objective']!r}\n"
        yield from _table("column", model.column_lines, value=solution.x, reduced_cost=costs)
        yield from _table("row", model.row_lines, value=solution.row_values, dual=duals)
    elif solution.code == Status.INFEASIBLE:
        yield from _table("row", model.row_lines, multiplier=solution.certificate)
    elif solution.code == Status.UNBOUNDED:
        yield from _table("column", model.column_lines, ray=solution.certificate)


def _table(kind: str, name_lines: str, **columns: Any) -> Iterator[str]:
    yield "\n" + "\t".join([kind, *columns]) + "\n"
    texts = [map(repr, (column + 0.0).tolist()) for column in columns.values()]
    for fields in zip(name_lines.split("\n")[:-1], *texts, strict=True):
        yield "\t".join(fields) + "\n"
