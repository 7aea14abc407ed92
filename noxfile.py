"""`nox` runs the checks that every change must pass. `nox -l` lists the slower sessions too."""

import nox

nox.options.sessions = ["check"]
GROUPS = nox.project.load_toml("pyproject.toml")


def install(session: nox.Session, *groups: str) -> None:
    session.install("-e", ".", *nox.project.dependency_groups(GROUPS, *groups))


@nox.session
def check(session: nox.Session) -> None:
    """Style, types, layering and tests. Arguments go to pytest."""
    install(session, "lint", "test")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports")
    session.run("pytest", "-q", "-n", "auto", "--dist", "worksteal", *session.posargs)


@nox.session
def docs(session: nox.Session) -> None:
    """Build the manual as a site, in docs/.site."""
    install(session, "docs")
    session.run("sphinx-build", "--fail-on-warning", "--fresh-env", "docs", "docs/.site")


@nox.session
def slow(session: nox.Session) -> None:
    """Simulation studies, and every way to install, each in a new environment."""
    install(session, "test")
    session.run("pytest", "-q", "-m", "slow", *session.posargs)


@nox.session(venv_backend="micromamba", venv_params=["--channel=conda-forge"])
def bridges(session: nox.Session) -> None:
    """Stan and JAGS, from conda-forge, against exact posteriors and ogive's own samplers."""
    session.conda_install("cmdstan", "jags", channel="conda-forge")
    install(session, "test")
    # Only an activated environment has CMDSTAN and the compiler's settings.
    activated = ("micromamba", "run", "--prefix", session.virtualenv.location)
    session.run(*activated, "pytest", "-q", "-m", "bridges", *session.posargs, external=True)


@nox.session
def benchmark(session: nox.Session) -> None:
    """Time ogive beside the R packages that are installed. Arguments choose rows."""
    session.install(".")
    session.run("python", "tests/benchmarks/run.py", *session.posargs)


@nox.session
def benchmark_methods(session: nox.Session) -> None:
    """Likewise for boosting, the lasso, transformation models, forests and the Cox model."""
    session.install(".", "ngboost", "quantile-forest")
    session.run("python", "tests/benchmarks/methods.py", *session.posargs)


@nox.session
def benchmark_calls(session: nox.Session) -> None:
    """Time every method and plot of fourteen further models. Arguments choose models."""
    session.install(".[arviz]")
    session.run("python", "tests/benchmarks/calls.py", *session.posargs)


@nox.session
def benchmark_families(session: nox.Session) -> None:
    """Likewise for every family. Arguments choose families."""
    session.install(".")
    session.run("python", "tests/benchmarks/families.py", *session.posargs)
