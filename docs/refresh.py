"""`python docs/refresh.py [PAGE ...]` runs the manual's code, and renews its output and pictures.

A `text` block straight after a `python` block holds what that code prints. An image straight after
either is the last figure that the code draws.
"""

import contextlib
import io
import re
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from PIL import Image

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(
    r"^```python\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<output>.*?)^```\n)?"
    r"(?:\n!\[[^\]]*\]\((?P<picture>[^)]+)\)\n)?",
    re.DOTALL | re.MULTILINE,
)
MOST_PIXELS = 900
"""The greatest width of a picture."""


def run(page):
    """Yield each example of a page, once it has run, with what it printed."""
    text, names = page.read_text("utf-8"), {"__name__": "docs"}
    for example in EXAMPLE.finditer(text):
        # So that a traceback gives the line of the page.
        code = "\n" * text.count("\n", 0, example.start("code")) + example["code"]
        with (
            pd.option_context("display.width", 100, "display.max_columns", 20),
            contextlib.redirect_stdout(io.StringIO()) as printed,
        ):
            exec(compile(code, page, "exec"), names)
        yield example, "".join(f"{line.rstrip()}\n" for line in printed.getvalue().splitlines())
        plt.close("all")


def save(figure, path):
    """As a PNG with a palette, which is a third of the size."""
    full = io.BytesIO()
    figure.savefig(full, dpi=min(100, MOST_PIXELS / figure.get_figwidth()), bbox_inches="tight")
    small = Image.open(full).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
    small.save(path, optimize=True)


def refresh(page):
    text, outputs = page.read_text("utf-8"), []
    for example, printed in run(page):
        if example["output"] is not None:
            outputs.append((*example.span("output"), printed))
        if example["picture"]:
            save(plt.gcf(), page.parent / example["picture"])
    for start, end, printed in reversed(outputs):
        text = text[:start] + printed + text[end:]
    page.write_text(text, "utf-8")


if __name__ == "__main__":
    plt.switch_backend("agg")
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        print(page.name, flush=True)
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            refresh(page)
