"""A transformation forest (Hothorn and Zeileis, 2021): θ(x) maximises Σ wᵢ(x) loglikᵢ(θ), where
wᵢ(x) is training row i's share of the leaf of x, averaged over many trees on subsamples."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from ogive.arrays import Array
from ogive.data import Labels
from ogive.engines import Estimate, Run
from ogive.errors import check_choice, check_count, counted
from ogive.models import Posterior
from ogive.progress import progress_bar
from ogive_transformation.trees.centring import ROUNDS, Centring, find_treatment
from ogive_transformation.trees.engine import Partitioning, RootModel, check_share
from ogive_transformation.trees.forest_estimate import ForestEstimate
from ogive_transformation.trees.growth import Level, NodeScorer
from ogive_transformation.trees.neighbours import Woods
from ogive_transformation.trees.scorers import Choice, LazyScorer
from ogive_transformation.trees.selection import Selector
from ogive_transformation.trees.skeleton_fit import AGREEMENT
from ogive_transformation.trees.space import LEAST_SHRINKAGE
from ogive_transformation.trees.structure import Trees
from ogive_transformation.trees.tuning import OutOfBagTuner, coarsened, cut_back, recalibrated
from ogive_transformation.trees.whitening import TIE

LEAST_SHARE = 0.02
MOST_ROWS_HALVED = 5000
MOST_ROWS_TUNED = 10_000
"""With more, the usual leaves are so large that they hardly overfit."""
SHRINKAGES = (0, 1, 2, 4, 8, 16, 32, 64)
"""Those that are tried on top of the least, in rows."""


class Forest(Partitioning):
    """Weights the training rows by the leaves that they share with a new row, and fits the node
    model to those weights. `partition`, `scores`, `alpha` and `depth` are as for a tree.

    trees: How many.
    test: By default "ranks" if the formulas have covariates, and otherwise "mob".
    candidates: How many variables are drawn at random for each node to test.
    fraction: The chance of each row to be among those that a tree is grown on. By default a half,
        and less with over 5,000 rows.
    honest: Whether only the other rows count as neighbours in that tree; by default, if a
        treatment is centred.
    min_leaf: The fewest rows in a leaf, of those that the tree is grown on. By default it grows
        with the rows, and the trees are cut back while that raises the out-of-bag likelihood.
    shrink: Whether each local fit is drawn towards the fit to all rows, as far as that raises the
        out-of-bag likelihood.
    centre: The treatment, if it and the outcome are to be centred for observational data.
    tolerance: How far, in standard errors, a local fit may stray from the exact one.
    """

    keeps_rows = True
    example = {"partition": "x", "trees": 6, "min_leaf": 40}

    def __init__(
        self,
        *,
        partition: str | Sequence[str] | None = None,
        trees: int = 200,
        candidates: int | None = None,
        fraction: float | None = None,
        honest: bool | None = None,
        centre: str | None = None,
        test: str | None = None,
        scores: Choice | Sequence[Choice] | None = None,
        alpha: float = 1.0,
        depth: int | None = None,
        min_leaf: int | None = None,
        shrink: bool = True,
        tolerance: float = 0.05,
    ) -> None:
        self.usual_test = test is None
        test = "mob" if test is None else test
        super().__init__(partition, test, scores, alpha, depth, min_leaf, shrink)
        check_count("trees", trees)
        if candidates is not None:
            check_count("candidates", candidates)
        if fraction is not None:
            check_share("fraction", fraction, "(0, 1)")
        check_choice("value of honest", honest, [True, False, None])
        check_share("tolerance", tolerance, "[0, 1]")
        self.trees, self.candidates, self.fraction = trees, candidates, fraction
        self.centre, self.tolerance = centre, tolerance
        self.honest = centre is not None if honest is None else bool(honest)

    def estimate(self, posterior: Posterior, start: Estimate | None, run: Run) -> Estimate:
        treatment = None if self.centre is None else find_treatment(posterior.model, self.centre)
        root_model = self.prepare(posterior, start, run)
        model, node_model, frequencies = (
            root_model.model,
            root_model.node_model,
            root_model.frequencies,
        )
        focus, helpers = self.focus(model, node_model.space), math.ceil(self.trees / 2)
        regressions = 0 if treatment is None else 1 + treatment.term.size
        total = self.trees + regressions * ROUNDS * helpers
        selector = self.selector(root_model)
        with progress_bar(run.progress, self.name, total) as advance:
            sampling = frequencies, self.fraction_of(root_model), run.rng, advance

            def regression(values: Array) -> tuple[Woods, Trees, Level]:
                return Woods.plant(
                    self.regression_selector(root_model),
                    NodeScorer(values),
                    helpers,
                    False,
                    *sampling,
                )

            centring = Centring.learn(root_model, treatment, regression) if treatment else None
            scorer = LazyScorer(
                centring.centred(node_model) if centring else node_model, frequencies, focus
            )
            woods, trees, nodes = Woods.plant(selector, scorer, self.trees, self.honest, *sampling)

        names = model.scope.columns(*model.response, *model.covariates)
        columns = {name: root_model.rows.columns[name] for name in names}
        method = f"forest of {counted(self.trees, 'honest tree' if self.honest else 'tree')}"
        estimate = ForestEstimate(
            **root_model.fields(method + f", {self.centre} centred" * bool(centring), True, []),
            edf=math.nan,
            loglik=math.nan,
            trees=trees,
            u=nodes.u,
            woods=woods,
            columns={
                name: dataclasses.astuple(column) if isinstance(column, Labels) else column
                for name, column in columns.items()
            },
            centring=centring,
        )
        return self.tuned(estimate, root_model, scorer, nodes.totals * TIE / selector.min_leaf)

    def tuned(
        self, forest: ForestEstimate, root_model: RootModel, scorer: LazyScorer, sizes: Array
    ) -> ForestEstimate:
        """`sizes` are the nodes' numbers of rows, in units of the smallest leaf."""
        models = root_model.model, scorer.model
        if self.shrink:
            space = forest.space.shrunk(LEAST_SHRINKAGE, scorer.start)
            forest = dataclasses.replace(forest, space=space)
        forest = coarsened(forest, *models, self.tolerance)
        if root_model.frequencies.sum() <= MOST_ROWS_TUNED and (self.shrink or not self.min_leaf):
            tuner = OutOfBagTuner(*models, SHRINKAGES if self.shrink else [0], scorer.start)
            smaller = () if self.min_leaf else cut_back(forest, sizes, root_model.binned.values)
            best = tuner.best(forest, smaller)
            # Larger leaves have smaller standard errors, and may need more cells.
            if len(best.u) < len(forest.u):
                best = coarsened(best, *models, self.tolerance)
            forest = best
        forest = recalibrated(forest, root_model.model)
        return dataclasses.replace(forest, skeletons=self.tolerance >= AGREEMENT)

    def fraction_of(self, root_model: RootModel) -> float:
        """Of many rows, a small share finds the splits as well, and the trees differ more."""
        excess = max(root_model.frequencies.sum() / MOST_ROWS_HALVED, 1)
        return self.fraction or 0.5 / math.sqrt(excess)

    def usual_leaf(self, root_model: RootModel, least: float) -> int:
        in_leaf = root_model.frequencies.sum() ** (2 / 3) / 9.5
        return round(max(least, self.fraction_of(root_model) * in_leaf))

    def selector(self, root_model: RootModel) -> Selector:
        edf, count = round(root_model.root.edf), len(root_model.covariates)
        # The scores of a slope are noisy: they need more rows, and a test with fewer freedoms.
        sloped = any(summand.term.variables for summand in root_model.model.summands)
        least = self.min_leaf or (1 + sloped) * self.usual_leaf(root_model, edf + 1)
        candidates = min(self.candidates or math.ceil(count**0.5) + 20, count)
        test = "ranks" if sloped and self.usual_test else self.test
        controls = test, self.alpha, self.depth, least, LEAST_SHARE, candidates
        return Selector(root_model.binned, *controls, bins)

    def regression_selector(self, root_model: RootModel) -> Selector:
        controls = (
            self.usual_leaf(root_model, 5),
            LEAST_SHARE,
            math.ceil(len(root_model.covariates) / 3),
        )
        return Selector(root_model.binned, "mob", 1.0, math.inf, *controls, bins)


def bins(entries: Array) -> Array:
    return np.clip(entries // 4, 24, 1024)
