"""Splits a formula into its left side and its terms, by formulaic's grammar."""

import functools
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import ASTNode

from ogive.errors import FormulaError
from ogive.formulas.syntax import (
    MOST_LEVELS,
    decode,
    depths_in,
    encode,
    encode_colons,
    encode_name,
    masked,
    names_in,
    parse,
    source_of,
)

MOST_TERMS = 5000
MOST_FACTORS_IN_TERM = 10
BAR_HINT = (
    " Write (1 | g) as re(g), and a condition inside I(). Give each parameter a formula of its "
    "own, in a list."
)
DOT_ARGUMENT = re.compile(r"(?<=\w\()\s*\.\s*(?=[,)])")
NAME = re.compile(r"\b\w+\b(?!\s*(?:\(|=(?!=)))")
PARSER = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)


@dataclass(frozen=True)
class Formula:
    """`terms` holds the factors of each term; the intercept has none."""

    left: str
    terms: tuple[tuple[str, ...], ...]


def parse_formula(text: str, columns: Collection[str], response: Collection[str] = ()) -> Formula:
    """Read `left ~ terms`. A dot stands for the columns not on the left or in `response`; as a
    call's first argument, for those of them that the formula does not name."""
    if not isinstance(text, str):
        raise FormulaError(f"A formula is text such as 'y ~ x', not {text!r}.")
    encoded = encode_colons(encode(text, columns), False)
    bare = masked(encoded)
    depths = depths_in(bare)
    tildes = [at for at, mark in enumerate(bare) if mark == "~" and depths[at] <= 0]
    if len(tildes) != 1 or not encoded[: tildes[0]].strip():
        raise FormulaError(
            f"The formula {text!r} needs one '~', with the response or a parameter on its left, "
            "as in ['y ~ x', 'sigma ~ x']."
        )
    if max(depths) > MOST_LEVELS:
        raise FormulaError(f"A formula is nested more than {MOST_LEVELS} levels deep.")
    left, right = source_of(parse(encoded[: tildes[0]])), encoded[tildes[0] + 1 :]
    taken = {*names_in(left), *response}
    others = tuple(encode_name(column) for column in columns if column not in taken)
    named = set(NAME.findall(bare))
    right = DOT_ARGUMENT.sub(", ".join(name for name in others if name not in named), right)
    return Formula(left, read_terms(right, others))


@functools.lru_cache(maxsize=64)
def read_terms(right: str, others: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    context = {"__formulaic_variables_available__": others, "__formulaic_variables_used_lhs__": []}
    try:
        tree = PARSER.get_ast(right, context=context)
        check_expansion(tree, len(others))
        terms: Any = PARSER.get_terms_from_ast(tree, context=context).root
    except (FormulaicError, SyntaxError, RecursionError, MemoryError) as error:
        # Python's parser reports too deep an expression as an empty MemoryError.
        reason = decode(str(error).partition("\n")[0], "`") or "it is nested too deeply."
        hint = BAR_HINT if "`or`" in reason else ""
        raise FormulaError(
            f"Cannot read the formula '~{decode(right, '`')[:200]}': {reason}{hint}"
        ) from None
    factors = [tuple(source_of(parse(f.expr)) for f in term.factors) for term in terms]
    if max(map(len, factors), default=0) > MOST_FACTORS_IN_TERM:
        raise FormulaError(f"An interaction may have at most {MOST_FACTORS_IN_TERM} factors.")
    return tuple(sorted((() if term == ("1",) else term for term in factors), key=len))


def check_expansion(tree: Any, dot_terms: int) -> None:
    """Bound the number of terms before formulaic writes them all out."""
    nodes = [tree]
    for node in nodes:
        nodes += node.args if isinstance(node, ASTNode) else []
    sizes: dict[int, int] = {}
    for node in reversed(nodes):
        size = 1
        if isinstance(node, ASTNode):
            parts = [sizes[id(argument)] for argument in node.args]
            symbol, last = node.operator.symbol, str([None, *node.args][-1])
            if symbol == "**" and parts[0] == 1 and not isinstance(node.args[0], ASTNode):
                power = f"{decode(str(node.args[0]), '`')}^{last}"
                raise FormulaError(f"{power} would cross a term with itself. Write I({power}).")
            if symbol == "**" and last.isdigit():
                size = max(parts[0], 2) ** min(int(last), 64)
            elif symbol in ("*", ":"):
                size = parts[0] * parts[1] + (sum(parts) if symbol == "*" else 0)
            else:
                size = dot_terms if symbol == "." else sum(parts)
        if size > MOST_TERMS:
            raise FormulaError(f"A formula may expand to at most {MOST_TERMS:,} terms.")
        sizes[id(node)] = size
