"""Finds CmdStan, and keeps what it has compiled."""

import hashlib
import tempfile
from pathlib import Path
from types import ModuleType

import platformdirs

from ogive.errors import PluginError


def find_cmdstanpy() -> ModuleType:
    try:
        import cmdstanpy

        cmdstanpy.cmdstan_path()
    except (ImportError, ValueError) as error:
        missing = "the package cmdstanpy" if isinstance(error, ImportError) else "CmdStan"
        raise PluginError(
            f"The stan engine needs {missing}, which was not found. Install CmdStan and cmdstanpy "
            "with `conda install -c conda-forge cmdstan cmdstanpy`; or `pip install cmdstanpy`, "
            'and set CMDSTAN to the folder of a CmdStan. engine="mcmc" needs neither.'
        ) from error
    return cmdstanpy


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def compiled(code: str) -> Path:
    """The executable for a Stan program, from the user's cache folder if it is there whole."""
    cmdstanpy = find_cmdstanpy()
    # An executable links to the libraries of the CmdStan that built it.
    identity = f"{cmdstanpy.cmdstan_path()} {cmdstanpy.cmdstan_version()} {code}"
    cache = platformdirs.user_cache_path("ogive")

    def place_of(executable: Path) -> Path:
        return cache / f"stan-{digest(identity.encode())}-{digest(executable.read_bytes())}.exe"

    for executable in cache.glob(f"stan-{digest(identity.encode())}-*.exe"):
        if executable == place_of(executable):
            return executable
    try:
        cache.mkdir(parents=True, exist_ok=True)
        # Built aside and then renamed, so that another process never finds half a file.
        with tempfile.TemporaryDirectory(dir=cache) as folder, cmdstanpy.disable_logging():
            source = Path(folder, "model.stan")
            source.write_text(code)
            built = Path(cmdstanpy.compile_stan_file(source))
            return built.replace(place_of(built))
    except (OSError, ValueError) as error:
        raise PluginError(
            f"The Stan program could not be compiled into {cache}. That needs a writable folder, "
            f"make and a C++ compiler; with conda, activate the environment.\n{str(error)[-2000:]}"
        ) from error
