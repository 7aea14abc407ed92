"""Offers the parts by name. Their modules are imported on first use."""

from ogive import hookimpl


@hookimpl
def ogive_families() -> dict[str, str]:
    return {"loglogistic": "ogive_example.loglogistic:LogLogistic"}


@hookimpl
def ogive_terms() -> dict[str, str]:
    return {"harmonic": "ogive_example.harmonic:Harmonic"}


@hookimpl
def ogive_engines() -> dict[str, str]:
    return {
        "halving": "ogive_example.halving:Halving",
        "jackknife": "ogive_example.jackknife:Jackknife",
    }
