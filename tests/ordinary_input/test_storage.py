import io
import json
import os
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest

import ogive as og
from helpers import assert_same, run_python
from ogive.errors import FileError
from ogive.families import Family
from ogive.testing import Example, registered


def test_a_loaded_or_unpickled_model_is_whole(any_part, tmp_path):
    model, data = any_part.fit(), any_part.data()
    model.save(tmp_path / "model.ogive")
    for copy in (og.load(tmp_path / "model.ogive"), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(
            *(fit.predict(data, interval=any_part.level) for fit in (copy, model)), check_exact=True
        )
        if not model.model.family.multivariate:
            pd.testing.assert_frame_equal(copy.centiles(), model.centiles())
        assert copy.residuals(data).equals(model.residuals(data))
        assert str(copy.summary()) == str(model.summary())


def test_a_new_process_predicts_the_same(tmp_path):
    examples = [
        Example(**{kind: name})
        for kind in ("family", "term", "engine")
        for name in registered(kind)
    ]
    rows, expected = Example().data()[:20], []
    rows.to_pickle(tmp_path / "rows")
    for number, example in enumerate(examples):
        model = example.fit()
        model.save(tmp_path / str(number))
        expected.append(model.predict(rows).to_numpy().tobytes().hex())
    code = """if True:
        import sys, pandas as pd, ogive as og
        for number in range(int(sys.argv[1])):
            print(og.load(str(number)).predict(pd.read_pickle("rows")).to_numpy().tobytes().hex())
    """
    assert run_python(code, len(examples), cwd=tmp_path).stdout.split() == expected


def test_a_file_holds_no_training_rows(any_term_or_engine, tmp_path):
    model, data = any_term_or_engine.fit(), any_term_or_engine.data()
    model.save(tmp_path / "model")
    content = (tmp_path / "model").read_bytes()
    kept = any_term_or_engine.made_engine.keeps_rows
    assert kept == any("holds those rows" in note for note in model.summary().notes)
    for column, extremes in () if kept else (("y", 0), ("x", 2), ("z", 2)):
        values = data[column].to_numpy()
        assert (
            sum(v.tobytes() in content or repr(float(v)).encode() in content for v in values)
            <= extremes
        )
    with pytest.raises(og.OgiveError, match="no training rows"):
        og.load(tmp_path / "model").residuals()


def rewrite(path, change):
    with np.load(path) as archive:
        arrays = dict(archive)
    arrays["header"] = np.frombuffer(change(arrays["header"].tobytes().decode()).encode(), np.uint8)
    with path.open("wb") as file:
        np.savez(file, **arrays)


@pytest.fixture
def saved(tmp_path, data):
    og.fit("y ~ log(x) + s(z)", data).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize(
    "code", ["open('touched', 'w')", "np.save('touched', x)", "x.tofile('touched')"]
)
def test_loading_runs_no_expression(code, saved, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    rewrite(saved, lambda header: header.replace("log(x)", code))
    with pytest.raises(og.OgiveError, match="does not provide"):
        og.load(saved)
    assert not list(tmp_path.glob("touched*"))


def repack(path, changed):
    """Replace members, or leave out those given as None. The zip's own checksums stay right."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | changed).items():
            if content is not None:
                archive.writestr(name, content)


def as_member(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_loading_unpickles_nothing(saved):
    repack(saved, {"arr_0.npy": as_member(np.array([{}], object))})
    with pytest.raises(og.OgiveError, match="not a model"):
        og.load(saved)


def test_a_function_of_the_users_is_asked_for_again(data, tmp_path):
    context = {"squash": np.tanh, "width": 0.3, "unused": object()}
    model = og.fit("y ~ s(squash(x / width))", data, context=context)
    model.save(tmp_path / "model")
    with pytest.raises(og.OgiveError, match="squash.*context="):
        og.load(tmp_path / "model")
    assert_same(
        og.load(tmp_path / "model", context={"squash": np.tanh}).predict(data), model.predict()
    )


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_a_truncated_file(share, saved):
    content = saved.read_bytes()
    saved.write_bytes(content[: int(share * len(content))])
    with pytest.raises(og.OgiveError, match="cut short"):
        og.load(saved)


def test_no_flipped_bit_changes_the_model(data, tmp_path):
    """Some bits of a zip file, such as its dates, are no part of the contents."""
    path, again = tmp_path / "model", tmp_path / "again"
    og.fit("y ~ x", data).save(path)
    content, refused = path.read_bytes(), 0
    directory = content.index(b"PK\x01\x02")
    places = [
        *range(180),
        *range(directory, directory + 60),
        *range(len(content) - 80, len(content)),
    ]
    anywhere = np.random.default_rng(0).integers(8 * len(content), size=300)
    for bit in [*(8 * place + bit for place in places for bit in (0, 3, 7)), *anywhere]:
        damaged = bytearray(content)
        damaged[bit // 8] ^= 1 << int(bit % 8)
        path.write_bytes(damaged)
        try:
            model = og.load(path)
        except FileError:
            refused += 1
        else:
            model.save(again)
            assert again.read_bytes() == content
    assert refused > 500


def test_a_member_that_is_missing_or_another(saved):
    content = saved.read_bytes()
    with np.load(saved) as archive:
        arrays = dict(archive)
    for name, array in arrays.items():
        for other in (None, b"", as_member(array)[:-1], as_member(np.append(array, 1))):
            saved.write_bytes(content)
            repack(saved, {f"{name}.npy": other})
            with pytest.raises(FileError, match="damaged"):
                og.load(saved)


@pytest.mark.parametrize("header", ["", "[]", "{}", '{"format": "2"}', '{"format": 1, "state": 3}'])
def test_a_header_of_something_else(header, saved):
    rewrite(saved, lambda _: header)
    with pytest.raises(FileError, match="not a model"):
        og.load(saved)


def test_the_header_is_strict_json(data, tmp_path):
    limits = {"top": np.inf, "bottom": -np.inf, "gap": np.nan}
    model = og.fit("y ~ I((x < top) * (x > bottom) * (x != gap) * x)", data, context=limits)
    model.save(tmp_path / "model")
    with np.load(tmp_path / "model") as archive:
        json.loads(archive["header"].tobytes(), parse_constant=pytest.fail)
    np.testing.assert_equal(og.load(tmp_path / "model").model.scope.context, limits)


def test_a_read_only_file_is_kept(saved, data):
    before = saved.read_bytes()
    saved.chmod(0o444)
    with pytest.raises(FileError, match="read-only"):
        og.fit("y ~ x", data).save(saved)
    assert saved.read_bytes() == before


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")
def test_only_an_ordinary_file_is_replaced(data, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(FileError, match="not an ordinary file"):
        og.fit("y ~ x", data).save(tmp_path / "pipe")
    assert (tmp_path / "pipe").is_fifo()


class poisson(Family):
    """A user's own, under a name that is registered."""

    parameters = {"mu": "identity"}

    def logpdf(self, y, mu):
        return -0.5 * (y - mu) ** 2


@pytest.mark.parametrize(
    "intruder", [pytest.fail, poisson, 2.5], ids=["function", "class", "number"]
)
def test_the_context_shadows_nothing_that_is_registered(intruder, tmp_path):
    example = Example(og.family("hurdle", base=og.family("poisson")).truncated(upper=1000))
    model, data = example.fit(formula="y ~ s(x, k=5)"), example.data()
    model.save(tmp_path / "model")
    names = ["poisson", "hurdle", "Truncated", "s", "log", "mode"]
    loaded = og.load(tmp_path / "model", context=dict.fromkeys(names, intruder))
    assert loaded.loglik(data) == model.loglik(data)


def test_a_registered_family_does_not_shadow_the_users_own(data, tmp_path):
    model = og.fit("y ~ x", data, poisson())
    model.save(tmp_path / "model")
    with pytest.raises(FileError, match="context=.'poisson'"):
        og.load(tmp_path / "model")
    loaded = og.load(tmp_path / "model", context={"poisson": poisson})
    assert loaded.loglik(data) == model.loglik(data)


@pytest.mark.parametrize("given", [pytest.fail, dict], ids=["function", "class"])
def test_only_a_family_is_called_as_a_family(given, saved):
    rewrite(saved, lambda header: header.replace('"gaussian"', '"mine"'))
    with pytest.raises(og.OgiveError, match="Unknown family 'mine'.*context="):
        og.load(saved, context={"mine": given})


def test_a_newer_format(saved):
    rewrite(saved, lambda header: json.dumps(json.loads(header) | {"format": 99}))
    with pytest.raises(og.OgiveError, match="format 99.*Upgrade"):
        og.load(saved)


def test_a_failed_save_leaves_the_old_file(saved, data, monkeypatch):
    def full_disk(file, *arrays, **named):
        file.write(b"half")
        raise OSError("No space left")

    before = saved.read_bytes()
    monkeypatch.setattr(np, "savez", full_disk)
    with pytest.raises(OSError, match="No space"):
        og.fit("y ~ x", data).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_markup_in_names_stays_text(data):
    name, level = r"<b>$\bad{x$", r"<i>$\bad$"
    marked = data.rename(columns={"x": name, "y": name + "y"}).replace({"g": {"b": level}})
    model = og.fit(f"`{name}y` ~ s(`{name}`, by=g) + `{name}`", marked)
    html = model.summary()._repr_html_()
    assert "&lt;b&gt;" in html
    assert "<b>" not in html
    assert "<i>" not in html
    for axes in (model.plot()[0], model.plot("centiles", at={"g": level})):
        axes.figure.canvas.draw()
