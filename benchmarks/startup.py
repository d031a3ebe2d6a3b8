"""What it costs a fresh process to import convexdet and solve the lecture's detector."""

import subprocess
import sys
from typing import NamedTuple

NUMPY_ALONE = "import numpy"
FIRST_SOLVE = "import convexdet; convexdet.minimax_detector([[.7, .1], [.2, .1], [.05, .7], [.05, .1]]).T"

# The peak in /proc is the process's own; getrusage would report that of the process it was forked from.
_PROBE = """
import time
start = time.perf_counter()
{}
print(time.perf_counter() - start, open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


class Cost(NamedTuple):
    seconds: float
    bytes: float


def measure(code, runs=15):
    """The least time and peak memory of the code, over fresh processes. It needs Linux."""
    command = [sys.executable, "-P", "-c", _PROBE.format(code)]
    seconds, kibibytes = zip(
        *(map(float, subprocess.check_output(command).split()) for _ in range(runs)), strict=True
    )
    return Cost(min(seconds), 1024 * min(kibibytes))


if __name__ == "__main__":
    ours, numpy = measure(FIRST_SOLVE), measure(NUMPY_ALONE)
    print(f"{ours.seconds * 1e3:.1f} ms, {ours.seconds / numpy.seconds:.2f} times NumPy's import")
    print(f"{(ours.bytes - numpy.bytes) / 2**20:.1f} MiB more than NumPy")
