"""The code in the manual runs, page by page, and prints what the page shows."""

import math
import re
import runpy
from difflib import SequenceMatcher

import matplotlib.pyplot as plt
import pytest

from helpers import ROOT, run_python

MANUAL = runpy.run_path(str(ROOT / "docs/refresh.py"))
PAGES = MANUAL["PAGES"]
TOKEN = re.compile(r"(-?\d+\.?\d*(?:e[+-]?\d+)?)|(\w+)")


def agree(shown, printed):
    """Nine in ten words are the same, and four in five numbers within 10% or 0.02.

    That passes another machine's rounding and Monte Carlo error, but not another model.
    """
    old, new = TOKEN.findall(shown), TOKEN.findall(printed)
    # Every number is the empty word, so numbers are paired by their place among the words.
    layout = SequenceMatcher(None, [w for _, w in old], [w for _, w in new], autojunk=False)
    close = [
        math.isclose(float(a), float(b), rel_tol=0.1, abs_tol=0.02)
        for i, j, size in layout.get_matching_blocks()
        for (a, _), (b, _) in zip(old[i : i + size], new[j : j + size], strict=True)
        if a
    ]
    return layout.ratio() >= 0.9 and sum(close) >= 0.8 * len(close)


def test_stale_output_is_noticed():
    assert agree("mu  1.50 -0.001\n", "mu 1.52  0.002\n")
    assert not agree("mu 1.50 0.3", "mu 2.50 0.3")
    assert not agree("mu 1.50", "sigma 1.50")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```python" in p.read_text("utf-8")], ids=lambda p: p.name
)
def test_code_runs_and_gives_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example, printed in MANUAL["run"](page):
        if example["output"] is not None:
            advice = f"Run docs/refresh.py and reread {page.name}. Its code now prints\n{printed}"
            assert agree(example["output"], printed), advice
        if example["picture"]:
            assert plt.get_fignums(), f"No code draws {example['picture']}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_picture_comes_from_code():
    texts = [page.read_text("utf-8") for page in PAGES]
    drawn = {e["picture"] for text in texts for e in MANUAL["EXAMPLE"].finditer(text)} - {None}
    kept = {path.name for path in ROOT.glob("docs/pictures/*")}
    assert kept == {path.rpartition("/")[2] for path in drawn}


def test_the_readme_lists_every_page_and_the_test_command():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
    commands = [line for line in (ROOT / ".ci/run").read_text().splitlines() if "/nox" in line]
    assert [command in readme for command in commands] == [True, True]


def test_the_growth_chart_example(tmp_path):
    launch = "import runpy, sys; sys.argv.pop(0); runpy.run_path(sys.argv[0])"
    output = run_python(launch, ROOT / "examples/growth_chart.py", cwd=tmp_path).stdout
    assert "Smooth terms" in output
    assert (tmp_path / "growth_chart.png").read_bytes().startswith(b"\x89PNG")
