import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import norm

import convexdet as cd
from tests.detection import problems
from tests.detection.reference import LECTURE_P

DYADIC = np.array([[8, 1, 2], [4, 2, 2], [2, 9, 4], [2, 4, 8]]) / 16
LARGE = problems.model(np.random.default_rng(0), "overlapping", 2000, 4)
FRAME = pd.DataFrame(LECTURE_P, columns=["off", "on"])
FORMS = {
    "list": np.ndarray.tolist,
    "rows": list,
    "float32": lambda P: P.astype(np.float32),
    "swapped bytes": lambda P: P.astype(">f8"),
    "fortran": np.asfortranarray,
    "strided": lambda P: np.repeat(P, 2, axis=1)[:, ::2],
    "read-only": lambda P: np.broadcast_to(P, P.shape),
    "matrix": lambda P: P.view(np.matrix),
    "frame": lambda P: pd.DataFrame(P).astype("Float64"),
    "sparse": sparse.csr_array,
}
DESIGNS = [
    cd.ml_detector,
    cd.minimax_detector,
    cd.design_detector,
    lambda P: cd.robust_detector([P, P]),
    lambda P: cd.regret_detector([P]),
]
BINARY = [cd.roc, lambda P: cd.neyman_pearson(P, 0.1), lambda P: cd.likelihood_ratio_detector(P, 1)]


def spoiled(value):
    P = LECTURE_P.astype(type(value))
    P[2, 1] = value
    return P


@pytest.mark.parametrize("form", FORMS)
def test_a_model_in_any_form(form):
    for design in DESIGNS:
        np.testing.assert_array_equal(design(FORMS[form](DYADIC)).T, design(DYADIC).T)


@pytest.mark.parametrize("P", [np.eye(3, dtype=bool), np.eye(3, dtype=int), [[1, 1, 1]]])
def test_whole_numbers_and_one_outcome(P):
    assert cd.minimax_detector(P).worst_error == pytest.approx(2 / 3 if len(P) == 1 else 0)


@pytest.mark.parametrize(
    ("P", "message"),
    [
        (spoiled(np.nan), r"\[2, 1\] is nan"),
        (spoiled(np.inf), r"\[2, 1\] is inf"),
        (spoiled(-0.7), r"negative probability.*\[2, 1\]"),
        (spoiled(0.699), "column 1 sums to 0.999"),
        (spoiled(0.7j), "complex"),
        (np.ma.masked_equal(LECTURE_P, 0.2), "masked"),
        (LECTURE_P.T, "its rows do"),
        (LECTURE_P[:, :1], "at least 2 hypotheses"),
        (np.empty((0, 2)), "a row for each outcome"),
    ],
)
def test_a_bad_model(P, message):
    for design in DESIGNS + BINARY:
        with pytest.raises(ValueError, match=message):
            design(P)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"loss": "hinge"}, "loss must be a matrix"),
        ({"loss": np.ones((3, 3))}, r"loss must have shape \(2, 2\)"),
        ({"loss": "mse"}, "needs values"),
        ({"max_bias": 1}, "max_bias needs values"),
        ({"values": [0, np.nan]}, r"values\[1\]"),
        ({"loss": "mse", "values": [0, 1e200]}, "values must"),
        ({"prior": [1, -1]}, r"prior\[1\] is -1"),
        ({"prior": [0, 0]}, "all zero"),
        ({"min_detection": 90}, r"between 0 and 1, but min_detection\[0\] is 90"),
        ({"min_detection": [0.5] * 3}, "must have 2 entries"),
        ({"max_error": [[0, -1], [1, 0]]}, r"max_error\[0, 1\] is -1"),
        ({"max_error": np.nan}, "max_error"),
    ],
)
def test_a_bad_wish(arguments, message):
    with pytest.raises(ValueError, match=message):
        cd.design_detector(LECTURE_P, **arguments)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cd.robust_detector([]), "empty"),
        (lambda: cd.robust_detector([LECTURE_P, DYADIC]), r"uncertainty\[1\] has shape"),
        (
            lambda: cd.robust_detector([FRAME, FRAME[::-1]]),
            r"indexes of uncertainty\[0\] and uncertainty\[1\]",
        ),
        (lambda: cd.robust_detector([FRAME, FRAME[["on", "off"]]]), r"labels of uncertainty\[1\]"),
        (lambda: cd.bayes_detector(FRAME, pd.Series({"on": 0.1, "off": 0.9})), "labels of prior"),
        (lambda: cd.roc(DYADIC), "needs 2 hypotheses"),
        (lambda: cd.neyman_pearson(LECTURE_P, 5), "false_alarm must lie"),
        (lambda: cd.likelihood_ratio_detector(LECTURE_P, -1), "threshold"),
        (lambda: cd.discretize([norm()], [0, 2, 1]), r"ascending, but edges\[2\]"),
        (lambda: cd.discretize([norm(0, -1)], [0]), r"models\[0\].cdf"),
        (lambda: cd.bin_counts([np.nan], [0]), r"samples\[0\]"),
        (lambda: cd.ml_detector(LECTURE_P).decide([0, 4]), r"outcomes\[1\] is 4"),
        (lambda: cd.ml_detector(LECTURE_P).decide(0.5), "use binned"),
        (lambda: cd.ml_detector(LECTURE_P).binned([0, 1]), "3 entries"),
        (lambda: cd.ml_detector(LECTURE_P).binned([0, 1, 2]).decide(np.nan), "NaN"),
        (lambda: cd.ml_detector(LECTURE_P).evaluate(DYADIC), r"shape \(4, 2\)"),
    ],
)
def test_other_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("P", [DYADIC, LARGE], ids=["small", "large"])
@pytest.mark.parametrize("option", [{"max_iter": 1}, {"time_limit": 0}, {"callback": bool}], ids=str)
def test_a_stopped_design_leaves_a_usable_detector(P, option):
    with pytest.raises(cd.ConvergenceError, match=next(iter(option))) as caught:
        cd.minimax_detector(P, **option)
    partial = caught.value.partial
    np.testing.assert_allclose(partial.D, cd.Detector(partial.T, P).D)


