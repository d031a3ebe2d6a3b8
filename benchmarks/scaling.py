"""Plot time against size, for convexdet and its peers, for each job that lists ``sizes``."""

import argparse
import math
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.judging import race
from benchmarks.race import add_selection, duration_cell, machine, selected

COLUMNS = 3
PEER_SECONDS = 3.0  # a slower peer's curve ends


def curves(area, index, job, arguments):
    """For each contestant, the sizes that it got right and its times."""
    points = defaultdict(list)
    for size in job.sizes:
        standings = race(area, index, arguments.seed, size, longest=arguments.cap, note=lambda text: None)
        print(f"{job.name}, {size:,}:", "; ".join(f"{each.name} {duration_cell(each)}" for each in standings))
        for standing in standings:
            if standing.right:
                points[standing.name].append((size, standing.seconds))
    return points


def draw(job, points, ax):
    for name, pairs in points.items():
        style = {"color": "black", "linewidth": 2.5} if name == job.ours.name else {}
        ax.loglog(*zip(*pairs, strict=True), "o-", label=name, markersize=4, **style)
    ax.set(xlabel="size", ylabel="seconds")
    ax.set_title(f"{job.name} (shaped like {job.shape})", fontsize="medium")
    ax.grid(alpha=0.3)
    ax.legend(fontsize="small")


def main():
    from matplotlib.figure import Figure

    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    add_selection(parser)
    parser.add_argument("--cap", type=float, default=PEER_SECONDS, help="cut peers off after CAP seconds")
    parser.add_argument("--output", type=Path, default=Path("docs/figures/scaling.png"))
    arguments = parser.parse_args()
    jobs = list(selected(arguments, lambda job: job.sizes))
    if not jobs:
        return "No job with sizes matches."
    rows, columns = math.ceil(len(jobs) / COLUMNS), min(len(jobs), COLUMNS)
    figure = Figure(figsize=(4.6 * columns, 3.4 * rows), layout="constrained")
    for place, (area, index, job) in enumerate(jobs, start=1):
        draw(job, curves(area, index, job, arguments), figure.add_subplot(rows, columns, place))
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(arguments.output, dpi=90)
    print(machine(), f"Drew {arguments.output}", sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
