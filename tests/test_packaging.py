"""The bundle is the union of the members, and every way to install gives a working ogive."""

import os
import re
import subprocess
import tomllib
import venv
from pathlib import Path

import pytest

import ogive as og
from helpers import ROOT


def read(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())


def wheel_packages(pyproject):
    return pyproject["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]


def folders_in(parent):
    return sorted(file.parent for file in (ROOT / parent).glob("*/pyproject.toml"))


BUNDLE = read(ROOT)
MEMBERS = {folder: read(folder) for folder in folders_in("packages")}
PROJECTS = [member["project"] for member in MEMBERS.values()]
PLUGIN = ROOT / "examples" / "plugin"


def test_the_bundle_holds_every_package():
    declared = [
        folder / path for folder, member in MEMBERS.items() for path in wheel_packages(member)
    ]
    present = [file.parent for file in ROOT.glob("packages/*/src/*/__init__.py")]
    bundled = [ROOT / path for path in wheel_packages(BUNDLE)]
    assert sorted(bundled) == sorted(declared) == sorted(present)


def test_the_bundle_has_the_entry_points_of_the_members():
    points = [point for project in PROJECTS for point in project["entry-points"]["ogive"].items()]
    assert sorted(BUNDLE["project"]["entry-points"]["ogive"].items()) == sorted(points)


def test_an_entry_point_is_named_after_its_folder():
    # The message for a missing package finds it by this name.
    for folder, member in MEMBERS.items():
        project = member["project"]
        assert [*project["entry-points"]["ogive"]] == [project["name"]] == [f"ogive-{folder.name}"]


def test_the_bundle_has_the_dependencies_of_the_members():
    needed = {requirement for project in PROJECTS for requirement in project["dependencies"]}
    assert sorted(BUNDLE["project"]["dependencies"]) == sorted(needed)


def test_there_is_one_version():
    versions = {(p["version"], p["requires-python"]) for p in PROJECTS}
    assert versions == {(BUNDLE["project"]["version"], BUNDLE["project"]["requires-python"])}
    assert og.__version__ == BUNDLE["project"]["version"]


@pytest.mark.parametrize(
    "folder", [ROOT, *MEMBERS, *folders_in("examples")], ids=lambda f: str(f.relative_to(ROOT))
)
def test_nothing_depends_on_an_ogive_name(folder):
    pyproject = read(folder)
    lists = [
        pyproject["build-system"]["requires"],
        pyproject["project"]["dependencies"],
        *pyproject["project"].get("optional-dependencies", {}).values(),
        *pyproject.get("dependency-groups", {}).values(),
    ]
    assert [name for names in lists for name in names if "ogive" in str(name).lower()] == []


class Environment:
    """A new virtual environment, whose commands run in its own folder."""

    def __init__(self, folder, shared=None):
        venv.create(folder, with_pip=shared is None, symlinks=os.name != "nt")
        self.folder = folder
        self.site = Path(self.evaluate("sysconfig", "sysconfig.get_path('purelib')"))
        if shared:
            (self.site / "shared.pth").write_text(str(shared.site))

    def run(self, *arguments, succeeds=True):
        python = self.folder / ("Scripts" if os.name == "nt" else "bin") / "python"
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        result = subprocess.run(
            [python, *arguments], cwd=self.folder, env=variables, capture_output=True, text=True
        )
        assert (result.returncode == 0) == succeeds, result.stdout + result.stderr
        return result

    def evaluate(self, module, expression):
        return self.run("-W", "error", "-c", f"import {module}; print({expression})").stdout.strip()

    def pip(self, *arguments):
        """Return the names that pip looked up on an index, none of which may be ogive's."""
        log = self.folder / "pip.log"
        log.unlink(missing_ok=True)
        self.run("-m", "pip", "--log", log, *arguments)
        names = set(re.findall(r"(?m)Fetching project page.*/([\w.-]+)/$", log.read_text()))
        assert [name for name in names if "ogive" in name] == []
        return names

    def parts(self):
        """The kind and name of everything registered, as often as it is registered."""
        return self.evaluate(
            "ogive", "*ogive.plugins().pipe(lambda p: p.kind + ':' + p.name)"
        ).split()

    def draws_the_growth_chart(self):
        assert Path(self.evaluate("ogive", "ogive.__file__")).is_relative_to(self.site)
        result = self.run(ROOT / "examples" / "growth_chart.py")
        assert "s(cbrt(age))" in result.stdout
        assert "97%" in result.stdout
        return (self.folder / "growth_chart.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Holds pip and the third-party dependencies for all the other environments."""
    environment = Environment(tmp_path_factory.mktemp("shared"))
    looked_up = environment.pip("install", *BUNDLE["project"]["dependencies"])
    assert "formulaic" in looked_up, "Lookups in pip's log are no longer recognised."
    return environment


@pytest.fixture(scope="module")
def wheels(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    shared.pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT, *MEMBERS, PLUGIN)
    return {wheel.name.partition("-")[0].replace("_", "-"): wheel for wheel in folder.iterdir()}


@pytest.fixture
def fresh(shared, tmp_path):
    return Environment(tmp_path, shared)


@pytest.mark.slow
def test_install_from_the_checkout(fresh):
    fresh.pip("install", ROOT)
    assert fresh.draws_the_growth_chart()


@pytest.mark.slow
def test_install_a_pinned_commit_twice(fresh):
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
    for _ in range(2):
        fresh.pip("install", f"git+{ROOT.as_uri()}@{commit}")
    assert fresh.draws_the_growth_chart()


@pytest.mark.slow
def test_install_the_wheel(fresh, wheels):
    fresh.pip("install", wheels["ogive"])
    assert fresh.draws_the_growth_chart()


@pytest.mark.slow
def test_install_the_members_from_a_folder_of_wheels(fresh, wheels):
    names = [project["name"] for project in PROJECTS]
    fresh.pip("install", "--no-index", "--find-links", wheels["ogive"].parent, *names)
    assert fresh.draws_the_growth_chart()


@pytest.mark.slow
def test_a_minimal_install_fits_and_names_each_missing_package(fresh, wheels):
    def complaint(call):
        fit = "import ogive as og; m = og.fit('accel ~ s(times)', og.datasets.load('mcycle'))"
        return fresh.run("-c", f"{fit}; {call}", succeeds=False).stderr

    fresh.pip("install", *(wheels[f"ogive-{name}"] for name in ("core", "families", "terms")))
    assert "ogive-plot is not installed" in complaint("m.plot()")
    assert "ogive-inspection is not installed" in complaint("m.centiles()")
    assert "ogive-engines is not installed" in complaint("m.loo()")
    fresh.pip("install", wheels["ogive-plot"], wheels["ogive-bridges"])
    assert "ogive-engines is not installed" in complaint("og.engine('jags')")
    assert "ogive-inspection is not installed" in complaint("m.plot()")


@pytest.mark.slow
def test_core_alone_fits_a_linear_model(fresh):
    fresh.pip("install", ROOT / "packages" / "core")
    code = """
import numpy as np
from ogive import *

class Normal(Family):
    parameters = {"mu": "identity", "sigma": "log"}

    def logpdf(self, y, mu, sigma):
        return -0.5 * ((y - mu) / sigma) ** 2 - np.log(sigma * np.sqrt(2 * np.pi))

x, noise = np.random.default_rng(0).normal(size=(2, 50))
model = fit("y ~ x", {"x": x, "y": x + noise}, Normal())
assert np.allclose(model.coef()["mu"], np.polyfit(x, x + noise, 1)[::-1], atol=1e-4)
"""
    fresh.run("-c", code)


@pytest.mark.slow
def test_a_member_beside_the_bundle_registers_nothing_twice(fresh, wheels):
    fresh.pip("install", wheels["ogive"])
    alone = fresh.parts()
    fresh.pip("install", wheels["ogive-families"])
    assert fresh.parts() == alone
    assert alone.count("family:gaussian") == 1


@pytest.mark.slow
@pytest.mark.parametrize("route", [["ogive"], ["ogive-core"]], ids=["bundle", "members"])
def test_the_example_plugin_installs_under_either_route(fresh, wheels, route):
    fresh.pip("install", *(wheels[name] for name in route))
    alone = fresh.parts()
    fresh.pip("install", wheels["ogive-example"])
    added = ["engine:halving", "engine:jackknife", "family:loglogistic", "term:harmonic"]
    assert fresh.parts() == sorted([*alone, *added])
