"""The chain rule, for models in which z and the gap are not linear in the predictors."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ogive.arrays import Array
from ogive.families import Data, Derivatives
from ogive_transformation.latent import Latent


@dataclass(frozen=True, eq=False)
class ChainedWeights(Mapping[tuple[int, int], Array]):
    """Gauss-Newton weights, whose mean is the Fisher information. Each is computed when it is
    asked for, since boosting needs few of them."""

    inner: Derivatives
    by_z: Sequence[Array]
    by_gap: Sequence[Array]

    def __getitem__(self, pair: tuple[int, int]) -> Array:
        (j, k), z, gap, weights = pair, self.by_z, self.by_gap, self.inner.weights
        if not 0 <= j <= k < len(z):
            raise KeyError(pair)
        total = weights[0, 0] * z[j] * z[k] + weights[1, 1] * gap[j] * gap[k]
        if (0, 1) in weights:
            total += weights[0, 1] * (z[j] * gap[k] + gap[j] * z[k])
        return total

    def __iter__(self) -> Iterator[tuple[int, int]]:
        pairs = itertools.combinations_with_replacement(range(len(self.by_z)), 2)
        return ((j, k) for j, k in pairs)

    def __len__(self) -> int:
        return len(self.by_z) * (len(self.by_z) + 1) // 2


def chained(
    latent: Latent, data: Data, at: Sequence[Array], by_z: Array, by_gap: Array
) -> Derivatives:
    """`at` holds z and the gap, and the last two their derivatives, as (predictor, row)."""
    inner = latent.expand(data, at)
    score = by_z * inner.score[0]
    score += by_gap * inner.score[1]
    weights = ChainedWeights(inner, list(by_z), list(by_gap))
    return Derivatives(
        list(score), weights, loglik=lambda: latent.loglik(data, at), gauss_newton=True
    )
