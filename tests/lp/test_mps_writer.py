import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import convexdet as cd
from tests.lp.checks import assert_same_model
from tests.lp.problems import draw
from tests.support import PUBLIC_DATA, needs_public_data


@pytest.fixture(scope="module")
def round_trip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")

    def there_and_back(lp, suffix=".mps"):
        lp.write_mps(folder / f"model{suffix}")
        copy = cd.read_mps(folder / f"model{suffix}")
        assert_same_model(copy, lp)
        return copy

    return there_and_back


@pytest.mark.parametrize("suffix", [".mps", ".mps.gz", ".mps.bz2"])
def test_models_come_back_exactly(round_trip, suffix):
    rng = np.random.default_rng(0)
    for seed in range(12):
        problem = draw("arbitrary", seed)
        problem = problem.in_units(*(10.0 ** rng.uniform(-20, 20, size) for size in problem.A.shape))
        round_trip(problem.model(seed % 2, offset=rng.normal(), maximize=seed % 3 == 0), suffix)


def test_ranges_come_back_exactly_where_no_double_spans_them(round_trip):
    rng = np.random.default_rng(1)
    lower, upper = -rng.random(500), rng.random(500)
    assert ((lower + (upper - lower) != upper) & (upper - (upper - lower) != lower)).any()
    round_trip(cd.LinearProgram([1], np.ones((500, 1)), lower, upper, 0, None))


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2).map(sorted))
@example([-1e308, 1e308])
def test_any_limits_come_back_exactly(round_trip, limits):
    lower, upper = [limits[0], None, limits[0], None], [limits[1], limits[1], None, None]
    round_trip(cd.LinearProgram(limits * 2, np.diag(limits * 2), lower, upper, lower, upper, limits[0]))


AWKWARD = [
    "",
    " ",
    "a b",
    "a_b",
    "a $b",
    "*",
    "*a",
    "$a",
    "#",
    "'MARKER'",
    "RHS",
    "BOUND",
    "COST",
    "1",
    "a\nENDATA",
    "é",
]
NAMES = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=10), min_size=3, max_size=3)


@given(NAMES, NAMES, st.text())
def test_names_stay_text(round_trip, rows, columns, name):
    limits = [0, 1, None], [2, 1, 3], [None, 1, 0], [None, 2, 5]
    round_trip(
        cd.LinearProgram([1, 0, 2], np.tri(3), *limits, 1, name=name, row_names=rows, column_names=columns)
    )


@pytest.mark.parametrize("name", AWKWARD)
def test_each_awkward_name(round_trip, name):
    for other in ("x", "a_longer_name"):
        names = {"row_names": [other, name], "column_names": [name, other]}
        round_trip(cd.LinearProgram([1, 2], np.tri(2), 1, 2, [None, 1], [None, 4], 1, name=name, **names))


@needs_public_data
@pytest.mark.parametrize("name", ["forplan", "boeing2", "e226"])
def test_public_models_keep_their_names(round_trip, name):
    lp = cd.read_mps(PUBLIC_DATA / "lp" / "netlib" / f"{name}.mps.gz")
    copy = round_trip(lp)
    assert (copy.name, copy.row_names, copy.column_names) == (lp.name, lp.row_names, lp.column_names)


def test_highs_reads_what_we_write(tmp_path):
    highspy = pytest.importorskip("highspy")
    lp = draw("optimal", 5).model(offset=2.5)
    lp.write_mps(tmp_path / "model.mps")
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.readModel(str(tmp_path / "model.mps"))
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(lp.solve().fun)


def test_numbers_agree_with_pythons_own_conversions(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(size=3000) * 10.0 ** rng.integers(-7, 18, 3000)
    edges = np.r_[2.0 ** np.arange(-20, 60), 10.0 ** np.arange(-6, 18)]
    short = [float(f"{value:.{k % 16}e}") for k, value in enumerate(values[:800])]
    values = np.r_[values, short, edges, np.nextafter(edges, 0), np.nextafter(edges, np.inf)]
    lp = cd.LinearProgram(values, None, None, None, 0, None)
    lp.write_mps(tmp_path / "costs.mps")
    lines = (tmp_path / "costs.mps").read_text().splitlines()
    written = [line.split()[2] for line in lines if line.startswith("    C")]
    assert list(map(float, written)) == values.tolist()
    assert sum(map(len, written)) <= sum(len(repr(value)) for value in values.tolist())

    halfway = [f"{2**53 + k}" for k in range(8)] + [f"{2**52 + k}.5" for k in range(8)]
    texts = halfway + [f"{rng.integers(10**15, 10**18)}e-{k % 25}" for k in range(3000)]
    columns = "".join(f" x{k} c {text}\n" for k, text in enumerate(texts))
    (tmp_path / "long.mps").write_text(f"ROWS\n N c\nCOLUMNS\n{columns}ENDATA\n")
    assert cd.read_mps(tmp_path / "long.mps").c.tolist() == list(map(float, texts))
