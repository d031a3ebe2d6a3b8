import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import convexdet as cd
from convexdet.cli import main

NAMES = {"row_names": ["wood", "hours"], "column_names": ["desk", "a chair"]}


@pytest.fixture
def solve(tmp_path, capsys):
    def run(*flags, row_lower=None, row_upper=(4, 9), upper=(3, None)):
        path = tmp_path / "plan.mps"
        cd.LinearProgram(
            [3, 2], [[1, 1], [1, 3]], row_lower, row_upper, 0, upper, 0, True, **NAMES
        ).write_mps(path)
        code = main(["solve", str(path), "--solution", str(tmp_path / "plan.sol"), *flags])
        lines = (tmp_path / "plan.sol").read_text().splitlines()
        return code, capsys.readouterr(), {line.split("\t")[0]: line.split("\t")[1:] for line in lines}

    return run


def test_an_optimum(solve):
    code, output, solution = solve()
    assert code == 0
    assert "objective        11\n" in output.out
    assert list(map(float, solution["a chair"] + solution["wood"])) == pytest.approx([1, 0, 4, 2])


def test_json_stays_clean_under_a_log(solve):
    _, output, _ = solve("--json", "-v")
    summary = json.loads(output.out)
    assert (summary["status"], summary["objective"]) == ("optimal", pytest.approx(11))
    assert "iter" in output.err


@pytest.mark.parametrize(
    ("status", "flags", "change", "named"),
    [
        ("infeasible", [], {"row_lower": [4, None], "upper": 1}, "wood"),
        ("unbounded", [], {"row_upper": None}, "desk"),
        ("limit", ["--time-limit", "0"], {}, "status"),
    ],
)
def test_no_optimum(solve, status, flags, change, named):
    code, output, solution = solve("--json", *flags, **change)
    summary = json.loads(output.out, parse_constant=pytest.fail)
    assert (code, summary["status"], summary["objective"], solution["status"]) == (1, status, None, [status])
    assert named in solution


def test_bad_input(tmp_path, capsys):
    path = tmp_path / "integer.mps"
    path.write_text("ROWS\n N c\nCOLUMNS\n x c -1\nBOUNDS\n BV B x\nENDATA\n")
    for arguments, message in [
        ([path], "line 6: 'x' is an integer variable"),
        ([tmp_path / "absent.mps"], "absent.mps"),
        ([path, "--relax", "--time-limit", "-1"], "time_limit"),
        ([path, "--relax", "--solution", tmp_path / "absent" / "x.sol"], "x.sol"),
    ]:
        assert main(["solve", *map(str, arguments)]) == 2
        assert message in capsys.readouterr().err
    assert main(["solve", str(path), "--relax"]) == 0


def test_a_solve_does_not_wait_for_numpy(tmp_path):
    matrix = sparse.csr_array(np.random.default_rng(0).random((200, 400)) < 0.02)
    cd.LinearProgram(np.ones(400), matrix, matrix @ np.ones(400), None, 0, 2).write_mps(tmp_path / "m.mps")
    script = "import sys; from convexdet.cli import main; sys.exit(main() or 'numpy' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script, "solve", tmp_path / "m.mps"], text=True)
    assert "optimal" in printed
