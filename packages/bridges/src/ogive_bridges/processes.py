"""Runs a program once for each chain."""

import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from ogive.errors import OgiveError
from ogive.progress import Progress, progress_bar

SECONDS_BETWEEN_LOOKS = 0.02
LOG = "log.txt"


def run_all(engine: str, commands: Mapping[Path, Sequence[str]], progress: Progress) -> None:
    """Each command in its folder, one to a core. None outlives an error or an interrupt."""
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
                    if running.pop(folder).returncode:
                        raise failure(engine, folder)
                    advance()
    finally:
        for process in running.values():
            process.kill()
            process.wait()


def launch(command: Sequence[str], folder: Path) -> subprocess.Popen[bytes]:
    with (folder / LOG).open("wb") as log:
        return subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=subprocess.STDOUT
        )


def failure(engine: str, folder: Path) -> OgiveError:
    ending = (folder / LOG).read_text(errors="replace").strip().splitlines()[-10:]
    return OgiveError("\n".join([f"The {engine} program failed. Its output ended:", *ending]))
