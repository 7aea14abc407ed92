"""`og.fit` as a regressor and as a classifier."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ogive import api
from ogive.arrays import Array
from ogive.data import Table, read_weights
from ogive.errors import DataError, counted
from ogive.families import Distribution, Family
from ogive.results import Fit
from ogive.sklearn.formulas import usual_terms, with_response

Formulas = str | Sequence[str] | None


class Estimator(BaseEstimator):  # type: ignore[misc]
    formula: Formulas
    engine: Any
    context: Mapping[str, Any] | None
    random_state: Any

    def _columns(self, X: Any, reset: bool = False) -> pd.DataFrame:
        """A frame keeps its types. Columns without names are called x0, x1 and so on."""
        if nw.dependencies.is_into_dataframe(X):
            validate_data(self, X, reset=reset, skip_check_array=True)
            table = Table(X)
            columns = [table.series(name).array for name in table.keys]
        else:
            columns = validate_data(self, X, reset=reset, ensure_all_finite="allow-nan").T
        names = getattr(self, "feature_names_in_", [f"x{n}" for n in range(len(columns))])
        return pd.DataFrame(dict(zip(names, columns, strict=True)))

    def _target(self, X: Any, y: Any, dtype: Any) -> Array:
        if y is None:
            raise DataError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)
        check_consistent_length(X, y)
        return y

    def _fit(self, columns: pd.DataFrame, y: Any, weights: Array | None, family: Any) -> Self:
        frequencies = np.ones(len(columns)) if weights is None else weights
        if (count := int(np.count_nonzero(frequencies))) < 2:
            raise DataError(
                "A model needs 2 or more samples with a weight above zero, but got "
                f"{counted(count, 'sample')}."
            )
        formula, engine = self.formula, self.engine
        if formula is None:
            splits = api.as_engines(self.engine)[-1].splits
            formula = "1" if splits else usual_terms(columns, frequencies)
            engine = "lasso" if engine is None and formula.startswith("lasso(") else engine
        formulas, self.response_ = with_response(formula, list(columns))
        seed = self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = int(seed.randint(2**31))
        data = columns.assign(**{self.response_: y})
        model = api.fit(
            formulas, data, family, engine, weights=weights, context=self.context, seed=seed
        )
        refuse_incomplete(model.record.incomplete)
        self.model_: Fit = model
        return self

    def _rows(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self, "model_")
        return self._columns(X)

    def predict_distribution(self, X: Any) -> Distribution:
        """The distribution of the response in each row, as from `Fit.distribution`."""
        rows = self._rows(X)
        distribution = self.model_.distribution(rows)
        refuse_incomplete(int(np.sum(~distribution.defined)))
        return distribution

    def predict_parameters(self, X: Any) -> pd.DataFrame:
        """A column for each of the family's parameters."""
        rows = self._rows(X)
        return self.model_.predict(rows).set_axis(
            X.index if isinstance(X, pd.DataFrame) else rows.index
        )


def refuse_incomplete(count: int) -> None:
    """scikit-learn has no place for rows that a model leaves out."""
    if count:
        raise DataError(
            f"X has NaN in {counted(count)}, in columns that the formulas use. Drop those rows, "
            "or put an imputer before the estimator."
        )


def frequencies_of(columns: pd.DataFrame, sample_weight: Any) -> Array | None:
    if sample_weight is None:
        return None
    given = np.full(len(columns), sample_weight) if np.isscalar(sample_weight) else sample_weight
    return read_weights(
        Table(columns), check_array(given, ensure_2d=False, input_name="sample_weight")
    )


class OgiveRegressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """A model of the whole distribution of y. The fitted `model_` is an `og.Fit`.

    formula: As for `og.fit`; the first may go without its left side. By default, the family's first
        parameter has a smooth of each numeric column, and an effect of each other one.
    family, engine, context: As for `og.fit`.
    random_state: Its `seed`.
    """

    def __init__(
        self,
        formula: Formulas = None,
        family: str | Family = "gaussian",
        engine: Any = None,
        *,
        context: Mapping[str, Any] | None = None,
        random_state: Any = None,
    ) -> None:
        self.formula, self.family, self.engine = formula, family, engine
        self.context, self.random_state = context, random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """`sample_weight` holds frequencies: a row with weight 2 counts as two."""
        columns = self._columns(X, reset=True)
        weights = frequencies_of(columns, sample_weight)
        return self._fit(columns, self._target(columns, y, float), weights, self.family)

    def predict(self, X: Any) -> Array:
        """The mean."""
        return self.predict_distribution(X).mean()

    def predict_quantiles(self, X: Any, quantiles: ArrayLike = (0.05, 0.5, 0.95)) -> Array:
        """With shape (row, quantile); or (row,) for a single number."""
        return self.predict_distribution(X).ppf(np.asarray(quantiles, dtype=float)[..., None]).T


class OgiveClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """A binomial or multinomial logit model. The arguments are those of `OgiveRegressor`."""

    def __init__(
        self,
        formula: Formulas = None,
        engine: Any = None,
        *,
        context: Mapping[str, Any] | None = None,
        random_state: Any = None,
    ) -> None:
        self.formula, self.engine = formula, engine
        self.context, self.random_state = context, random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        columns = self._columns(X, reset=True)
        labels, weights = self._target(columns, y, None), frequencies_of(columns, sample_weight)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.fitted_classes_ = np.flatnonzero(np.bincount(codes, weights))
        if len(self.fitted_classes_) == 1:
            raise DataError(f"y has only one class, {self.classes_[self.fitted_classes_[0]]!r}.")
        family = "multinomial" if len(self.fitted_classes_) > 2 else "binomial"
        return self._fit(columns, np.searchsorted(self.fitted_classes_, codes), weights, family)

    def predict_proba(self, X: Any) -> Array:
        shares = self.predict_distribution(X).mean()
        table = np.zeros((len(shares), len(self.classes_)))
        table[:, self.fitted_classes_] = shares if shares.ndim > 1 else np.c_[1 - shares, shares]
        return table

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
