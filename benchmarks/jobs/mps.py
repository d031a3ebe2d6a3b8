"""MPS files: reading, writing, and the command that solves one."""

import gzip
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import convexdet as cd
from benchmarks.job import PUBLIC_DATA, Call, Job, peer

HIGHS_SCRIPT = """
import sys, highspy
engine = highspy.Highs()
engine.setOptionValue("output_flag", False)
engine.readModel(sys.argv[1])
engine.run()
print(engine.getObjectiveValue())
"""


def copied_model(data):
    """A public model in a folder of its own, which lasts as long as the result."""
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, data.name)
    path.write_bytes(data.packed if path.suffix == ".gz" else gzip.decompress(data.packed))
    return path, folder


def with_highs(data):
    import highspy

    engine = highspy.Highs()
    engine.setOptionValue("output_flag", False)
    return engine, copied_model(data)


def highs_read(prepared):
    engine, (path, _) = prepared
    engine.readModel(str(path))
    return engine


def highs_sums(engine, data):
    lp = engine.getLp()
    return np.abs(lp.col_cost_).sum(), np.abs(lp.a_matrix_.value_).sum()


def sums(lp, data):
    return abs(lp.c).sum(), abs(lp.A).sum()


def our_writer(data):
    copied = copied_model(data)
    return cd.read_mps(copied[0]).write_mps, copied


def highs_writer(data):
    prepared = with_highs(data)
    return highs_read(prepared).writeModel, prepared[1]


def write_anew(prepared):
    """Some file systems wait for the disk when a file is overwritten."""
    write, copied = prepared
    copied[0].unlink()
    write(str(copied[0]))
    return copied


def written_sums(copied, data):
    return sums(cd.read_mps(copied[0]), data)


def run_python(arguments, copied):
    return json.loads(subprocess.check_output([sys.executable, *arguments, copied[0]]))


def file_job(name, ours, highs, model):
    def make(rng):
        packed = PUBLIC_DATA / "lp" / f"{model.removesuffix('.gz')}.gz"
        return {"name": Path(model).name, "packed": packed.read_bytes()}

    return Job(name, Path(model).name, make, ours, [highs], lambda data, figures: np.array(figures, ndmin=1))


reading = partial(
    file_job,
    "reading an MPS file",
    Call(lambda copied: cd.read_mps(copied[0]), sums, copied_model),
    peer("HiGHS", "highspy", highs_read, highs_sums, with_highs),
)
writing = partial(
    file_job,
    "writing an MPS file",
    Call(write_anew, written_sums, our_writer),
    peer("HiGHS", "highspy", write_anew, written_sums, highs_writer),
)
solving = partial(
    file_job,
    "convexdet solve, whole process",
    Call(
        partial(run_python, ["-m", "convexdet", "solve", "--json"]),
        lambda summary, data: summary["objective"],
        copied_model,
    ),
    peer("HiGHS from Python", "highspy", partial(run_python, ["-c", HIGHS_SCRIPT]), setup=copied_model),
)

JOBS = [
    *map(
        reading, ["netlib/afiro.mps", "netlib/25fv47.mps", "kennington/cre-b.mps", "kennington/cre-b.mps.gz"]
    ),
    *map(writing, ["netlib/25fv47.mps", "kennington/cre-b.mps"]),
    *map(solving, ["netlib/afiro.mps", "netlib/25fv47.mps", "kennington/osa-07.mps"]),
]
