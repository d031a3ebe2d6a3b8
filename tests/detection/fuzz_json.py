"""A coverage-guided fuzzer for the detector's JSON reader. It needs ``pip install atheris``.

    python -m tests.detection.fuzz_json -max_total_time=600

Any bytes must give a ``ValueError`` that names the detector, or a detector that decides, prints, exports, and
is the same after being stored again.
"""

import sys
import warnings
from pathlib import Path

import numpy as np

import convexdet as cd

SAMPLE = Path(__file__).with_name("detector_v1.json")
FIELDS = ["regret", "over_sets", "edges", "scenario_D"]
NUMBERS = ["inf", "-inf", "nan", "NaN", "Infinity", "1e308", "1e999", "5e-324", "-0.0"]
WORDS = [*FIELDS, *NUMBERS, "true", "false", "null", "[]", "[[]]", "{}", ",0", ",1", ",[0,1]"]


def check(content):
    try:
        detector = cd.Detector.from_json(content)
    except ValueError as error:
        assert "detector" in str(error), error
        return
    text, (m, n) = detector.to_json(), detector.T.shape
    assert cd.Detector.from_json(text).to_json() == text
    decisions = detector.decide(np.arange(n), rng=0)
    assert 0 <= decisions.min() <= decisions.max() < m
    assert repr(detector)
    assert detector.to_c("decide")


def seeds():
    P = [[0.5, 0.25], [0.5, 0.75]]
    return [SAMPLE.read_text(), cd.ml_detector(P).to_json(), cd.regret_detector([P]).to_json()]


def main():
    import atheris

    with atheris.instrument_imports(include=["convexdet.detection", "convexdet._inputs"]):
        texts = seeds()
        check(texts[0])
    warnings.simplefilter("error")
    corpus, dictionary = Path("build", "fuzz", "json"), Path("build", "fuzz", "json.words")
    corpus.mkdir(parents=True, exist_ok=True)
    dictionary.write_text("".join(f'"{word}"\n' for word in WORDS))
    for number, text in enumerate(texts):
        (corpus / f"seed-{number}").write_text(text)
    flags = [f"-dict={dictionary}", "-artifact_prefix=build/fuzz/", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], *flags, *sys.argv[1:], str(corpus)], check)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
