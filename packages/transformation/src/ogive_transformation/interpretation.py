"""The sentences in which a summary says what a coefficient means."""

from collections.abc import Sequence

from ogive_transformation.bases import Basis

MEANINGS = {
    "probit": ("Phi", "a difference of the normal score of every y"),
    "logit": ("expit", "a log odds ratio of Y <= y, at every y"),
    "cloglog": ("1 - exp(-exp", "a log hazard ratio"),
    "loglog": ("exp(-exp", "minus the log of the power to which P(Y <= y) is raised (Lehmann)"),
}


def explain(link: str, basis: Basis, parameters: Sequence[str]) -> str:
    function, meaning = MEANINGS[link]
    inner = "(h(y) + shift) / scale" if "scale" in parameters else "h(y) + shift"
    inner = f"-({inner})" if link == "loglog" else inner
    model = f"P(Y <= y) = {function}({inner}){')' * function.count('(')}."
    if link == "cloglog" and basis.support.discrete:
        meaning += " in grouped time"
    if "baseline" not in parameters:
        return (
            f"{model} A larger shift means smaller responses, and a larger scale more spread. "
            "The shapes bend h: shape_1 above one steepens its upper half, and shortens that tail."
        )
    if "scale" in parameters:
        meaning += ", where the scale is one"
    text = (
        f"{model} A coefficient of shift is {meaning}. A positive one means smaller responses"
        f"{', or earlier events' * (link == 'cloglog')}."
    )
    if "scale" in parameters:
        text += (
            " The scale is one at the mean of its numbers and the first level of its factors, "
            "which fixes its intercept. A positive coefficient of scale means more spread."
        )
    return text
