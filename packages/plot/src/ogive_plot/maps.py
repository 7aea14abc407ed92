"""A map of regional effects."""

from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import CenteredNorm
from matplotlib.patches import Patch

from ogive.data import Labels, Levels
from ogive.errors import DataError, OgiveError, check_choice, counted, listing
from ogive.results import Fit
from ogive_inspection.effects import effect
from ogive_inspection.quantities import Quantity
from ogive_plot.canvas import BAND, colour_bar, panels, title
from ogive_plot.observations import title_held
from ogive_plot.options import with_options_of
from ogive_plot.outlines import aspect_of, outlines

HATCH: dict[str, Any] = {"hatch": "////", "facecolor": "none", "edgecolor": "0.55", "linewidth": 0}


@with_options_of(effect, "level")
def regions(
    fit: Fit,
    *,
    polygons: Any,
    term: str | None = None,
    parameter: str | None = None,
    along: str | None = None,
    of: Any = None,
    at: Mapping[str, Any] | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """A `term`'s effect in each region, hatched where its interval holds zero; or, with `of`, a
    feature `along` the column of regions. `Fit.effect` or `Fit.surface` gives the numbers.

    `polygons` is a table with the columns region, x, y and perhaps ring; GeoJSON features, or a
    GeoDataFrame; or a dict from each region to its shape or its array of points.
    """
    level = options["level"]
    is_effect = of is None and along is None and not fit.model.partition
    if is_effect:
        term, parameter, along = regional_term(fit, term, parameter)
        table = fit.effect(term, parameter, level=level)
        label = f"effect on {fit.model.predictor_label(parameter)}"
    else:
        along = along or regional_term(fit, term, parameter)[2]
        table, label = fit.surface(along, of, at=at, level=None), Quantity.read(fit, of).label
    paths = outlines(polygons, along)
    known = Levels(list(map(str, table.index)))
    places = known.positions(Labels.of(np.array(list(paths), dtype=object)))
    if (places < 0).all():
        raise DataError(
            f"No polygon is named like a region of {along}. The polygons are {listing(paths)}, "
            f"and the regions {listing(known.labels)}."
        )
    grid, table = table.index, table.reset_index(drop=True).reindex(places)

    (ax,) = panels(1, ax, (6.4, 5))
    shapes = list(paths.values())
    filled = PathCollection(
        shapes,
        array=table.iloc[:, 0].to_numpy(),
        cmap=plt.get_cmap("RdBu_r" if is_effect else "viridis").with_extremes(bad=BAND),
        norm=CenteredNorm() if is_effect else None,
        edgecolor="0.35",
        linewidth=min(0.5, 4 / np.sqrt(len(shapes))),
    )
    ax.add_collection(filled)
    keys = [Patch(facecolor=BAND, label="no estimate")] * bool((places < 0).any())
    if is_effect and level and (unsure := (table["lower"] <= 0) & (table["upper"] >= 0)).any():
        ax.add_collection(PathCollection([shapes[n] for n in np.flatnonzero(unsure)], **HATCH))
        keys.append(Patch(label=f"{100 * level:g}% interval holds zero", **HATCH))
    if absent := len(grid) - len(np.unique(places[places >= 0])):
        keys.append(Patch(color="none", label=f"{counted(absent, 'region')} without a polygon"))
    if keys:
        below: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 2}
        ax.legend(handles=keys, frameon=False, fontsize="small", **below)
    corners = np.vstack([shape.vertices for shape in shapes])
    ax.update_datalim([corners.min(axis=0), corners.max(axis=0)])
    ax.margins(0.01)
    ax.autoscale_view()
    ax.set_aspect(aspect_of(polygons, ax.get_ylim()))
    ax.set_axis_off()
    colour_bar(ax, filled, label)
    title(ax, term if is_effect else along)
    if not is_effect:
        title_held(ax, fit, grid, at)
    return ax


def regional_term(fit: Fit, term: str | None, parameter: str | None) -> tuple[str, str, str]:
    """The label, parameter and column of the term in one factor that has the most levels."""
    model = fit.model.only(None if term is None else [term])
    if parameter is not None:
        check_choice("parameter", parameter, model.parameters)
    found = []
    for summand in model.summands:
        free = [variable for variable, held in summand.term.axes().items() if held is None]
        if len(free) == 1 and parameter in (None, summand.parameter):
            found.append((len(model.scope.profiles[free[0]].levels), summand, free[0]))
    if not any(count for count, *_ in found):
        raise OgiveError(
            "A map needs a term in one factor, such as mrf(region) or re(region). To map a "
            "prediction instead, name the column of regions as along=."
        )
    _, summand, variable = max(found, key=lambda entry: entry[0])
    return summand.term.label, summand.parameter, model.scope.columns(variable)[0]
