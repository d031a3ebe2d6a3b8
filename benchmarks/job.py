"""What a benchmark job is. Each module in ``benchmarks/jobs`` lists its own in ``JOBS``."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import SimpleNamespace

import numpy as np

PUBLIC_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


class UnavailableError(Exception):
    """A peer is not installed, or a job's data are absent."""


@dataclass(frozen=True)
class Call:
    """One way to do a job. Only ``solve`` is timed.

    ``solve(data)`` gives a result, or ``solve(setup(data))`` where there is a ``setup``.
    ``answer(result, data)`` turns that into what the job's ``score`` takes.
    """

    solve: Callable
    answer: Callable = lambda result, data: result
    setup: Callable = lambda data: data
    _: KW_ONLY
    name: str = "convexdet"
    needs: str = "convexdet"  # a module, imported before the clock starts


def peer(name, needs, solve, answer=Call.answer, setup=Call.setup):
    """Another Python tool. Import it inside ``solve``, so that the job loads without it."""
    return Call(solve, answer, setup, name=name, needs=needs)


@dataclass(frozen=True)
class RCall:
    """An R expression, timed inside R, that sees the data's arrays and numbers under their names.

    ``answer`` gets its value as a flat array, in R's column-major order. ``setup`` is untimed R code.
    """

    name: str
    library: str
    solve: str
    answer: Callable = Call.answer
    setup: str = ""


@dataclass(frozen=True)
class Job:
    """A problem, the ways to solve it, and a judge that trusts none of them.

    Attributes
    ----------
    make
        ``make(rng)`` gives a dict, which the other functions get as a namespace. An entry ``optimum`` is
        the known best score.
    peers
        The likely fastest first: the later ones are cut off once they cannot win.
    score
        ``score(data, answer)`` is the objective to minimize, recomputed in NumPy, or inf if the answer is
        infeasible. Where there is no objective it is an array, which must agree with the first peer's.
    goal
        The least ratio of the fastest right peer's time to ours.
    memory
        asv tracks its peak memory and iterations, as it does for each ``headline`` job.
    scale
        Errors are relative to the larger of this and the best score.
    sizes
        For the plot of time against size, ``make(rng, size)`` is called with each.
    cases
        For a collection, ``make(rng, case)`` is called with each, and the time is their shifted geometric
        mean.
    """

    name: str
    shape: str
    make: Callable
    ours: Call
    peers: Sequence[Call | RCall]
    score: Callable
    goal: float = 2
    headline: bool = False
    memory: bool = False
    scale: float = 0.0
    sizes: Sequence[int] = ()
    cases: Sequence[str] = ()

    @property
    def title(self):
        return f"{self.name}, {self.shape}"

    def data(self, seed=0, variant=None):
        """The data for one seed, and for one of ``sizes`` or ``cases`` if given."""
        rng = np.random.default_rng(seed)
        try:
            return SimpleNamespace(**(self.make(rng) if variant is None else self.make(rng, variant)))
        except FileNotFoundError as error:
            raise UnavailableError(f"{error.filename} is absent") from None


def areas():
    return [module.name for module in iter_modules([str(Path(__file__).with_name("jobs"))])]


def jobs_of(area):
    return import_module(f"benchmarks.jobs.{area}").JOBS
