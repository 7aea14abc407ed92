"""The families of a comparison, each with its own formulas, on the rows that all can use."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive import api
from ogive.arrays import Array
from ogive.data import Rows, Scope, Table
from ogive.errors import OgiveError, check_choice, listing
from ogive.families import Family
from ogive.formulas import label_of, parse_formula
from ogive.models import Frame
from ogive.results import Fit


@dataclass(eq=False)
class Candidate:
    label: str
    family: Family
    formulas: list[str]
    fit: Fit | None = None
    problem: str = ""
    """Why it cannot be ranked."""

    @contextlib.contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OgiveError as error:
            self.problem = str(error)
        except (ValueError, ArithmeticError) as error:
            self.problem = f"{type(error).__name__}: {error}"


def make_candidates(formula: str | Sequence[str], table: Table, families: Any) -> list[Candidate]:
    labelled = label_families(families)
    texts: list[Any] = list(formula) if isinstance(formula, list | tuple) else [formula]
    further = [(label_of(parse_formula(text, table.keys).left), text) for text in texts[1:]]
    known = dict.fromkeys(name for family in labelled.values() for name in family.parameters)
    for parameter, _ in further:
        check_choice("parameter", parameter, known)
    return [
        Candidate(label, family, texts[:1] + [t for p, t in further if p in family.parameters])
        for label, family in labelled.items()
    ]


def label_families(families: Any) -> dict[str, Family]:
    if isinstance(families, str) or not np.iterable(families) or not (given := list(families)):
        raise OgiveError(
            f"families must be a list such as ['gamma', 'lognormal'], not {families!r}."
        )
    if isinstance(families, Mapping):
        return {str(label): api.as_family(family) for label, family in families.items()}
    made = [api.as_family(family) for family in given]
    names = Counter(family.name for family in made)
    labels = [family.name if names[family.name] == 1 else repr(family) for family in made]
    if repeated := [label for label, count in Counter(labels).items() if count > 1]:
        raise OgiveError(
            f"Several families are called {listing(repeated)}. To tell them apart, pass a dict "
            "from a label of your own to each family."
        )
    return dict(zip(labels, made, strict=True))


def make_frames(
    candidates: list[Candidate], data: Any, weights: Any, context: Mapping[str, Any] | None
) -> dict[Candidate, Frame]:
    """The frame of each family that suits the data. If none does, the call itself is at fault."""
    frames = {}
    for candidate in candidates:
        with candidate.noting_failure():
            frames[candidate] = api.frame(
                candidate.formulas, data, candidate.family, weights=weights, context=context
            )
    if not frames:
        raise OgiveError("\n".join(dict.fromkeys(candidate.problem for candidate in candidates)))
    return frames


def check_same_measure(fits: Mapping[Candidate, Fit]) -> None:
    """A density changes with the response's units and a probability does not."""
    groups: dict[bytes, list[str]] = {}
    for candidate, fit in fits.items():
        groups.setdefault(rows_with_mass(fit).tobytes(), []).append(candidate.label)
    if len(groups) > 1:
        raise OgiveError(
            "These groups of families have likelihoods that cannot be compared, because one gives "
            "a response a probability where another gives it a density: "
            f"{'; '.join(map(listing, groups.values()))}. "
            'Use by="crps", or compare each group on its own.'
        )


def rows_with_mass(fit: Fit) -> Array:
    """Where the likelihood is the probability of the response, and not its density."""
    support, y = fit.model.family.support, fit.response().to_numpy()
    return support.discrete | support.on_mass(y, *fit.distribution().support())


def common_rows(table: Table, columns: Sequence[str], weights: Any) -> tuple[pd.DataFrame, Array]:
    """The rows that are complete in `columns` and have a positive weight, and those weights."""
    rows, used = Rows.read(table, Scope(), columns, weights)
    frequencies = rows.frequencies()
    used[used] = frequencies > 0
    data = table.data
    if not isinstance(data, pd.DataFrame):
        data = pd.DataFrame({name: table.series(name).array for name in table.keys})
    return data[used], frequencies[frequencies > 0]
