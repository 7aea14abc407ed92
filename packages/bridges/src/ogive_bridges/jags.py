"""The posterior by JAGS."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ogive.arrays import Array
from ogive.errors import PluginError
from ogive_bridges.bridge import Bridge, Output
from ogive_bridges.bugs import Program, powers
from ogive_bridges.problem import Problem
from ogive_bridges.processes import failure

CONJUGATE_FAMILIES = ("gaussian", "lognormal")
"""The glm module draws their means' effects exactly, in one block. For counts it adds latent
variables, which mix far worse than slice sampling when events are rare."""


class Jags(Bridge):
    def check_installed(self) -> None:
        find_jags()

    def write_model(self, problem: Problem, folder: Path) -> str:
        program = Program(problem)
        (folder / "model.bug").write_text(program.code)
        (folder / "data.R").write_text(r_dump(program.data))
        return program.code

    def write_chain(
        self, problem: Problem, folder: Path, z: Array, ratio: Array, seed: int
    ) -> list[str]:
        start = {"z": z} | ({"variation": ratio ** powers(problem)} if len(ratio) else {})
        generator = f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {seed}\n'
        (folder / "start.R").write_text(r_dump(start) + generator)
        script = [
            *["load glm"] * (problem.family_name in CONJUGATE_FAMILIES),
            'model in "../model.bug"',
            'data in "../data.R"',
            "compile, nchains(1)",
            'parameters in "start.R"',
            "initialize",
            # JAGS adapts during the first half of its first update, which so cannot be left out.
            f"update {max(self.warmup, 2)}",
            *(f"monitor {name}, thin({self.thin})" for name in start),
            f"update {self.draws * self.thin}",
            *(f"coda {name}, stem({name})" for name in start),
            "exit\n",
        ]
        (folder / "script.cmd").write_text("\n".join(script))
        return [find_jags(), "script.cmd"]

    def read_chain(self, problem: Problem, folder: Path) -> Output:
        def read(name: str, count: int) -> Array:
            path = folder / f"{name}chain1.txt"
            values = np.loadtxt(path, usecols=1) if path.exists() else np.zeros(0)
            # JAGS can stop at an error and still report success.
            if len(values) != count * self.draws:
                raise failure(self.name, folder)
            return values.reshape(count, self.draws).T

        z, variation = read("z", len(problem.pull)), read("variation", len(problem.variances))
        return Output(z, variation ** (1 / powers(problem)))


def find_jags() -> str:
    if path := shutil.which("jags"):
        return str(Path(path).absolute())
    raise PluginError(
        "The jags engine needs the program `jags`, which is not on the PATH. Install it with "
        "`conda install -c conda-forge jags`, or on Debian with `apt install jags`. "
        'engine="mcmc" needs no other program.'
    )


def r_dump(arrays: Mapping[str, Array]) -> str:
    lines = []
    for name, array in arrays.items():
        values = f"c({', '.join(map(repr, array.ravel('F').astype(float).tolist()))})"
        shaped = f"structure({values}, .Dim = c{array.shape})" if array.ndim > 1 else values
        lines.append(f'"{name}" <- {shaped}\n')
    return "".join(lines)
