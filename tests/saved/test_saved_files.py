"""Files from every format so far still open, and predict what they did."""

import inspect
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ogive as og
from helpers import assert_same
from ogive.results import migrations, storage
from saved.write_fixtures import answers, saved_classes

HERE = Path(__file__).parent


def test_every_older_format_has_files():
    assert all(any(HERE.glob(f"format_{n}/*.ogive")) for n in range(1, migrations.FORMAT))


@pytest.mark.parametrize("folder", sorted(HERE.glob("format_*")), ids=lambda folder: folder.name)
def test_the_saved_fields_of_every_class_still_make_one(folder):
    version, classes, faults = int(folder.name.removeprefix("format_")), saved_classes(), {}
    for name, recorded in json.loads((folder / "layout.json").read_text()).items():
        fields = set(recorded.split())
        for supplied, dropped in migrations.changes_since(version, name):
            fields = fields - set(dropped) | set(supplied)
        try:
            inspect.signature(classes[name].__init__).bind(None, **dict.fromkeys(fields))
        except TypeError as error:
            faults[name] = f"needs a default or a migration: {error}"
    assert not faults


def test_a_migration_supplies_and_drops_fields(monkeypatch):
    change = migrations.Change({"seed": lambda old: old["incomplete"] + 7}, dropped=("seed",))
    monkeypatch.setitem(migrations.CHANGES[1], "Record", change)
    assert og.load(HERE / "format_1/additive.ogive").record.seed == 7
    fields = migrations.migrate("Record", {"incomplete": 1, "seed": 0}, migrations.FORMAT)
    assert fields == {"incomplete": 1, "seed": 0}


def test_an_old_mode_without_a_precision_opens_as_a_point(monkeypatch):
    path, rows = HERE / "format_1/additive.ogive", pd.read_csv(HERE / "format_1/rows.csv")
    expected = og.load(path).predict(rows)
    with path.open("rb") as file:
        state, version = storage.read(file)
    state["estimate"]["precision"] = ()
    monkeypatch.setattr(storage, "read", lambda file: (state, version))
    assert_same(og.load(path).predict(rows), expected)
    with pytest.raises(og.OgiveError, match="no standard errors"):
        og.load(path).confint()


@pytest.mark.parametrize("path", sorted(HERE.glob("*/*.ogive")), ids=lambda path: path.stem)
def test_a_saved_model_opens_whole(path):
    model, rows = og.load(path), pd.read_csv(path.with_name("rows.csv"))
    assert_same(answers(model, rows), pd.read_csv(path.with_suffix(".csv")))
    assert model.model.formulas[0] in str(model.summary())
    assert any(panel.has_data() for panel in np.ravel(model.plot()))
