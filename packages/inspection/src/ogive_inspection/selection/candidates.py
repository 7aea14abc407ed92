"""The families of a comparison, each with its own formulas."""

import contextlib
import functools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive import api
from ogive.arrays import Array
from ogive.errors import OgiveError, check_choice, listing
from ogive.families import Family
from ogive.formulas import label_of, parse_formula
from ogive.results import Fit
from ogive_inspection.selection.cases import Cases


@dataclass(eq=False)
class CandidateModel:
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


def make_candidates(
    formula: str | Sequence[str], families: Any, cases: Cases
) -> list[CandidateModel]:
    texts: list[Any] = list(formula) if isinstance(formula, list | tuple) else [formula]
    columns = list(map(str, cases.data.columns))
    further = [(label_of(parse_formula(text, columns).left), text) for text in texts[1:]]
    candidates = [CandidateModel(*named, texts[:1]) for named in label_families(families).items()]
    known: list[str] = []
    for candidate in candidates:
        family = candidate.family
        if any(name not in family.parameters for name, _ in further):
            # Some families learn their parameters from the response.
            with candidate.noting_failure():
                family = cases.frame(candidate.formulas, family).model.family
        names = [*family.parameters, *family.groups]
        candidate.formulas += [text for name, text in further if name in names]
        known += names
    for name, _ in further:
        check_choice("parameter", name, dict.fromkeys(known))
    return candidates


def label_families(families: Any) -> dict[str, Family]:
    if isinstance(families, str) or not np.iterable(families) or not (given := list(families)):
        raise OgiveError(
            f"families must be a list such as ['gamma', 'lognormal'], not {families!r}."
        )
    if isinstance(families, Mapping):
        return {str(label): api.as_family(family) for label, family in families.items()}
    made = [api.as_family(family) for family in given]
    names = Counter(family.name for family in made)
    labels = [
        family.name if isinstance(own, str) or names[family.name] == 1 else repr(family)
        for own, family in zip(given, made, strict=True)
    ]
    if repeated := [label for label, count in Counter(labels).items() if count > 1]:
        raise OgiveError(
            f"Several families are called {listing(repeated)}. To tell them apart, pass a dict "
            "from a label of your own to each family."
        )
    return dict(zip(labels, made, strict=True))


def common_rows(candidates: list[CandidateModel], cases: Cases) -> Array:
    """The positions that every family can use. If none suits the data, the call is at fault."""
    used, numbered = [], cases.numbered()
    for candidate in candidates:
        with candidate.noting_failure():
            used.append(numbered.frame(candidate.formulas, candidate.family).index)
    if not used:
        raise OgiveError("\n".join(dict.fromkeys(candidate.problem for candidate in candidates)))
    return np.asarray(functools.reduce(np.intersect1d, used))


def check_same_measure(fits: Mapping[CandidateModel, Fit]) -> None:
    """A density changes with the response's units and a probability does not."""
    groups: dict[bytes, list[str]] = {}
    for candidate, fit in fits.items():
        groups.setdefault(rows_with_mass(fit).tobytes(), []).append(candidate.label)
    if len(groups) > 1:
        raise OgiveError(
            "These groups of families have likelihoods that cannot be compared, because one gives "
            "a response a probability where another gives it a density: "
            f"{'; '.join(map(listing, groups.values()))}. "
            'Use criterion="crps", or compare each group on its own.'
        )


def rows_with_mass(fit: Fit) -> Array:
    """Where the likelihood is the probability of the response, and not its density."""
    support, y = fit.model.family.support, fit.response().to_numpy()
    if not support.has_masses:
        return np.full(len(y), support.discrete)
    return support.on_mass(y, *fit.distribution(plug_in=True).support())
