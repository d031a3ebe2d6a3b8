"""Perfect measurements under each kind of prior."""

import numpy as np

import convexdet as cd
from benchmarks.job import Call, Job, peer
from benchmarks.jobs.pairings import run_piqp
from benchmarks.lp_peers import LP, highs, piqp

HUBER = cd.Huber(1.0, 0.1)


def basis_pursuit(data):
    return LP(np.ones(2 * data.A.shape[1]), np.hstack([data.A, -data.A]), data.y, data.y)


def difference(x, data):
    return np.subtract(*np.split(x, 2))


def widest_multiple(data):
    """The largest s with A w = s y for a w within ±1."""
    p = data.A.shape[1]
    return LP(-np.eye(p + 1)[p], np.column_stack([data.A, -data.y]), 0, 0, -1, np.append(np.ones(p), np.inf))


def quotient(x, data):
    return x[:-1] / x[-1]


def huber_dual(data):
    """The most of y'v - |scale A'v|² / 2 with A'v within ±delta / scale; the fit is in the multipliers."""
    A, limit = data.A, np.full(data.A.shape[1], HUBER.delta / HUBER.scale)
    return run_piqp((np.asfortranarray(HUBER.scale**2 * A @ A.T), -data.y, None, None, A.T, -limit, limit))


def from_huber_dual(solver, data):
    return HUBER.scale**2 * solver.result.x @ data.A + solver.result.z_u - solver.result.z_l


def job(name, rows, columns, prior, penalty, peers):
    def make(rng):
        A, used = rng.standard_normal((rows, columns)), 3 * rows // 20 + 1
        return {"A": A, "y": A[:, :used] @ rng.standard_normal(used)}

    def score(data, x):
        return penalty(x) if np.allclose(data.A @ x, data.y, rtol=0, atol=1e-6) else np.inf

    call = Call(lambda data: cd.fit_exact(data.A, data.y, prior), lambda fit, data: fit.coef)
    return Job(name, f"{rows}×{columns:,}", make, call, peers, score)


KINDS = [
    (
        "least norm",
        cd.Gaussian(),
        np.linalg.norm,
        [peer("NumPy lstsq", "numpy", lambda data: np.linalg.lstsq(data.A, data.y, rcond=None)[0])],
    ),
    (
        "basis pursuit",
        cd.Laplace(),
        lambda x: np.abs(x).sum(),
        [piqp(basis_pursuit, difference), highs(basis_pursuit, difference)],
    ),
    (
        "least largest entry",
        cd.Uniform(),
        lambda x: np.abs(x).max(),
        [piqp(widest_multiple, quotient), highs(widest_multiple, quotient)],
    ),
    (
        "least Huber penalty",
        HUBER,
        lambda x: HUBER.penalty(x).sum(),
        [peer("PIQP on the dual", "piqp", huber_dual, from_huber_dual)],
    ),
]
JOBS = [job(name, *shape, *rest) for name, *rest in KINDS for shape in ((10, 30), (30, 100), (100, 500))]
