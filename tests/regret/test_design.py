"""The searches, against brute force and closed forms."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import convexdet as cd

GRID = np.linspace(0, 1, 11)


def squared(design, truth):
    return 1 + truth + (design - truth) ** 2


@given(st.integers(0, 10**6), st.sampled_from([1, 2, 40, 300]), st.integers(-12, 12))
def test_any_table_of_costs_in_any_units(seed, size, power):
    rng = np.random.default_rng(seed)
    regrets = rng.integers(0, 1000, (size, size)) * (1 - np.eye(size)) * 10.0**power
    costs, weights = regrets + rng.random(size) * 10.0 ** (power + 3), rng.random(size)
    expected = {
        "minimax": costs.max(axis=1),
        "grm": regrets.max(axis=1),
        "mad": regrets.mean(axis=1),
        "med": regrets @ weights / weights.sum(),
        np.linalg.norm: np.linalg.norm(regrets, axis=1),
    }

    def cost(design, truth):
        return costs[design.astype(int), truth.astype(int)]

    for criterion, values in expected.items():
        result = cd.globally_robust(cost, np.arange(size), criterion=criterion, weights=weights)
        assert [result.value, values[int(result.design)]] == pytest.approx(
            [values.min()] * 2, rel=1e-12, abs=0
        )
        assert result.cost_curve.tolist() == costs[int(result.design)].tolist()
        assert result.optimal_curve.tolist() == np.diag(costs).tolist()


def test_values_count_by_their_spacing_in_any_order():
    crowded = np.r_[np.linspace(0, 0.1, 200), np.linspace(0.1, 1, 181)]
    shuffled = np.random.default_rng(0).permutation(crowded)
    for grid in (crowded, shuffled):
        assert cd.globally_robust(squared, grid, criterion="mad").design == pytest.approx(0.5, abs=3e-3)
        result = cd.globally_robust(squared, grid, criterion="med", weights=stats.beta(2, 3))
        assert result.design == pytest.approx(0.4, abs=3e-3)


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (0, 1e-12), (0, 1e12), (1.7e9, 1e3)])
@pytest.mark.parametrize(
    ("criterion", "design", "value"),
    [("grm", 1 / 2, 1 / 4), ("minimax", 1, 2), ("mad", 1 / 2, 1 / 12), ("med", 2 / 5, 1 / 25)],
)
def test_a_continuous_parameter_in_any_units(criterion, design, value, offset, unit):
    def cost(design, truth):
        return squared((design - offset) / unit, (truth - offset) / unit)

    weights = stats.beta(2, 3, offset, unit)
    result = cd.globally_robust(cost, bounds=(offset, offset + unit), criterion=criterion, weights=weights)
    assert (result.design - offset) / unit == pytest.approx(design, abs=1e-6)
    assert result.value == pytest.approx(value, rel=1e-8)


@pytest.mark.parametrize("weights", [stats.norm(0.3137, 1e-7), stats.uniform(0.2, 0.13), stats.beta(0.5, 2)])
def test_narrow_broken_and_infinite_densities(weights):
    result = cd.globally_robust(squared, bounds=(0, 1), criterion="med", weights=weights)
    assert result.design == pytest.approx(weights.mean(), abs=1e-6)
    assert result.expected_cost(weights) == pytest.approx(1 + weights.mean() + weights.var(), rel=1e-7)
    mean, error = result.monte_carlo(weights, rng=0)
    assert abs(mean - result.expected_cost(weights)) < 4 * error


def test_the_worst_truth_may_lie_between_grid_points():
    def cost(design, truth):
        return abs(design - truth) * (1 + 5 * np.exp(-(((truth - 0.123456) / 0.01) ** 2)))

    result, truths = cd.globally_robust(cost, bounds=(0, 1)), np.linspace(0, 1, 400_001)
    assert result.value == pytest.approx(cost(result.design, truths).max(), rel=1e-7)
    assert all(cost(result.design + step, truths).max() > result.value for step in (-1e-6, 1e-6))


def test_the_mean_of_a_cost_with_a_kink_or_a_jump():
    median = cd.globally_robust(
        lambda d, t: abs(d - t), bounds=(0, 1), criterion="med", weights=stats.beta(2, 5)
    )
    assert median.design == pytest.approx(stats.beta(2, 5).median(), abs=1e-6)
    window = cd.globally_robust(
        lambda d, t: abs(d - t) > 0.1, bounds=(0, 1), criterion="med", weights=stats.norm(0.43, 0.05)
    )
    assert window.design == pytest.approx(0.43, abs=1e-5)
    assert window.value == pytest.approx(2 * stats.norm.sf(2), rel=1e-8)


def test_a_column_serves_as_a_grid_of_numbers():
    assert cd.globally_robust(squared, GRID[:, None]).design.tolist() == [0.5]


def test_designs_apart_from_the_truths():
    assert cd.globally_robust(squared, [0, 1], designs=GRID).design == 0.5
    assert cd.globally_robust(squared, bounds=(0, 1), designs=[0.1, 0.4, 0.9]).design == 0.4


def test_an_infinite_cost_rules_a_design_out():
    def cost(design, truth):
        return np.where(design < truth, np.inf, design)

    assert cd.globally_robust(cost, GRID).design == 1
    assert cd.globally_robust(cost, GRID, criterion="med", weights=GRID < 0.55).design == 0.5


@pytest.mark.resources
def test_a_large_grid_takes_few_sweeps_and_little_memory():
    grid = np.stack(np.meshgrid(np.linspace(0.5, 3, 251), np.linspace(4, 12, 251)), axis=-1).reshape(-1, 2)
    tracemalloc.start()
    result = cd.globally_robust(cd.gaussian_detection_cost(signal_variance=None), grid)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.report.iterations <= 12
    assert peak < 30e6


def test_one_cost_serves_different_grids_and_criteria_that_write():
    def sorted_in_place(regret):
        regret.sort()
        return regret[-1]

    cost, grid = cd.gaussian_detection_cost(), np.linspace(0.5, 3, 26)
    for criterion in ("grm", sorted_in_place, "mad", "grm"):
        fresh = cd.globally_robust(cd.gaussian_detection_cost(), grid, criterion=criterion)
        assert cd.globally_robust(cost, grid, criterion=criterion).regret.tolist() == fresh.regret.tolist()
        if criterion == "mad":
            grid *= 1.5


@pytest.mark.parametrize("criterion", ["grm", "mad"])
@pytest.mark.parametrize("where", [{"grid": GRID}, {"bounds": (0, 1)}])
def test_an_executor_changes_nothing(criterion, where):
    with ThreadPoolExecutor(2) as executor:
        spread = cd.globally_robust(squared, criterion=criterion, executor=executor, **where)
    assert spread.design == cd.globally_robust(squared, criterion=criterion, **where).design


@pytest.mark.parametrize("options", [{"max_iter": 1}, {"time_limit": 0}, {"callback": lambda progress: True}])
@pytest.mark.parametrize("criterion", ["grm", "mad"])
def test_limits_stop_a_sweep(options, criterion):
    with pytest.raises(cd.ConvergenceError, match=next(iter(options))):
        cd.globally_robust(squared, np.linspace(0, 1, 1000) ** 2, criterion=criterion, **options)


def test_limits_stop_a_slow_model_early():
    calls = []

    def model(flip):
        calls.append(flip)
        return [[0.6, flip], [0.4, 1 - flip]]

    with pytest.raises(cd.ConvergenceError):
        cd.globally_robust(cd.detection_cost(model), np.linspace(0, 1, 1000), callback=lambda progress: calls)
    assert 0 < len(calls) < 200


def test_verbose_shows_progress(capsys):
    result = cd.globally_robust(squared, np.linspace(0, 1, 1000), criterion="mad", verbose=True)
    assert len(capsys.readouterr().out.splitlines()) == 1 + result.report.iterations > 10


def test_results_are_immutable_and_pickle():
    grid = GRID.copy()
    table = pickle.loads(pickle.dumps(cd.compare_criteria(squared, grid)))
    assert "GRM" in str(table)
    assert grid.flags.writeable
    with pytest.raises(AttributeError):
        table["grm"].design = 0
    with pytest.raises(ValueError, match="read-only"):
        table["grm"].regret[0] = 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cost": lambda d, t: np.where(d > t + 0.85, np.nan, abs(d - t))}, "NaN for the design 0.9"),
        ({"cost": lambda d, t: 1.0}, "must broadcast.*shape"),
        ({"cost": lambda d, t: abs(d - t).ravel()}, "must broadcast.*shape"),
        ({"cost": lambda d, t: (d - t) * 1j}, "cost must be real"),
        ({"cost": lambda d, t: -abs(d - t)}, "beats it"),
        ({"cost": lambda d, t: 1.7e9 - abs(d - t)}, "beats it"),
        ({"cost": 3}, "cost must be a function"),
        ({"grid": []}, "grid is empty"),
        ({"grid": [0, np.nan]}, r"grid\[1\]"),
        ({"grid": None}, "either grid or bounds"),
        ({"bounds": (0, 1)}, "either grid or bounds"),
        ({"grid": None, "bounds": (1, 0)}, "bounds"),
        ({"grid": None, "bounds": (0, np.inf)}, "bounds must be finite"),
        ({"designs": [[0, 1]]}, "designs"),
        ({"criterion": "median"}, "criterion must be one of"),
        ({"criterion": lambda regret: regret}, "one number"),
        ({"criterion": "med"}, "needs weights"),
        ({"criterion": "med", "weights": GRID - 0.05}, r"weights must not be negative.*weights\[0\]"),
        ({"criterion": "grm", "weights": GRID - 0.05}, "weights must not be negative"),
        ({"criterion": "med", "weights": 0 * GRID}, "weights must not be zero"),
        ({"criterion": "med", "weights": [1, 2]}, "weights must have 11"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        cd.globally_robust(**{"cost": squared, "grid": GRID} | changes)


@pytest.mark.parametrize("bounds", [(1e-9, 1e9), (1e-20, 1), (-1e3, -1e-12)])
def test_an_interval_over_many_powers_of_ten(bounds):
    best = cd.globally_robust(lambda design, truth: np.log(design / truth) ** 2, bounds=bounds)
    assert best.design == pytest.approx(np.sign(bounds[0]) * np.sqrt(np.prod(bounds)), rel=1e-9, abs=0)
    assert best.value == pytest.approx(np.log(bounds[1] / bounds[0]) ** 2 / 4, rel=1e-9)


@pytest.mark.parametrize(("criterion", "value"), [("grm", 1 / 4), ("mad", 1 / 12)])
def test_one_second_of_unix_time(criterion, value):
    start = 1.7e9
    best = cd.globally_robust(lambda a, b: (a - b) ** 2, bounds=(start, start + 1), criterion=criterion)
    assert (best.design - start, best.value) == pytest.approx((0.5, value), abs=1e-6)
    assert best.expected_cost(stats.norm(start + 0.5, 0.05)) == pytest.approx(0.05**2, rel=1e-4)


def test_a_stopped_search_of_an_interval_leaves_its_best_design():
    with pytest.raises(cd.ConvergenceError) as raised:
        cd.globally_robust(squared, bounds=(0, 1), max_iter=3)
    assert raised.value.partial == pytest.approx(0.5)


@pytest.mark.parametrize("density", [stats.beta(0.5, 0.5), stats.norm(0.33, 1e-4)], ids=["poles", "narrow"])
def test_a_density_that_the_grid_cannot_sample_is_weighed_by_cells(density):
    cells = np.diff(density.cdf(np.r_[0, GRID[:-1] + 0.05, 1]))
    best = cd.globally_robust(squared, GRID[::-1], criterion="med", weights=density)
    assert best.value == pytest.approx(cells @ (best.design - GRID) ** 2)
    assert best.design == pytest.approx(round(density.mean(), 1))


def test_weights_must_be_labelled_as_the_grid_is():
    grid = pd.Series(GRID)
    with pytest.raises(ValueError, match="the indexes of grid and weights disagree"):
        cd.compare_criteria(squared, grid, grid[::-1])


def test_a_comparison_has_a_report_and_cannot_be_changed():
    table = cd.compare_criteria(squared, GRID)
    table.results.clear()
    assert list(table.results) == ["minimax", "grm", "mad", "med"]
    assert table.report.iterations == 1
