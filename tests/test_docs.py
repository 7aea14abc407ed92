"""The code in the manual runs, page by page."""

import re

import pytest

from helpers import ROOT, run_python

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CODE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if CODE.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(
        compile("\n".join(CODE.findall(page.read_text("utf-8"))), page, "exec"),
        {"__name__": "docs"},
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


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
