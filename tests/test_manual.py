"""Every Python example in the README and the manual runs, and prints what the page says."""

import doctest
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
FENCED = re.compile(r"^```(?:python|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def has_examples(page):
    return re.search(r">>>|```python", page.read_text("utf-8"))


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names, complaints = page.read_text("utf-8"), {"__name__": "__main__"}, []
    assert not re.search(r"^\s*>>>", FENCED.sub("", text), re.MULTILINE), (
        "an example is outside a python fence"
    )
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for block in FENCED.finditer(text):
        line = text.count("\n", 0, block.start(1))
        if ">>>" in block[1]:
            session = doctest.DocTestParser().get_doctest(block[1], names, page.name, str(page), line)
            runner.run(session, out=complaints.append, clear_globs=False)
            names = session.globs
        else:
            exec(compile("\n" * line + block[1], str(page), "exec"), names)
    assert not complaints, "".join(complaints)
