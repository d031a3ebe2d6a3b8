"""The package as a whole: its names, its weight, and its command."""

import subprocess
import sys
from importlib import import_module

import pytest

import convexdet as cd
from convexdet import demo
from convexdet.cli import main

AREAS = ["covariance", "detection", "distributions", "estimation", "lp", "regret"]
SMALL_SOLVES = """
import sys, numpy as np, convexdet as cd
x = np.linspace(0, 1, 20)[:, None]
y = np.sin(40 * x[:, 0])
cd.minimax_detector([[0.7, 0.1, 0.3], [0.2, 0.1, 0.4], [0.1, 0.8, 0.3]])
cd.linprog([1, 2], [[-1, -1]], [-1])
cd.fit_linear(x, y), cd.fit_linear(x, y, cd.Laplace()), cd.fit_logistic(x, y > 0), cd.fit_poisson(x, y > 0)
cd.DistributionSet(x[:, 0]).with_mean(0.1, 0.2).max_entropy()
cd.globally_robust(cd.gaussian_detection_cost(), 1 + x[:, 0])
print(*[name for name in ("scipy", "matplotlib", "pandas", "sklearn") if name in sys.modules])
"""


@pytest.mark.parametrize("area", AREAS)
def test_each_public_name_is_at_the_top_with_a_docstring(area):
    package = import_module(f"convexdet.{area}")
    for name in package.__all__:
        assert name in dir(cd)
        assert getattr(cd, name) is getattr(package, name)
        assert getattr(cd, name).__doc__


def test_every_listed_name_loads_and_no_other():
    assert all(getattr(cd, name) for name in cd.__all__)
    with pytest.raises(AttributeError, match="fit_nothing"):
        _ = cd.fit_nothing


def test_small_solves_import_nothing_but_numpy():
    assert subprocess.check_output([sys.executable, "-c", SMALL_SOLVES], text=True).split() == []


@pytest.mark.resources
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_first_solve_needs_under_5_mib_more_than_numpy():
    from benchmarks.startup import measure

    assert measure(runs=1).more_bytes < 5 * 2**20


@pytest.mark.parametrize("name", demo.names())
def test_demos_agree_with_the_published_values_and_draw_their_figures(name, tmp_path, capsys):
    assert main(["demo", name, "--plot", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert "DIFFERS" not in printed
    assert printed.count("Drew ") == len(list(tmp_path.glob("*.png")))


def test_the_demo_fails_where_a_value_differs(monkeypatch, capsys):
    monkeypatch.setattr(demo, "items", lambda name: [demo.Table("", [demo.Value("one", 1.0, 1.1, 0.01)])])
    assert main(["demo"]) == 1
    assert "DIFFERS" in capsys.readouterr().out


def test_the_demo_names_what_keeps_it_from_drawing(tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    assert main(["demo", "--plot", str(tmp_path / "file")]) == 2
    assert "File exists" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert main(["demo", "--plot", str(tmp_path)]) == 2
    assert "convexdet[plot]" in capsys.readouterr().err
