"""A coverage-guided fuzzer for the MPS reader. Run it through tests/lp/fuzz_mps.sh, which instruments it.

Any bytes must give a ``ValueError`` with a line number, or a model that survives being written and read
again, and whose solve ends.
"""

import re
import sys
import tempfile
import warnings
from pathlib import Path

import convexdet as cd
from tests.lp.checks import assert_same_model
from tests.lp.mps_samples import CLEAN, INTEGERS, SPELLINGS

WORDS = """NAME OBJSENSE OBJNAME ROWS COLUMNS RHS RANGES BOUNDS ENDATA QUADOBJ MAX MIN 'MARKER' 'INTORG'
'INTEND' UP LO FX FR MI PL BV LI UI SC 1e30 -1e30 1e308 4e-324 inf 1D5 1.000000000000000000000001"""
MOST_ITERATIONS = 500


def check(content, path):
    path.write_bytes(content)
    try:
        lp = cd.read_mps(path, relax=len(content) % 2)
    except ValueError as error:
        assert re.search(r", line \d+: ", str(error)), error
        return
    lp.write_mps(path)
    assert_same_model(cd.read_mps(path), lp)
    lp.solve(max_iter=MOST_ITERATIONS)


def write_seeds(corpus, dictionary):
    texts = [spell(CLEAN) for spell in SPELLINGS.values()] + [INTEGERS, INTEGERS + "\n"]
    for number, text in enumerate(texts):
        (corpus / f"seed-{number}").write_bytes(text if isinstance(text, bytes) else text.encode())
    dictionary.write_text("".join(f'"{word}"\n' for word in WORDS.split()))


def main():
    import atheris

    warnings.simplefilter("ignore", UserWarning)
    corpus = Path("build", "fuzz", "corpus")
    corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        path, dictionary = Path(folder, "input.mps"), Path(folder, "words")
        write_seeds(corpus, dictionary)
        # Coverage is counted from the start for the modules that are loaded by then.
        check(CLEAN.encode(), path)
        flags = [f"-dict={dictionary}", "-artifact_prefix=build/fuzz/", "-timeout=60", "-print_final_stats=1"]
        inputs = [] if any(Path(argument).is_file() for argument in sys.argv[1:]) else [str(corpus)]
        atheris.Setup([sys.argv[0], *flags, *sys.argv[1:], *inputs], lambda content: check(content, path))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
