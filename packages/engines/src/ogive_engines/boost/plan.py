"""Which terms are always fitted, which compete, and where the competition starts."""

import copy
import dataclasses
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.engines import Newton, Run
from ogive.errors import OgiveError
from ogive.linalg import independent_columns
from ogive.models import Block, Columns, Posterior, Summand, positions
from ogive.terms import Growing, Term


class CandidateTerm(NamedTuple):
    """A term in one parameter, or in all those of a group that have it."""

    parameter: str
    label: str
    term: Term
    block: Block

    def split(self) -> list["CandidateTerm"]:
        """A lasso's columns go in or out in groups, and each of those competes by itself."""
        if not (self.block.priors and (penalty := self.block.priors[0].penalty).selects):
            return [self]
        block, names, parts = self.block, self.term.coefficient_names(), []
        for own in np.split(np.arange(self.term.size), np.cumsum(penalty.group_sizes)[:-1]):
            kept = np.tile(np.isin(np.arange(self.term.size), own), len(block.terms))
            mean_squares = tuple(
                (slice(kept[: part.start].sum(), kept[: part.stop].sum()), metric[np.ix_(own, own)])
                for part, metric in block.mean_squares
            )
            none = np.zeros((0, kept.sum()))
            narrow = Block(
                block.terms, kept, block.index[kept], (), mean_squares, none, none, block.nobs
            )
            label = names[own[0]] if len(own) == 1 else names[own[0]].rpartition("[")[0]
            parts.append(self._replace(label=label, block=narrow))
        return parts


class Plan:
    """What the runs on all rows, on folds and on resamples have in common."""

    def __init__(self, posterior: Posterior, mandatory: Iterable[object]) -> None:
        self.model = model = posterior.model
        named = model.only(mandatory).summands
        lassos = [summand for summand, _ in posterior.selecting]
        for summand in lassos:
            check_plain(summand.term)
        for summand in named:
            if summand.term.sparse or isinstance(summand.term, Growing) or summand in lassos:
                raise OgiveError(
                    f"{summand.term.label} cannot be mandatory: only linear terms and smooths can "
                    "be refitted at every step. Leave it to be selected."
                )
        fixed = [s for s in model.summands if s in named or self.is_baseline(s)]
        self.posterior = copy.copy(posterior)
        self.posterior.free = usable_columns(posterior, tuple(s.columns for s in fixed))
        self.nuisance = self.posterior.block(s.columns for s in fixed)
        self.candidates = self.gather([s for s in model.summands if s not in fixed])
        self.start, self.sp = self.begin(fixed)

    def is_baseline(self, summand: Summand) -> bool:
        term, model = summand.term, self.model
        if isinstance(term, Growing) and model.runs(*term.variables):
            raise OgiveError(
                f"{term.label} cannot split on {' or '.join(model.family.running)}, to which the "
                "family gives values of its own. Take that column out of the term."
            )
        columns = model.scope.columns(*term.variables)
        simple = not (term.sparse or isinstance(term, Growing))
        return simple and model.family.is_baseline(summand.parameter, columns)

    def gather(self, summands: list[Summand]) -> list[CandidateTerm]:
        """A term that a group shares competes for the whole group, and for each parameter alone:
        a step in all of them would waste df where only the location changes, say."""
        shared = defaultdict(list)
        for summand in summands:
            group = self.model.family.group_of(summand.parameter)
            shared[group, summand.term.label].append(summand)
        candidates = []
        for (group, label), members in shared.items():
            term, entries = members[0].term, {member.parameter: [member] for member in members}
            if len(members) > 1:
                entries = {group: members} | entries
            for name, own in entries.items():
                block = self.posterior.block(member.columns for member in own)
                candidates += (
                    CandidateTerm(name, label, term, block).split() if block.index.size else []
                )
        return candidates

    def begin(self, fixed: list[Summand]) -> tuple[Array, Array]:
        """Coefficients near those of the nuisance terms alone, and their smoothing parameters."""
        model, posterior = self.model, self.posterior
        alone = dataclasses.replace(model, summands=tuple(fixed))
        alone_posterior = Posterior(alone, posterior.rows, posterior.constants)
        start, sp = alone_posterior.start(), np.zeros(posterior.sp_starts[-1])
        if self.nuisance.priors:
            mode = Newton().estimate(alone_posterior, None, Run(np.random.default_rng(0)))
            start, sp[self.nuisance.sp_index] = mode.coefficients, mode.sp
        for candidate in self.candidates:
            start[candidate.block.index] = isinstance(candidate.term, Growing)
        return start, sp


def check_plain(term: Term) -> None:
    """Early stopping stands in for a lasso's penalty, so nothing else about it can be honoured."""
    if option := next(iter(term.penalties()[0].demands()), None):
        raise OgiveError(
            f"Boosting selects the columns of {term.label} by stopping early, not by a penalty, "
            f'so it cannot honour its {option}. Leave that out, or use engine="lasso".'
        )


def usable_columns(posterior: Posterior, nuisance: Columns) -> Array:
    """Those that repeat neither the nuisance terms, nor their own term, nor an earlier column.

    A column that only many others explain is still a candidate. Otherwise, with more columns than
    rows, the later ones could never be chosen.
    """
    if posterior.free.all():
        return posterior.free
    everything = copy.copy(posterior)
    everything.free = free = np.ones_like(posterior.free)
    gram, dense = everything.penalised_gram(), posterior.dense_columns
    lengths, least = np.sqrt(gram.diagonal()) + 1e-300, posterior.nobs / len(gram) ** 2
    summands = sorted(posterior.model.summands, key=lambda summand: not summand.term.supplied)
    base = np.searchsorted(dense, positions(s.columns for s in summands if s.columns in nuisance))
    free[dense[base]] = independent_columns(gram[np.ix_(base, base)], least)
    for summand in summands:
        term = summand.term
        if not (summand.columns in nuisance or term.sparse or isinstance(term, Growing)):
            own = np.searchsorted(dense, summand.columns)
            likeness = np.abs(gram[own, : own[0]]) / lengths[: own[0]]
            nearest = likeness.argmax(axis=1) if own[0] else base
            chosen = np.concatenate([np.union1d(base, nearest), own])
            free[dense[own]] = independent_columns(gram[np.ix_(chosen, chosen)], least)[-len(own) :]
    return free
