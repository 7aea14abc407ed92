"""A progress bar for long work, where a person is watching."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Literal, TypeAlias

from ogive.errors import check_choice

Progress: TypeAlias = bool | Literal["auto"]
SECONDS_BEFORE_SHOWING = 1.0


@contextlib.contextmanager
def progress_bar(
    progress: Progress, label: str, total: int | None = None
) -> Iterator[Callable[[], object]]:
    """Yield a function to call after each step."""
    check_choice("value of progress", progress, ["auto", True, False])
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (watched if progress == "auto" else progress):
        yield lambda: None
        return
    from tqdm import tqdm

    delay = SECONDS_BEFORE_SHOWING if progress == "auto" else 0
    with tqdm(desc=label, total=total, delay=delay, leave=False) as bar:
        yield bar.update
