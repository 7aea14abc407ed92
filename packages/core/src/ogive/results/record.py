"""Facts about the training run that outlive its rows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Record:
    nobs: float
    """The sum of the frequency weights."""
    incomplete: int
    weights: str | None
    """The column of weights, if they were given by name."""
    seed: int
    notes: tuple[str, ...]
