"""The asv suite: the time, peak memory and iterations of each job, and the weight of the package."""

import io
import zipfile

from benchmarks.job import UnavailableError, areas, jobs_of
from benchmarks.startup import PACKAGE, measure

JOBS = {job.title: job for area in areas() for job in jobs_of(area)}
SAMPLED_CASES = 8  # of a collection, evenly spread; the race runs them all


class _Solving:
    param_names = ("job",)
    timeout = 120

    def setup(self, title):
        job = JOBS[title]
        variants = list(job.cases[:: max(1, len(job.cases) // SAMPLED_CASES)]) or [None]
        try:
            self.arguments = [job.ours.setup(job.data(0, variant)) for variant in variants]
        except UnavailableError as error:
            raise NotImplementedError(error) from None  # how a benchmark tells asv to skip it
        self.solve = job.ours.solve

    def results(self):
        return [self.solve(argument) for argument in self.arguments]


class Speed(_Solving):
    params = (list(JOBS),)
    repeat = (3, 10, 1.0)  # the least and most samples, and the seconds to spend on them

    def time_solve(self, title):
        self.results()


class Work(_Solving):
    params = ([title for title, job in JOBS.items() if job.headline or job.memory],)

    def peakmem_solve(self, title):
        self.results()

    def track_iterations(self, title):
        return self._total("iterations")

    def track_factorizations(self, title):
        return self._total("factorizations")

    track_iterations.unit, track_factorizations.unit = "iterations", "factorizations"

    def _total(self, count):
        """NaN, which asv shows as not applicable, where the result is bare arrays."""
        return sum(getattr(getattr(each, "report", None), count, float("nan")) for each in self.results())


class Package:
    def track_startup_time(self):
        """Importing convexdet and solving the lecture's detector, over importing NumPy."""
        return measure().times_as_long

    def track_startup_memory(self):
        return measure(runs=1).more_bytes

    def track_installed_size(self):
        return sum(path.stat().st_size for path in _package_files())

    def track_wheel_size(self):
        """The package's files, zipped as a wheel zips them."""
        wheel = io.BytesIO()
        with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in _package_files():
                archive.write(path, "/".join(path.parts[-3:]))
        return wheel.tell()

    track_startup_time.unit = "ratio"
    track_startup_memory.unit = track_installed_size.unit = track_wheel_size.unit = "bytes"


def _package_files():
    return [path for path in PACKAGE.rglob("*") if path.is_file() and path.suffix != ".pyc"]
