"""Bagging (Breiman, 1996): the mean of boosted fits to resamples, whose spread gives intervals."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows
from ogive.executors import delegate
from ogive.models import Posterior
from ogive.parallel import Result
from ogive.progress import Progress, progress_bar
from ogive_engines.boost.estimate import Boosted
from ogive_engines.draws.estimate import DrawsEstimate


@dataclass(frozen=True, eq=False, kw_only=True)
class Bagged(DrawsEstimate):
    """Its `draws` are the bags' coefficients, as one chain."""

    kind = "bagged"

    learners: tuple[tuple[str, str], ...]
    selection: dict[str, Array]


def resample(posterior: Posterior, rng: np.random.Generator) -> Rows:
    """Half the observations, each counted twice. Such fits vary as those of Efron's bootstrap do,
    and as in any folds, a subject stays whole and a weighted row is several observations."""
    return posterior.rows.weighted(2 * posterior.folds(2, rng)[0])


def repeated(
    job: Callable[[np.random.Generator], Result],
    rng: np.random.Generator,
    count: int,
    progress: Progress,
    label: str,
) -> Iterator[Result]:
    """Run a job on each of `count` random streams, on the user's executor if there is one."""
    with progress_bar(progress, label, count) as tick:
        for result in delegate(job, rng.spawn(count), map):
            tick()
            yield result


def aggregate(posterior: Posterior, bags: Iterator[Boosted], **fields: Any) -> Bagged:
    draws, edfs, selections = [], [], []
    for bag in bags:
        draws.append(bag.coefficients)
        edfs.append(bag.edf)
        selections.append(bag.selection())
    mean, count = np.mean(draws, axis=0), sum(1 * (own["count"] > 0) for own in selections)
    means = {n: np.mean([own[n] for own in selections], axis=0) for n in ("contribution", "edf")}
    return Bagged(
        coefficients=mean,
        index=bag.index,
        dense_size=int(np.isin(bag.index, posterior.dense_columns).sum()),
        edf=float(np.mean(edfs)),
        loglik=posterior.likelihood.value(mean),
        draws=np.array(draws)[None],
        learners=bag.learners,
        selection={"count": np.array(count), "frequency": np.divide(count, len(draws))} | means,
        **fields,
    )
