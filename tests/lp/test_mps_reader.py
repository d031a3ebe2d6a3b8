import bz2
import csv
import gzip
import lzma

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import convexdet as cd
from tests.lp.checks import assert_same_model
from tests.lp.mps_samples import CLEAN, INTEGERS, SPELLINGS, with_spaces
from tests.support import PUBLIC_DATA, needs_public_data

inf = np.inf
EXPECTED = cd.LinearProgram(
    [3.5, -1.25, 0, 0],
    [[1, 0, -2, 0], [2, 0, 0, 1], [0, 4, 0, 0], [0, 0, 1e-3, 0]],
    [6, 2, 3, 2.5],
    [10, 7, 5, 4],
    [0, -inf, 2.5, -inf],
    [4, -1, 2.5, inf],
    offset=7,
    maximize=True,
)


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="model.mps", **keywords):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return cd.read_mps(tmp_path / name, **keywords)

    return read_text


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_model(read, spelling):
    lp = read(SPELLINGS[spelling](CLEAN))
    assert_same_model(lp, EXPECTED)
    assert lp.name.upper() == "BLEND"


@pytest.mark.parametrize(("suffix", "library"), [(".gz", gzip), (".BZ2", bz2), (".xz", lzma)])
def test_compressed_files(read, suffix, library):
    packed = library.compress(CLEAN.encode())
    assert_same_model(read(packed, "model.mps" + suffix), EXPECTED)
    for damaged in (packed[:-20], packed[:30] + bytes(20) + packed[50:], CLEAN.encode()):
        with pytest.raises(ValueError, match=r"line \d+: .*truncated, damaged"):
            read(damaged, "model.mps" + suffix)
    with pytest.raises(ValueError, match="compressed"):
        read(packed)


def test_names(read):
    lp = read(with_spaces(CLEAN))
    assert lp.row_names == ("CAP", "NE ED", "UPWARD", "DOWNWARD")
    assert lp.column_names == ("X 1", "Y", "Z", "W")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (" L  CAP", " Q  CAP", "line 6: the row type 'Q'"),
        (" G  NEED", " G  CAP", "line 7: the row 'CAP' is declared twice"),
        ("3.5 ", "3,5 ", "line 12: '3,5' is not a number"),
        ("3.5 ", "nan ", "line 12: 'nan' is not a number"),
        ("3.5  ", "1e999", "line 12: the coefficient '1e999' is not finite"),
        ("SPARE     9", "CAP       9", "line 13: the row 'CAP' has two different entries"),
        ("SPARE     9", "SPARE", "line 13: a line of COLUMNS .* 'X', 'NEED', '2', 'SPARE'$"),
        ("W         NEED", "W         NEDE", "line 16: the row 'NEDE' is not in ROWS"),
        ("W         NEED", "Y         NEED", "line 16: the column 'Y' appears again"),
        ("UPWARD    3", "CAP       3", "line 19: the row 'CAP' has a second right-hand side"),
        ("RANGES", "RANGE", "line 21: 'RANGE' is neither a section"),
        ("X         4", "X", "line 25: the bound on 'X' has no value"),
        ("X         4", "V         4", "line 25: the column 'V' is not in COLUMNS"),
        (
            " MI BND       Y",
            " LO BND       Y         1",
            "line 27: no value lies between the bounds 1.0 and -1.0",
        ),
        (
            " MI BND       Y",
            " UP BND       Y         1",
            "line 27: the column 'Y' has two different UP bounds",
        ),
        ("    MAX", "    MOST", "line 3: OBJSENSE must be MIN or MAX"),
        (" FX BND", " SC BND", "line 28: semi-continuous"),
        (" FX BND", " UI BND", "line 28: 'Z' is an integer variable.*relax=True"),
        ("    Y    ", "    M 'MARKER' 'INTORG'\n    Y    ", "line 15: 'Y' is an integer variable"),
        ("ENDATA", "QUADOBJ\n    X X 1\nENDATA", "line 30: QUADOBJ states a quadratic objective"),
        ("ENDATA", "QCMATRIX   CAP\n    X X 1\nENDATA", "line 30: QCMATRIX states a quadratic constraint"),
        ("ENDATA", "ENDATA\nNAME Q\nQMATRIX\n    X X 1\nENDATA", "line 32: QMATRIX states a quadratic"),
        ("ENDATA", "SOS\n S1 SOS A\nENDATA", "line 30: SOS states special ordered sets"),
        ("BLEND", "B" * 200_000, "line 1: the line is longer than the limit"),
    ],
    ids=lambda value: value[:24],
)
def test_faults_are_named_with_their_line(read, old, new, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN.replace(old, new, 1))


