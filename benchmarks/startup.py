"""What it costs a fresh process to import convexdet and solve the lecture's detector. It needs Linux."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import convexdet

PACKAGE = Path(convexdet.__file__).parent

# The peak in /proc is the process's own; getrusage would report that of the process it was forked from.
_PROBE = """
from time import perf_counter
def reading():
    return perf_counter(), open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]
start = perf_counter()
import numpy
after_numpy = reading()
import convexdet
convexdet.minimax_detector([[0.7, 0.1], [0.2, 0.1], [0.05, 0.7], [0.05, 0.1]]).T
print(start, *after_numpy, *reading())
"""


class Startup(NamedTuple):
    """Beside importing NumPy alone."""

    times_as_long: float
    more_bytes: float


def measure(runs=15):
    """From the least time of each part, over fresh processes."""
    numpy_seconds, our_seconds = [], []
    for _ in range(runs):
        printed = subprocess.check_output([sys.executable, "-c", _PROBE], cwd=PACKAGE.parent)
        start, middle, numpy_kibibytes, end, kibibytes = map(float, printed.split())
        numpy_seconds.append(middle - start)
        our_seconds.append(end - middle)
    return Startup(1 + min(our_seconds) / min(numpy_seconds), 1024 * (kibibytes - numpy_kibibytes))


if __name__ == "__main__":
    ratio, memory = measure()
    print(f"{ratio:.2f} times as long as importing NumPy, and {memory / 2**20:.1f} MiB more memory")
