"""Race convexdet against the peers that are installed, and print a Markdown table.

Each contestant runs in a process of its own and its best time counts, if its answer is feasible and its
objective, recomputed outside the solver, is within 1e-6 of the best.
"""

import argparse
import os
import platform
import re
import sys
from importlib.metadata import distributions
from pathlib import Path

from benchmarks.job import UnavailableError, areas, jobs_of
from benchmarks.judging import LONGEST_SECONDS, fastest_peer, race

HEADER = "| Job | Shape | convexdet | Fastest right peer | Its time | Ratio | Goal | Our error |\n"
HEADER += "|---|---|--:|---|--:|--:|--:|--:|"
NEAR = 1.75  # times its goal: a noisy spell of the machine can decide a job whose ratio is under this
VERSIONED = {
    "numpy",
    "scipy",
    "highspy",
    "piqp",
    "clarabel",
    "cvxpy",
    "scikit-learn",
    "statsmodels",
    "glum",
    "scs",
}


def add_selection(parser):
    """The arguments that `selected` reads."""
    parser.add_argument("pattern", nargs="?", help="a regular expression, searched in 'name, shape'")
    parser.add_argument("--area", action="append", choices=areas(), help="only this area's jobs")
    parser.add_argument("--seed", type=int, default=0)


def selected(arguments, wanted):
    """(area, index, job) for each job that matches the arguments and is ``wanted``."""
    for area in arguments.area or areas():
        for index, job in enumerate(jobs_of(area)):
            if wanted(job) and re.search(arguments.pattern or "", job.title, re.IGNORECASE):
                yield area, index, job


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.race", description=__doc__)
    add_selection(parser)
    parser.add_argument(
        "--set",
        nargs="+",
        choices=["headline", "collections", "wide", "all"],
        help="headline by default, and all with a pattern; the collections of LP files take minutes",
    )
    parser.add_argument("--ours", action="store_true", help="leave out the peers")
    parser.add_argument("--cap", type=float, default=LONGEST_SECONDS, help="cut peers off after CAP seconds")
    parser.add_argument(
        "--rounds", type=int, default=1, help="passes over the jobs that are near their goals"
    )
    parser.add_argument("--list", action="store_true", help="only name the jobs")
    parser.add_argument("-v", "--verbose", action="store_true", help="show every contestant and case")
    return parser.parse_args()


def set_of(job):
    return "collections" if job.cases else "headline" if job.headline else "wide"


def duration(seconds):
    for unit, size in (("µs", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def duration_cell(standing):
    if not standing.finished:
        return f"over {duration(standing.seconds)}"
    missed = f", {len(standing.misses)} missed" if standing.misses else ""
    return duration(standing.seconds) + missed + ("" if standing.right else ", wrong")


def table_row(job, standings):
    ours, rival = standings[0], fastest_peer(standings)
    ratio = ""
    if rival and ours.right:
        times = rival.seconds / ours.seconds
        ratio = ("" if rival.finished else "over ") + (f"{times:,.0f}x" if times >= 100 else f"{times:.1f}x")
        ratio += " (short)" if times < job.goal else ""
    against = [rival.name, duration_cell(rival)] if rival else ["none", ""]
    error = f"{ours.error:.0e}" if ours.error else "0"
    cells = [job.name, job.shape, duration_cell(ours), *against, ratio, f"{job.goal:g}x", error]
    return f"| {' | '.join(cells)} |"


def is_near(job, standings):
    """Never a collection: its peers run only once, so a further round would be ours alone."""
    rival = None if job.cases else fastest_peer(standings)
    return rival is not None and rival.seconds < NEAR * job.goal * standings[0].seconds


def raced(jobs, arguments, note):
    """(job, standings) for each job that can run. In a later round, each contestant keeps its best time."""

    def run(area, index):
        return race(
            area, index, arguments.seed, with_peers=not arguments.ours, longest=arguments.cap, note=note
        )

    def first_round():
        for area, index, job in jobs:
            try:
                yield area, index, job, run(area, index)
            except UnavailableError as error:
                note(f"{job.title} is skipped: {error}")

    results = first_round() if arguments.rounds == 1 else list(first_round())
    for _ in range(arguments.rounds - 1):
        for area, index, job, standings in results:
            if is_near(job, standings):
                pairs = zip(standings, run(area, index), strict=True)
                standings[:] = [
                    min(pair, key=lambda each: (not each.finished, each.seconds)) for pair in pairs
                ]
    return ((job, standings) for _, _, job, standings in results)


def details(standings):
    for standing in standings:
        misses = " ".join(standing.misses)
        yield f"    {standing.name}: {duration_cell(standing)}, error {standing.error:.0e} {misses}"
    for case in standings[0].case_seconds:
        yield f"    {case:<12}" + "".join(f"{duration(each.case_seconds[case]):>10}" for each in standings)


def machine():
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    versions = sorted({f"{each.name} {each.version}" for each in distributions() if each.name in VERSIONED})
    hardware = f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores"
    return f"{hardware}; Python {platform.python_version()}, {', '.join(versions)}."


def main():
    arguments = parse_arguments()
    chosen = arguments.set or ["all" if arguments.pattern else "headline"]
    jobs = list(selected(arguments, lambda job: "all" in chosen or set_of(job) in chosen))
    if arguments.list or not jobs:
        print("\n".join(f"{area}: {job.title}" for area, _, job in jobs) or "No job matches.")
        return int(not jobs)
    notes, all_right = [], True
    print(HEADER, flush=True)
    for job, standings in raced(jobs, arguments, notes.append):
        all_right &= standings[0].right and not standings[0].misses
        print(
            table_row(job, standings),
            *(details(standings) if arguments.verbose else ()),
            sep="\n",
            flush=True,
        )
    print("", machine(), *dict.fromkeys(notes), sep="\n")
    return int(not all_right)


if __name__ == "__main__":
    sys.exit(main())
