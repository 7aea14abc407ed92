"""The tables of a summary, and how they print as text and HTML."""

import html
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

ENDS = ["lower", "upper"]


@dataclass(frozen=True, eq=False)
class Summary:
    overview: pd.DataFrame
    coefficients: pd.DataFrame
    """Those of the unpenalised terms, and the largest of a lasso. Where `df` is finite, `z` is a t
    statistic."""
    smooths: pd.DataFrame
    random_effects: pd.DataFrame
    """Their standard deviations and correlations, with 95% intervals."""
    notes: tuple[str, ...]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "Coefficients": self.coefficients,
            "Smooth terms": self.smooths,
            "Random effects": self.random_effects,
        }
        return {title: formatted(headed(table)) for title, table in tables.items() if len(table)}

    def __str__(self) -> str:
        lines = [f"{name:<15} {value}" for name, value in self.overview["value"].items()]
        parts = ["\n".join(lines).replace("; ", "\n" + " " * 16)]
        for title, table in self.tables().items():
            parts.append(f"{title}\n{table.to_string(index_names=False)}")
        parts += [textwrap.fill(note, 100) for note in self.notes]
        return "\n\n".join(parts)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            parts = [self.overview.to_html(header=False)]
            parts += [
                f"<h4>{title}</h4>{table.to_html()}" for title, table in self.tables().items()
            ]
        parts += [f"<p>{html.escape(note)}</p>" for note in self.notes]
        # These classes keep a notebook from reading $...$ as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def headed(table: pd.DataFrame) -> pd.DataFrame:
    """Statistics go by the name of their distribution, and columns that say nothing are dropped."""
    if "z" in table:
        finite = np.isfinite(table["df"]).any()
        return table.rename(columns={"z": "t"}) if finite else table.drop(columns="df")
    if "denominator_df" in table:
        finite = np.isfinite(table["denominator_df"][table["p_value"].notna()])
        if not finite.any():
            return table.drop(columns="denominator_df")
        return table.rename(columns={"statistic": "F"}) if finite.all() else table
    return table.drop(columns=[end for end in table.filter(ENDS) if table[end].isna().all()])


def formatted(table: pd.DataFrame) -> pd.DataFrame:
    def text(name: str, value: Any) -> str:
        if isinstance(value, tuple):
            return ", ".join(f"{part:.3g}" for part in value)
        if np.isnan(value):
            return "-"
        if name in ("ess_bulk", "ess_tail", "count"):
            return f"{value:,.0f}"
        if name in ("r_hat", "acceptance"):
            return f"{value:.3f}"
        if name == "p_value":
            return "<1e-16" if value < 1e-16 else f"{value:.2g}"
        if name.endswith("df") and value >= 1000:
            return f"{value:,.0f}"
        return f"{value:.2f}" if name in ("z", "t", "F", "edf", "statistic") else f"{value:.4g}"

    return pd.DataFrame({n: [text(n, v) for v in table[n]] for n in table}, table.index)
