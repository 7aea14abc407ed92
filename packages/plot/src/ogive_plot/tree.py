"""A tree's splits, above the distribution in each leaf."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ogive.errors import check_count
from ogive.results import Fit
from ogive_plot.canvas import label_axes, legend, panels
from ogive_plot.observations import name_categories
from ogive_plot.words import names_of, plain, shortened, wrapped

MOST_PANELS = 10
PANEL_INCHES = 1.8
LEVEL_INCHES = 1.0


def tree(
    fit: Fit,
    *,
    depth: int | None = None,
    of: str | None = None,
    by: str | None = None,
    ax: Axes | None = None,
) -> list[Axes]:
    """The axes of the splits, then those of the leaves. `Fit.node_curves` explains `of` and `by`.

    Nodes at `depth` are drawn as leaves. By default it is the greatest at which the panels fit.
    """
    nodes, splits = fit.nodes(), fit.splits()
    if depth is None:
        counts = [len(ends(nodes, level)) for level in range(nodes.depth.max() + 1)]
        depth = int(np.searchsorted(counts, MOST_PANELS, "right")) - 1
    check_count("depth", depth, 0)
    shown, last = nodes[nodes.depth <= depth], ends(nodes, depth)
    curves, levels = fit.node_curves(last, of=of, by=by), shown.depth.max()

    inches = max(PANEL_INCHES * len(last), 4) + 0.6, LEVEL_INCHES * levels + 2.8
    (ax,) = panels(1, ax, inches)
    ax.set(xlim=(-0.5, len(last) - 0.5), ylim=(levels + 2.3, -0.4))
    ax.set_axis_off()
    places = {node: (float(k), levels + 0.05) for k, node in enumerate(last)}
    for node in shown.index.difference(last)[::-1]:
        split = splits.loc[node]
        places[node] = (places[split.left][0] + places[split.right][0]) / 2, shown.depth[node]
        p_value = "p < 0.001" if split.p_value < 0.001 else f"p = {split.p_value:.3f}"
        text = f"{plain(shortened(split.variable))}\n{p_value}"
        label(ax, places[node], text, boxstyle="round", edgecolor="0.3")
        for child in (split.left, split.right):
            bend = places[child][0], places[node][1] + 0.55
            ax.plot(*zip(places[node], bend, places[child], strict=True), color="0.6", linewidth=1)
            condition = shown.condition[child].removeprefix(split.variable).strip()
            label(ax, bend, wrapped(condition, PANEL_INCHES))

    leaves: list[Axes] = []
    for k, node in enumerate(last):
        box = k - 0.43, levels + 0.35, 0.86, 1.5
        shared = dict.fromkeys(["sharex", "sharey"], leaves[0] if leaves else None)
        leaves.append(panel := ax.inset_axes(box, transform=ax.transData, **shared))
        draw_leaf(panel, curves, node, first=not k, discrete=fit.model.family.support.discrete)
        further = "" if shown.is_leaf[node] else ", split further"
        panel.set_title(f"{node}: {shown.rows[node]:,.6g} rows{further}", fontsize="small")
    leaves[0].set_ylim(bottom=0)
    name_categories(leaves[0].xaxis, fit)
    ax.text((len(last) - 1) / 2, levels + 2.3, plain(curves.columns[-2]), ha="center", va="bottom")
    return [ax, *leaves]


def ends(nodes: pd.DataFrame, depth: int) -> pd.Index:
    return nodes.index[(nodes.depth == depth) | (nodes.is_leaf & (nodes.depth < depth))]


def label(ax: Axes, place: tuple[float, float], text: str, **box: Any) -> None:
    box = {"facecolor": "white", "edgecolor": "none"} | box
    ax.text(*place, text, ha="center", va="center", fontsize="small", bbox=box)


def draw_leaf(ax: Axes, curves: pd.DataFrame, node: int, first: bool, discrete: bool) -> None:
    """`curves` has the columns node, any that tells curves apart, the response, and the value."""
    *groups, response, value = curves.columns[1:]
    own = curves[curves.iloc[:, 0] == node]
    parts = list(own.groupby(groups[0], sort=False)) if groups else [("", own)]
    style = "steps-mid" if discrete else "default"
    lines = [ax.plot(curve[response], curve[value], drawstyle=style)[0] for _, curve in parts]
    label_axes(ax, "", value if first else "")
    ax.tick_params(labelsize="small", labelleft=first)
    if first and groups:
        legend(ax, lines, names_of(name for name, _ in parts), groups[0])
