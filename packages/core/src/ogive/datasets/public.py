"""The public data sets that ship with ogive, and whom they are owed to."""

from importlib import resources

import pandas as pd

from ogive.errors import check_choice

SETS = {
    "abdom": ("Fetal abdominal circumference", "Chitty et al. (1994)", "gamlss.data"),
    "bodyfat": ("Body fat and body measurements", "Garcia et al. (2005)", "TH.data"),
    "dbbmi": (
        "Body mass index of Dutch boys",
        "Fredriks et al. (2000), Fourth Dutch Growth Study",
        "gamlss.data",
    ),
    "gbsg2": (
        "Recurrence-free survival in breast cancer",
        "Schumacher et al. (1994), German Breast Cancer Study Group",
        "TH.data",
    ),
    "golf": ("Prices of used VW Golfs", "Fahrmeir, Kneib, Lang and Marx (2013)", "bamlss"),
    "heart": ("Stanford heart transplants", "Crowley and Hu (1977)", "survival"),
    "housing": ("Satisfaction with housing in Copenhagen", "Madsen (1976)", "MASS"),
    "insurance": ("Car insurance claims", "Baxter, Coutts and Ross (1980)", "MASS"),
    "mcycle": ("Head acceleration in a simulated crash", "Silverman (1985)", "MASS"),
    "quine": ("Days absent from school", "Aitkin (1978)", "MASS"),
    "rent": ("Rents in Munich", "Munich rent survey 1993", "gamlss.data"),
    "tempibk": (
        "Temperature in Innsbruck, observed and forecast",
        "Innsbruck Airport station data; GEFS reforecasts, Hamill et al. (2013)",
        "bamlss",
    ),
    "tobin": ("Spending on durable goods", "Tobin (1958)", "survival"),
}
DATE_COLUMNS = {"tempibk": ["init"]}


def catalog() -> pd.DataFrame:
    """What each set holds, who collected it, and the R package that it is taken from."""
    return pd.DataFrame.from_dict(SETS, orient="index", columns=["content", "credit", "r_package"])


def load(name: str) -> pd.DataFrame:
    """A data set by name. Its `attrs["credit"]` names the source."""
    check_choice("data set", name, SETS)
    with resources.files("ogive.datasets").joinpath("files", f"{name}.csv").open("rb") as file:
        data = pd.read_csv(file, parse_dates=DATE_COLUMNS.get(name))
    data.attrs["credit"] = f"{SETS[name][1]}; from the R package {SETS[name][2]}"
    return data
