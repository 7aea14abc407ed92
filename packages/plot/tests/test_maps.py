import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import ogive as og
from helpers import assert_same
from ogive.testing import Example

SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


@pytest.fixture(scope="module")
def model():
    return og.fit("y ~ g + re(area)", Example().data())


@pytest.fixture(scope="module")
def areas():
    """A region with a hole, one with an island, a repaired one, and two without a shape."""
    shapes = [
        shapely.box(0, 58, 3, 62) - shapely.box(1, 59, 2, 60),
        shapely.box(3, 58, 4, 59) | shapely.box(5, 58, 6, 59),
        shapely.box(3, 60, 4, 61) | shapely.Point(5, 61),
        None,
        shapely.Polygon(),
    ]
    return gpd.GeoDataFrame({"area": [9, 3, 1, 2, 0], "size": 1}, geometry=shapes, crs=4326)


@pytest.mark.parametrize("form", ["table", "arrays", "features"])
def test_a_map_colours_each_polygon_by_its_region(form, model):
    rings = {str(area): SQUARE + np.array([area, 0]) for area in (9, 3, 12)}
    polygons = {
        "table": pd.concat(
            pd.DataFrame(r, columns=["x", "y"]).assign(region=n) for n, r in rings.items()
        ),
        "arrays": rings,
        "features": {
            "type": "FeatureCollection",
            "features": [
                {
                    "type": "Feature",
                    "properties": {"area": name},
                    "geometry": {"type": "Polygon", "coordinates": [ring]},
                }
                for name, ring in rings.items()
            ],
        },
    }[form]
    colours = model.plot("map", polygons=polygons).collections[0].get_array()
    assert_same(colours[:2], model.effect("re(area)").estimate[["9", "3"]])
    assert colours.mask[2]
    colours = model.plot("map", polygons=polygons, of=0.9).collections[0].get_array()
    assert_same(colours[:2], model.surface("area", 0.9).estimate.loc[[9, 3]])


def test_a_hole_stays_open_and_strange_polygons_are_refused(model):
    shape = {"type": "Polygon", "coordinates": [3 * SQUARE, SQUARE + 1]}
    axes = model.plot("map", polygons={0: shape}, level=None)
    axes.figure.canvas.draw()
    image = np.asarray(axes.figure.canvas.buffer_rgba())[::-1]
    hole, land = (
        image[int(y), int(x)] for x, y in axes.transData.transform([[1.5, 1.5], [0.5, 0.5]])
    )
    assert hole.min() == 255 > land.min()
    with pytest.raises(og.OgiveError, match="No polygon is named like a region of area"):
        model.plot("map", polygons={"north": SQUARE})


@pytest.mark.parametrize("form", ["column", "index", "series"])
def test_geopandas(form, areas, model):
    indexed = areas.set_index("area")
    axes = model.plot(
        "map", polygons={"column": areas, "index": indexed, "series": indexed.geometry}[form]
    )
    drawn = axes.collections[0]
    assert_same(drawn.get_array(), model.effect("re(area)").estimate[["9", "3", "1"]])
    assert [len(path.to_polygons()) for path in drawn.get_paths()] == [2, 2, 1]
    assert axes.get_aspect() == pytest.approx(2)
    assert axes.get_legend().texts[-1].get_text() == "7 regions without a polygon"


def test_row_numbers_are_not_taken_for_regions(areas, model):
    renamed = areas.rename(columns={"area": "code"})
    for polygons in (renamed, renamed[::-1], renamed.__geo_interface__):
        with pytest.raises(og.OgiveError, match="no column area to match them by, only code, size"):
            model.plot("map", polygons=polygons)
