"""The posterior by Stan's no-U-turn sampler."""

from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.errors import DataError
from ogive_bridges.bridge import Bridge, Output
from ogive_bridges.compilation import compiled, find_cmdstanpy
from ogive_bridges.problem import Problem
from ogive_bridges.scope import FAMILIES, LINKS, RANGES, VARIANCE_PRIORS

CODE = resources.files("ogive_bridges").joinpath("model.stan").read_text()
TARGET_ACCEPTANCE = 0.9
DEEPEST_TREE = 10
LARGEST_INTEGER = 2**31 - 1


class Stan(Bridge):
    """cmdstanpy compiles the program and writes its data. The chains are started here, since
    cmdstanpy would go on to those that are waiting after an interrupt."""

    def check_installed(self) -> None:
        find_cmdstanpy()

    def write_model(self, problem: Problem, folder: Path) -> str:
        data = likelihood_data(problem) | prior_data(problem)
        find_cmdstanpy().write_stan_json(str(folder / "data.json"), data)
        return CODE

    def write_chain(
        self, problem: Problem, folder: Path, z: Array, ratio: Array, seed: int
    ) -> list[str]:
        start = {"z": z, "log_ratio": np.log(ratio)}
        find_cmdstanpy().write_stan_json(str(folder / "start.json"), start)
        arguments = (
            f"sample num_samples={self.draws * self.thin} num_warmup={self.warmup} "
            f"thin={self.thin} adapt engaged={int(self.warmup > 0)} delta={TARGET_ACCEPTANCE} "
            f"algorithm=hmc engine=nuts max_depth={DEEPEST_TREE} stepsize=0.1 "
            f"data file=../data.json init=start.json random seed={seed} "
            "output file=draws.csv sig_figs=12"
        )
        # On Windows the executable needs TBB on the PATH, where making a model puts it.
        model = find_cmdstanpy().CmdStanModel(exe_file=compiled(CODE))
        return [str(model.exe_file), *arguments.split()]

    def read_chain(self, problem: Problem, folder: Path) -> Output:
        draws = pd.read_csv(folder / "draws.csv", comment="#")
        return Output(
            draws.filter(regex=r"^z\.").to_numpy(float),
            np.exp(draws.filter(regex=r"^log_ratio\.").to_numpy(float)),
            {"nuts": draws["accept_stat__"].mean()},
            {
                "divergences": int(draws["divergent__"].sum()),
                "tree depth limit": int((draws["treedepth__"] >= DEEPEST_TREE).sum()),
            },
        )


def likelihood_data(problem: Problem) -> dict[str, Any]:
    family, linears, rows = problem.family, problem.linears, len(problem.y)
    counts = problem.y * family.support.discrete
    if (largest := max(counts.max(), problem.trials.max())) > LARGEST_INTEGER:
        raise DataError(
            f"Stan counts only to {LARGEST_INTEGER:,}, and the response reaches {largest:,.0f}. "
            'engine="mcmc" can fit it.'
        )
    order = np.argsort(problem.weights, kind="stable")
    weights, firsts = np.unique(problem.weights[order], return_index=True)
    pieces = [(linear, part) for part in (order, slice(rows, None)) for linear in linears]
    design = sparse.vstack([linear.design[part] for linear, part in pieces], "csr")
    least, most = np.array([RANGES[default] for default in family.parameters.values()]).T
    return {
        "family": FAMILIES.index(problem.family_name) + 1,
        "rows": rows,
        "y": problem.y[order],
        "counts": counts[order].astype(int),
        "trials": problem.trials[order].astype(int),
        "runs": len(weights),
        "run_edges": np.append(firsts, rows),
        "weights": weights,
        "parameter_count": len(linears),
        "links": [LINKS.index(link.name) + 1 for link in family.links.values()],
        "least": least,
        "most": most,
        "outputs": design.shape[0],
        "coefficients": design.shape[1],
        "offsets": np.concatenate([linear.offset[part] for linear, part in pieces]),
        **compressed("design", design),
    }


def prior_data(problem: Problem) -> dict[str, Any]:
    shrunk = np.flatnonzero(problem.loadings.any(axis=1))
    return {
        "effects": len(problem.pull),
        **compressed("basis", problem.basis),
        "information": problem.information,
        "pull": problem.pull,
        "known_precision": problem.known_precision,
        "variances": len(problem.variances),
        "prior_kinds": [VARIANCE_PRIORS.index(prior.kind) + 1 for prior in problem.variances],
        "prior_shapes": [prior.shape for prior in problem.variances],
        "loadings": problem.loadings,
        "shrunk_count": len(shrunk),
        "shrunk": shrunk + 1,
    }


def compressed(name: str, matrix: Matrix) -> dict[str, Any]:
    matrix = matrix.sorted_indices()
    return {
        f"{name}_entries": matrix.nnz,
        f"{name}_values": matrix.data,
        f"{name}_columns": matrix.indices + 1,
        f"{name}_starts": matrix.indptr + 1,
    }
