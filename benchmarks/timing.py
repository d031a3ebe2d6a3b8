"""Timing one contestant on one job, in a process of its own."""

import multiprocessing
import shutil
import signal
import subprocess
import tempfile
import warnings
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from benchmarks.job import RCall, UnavailableError, jobs_of

REPEAT_SECONDS = 0.4  # runs are repeated for this long, and the best counts
CASE_REPEAT_SECONDS = 0.03  # the same for one case of a collection, whose mean evens out the noise
WARM_UP_SECONDS = 1.0  # allowed on top of a cap, for what a first call imports
R_START_SECONDS = 5.0
R_MISSING_LIBRARY = 3  # the exit status of time_call.R


class Timing(NamedTuple):
    """``seconds`` is inf for a run that was cut off, or that failed as ``problem`` says."""

    seconds: float = np.inf
    score: Any = np.inf
    optimum: float | None = None
    problem: str = ""
    iterations: int | None = None


def run_contestant(area, job_index, contestant_index, seed, variants, cap):
    """A `Timing` for each variant. Contestant 0 is ours. A run of more than ``cap`` seconds is cut off."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["numpy", "scipy.sparse", "scipy.linalg", "benchmarks.timing"])
    timings = []
    while len(timings) < len(variants):
        receiver, sender = context.Pipe(duplex=False)
        task = (sender, area, job_index, contestant_index, seed, variants[len(timings) :], cap)
        worker = context.Process(target=_work, args=task)
        worker.start()
        sender.close()
        try:
            while len(timings) < len(variants):
                message = receiver.recv()
                if isinstance(message, UnavailableError):
                    raise message
                timings.append(message)
        except EOFError:
            worker.join()
            timings.append(Timing(problem="" if worker.exitcode == -signal.SIGALRM else "crashed"))
        worker.join()
    return timings


def _work(sender, area, job_index, contestant_index, seed, variants, cap):
    warnings.simplefilter("ignore")
    job = jobs_of(area)[job_index]
    call = [job.ours, *job.peers][contestant_index]
    run = _run_r if isinstance(call, RCall) else _run_python
    for variant in variants:
        try:
            data = job.data(seed, variant)
            seconds, result = run(call, data, cap, CASE_REPEAT_SECONDS if job.cases else REPEAT_SECONDS)
            score = job.score(data, call.answer(result, data))
            iterations = getattr(getattr(result, "report", None), "iterations", None)
            sender.send(Timing(seconds, score, getattr(data, "optimum", None), iterations=iterations))
        except UnavailableError as error:
            return sender.send(error)
        except subprocess.TimeoutExpired:
            sender.send(Timing())
        except Exception as error:
            sender.send(Timing(problem=f"{type(error).__name__}: {error}"))


def _run_python(call, data, cap, repeat_seconds):
    try:
        import_module(call.needs)
    except ModuleNotFoundError:
        raise UnavailableError(f"{call.needs} is not installed") from None
    solve, argument = call.solve, call.setup(data)
    # The alarm's default action ends the process, even inside compiled code.
    signal.setitimer(signal.ITIMER_REAL, cap + WARM_UP_SECONDS)
    try:
        best, result = _time_once(solve, argument)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    if best < WARM_UP_SECONDS:
        deadline = perf_counter() + repeat_seconds
        while perf_counter() < deadline:
            best = min(best, _time_once(solve, argument)[0])
    return best, result


def _time_once(solve, argument):
    start = perf_counter()
    result = solve(argument)
    return perf_counter() - start, result


def _run_r(call, data, cap, repeat_seconds):
    if shutil.which("Rscript") is None:
        raise UnavailableError("R is not installed")
    with tempfile.TemporaryDirectory() as folder:
        for name, value in vars(data).items():
            if isinstance(value, np.ndarray | np.number | int | float):
                array = np.asarray(value, dtype=float)
                values = np.concatenate([[array.ndim], array.shape, array.ravel(order="F")])
                values.tofile(Path(folder, f"{name}.input"))
        Path(folder, "setup.R").write_text(call.setup + "\n")
        Path(folder, "solve.R").write_text(call.solve + "\n")
        command = ["Rscript", Path(__file__).with_name("time_call.R"), call.library, str(repeat_seconds)]
        ended = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=cap + R_START_SECONDS
        )
        if ended.returncode == R_MISSING_LIBRARY:
            raise UnavailableError(f"R's {call.library} is not installed")
        if ended.returncode:
            raise RuntimeError(ended.stderr.strip())
        output = np.fromfile(Path(folder, "output"))
    return output[0], output[1:]
