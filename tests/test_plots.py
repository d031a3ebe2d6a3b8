"""Each result draws its own numbers, on the axes that it is given."""

import io
import sys

import numpy as np
import pytest
from scipy import sparse

import convexdet as cd

plt = pytest.importorskip("matplotlib.pyplot")
pd = pytest.importorskip("pandas")

RNG = np.random.default_rng(0)
X = RNG.uniform(0, 4, (40, 3))
Y = X @ [1, 2, -1] + RNG.normal(size=40)
LINE = np.linspace(-1, 1, 30)
PLANE = np.stack(np.meshgrid(np.linspace(0.5, 3, 9), np.linspace(1, 9, 7)), axis=-1).reshape(-1, 2)


@pytest.fixture
def ax():
    figure, axes = plt.subplots(figsize=(2, 2), dpi=30)
    yield axes
    figure.savefig(io.BytesIO(), format="raw")
    plt.close("all")


@pytest.mark.parametrize(
    "fit",
    [
        lambda: cd.fit_linear(X[:, :1], Y, cd.Laplace(), intercept=True),
        lambda: cd.fit_linear(sparse.csr_array(X[:, :1]), Y),
        lambda: cd.fit_logistic(X[:, :1], Y > 4),
        lambda: cd.fit_poisson(X[:, :1], abs(Y).round(), link="log"),
    ],
)
def test_a_fit_of_one_regressor_draws_its_curve(fit, ax):
    result = fit()
    data, curve = result.plot(ax).lines
    assert data.get_xdata().tolist() == X[:, 0].tolist()
    assert curve.get_ydata() == pytest.approx(result.predict(curve.get_xdata()[:, None]))


def test_a_column_of_ones_is_no_regressor_and_names_stay_text(ax):
    frame = pd.DataFrame({"one": 1.0, r"from $\low to $high": X[:, 0]})
    assert cd.fit_linear(frame, Y).plot(ax).get_xlabel() == r"from \$\low to \$high"


def test_a_fit_of_several_regressors_draws_observed_against_fitted(ax):
    fit = cd.fit_linear(X, Y)
    assert fit.plot(ax).lines[0].get_xydata() == pytest.approx(np.column_stack([fit.predict(X), Y]))


def test_an_exact_fit_draws_its_coefficients(ax):
    fit = cd.fit_exact(X.T, [1, 2, 3], cd.Laplace())
    assert fit.plot(ax).containers[0].markerline.get_ydata().tolist() == fit.coef.tolist()


@pytest.mark.parametrize("l1", [0.1, 100])
def test_a_precision_graph_has_the_fit_s_edges(l1, ax):
    fit = cd.fit_covariance(pd.DataFrame(np.column_stack([X, Y]), columns=list("abcy")), l1=l1)
    assert len(fit.plot(ax).collections[0].get_segments()) == len(fit.edges)
    assert [text.get_text() for text in ax.texts] == list("abcy")


def test_a_distribution_and_an_envelope_are_drawn_in_order(ax):
    order = RNG.permutation(len(LINE))
    known = cd.DistributionSet(LINE[order]).with_mean(0.2, 0.3)
    pmf, envelope = known.max_entropy(), known.cdf_bounds()
    lines = envelope.plot(pmf.plot(ax)).lines
    for line, values in zip(lines, [pmf.p, envelope.upper, envelope.lower], strict=True):
        assert line.get_xydata()[order].tolist() == np.column_stack([LINE[order], values]).tolist()


def test_a_distribution_on_a_plane_is_drawn_as_colours(ax):
    pmf = cd.DistributionSet(X[:, :2]).with_expectation(X[:, 0], 1, 1).max_entropy()
    assert pmf.plot(ax).collections[0].get_array().tolist() == pmf.p.tolist()


def test_an_roc_makes_axes_of_its_own(ax):
    curve = cd.roc([[0.7, 0.1], [0.2, 0.1], [0.1, 0.8]])
    own = curve.plot()
    assert own is not ax
    assert own.lines[0].get_xydata().T.tolist() == [curve.false_alarm.tolist(), curve.miss.tolist()]


def test_cost_curves_lie_above_the_least_cost(ax):
    table = cd.compare_criteria(cd.gaussian_detection_cost(), LINE + 2)
    least, *curves = (line.get_ydata() for line in table.plot(ax).lines)
    assert np.array(curves) - least == pytest.approx(
        np.array([each.regret for each in table.results.values()])
    )


def test_two_parameters_give_a_map_of_the_regret(ax):
    best = cd.globally_robust(cd.gaussian_detection_cost(signal_variance=None), PLANE)
    assert best.plot(ax).collections[0].get_array().ravel().tolist() == best.regret.tolist()
    assert ax.lines[0].get_xydata()[0].tolist() == best.design.tolist()


def test_without_matplotlib_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"convexdet\[plot\]"):
        cd.roc([[0.7, 0.1], [0.3, 0.9]]).plot()
