"""Subgroups in a breast cancer trial: who has which prognosis, and whom does hormonal therapy help?

python examples/subgroups.py [--out FOLDER] [--trees 200]
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import ogive as og

parser = argparse.ArgumentParser(description="Look for subgroups with a tree and a forest.")
parser.add_argument("--out", type=Path, default=Path("subgroups"), help="a folder for the plots")
parser.add_argument("--trees", type=int, default=200)
arguments = parser.parse_args()

trial = og.datasets.load("gbsg2")
formula, family, therapy = "Surv(time, cens) ~ horTh", "weibull_hazards", ("shift", "horTh[T.yes]")
covariates = "age + menostat + tsize + tgrade + pnodes + progrec + estrec"


def hazard_ratio(model: og.Fit) -> str:
    ratio, (lower, upper) = np.exp(model.coef()[therapy]), np.exp(model.confint().loc[therapy])
    return f"hazard ratio {ratio:.2f} ({lower:.2f} to {upper:.2f}) in {model.nobs} women"


overall = og.fit(formula, trial, family)
print("Overall:", hazard_ratio(overall))

# This tree splits wherever the baseline or the effect of therapy differs.
tree = og.fit(formula, trial, family, og.engine("tree", partition=covariates))
print("\nSubgroups, with intervals that do not allow for the search")
for node, rule in tree.nodes().query("is_leaf").rule.items():
    print(f"{rule}: {hazard_ratio(tree.node(node))}")

# This one asks about the effect of therapy alone.
engine = og.engine("tree", partition=covariates, scores="horTh")
splits = og.fit(formula, trial, family, engine).splits()
print("\nSplits on the effect of therapy:", "none" if splits.empty else f"\n{splits}")

engine = og.engine("forest", partition=covariates, trees=arguments.trees)
forest = og.fit(formula, trial, family, engine, seed=1)
gain = forest.out_of_bag().loglik() - overall.loglik()
print(f"\nOut of bag, the forest's log-likelihood is {gain:.1f} above that of one model for all.")

arguments.out.mkdir(parents=True, exist_ok=True)
np.ravel(tree.plot())[0].figure.savefig(arguments.out / "tree.png", dpi=100)
figure, axes = plt.subplots(1, 3, figsize=(14, 4), layout="constrained", sharey=True)
for column, ax in zip(["pnodes", "progrec", "age"], axes, strict=True):
    values = trial[column].quantile(np.linspace(0.02, 0.95, 15)).unique()
    along = {column: values, "horTh": None}
    forest.plot("partial_dependence", along=along, of=("survival", 1825), rows=50, ax=ax)
    ax.set(xlim=values[[0, -1]], ylabel="share free of relapse after five years")
figure.savefig(arguments.out / "five_years.png", dpi=100)
print(f"\nWrote the plots to {arguments.out}")
