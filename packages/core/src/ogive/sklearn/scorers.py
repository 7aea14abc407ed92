"""Proper scores of the predicted distribution, for `scoring=`. Higher is better."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from ogive.arrays import Array
from ogive.errors import DataError, OgiveError
from ogive.families import Distribution
from ogive.results import crps, log_score
from ogive.sklearn.estimators import OgiveRegressor, frequencies_of, refuse_incomplete


def last_step(estimator: Any, X: Any) -> tuple[OgiveRegressor, Any]:
    """The regressor inside pipelines and searches, and X as it arrives there."""
    if hasattr(estimator, "best_estimator_"):
        return last_step(estimator.best_estimator_, X)
    if isinstance(estimator, Pipeline):
        return last_step(estimator[-1], estimator[:-1].transform(X) if len(estimator) > 1 else X)
    if not isinstance(estimator, OgiveRegressor):
        raise OgiveError(
            "This needs an OgiveRegressor, or a pipeline or fitted search that ends in one, not a "
            f"{type(estimator).__name__}. Score a classifier by 'neg_log_loss'."
        )
    return estimator, X


def predict_distribution(estimator: Any, X: Any) -> Distribution:
    """Through a pipeline or a search, which pass on only scikit-learn's own methods."""
    regressor, X = last_step(estimator, X)
    return regressor.predict_distribution(X)


@dataclass(frozen=True, repr=False)
class ProperScorer:
    """Minus the mean of a score, with the methods by which scikit-learn hands it weights."""

    score: Callable[..., Array]
    request: bool | str | None = True

    def __call__(
        self, estimator: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        regressor, X = last_step(estimator, X)
        rows = regressor._rows(X)
        rows[regressor.response_] = regressor._target(rows, y, float)
        given = frequencies_of(rows, sample_weight)
        weights = np.ones(len(rows)) if given is None else given
        if not weights.any():
            raise DataError("sample_weight is zero in every row that is scored.")
        scores = self.score(regressor.model_, rows[weights > 0])
        refuse_incomplete(int(np.isnan(scores).sum()))
        return -float(np.average(scores, weights=weights[weights > 0]))

    def __repr__(self) -> str:
        return f"neg_{self.score.__name__}"

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """A copy that under metadata routing takes the weights by another name, or not at all."""
        return replace(self, request=sample_weight)

    def get_metadata_routing(self) -> MetadataRequest:
        routing = MetadataRequest(owner=repr(self))
        routing.score.add_request(param="sample_weight", alias=self.request)
        return routing

    def _accept_sample_weight(self) -> bool:
        """Without metadata routing, a search asks this of each scorer in a dict."""
        return True


neg_log_score = ProperScorer(log_score)
"""The mean log density of y."""
neg_crps = ProperScorer(crps)
"""Minus the mean continuous ranked probability score, in the units of y."""
