"""The base of engines that hand the posterior to another program."""

import tempfile
from abc import abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ogive.arrays import Array
from ogive.engines import Estimate, Run
from ogive.models import Posterior
from ogive.results import Fit, Needs
from ogive_bridges.problem import Problem
from ogive_bridges.processes import run_all
from ogive_bridges.scope import check_scope
from ogive_engines.draws.estimate import Sampled
from ogive_engines.sampling import Chains, Priors, Sampler


@dataclass(frozen=True)
class Output:
    """One chain, with a row for each draw."""

    z: Array
    ratio: Array
    acceptance: dict[str, float] = field(default_factory=dict)
    fallbacks: dict[str, int] = field(default_factory=dict)


class Bridge(Sampler):
    """Each chain has a folder of its own, inside the one that holds the model and its data."""

    external = True

    @abstractmethod
    def check_installed(self) -> None:
        """Raise an error that says how to install the program, if it is missing."""

    @abstractmethod
    def write_model(self, problem: Problem, folder: Path) -> str:
        """Write what the chains share, and return the model's code."""

    @abstractmethod
    def write_chain(
        self, problem: Problem, folder: Path, z: Array, ratio: Array, seed: int
    ) -> list[str]:
        """Write a chain's starting values, and return the command that runs it."""

    @abstractmethod
    def read_chain(self, problem: Problem, folder: Path) -> Output: ...

    def estimate(self, posterior: Posterior, start: Estimate | None, run: Run) -> Sampled:
        check_scope(self.name, posterior)
        self.check_installed()
        return super().estimate(posterior, start, run)

    def sample(self, priors: Priors, mode: Estimate, run: Run) -> Chains:
        problem = Problem(priors, mode)
        with tempfile.TemporaryDirectory(prefix="ogive-") as shared:
            code, commands = self.write_model(problem, Path(shared)), {}
            for number in range(self.chains):
                folder, seed = Path(shared, f"chain{number}"), int(run.rng.integers(1, 2**31 - 1))
                folder.mkdir()
                commands[folder] = self.write_chain(problem, folder, *problem.start(run.rng), seed)
            run_all(self.name, commands, run.progress)
            outputs = [self.read_chain(problem, folder) for folder in commands]
        return Chains(
            draws=np.array([problem.coefficients(output.z, output.ratio) for output in outputs]),
            sp_draws=np.array([problem.smoothing_parameters(output.ratio) for output in outputs]),
            acceptance={
                update: float(np.mean([output.acceptance[update] for output in outputs]))
                for update in outputs[0].acceptance
            },
            fallbacks=dict(sum((Counter(output.fallbacks) for output in outputs), Counter())),
            checkpoint={"code": code},
        )


@Needs(
    "a fit by another program",
    'Fit with engine="stan" or "jags".',
    lambda fit: isinstance(fit.estimate, Sampled) and "code" in fit.estimate.checkpoint,
)
def program(fit: Fit) -> str:
    """The Stan or JAGS code that was run."""
    return fit.estimate_as(Sampled).checkpoint["code"]
