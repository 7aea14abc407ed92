"""A growth chart of body mass index by age, from the Fourth Dutch Growth Study.

python examples/growth_chart.py [--data FILE.csv [--decimal ,]] [--out FILE.png]
"""

import argparse
import csv

import pandas as pd

import ogive as og


def read(path: str, decimal: str) -> pd.DataFrame:
    table = pd.read_csv(path, sep=None, engine="python", decimal=decimal, encoding="utf-8-sig")
    return table.rename(columns=lambda name: name.strip().lower())


parser = argparse.ArgumentParser(description="Fit and draw centiles of bmi by age.")
parser.add_argument("--data", help="a CSV file with the columns age and bmi")
parser.add_argument("--decimal", default=".", help="its decimal mark")
parser.add_argument("--out", default="growth_chart.png")
arguments = parser.parse_args()

# The cube root spreads out infancy, when everything changes fastest.
formulas = [f"{left} ~ s(cbrt(age))" for left in ("bmi", "sigma", "nu", "tau")]
try:
    boys = read(arguments.data, arguments.decimal) if arguments.data else og.datasets.load("dbbmi")
    model = og.fit(formulas, boys, family="bct")
except (OSError, ValueError, csv.Error, og.OgiveError) as error:
    parser.error(f"Cannot use {arguments.data}, whose first line must name age and bmi. {error}")
print(model.summary())

ages = pd.DataFrame({"age": boys.age.quantile([0.1, 0.3, 0.5, 0.7, 0.9], "nearest")})
chart = model.distribution(ages, plug_in=True)
centiles = {f"{q:.0%}": chart.ppf(q) for q in (0.03, 0.5, 0.97)}
print("\n" + ages.assign(**centiles).round(1).to_string(index=False))

print("\nPercent of boys below each centile")
print((100 * model.coverage(by="age", groups=5).below).unstack(sort=False).round(1))

axes = model.plot("centiles")
axes.set(xlabel="Age (years)", ylabel="Body mass index (kg/m²)")
axes.figure.savefig(arguments.out, dpi=150)
print(f"\nWrote {arguments.out}")
