"""Runs a program once for each chain."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from ogive.errors import OgiveError
from ogive.progress import Progress, progress_bar

SECONDS_BETWEEN_LOOKS = 0.02
LOG = "log.txt"
GUARD = Path(__file__).with_name("guard.py")


def run_all(engine: str, commands: Mapping[Path, Sequence[str]], progress: Progress) -> None:
    """Each command in its folder, one to a core. None outlives an error or this process."""
    waiting = list(commands)
    running: dict[Path, subprocess.Popen[bytes]] = {}
    try:
        with progress_bar(progress, f"{engine} chains", len(commands)) as advance:
            while waiting or running:
                while waiting and len(running) < (os.cpu_count() or 1):
                    folder = waiting.pop(0)
                    running[folder] = launch(commands[folder], folder)
                time.sleep(SECONDS_BETWEEN_LOOKS)
                for folder in [f for f, process in running.items() if process.poll() is not None]:
                    if stop(running.pop(folder)):
                        raise failure(engine, folder)
                    advance()
    finally:
        for process in running.values():
            stop(process)


def launch(command: Sequence[str], folder: Path) -> subprocess.Popen[bytes]:
    with (folder / LOG).open("wb") as log:
        return subprocess.Popen(
            [sys.executable, "-I", "-S", GUARD, *command],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )


def stop(guard: subprocess.Popen[bytes]) -> int:
    guard.communicate()  # closes its input, and waits
    return guard.returncode


def failure(engine: str, folder: Path) -> OgiveError:
    ending = (folder / LOG).read_text(errors="replace").strip().splitlines()[-10:]
    return OgiveError("\n".join([f"The {engine} program failed. Its output ended:", *ending]))
