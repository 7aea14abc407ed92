"""Integrals of the hazard over each row's time at risk, on nodes that alike rows share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ogive.arrays import Array
from ogive.families import Pool
from ogive_survival.grid import ORDER, RADAU, TimeGrid


@dataclass(frozen=True, eq=False)
class HazardQuadrature:
    """`pool @ hazard` integrates, for each row, a hazard that is given at the nodes."""

    times: Array
    owner: Array
    """For each node, a row whose covariates hold there."""
    pool: Pool

    @classmethod
    def of(
        cls, grid: TimeGrid, entry: Array, stop: Array, strata: Array, pinned: Array | None = None
    ) -> "HazardQuadrature":
        """Rows with one code in `strata`, from 0 on, have one integrand and share the panels that
        they cross. The broken panels at a row's two ends get nodes of their own, so no row's
        integral depends on the other rows, and every weight is positive. The rows that are
        `pinned`, by default all, have a node at their stop."""
        (head, start), (tail, end) = grid.locate(entry), grid.locate(stop)
        late = np.flatnonzero((entry > grid.edges[0]) & (head < tail))
        first, rows = head.copy(), np.arange(len(stop))
        first[late] += 1
        # With a node at the event itself, no hazard can gain by rising there unseen.
        begin = np.where(head == tail, start, 0)
        last_times, last_weights = grid.rule(tail, begin, end, RADAU)
        last_times[:, -1] = grid.level(np.nextafter(stop, -np.inf))
        if pinned is not None:
            free = ~pinned
            last_times[free], last_weights[free] = grid.rule(tail[free], begin[free], end[free])
        first_times, first_weights = grid.rule(head[late], start[late], np.ones(len(late)))

        crossing = np.flatnonzero(first < tail)
        stratum, first, tail = strata[crossing], first[crossing], tail[crossing]
        lowest, highest, member = np.zeros((3, strata.max(initial=0) + 1), dtype=np.int64)
        lowest[stratum], member[stratum] = grid.panels, crossing
        np.minimum.at(lowest, stratum, first)
        np.maximum.at(highest, stratum, tail)
        counts = highest - lowest
        times, weights = (values[ranges(lowest, counts)] for values in grid.whole)

        place = (np.cumsum(counts) - highest)[stratum] + first
        span, keys = pd.factorize(place * (grid.panels + 1) + tail - first)
        starts, lengths = np.divmod(keys, grid.panels + 1)
        own = np.concatenate([rows, late])
        starts = ORDER * np.concatenate([starts, len(times) + np.arange(len(own))])
        lengths = ORDER * np.concatenate([lengths, np.ones_like(own)])
        nodes, weights = (
            ranges(starts, lengths),
            np.vstack([weights, last_weights, first_weights]).ravel(),
        )
        spans = sparse.csr_array(
            (weights[nodes], nodes, np.append(0, np.cumsum(lengths))), (len(starts), len(weights))
        )
        users = np.concatenate([crossing, own])
        used = np.concatenate([span, len(keys) + np.arange(len(own))])
        sums = sparse.csr_array((np.ones(len(used)), (users, used)), (len(rows), len(starts)))
        owner = np.repeat(np.concatenate([np.repeat(member, counts), own]), ORDER)
        return cls(np.vstack([times, last_times, first_times]).ravel(), owner, Pool(sums, spans))

    @classmethod
    def of_tied(
        cls, grid: TimeGrid, entry: Array, stop: Array, strata: Array, pinned: Array
    ) -> "HazardQuadrature":
        """Likewise, but equal spells share all their nodes, and empty ones have none."""
        used = np.flatnonzero(stop > entry)
        spells = pd.DataFrame({"entry": entry, "stop": stop, "stratum": strata, "pinned": pinned})
        spells = spells.iloc[used]
        codes = spells.groupby(list(spells), sort=False).ngroup().to_numpy()
        chosen = used[np.unique(codes, return_index=True)[1]]
        distinct = cls.of(grid, entry[chosen], stop[chosen], strata[chosen], pinned[chosen])
        copies = sparse.csr_array((np.ones(len(used)), (used, codes)), (len(stop), len(chosen)))
        pool = Pool(copies @ distinct.pool.rows, distinct.pool.spans)
        return cls(distinct.times, chosen[distinct.owner], pool)


def ranges(starts: Array, lengths: Array) -> Array:
    """The ranges of these starts and lengths, end to end."""
    ends = np.cumsum(lengths)
    return np.arange(lengths.sum()) + np.repeat(starts - ends + lengths, lengths)
