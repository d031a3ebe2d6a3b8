import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import convexdet as cd
from tests.detection import fuzz_json, problems
from tests.detection.reference import LECTURE_P

SAMPLE = fuzz_json.SAMPLE.read_text()
FIELDS = [
    "T",
    "D",
    "error_probabilities",
    "objective",
    "edges",
    "least_favorable_prior",
    "least_favorable_P",
    "regret",
]
MODELS = problems.scenarios(np.random.default_rng(0), "gaussian", 3, 12, 3)


def test_the_stored_sample_of_version_1_opens():
    detector = cd.Detector.from_json(SAMPLE)
    np.testing.assert_allclose(detector.T, [[1, 0.75, 0, 0], [0, 0.25, 1, 1]], rtol=1e-15)
    assert detector.worst_error == pytest.approx(0.2125, rel=1e-15)
    assert detector.edges.tolist() == [-1, 0.5, math.inf]
    assert detector.decide([-2.0, 3.0]).tolist() == [0, 1]
    assert detector.mse([0, 2]) == pytest.approx([0.85, 0.85])


@pytest.mark.parametrize(
    "design",
    [
        lambda: cd.ml_detector(MODELS[0]),
        lambda: cd.neyman_pearson(LECTURE_P, 1e-12).binned([-math.inf, 1 / 3, math.inf]),
        lambda: cd.minimax_detector(MODELS[0]),
        lambda: cd.robust_detector(MODELS),
        lambda: cd.regret_detector(MODELS),
        lambda: cd.ml_detector([[1, 1]]).binned([]),
    ],
)
def test_a_detector_comes_back_bit_for_bit(design):
    detector = design()
    text = detector.to_json()
    json.loads(text, parse_constant=pytest.fail)
    restored = cd.Detector.from_json(text)
    for name in FIELDS:
        np.testing.assert_array_equal(getattr(restored, name), getattr(detector, name), strict=True)
    values = np.arange(len(detector.D))
    np.testing.assert_array_equal(restored.bias(values), detector.bias(values))
    assert restored.report[:-1] == detector.report[:-1]
    assert restored.to_json() == text == design().to_json()


def test_a_design_over_sets_keeps_its_errors_and_refuses_what_needs_the_sets():
    sets = [cd.DistributionSet(np.arange(4)).with_contamination(p, 0.1) for p in LECTURE_P.T]
    detector = cd.robust_detector(sets)
    restored = cd.Detector.from_json(detector.to_json())
    assert restored.worst_error == detector.worst_error
    with pytest.raises(ValueError, match="JSON does not store"):
        restored.mse([0, 1])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SAMPLE,
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.encode("utf-16"),
        SAMPLE.replace('"version": 1', '"regret": null, "version": 1.0'),
        json.dumps(json.loads(SAMPLE), indent="\t", sort_keys=True),
    ],
    ids=["mark", "crlf", "utf-16", "null", "reordered"],
)
def test_text_as_other_tools_save_it(text):
    assert cd.Detector.from_json(text).to_json() == SAMPLE


def changed(**fields):
    return json.dumps(json.loads(SAMPLE) | fields)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SAMPLE[:200], r"not valid JSON.*line \d+"),
        ("[" * 100_000, "not valid JSON"),
        (b"\xff\x00\xfe", "not valid JSON"),
        (SAMPLE.replace('"version": 1', '"version": 1, "T": 0'), "'T' appears twice"),
        ("[1, 2]", "not a detector"),
        (fuzz_json.SAMPLE, "read a file first"),
        (changed(version=2), "version 2, which is newer"),
        (changed(version=True), "whole number"),
        (changed(T=None), "'T' is missing"),
        (changed(edgse=[0, 1, 2]), "'edgse' is not a field"),
        (changed(T=[[1, 1, 0, 0], [0, 0, 1]]), "T has a list of 3 entries where 4"),
        (changed(T=[[1, 0.5, 0, 0], [0, 0, 1, 1]]), "column 1 sums to 0.5"),
        (changed(T=[[1, 2, 0, 0], [0, -1, 1, 1]]), r"T\[0, 1\] is 2"),
        (changed(T=[[1, math.nan, 0, 0], [0, 1, 1, 1]]), "T must be finite"),
        (changed(T=[[True, 1, 0, 0], [0, 0, 1, 1]]), "T must hold numbers"),
        (changed(objective="0,5"), "objective must hold numbers"),
        (changed(objective=math.nan), "objective must be finite"),
        (changed(objective=10**400), "too large"),
        (changed(edges=[0, 1]), "edges has a list of 2 entries where 3"),
        (changed(edges=[0, 2, 1]), "ascending"),
        (changed(D=[[1, 0], [0, 1]]), "worst case of scenario_D"),
        (SAMPLE.replace('"iterations": 2', '"iterations": 1e30'), "must be counts"),
        (changed(report={}), "report must have"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_damage_is_named(text, cause):
    with pytest.raises(ValueError, match=cause):
        cd.Detector.from_json(text)


@given(st.integers(0, len(SAMPLE)), st.integers(0, 6), st.sampled_from(fuzz_json.WORDS))
def test_an_edited_text_is_refused_or_works(place, cut, word):
    fuzz_json.check(SAMPLE[:place] + word + SAMPLE[place + cut :])