def test_a_fault_in_a_fixed_format_file_is_not_blamed_on_its_names(read):
    with pytest.raises(ValueError, match=r"line 28: '2\.x' is not a number"):
        read(with_spaces(CLEAN).replace("2.5", "2.x"))


def test_every_truncation_is_refused(read):
    for end in range(0, len(CLEAN) - 1, 3):
        with pytest.raises(ValueError, match=r"line \d+"):
            read(CLEAN[:end])


def test_utf_16_is_named(read):
    with pytest.raises(ValueError, match="UTF-16"):
        read(CLEAN.encode("utf-16"))


def test_relaxed_integers(read):
    lp = read(INTEGERS, relax=True)
    assert_array_equal([lp.lower, lp.upper], [[0, 2, 0, -3, 0], [1, inf, 1, 5, inf]])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (" MI BND       Y\n", "", "line 26: 'Y' has a negative upper bound"),
        ("SPARE     9", "CAP       1", "line 13: an entry is repeated"),
        ("RANGES", "    OTHER CAP 1\n    OTHER SPARE 1\nRANGES", "line 21: 'OTHER' is an alternative set"),
        ("ENDATA", " UP OTHER X 9\n LO OTHER X 1\nENDATA", "line 30: 'OTHER' is an alternative set"),
    ],
)
def test_where_readers_differ_the_choice_is_stated(read, old, new, message):
    with pytest.warns(UserWarning, match=message):
        assert_same_model(read(CLEAN.replace(old, new)), EXPECTED)


DECIMALS = st.from_regex(
    r"[+-]?([0-9]{1,20}\.?[0-9]{0,20}|\.[0-9]{1,30})([eE][+-]?[0-9]{1,2})?", fullmatch=True
)


@given(st.lists(DECIMALS, min_size=1, max_size=20))
def test_numbers_are_correctly_rounded(tmp_path_factory, numbers):
    path = tmp_path_factory.getbasetemp() / "numbers.mps"
    entries = "".join(f" x{j} c {number}\n" for j, number in enumerate(numbers))
    path.write_text(f"ROWS\n N c\nCOLUMNS\n{entries}ENDATA\n")
    assert cd.read_mps(path).c.tolist() == list(map(float, numbers))


@needs_public_data
@pytest.mark.filterwarnings("ignore:.*an entry is repeated")
def test_the_public_format_files():
    with open(PUBLIC_DATA / "lp" / "reference.csv") as file:
        references = [row for row in csv.DictReader(file) if row["set"] == "format"]
    for reference in references:
        lp = cd.read_mps(PUBLIC_DATA / "lp" / "format" / f"{reference['name']}.mps", relax=True)
        assert (*lp.shape, lp.A.nnz) == tuple(int(reference[key]) for key in ("rows", "cols", "nnz"))
        result = lp.solve()
        assert result.status.name.lower() == reference["status"]
        if result.success:
            assert result.fun == pytest.approx(float(reference["objective"]), rel=1e-9)
        if reference["name"].endswith("ranges"):
            assert lp.row_lower == pytest.approx([1.2, 1.5, 7.9, 3.5, 3.9, 4.9])
            assert lp.row_upper == pytest.approx([5.4, 4.9, 9.5, 6.9, 3.9, 4.9])
    assert cd.read_mps(PUBLIC_DATA / "lp" / "format" / "comment.mps").solve().fun == pytest.approx(-4)
