"""Linear programs inside a long-running process: threads, Ctrl-C and memory."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import convexdet as cd
from tests.lp.mps_samples import CLEAN
from tests.lp.problems import FAMILIES, draw, optimal


def test_threads_give_the_serial_answers():
    models = [draw(family, seed, 90).model(seed % 2) for family in FAMILIES for seed in range(6)]

    def outcome(lp):
        result = lp.solve()
        return result.status, result.fun, result.report.iterations

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(outcome, models * 3)) == list(map(outcome, models)) * 3


@pytest.fixture
def keyboard():
    """A process that was started in the background ignores SIGINT."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.usefixtures("keyboard")
@pytest.mark.parametrize("as_sparse", [False, True])
def test_ctrl_c_ends_a_solve_and_leaves_the_model_usable(as_sparse):
    lp = optimal(np.random.default_rng(0), 80, 120)[0].model(as_sparse)
    before = lp.solve().fun
    with pytest.raises(KeyboardInterrupt):
        lp.solve(callback=lambda progress: signal.raise_signal(signal.SIGINT))
    assert lp.solve().fun == before


@pytest.mark.resources
@pytest.mark.skipif(not os.path.exists("/proc/self/statm"), reason="it reads Linux's count of resident pages")
def test_memory_stays_flat(tmp_path):
    models = [draw(family, 3, 12).model(as_sparse) for family in FAMILIES for as_sparse in (False, True)]
    (tmp_path / "cut.mps").write_text(CLEAN[:-20])

    def resident_bytes_after(rounds):
        for _ in range(rounds):
            for lp in models:
                lp.solve()
                with suppress(ZeroDivisionError):
                    lp.solve(callback=lambda progress: 1 / 0)
            with suppress(ValueError):
                cd.read_mps(tmp_path / "cut.mps")
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    before = resident_bytes_after(50)
    assert resident_bytes_after(1000) - before < 2**20
