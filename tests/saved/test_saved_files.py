"""Files from every format so far still open, and predict what they did."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ogive as og
from helpers import assert_same
from ogive.results.storage import FORMAT
from saved.write_fixtures import answers, layout

HERE = Path(__file__).parent


def test_every_format_has_files():
    assert all(any(HERE.glob(f"format_{number + 1}/*.ogive")) for number in range(FORMAT))


def test_no_saved_field_has_changed_without_a_new_format():
    recorded, now = json.loads((HERE / f"format_{FORMAT}/layout.json").read_text()), layout()
    assert {name: now.get(name) for name in recorded} == recorded


@pytest.mark.parametrize("path", sorted(HERE.glob("*/*.ogive")), ids=lambda path: path.stem)
def test_a_saved_model_opens_whole(path):
    model, rows = og.load(path), pd.read_csv(path.with_name("rows.csv"))
    assert_same(answers(model, rows), pd.read_csv(path.with_suffix(".csv")))
    assert model.model.formulas[0] in str(model.summary())
    assert any(panel.has_data() for panel in np.ravel(model.plot()))
