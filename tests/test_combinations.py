"""Every family and term with every engine: each finds the truth, or is refused with a reason.

`python tests/test_combinations.py` writes docs/combinations.md.
"""

import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

import ogive as og
from ogive.testing import Example, registered

PAGE = Path(__file__).parents[1] / "docs" / "combinations.md"
ENGINES = registered("engine")
PARTS = [(kind, name) for kind in ("family", "term") for name in registered(kind)]
ROWS = 1000
FORMULAS = {"lasso": "y ~ lasso(z, g) + s(x)", "tree": "y ~ z + g", "forest": "y ~ z + g"}
OPTIONS = {
    "forest": {"partition": "x", "trees": 40},
    "tree": {"partition": "x"},
}
NOISE = 0.02
"""In log-likelihood per row: about twice what estimating 20 coefficients costs."""
POOR = "Not refused, but it predicts poorly."
INTRODUCTION = """# What combines

Each pair is fitted to 1,000 simulated rows. "yes" means that, on new rows, it closes four fifths
of the gap in log-likelihood between a constant model and the truth, give or take 0.02 per row.
A number refers to an exception. `nox -s slow -- -k combinations` checks this page.

The joint family takes [`newton` and the samplers](joint-models.md).
[Stan and JAGS](sampling.md#stan-and-jags) take a few families.
"""


def simulate(kind, name):
    """Training rows, new rows, and the truth for those. A term's truth is one it can express."""
    example, fresh = (Example(**{kind: name}, rows=ROWS * 4**seed, seed=seed) for seed in (0, 1))
    train, test = example.data(), fresh.data()
    if kind == "family":
        return example, train, test, fresh.truth(test)
    fit = example.fit(train)
    for seed, data in enumerate((train, test)):
        data["y"] = fit.distribution(data).rvs(random_state=seed + 7)
    return example, train, test, fit.distribution(test)


def outcomes(kind, name):
    """For each engine, None if it finds the truth, or else the reason."""
    warnings.simplefilter("ignore", og.ExtrapolationWarning)
    example, train, test, truth = simulate(kind, name)
    y = test[example.columns].to_numpy().squeeze()
    best = truth.logpdf(y).mean()
    constant = Example(example.family).fit(train, "y ~ 1").distribution(test).logpdf(y).mean()
    for engine in ENGINES:
        formula = FORMULAS.get(engine) if kind == "family" else None
        made = og.engine(engine, **OPTIONS[engine]) if engine in OPTIONS else engine
        try:
            with warnings.catch_warnings():
                # These chains are too short for the diagnostics of the hardest families.
                warnings.filterwarnings("ignore", "Not converged")
                fit = example.fit(train, formula, engine=made)
        except og.OgiveError as error:
            yield str(error)
            continue
        draws = {"draws": 50} if fit.estimate.kind == "sampled" else {}
        loss = best - fit.distribution(test, **draws).logpdf(y).mean()
        yield None if loss < (best - constant) / 5 + NOISE else POOR


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "name"), PARTS)
def test_the_page_tells_the_truth(kind, name):
    [line] = (line for line in PAGE.read_text("utf-8").splitlines() if f"| `{name}` |" in line)
    stated = [cell.strip() == "yes" for cell in line.split("|")[2:-1]]
    assert [refusal is None for refusal in outcomes(kind, name)] == stated


def all_outcomes(part):
    return list(outcomes(*part))


def page(found):
    reasons = list(dict.fromkeys(refusal for row in found.values() for refusal in row if refusal))
    lines = [INTRODUCTION, "## Exceptions\n"]
    lines += [f"{number}. {reason}" for number, reason in enumerate(reasons, 1)]
    for kind, title in (("family", "Families"), ("term", "Terms")):
        lines += [f"\n## {title}\n", f"| | {' | '.join(ENGINES)} |"]
        lines.append("|---" * (len(ENGINES) + 1) + "|")
        for name in registered(kind):
            cells = [str(reasons.index(own) + 1) if own else "yes" for own in found[kind, name]]
            lines.append(f"| `{name}` | {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        found = dict(zip(PARTS, pool.map(all_outcomes, PARTS), strict=True))
    PAGE.write_text(page(found), "utf-8")
