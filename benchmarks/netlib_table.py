"""Print the Markdown tables of docs/netlib.md: each public file's iterations and time, beside HiGHS's."""

import sys

from benchmarks.job import jobs_of
from benchmarks.jobs.netlib import REFERENCE, reference
from benchmarks.judging import fastest_peer, race
from benchmarks.race import duration, machine

INDEX = {job.title: index for index, job in enumerate(jobs_of("netlib"))}


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|")


def case_cell(standing, case):
    return "miss" if case in standing.misses else duration(standing.case_seconds[case])


def print_collection(collection):
    """Returns the number of files that we missed."""
    title = collection.title()
    ours, *peers = race("netlib", INDEX[f"{title}, vertex=False"])
    [vertex] = race("netlib", INDEX[f"{title}, vertex=True"], with_peers=False)
    standings = [ours, vertex, *peers]
    print(f"### {title}\n")
    if peers:
        rival, simplex = fastest_peer([ours, *peers]), peers[0]
        print(f"`vertex=False` is {rival.seconds / ours.seconds:.1f}x as fast as {rival.name}, and", end=" ")
        print(f"`vertex=True` {simplex.seconds / vertex.seconds:.1f}x as fast as {simplex.name}.")
    print(f"The largest relative error of an objective is {max(ours.error, vertex.error):.0e}.\n")
    sizes = ["Rows", "Columns", "Nonzeros", "Iterations"]
    print_row("File", *sizes, "`vertex=False`", "`vertex=True`", *(peer.name for peer in peers))
    print_row("---", *["--:"] * (len(sizes) + len(standings)))
    print_row("**shifted geometric mean**", *[""] * len(sizes), *(duration(s.seconds) for s in standings))
    for name, facts in reference(collection).items():
        counts = [facts["rows"], facts["cols"], facts["nnz"], ours.case_iterations[name] or 0]
        print_row(name, *(f"{int(count):,}" for count in counts), *(case_cell(s, name) for s in standings))
    print(flush=True)
    return len(ours.misses) + len(vertex.misses)


def main():
    if not REFERENCE.exists():
        return f"{REFERENCE} is absent"
    print(machine(), end="\n\n")
    return int(sum(map(print_collection, ["netlib", "kennington"])) > 0)


if __name__ == "__main__":
    sys.exit(main())