def test_progress_is_shown_and_an_error_in_the_callback_passes(capsys):
    seen = []
    report = cd.minimax_detector(LARGE, verbose=True, callback=seen.append, tol=1e-12).report
    assert len(seen) == report.iterations == len(capsys.readouterr().out.splitlines()) - 1
    assert report.gap <= 1e-12
    assert seen[-1].objective == pytest.approx(cd.minimax_detector(LARGE).objective, rel=1e-3)
    with pytest.raises(ZeroDivisionError):
        cd.minimax_detector(LARGE, callback=lambda progress: 1 / 0)


def test_threads_give_the_serial_answer():
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(cd.minimax_detector, [LARGE] * 8))
    assert all(np.array_equal(answer.T, cd.minimax_detector(LARGE).T) for answer in answers)


def run(code):
    return subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout


def test_the_lecture_s_detector_loads_no_solver():
    loaded = run(
        f"import sys, convexdet; convexdet.minimax_detector({LECTURE_P.tolist()}); print(*sys.modules)"
    )
    assert not any(word in loaded for word in ("scipy", "simplex", "interior", "detection.scenarios"))


PEAK_MEMORY = """
import re, numpy as np, convexdet as cd
def peak(): return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
P = np.random.default_rng(0).random((250_000, 4))
P /= P.sum(axis=0)
before = peak()
cd.design_detector(P, min_detection=[0.6, 0, 0, 0], max_error=0.35)
print((peak() - before) / P.nbytes)
"""


@pytest.mark.resources
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_stays_under_ten_times_the_model_s():
    assert float(run(PEAK_MEMORY)) < 9


def test_none_leaves_a_limit_open():
    open_limits = {
        "min_detection": [0.7, None, None],
        "max_error": [[None, None, 0.3], [None] * 3, [None] * 3],
    }
    slack_limits = {"min_detection": [0.7, 0, 0], "max_error": [[1, 1, 0.3], [1, 1, 1], [1, 1, 1]]}
    assert np.array_equal(
        cd.design_detector(DYADIC, **open_limits).T, cd.design_detector(DYADIC, **slack_limits).T
    )


def test_models_may_come_from_an_iterator():
    models = {"plain": DYADIC, "reversed": DYADIC[::-1]}
    expected = cd.regret_detector(list(models.values())).T
    assert np.array_equal(cd.regret_detector(models.values()).T, expected)
    assert np.array_equal(cd.regret_detector(map(models.get, models)).T, expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cd.ml_detector(FRAME * [1, 2]), r"column 1 \('on'\) sums to 2"),
        (lambda: cd.minimax_detector(DYADIC * [1, 1.5, 9]), "column 1 sums to 1.5"),
        (lambda: cd.roc(DYADIC[:, :2] * 16), "divide counts by their totals"),
        (lambda: cd.minimax_detector([cd.DistributionSet([0, 1])] * 2), "give robust_detector"),
        (lambda: cd.robust_detector(cd.DistributionSet([0, 1])), "a DistributionSet for each hypothesis"),
        (
            lambda: cd.design_detector(DYADIC, max_error=np.ma.masked_less(DYADIC[:3], 0.1)),
            "max_error has masked",
        ),
        (lambda: cd.design_detector(DYADIC, max_error=[[1, 1], [1]]), "max_error must be an array"),
    ],
)
def test_messages_say_what_to_mend(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_discretize_reads_the_upper_tail_from_ccdf():
    newer = SimpleNamespace(cdf=norm.cdf, ccdf=norm.sf)
    assert np.array_equal(cd.discretize([newer], [0, 30]), cd.discretize([norm], [0, 30]))
