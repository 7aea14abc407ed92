"""Expressions such as log(`body mass`), as text and as Python syntax trees.

An expression is passed around as its canonical text, in which names that Python would misread are
backticked. In the tree they are encoded as identifiers.
"""

import ast
import functools
import itertools
import keyword
import re
from collections.abc import Container, Iterable
from dataclasses import dataclass

from ogive.errors import FormulaError

MOST_LEVELS = 100
STRING = r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
TOKEN = re.compile(
    rf"{STRING}|`(?P<quoted>[^`]+)`|(?P<operator>\^|&&?|\|\|?|!(?!=))|(?<![\w.])(?P<name>[^\W\d][\w.]*+)"
    r"(?!\s*(?:\(|=(?!=)))"
)
OPERATORS = {"^": "**", "&": " and ", "|": " or ", "!": " not "}
"""Python's own & and | would bind before a comparison, and misread `a > 1 & b > 2`."""
ENCODED = re.compile(r"\b_ogive_([0-9a-f]+)\b")
QUOTED = re.compile(rf"{STRING}|`[^`]+`")
ATOM = r"[-+\s]*+(?:(?!(?:and|or|not|in)\b)[\w.]*+\s*+§++|[\w.]++)"
OPERAND = rf"{ATOM}(?:\s*+(?:\^|\*\*){ATOM})*+"
MEMBERSHIP = re.compile(rf"(?:^|[^\w\s.§]|\b(?:and|or|not)\b)({OPERAND})\s*%in%({OPERAND})")
"""Only powers and signs bind more tightly than R's %in%. Brackets and quotes are masked by §."""


def encode_name(name: str) -> str:
    if name.isascii() and name.isidentifier() and not keyword.iskeyword(name):
        return name
    return f"_ogive_{name.encode().hex()}"


def decode(text: str, quote: str = "") -> str:
    return ENCODED.sub(lambda match: quote + bytes.fromhex(match[1]).decode() + quote, text)


def quoted(column: str) -> str:
    """The expression that is just this column."""
    return decode(encode_name(column), "`")


def encode(text: str, columns: Container[str] = ()) -> str:
    """Make `text` valid Python: operators are R's, and columns such as Solar.R are names."""

    def replace(token: re.Match[str]) -> str:
        if token["operator"]:
            return OPERATORS[token["operator"][0]]
        if token["quoted"]:
            return encode_name(token["quoted"])
        return encode_name(token["name"]) if token["name"] in columns else token[0]

    return TOKEN.sub(replace, bracket_memberships(text))


def masked(text: str) -> str:
    """With § for each character of a string or a backticked name."""
    return QUOTED.sub(lambda quote: "§" * len(quote[0]), text)


def depths_in(bare: str) -> list[int]:
    """How many brackets are open after each character of `masked` text."""
    return list(itertools.accumulate((mark in "([{") - (mark in ")]}") for mark in bare))


def bracket_memberships(text: str) -> str:
    """Write `x * k %in% v` as `x * (k in v)`: Python's `in` would bind after the product."""
    while (at := (bare := masked(text)).find("%in%")) >= 0:
        depths = depths_in(bare)
        flat = "".join(
            "§" if depth + (mark in ")]}") > depths[at] else mark
            for mark, depth in zip(bare, depths, strict=True)
        )
        found = next((m for m in MEMBERSHIP.finditer(flat) if m.start(2) == at + 4), None)
        if found is None:
            raise FormulaError(f"Cannot read {text!r}: %in% needs a value on each side.")
        start, stop = found.start(1), found.end(2)
        text = f"{text[:start]} ({text[start:at]} in {text[at + 4 : stop]}){text[stop:]}"
    return text


def encode_colons(text: str, inside: bool) -> str:
    """Python has no a:b, so within a call, or `inside` an expression, that is a @ b."""
    bare, marks, in_call = masked(text), list(text), [inside]
    for found in re.finditer(r"\w?[(\[{]|[)\]}:]", bare):
        if found[0] == ":":
            marks[found.start()] = "@" if in_call[-1] else ":"
        elif found[0] in ")]}":
            in_call = in_call[:-1] or in_call
        else:
            in_call.append(in_call[-1] or len(found[0]) > 1)
    return "".join(marks)


@functools.lru_cache(maxsize=16384)
def parse(expression: str) -> ast.expr:
    too_deep = FormulaError(f"An expression is nested more than {MOST_LEVELS} levels deep.")
    try:
        tree = ast.parse(encode_colons(encode(expression), True).strip(), mode="eval").body
    except SyntaxError as error:
        raise FormulaError(f"Cannot read {decode(expression, '`')!r}: {error.msg}.") from None
    except (RecursionError, MemoryError):
        raise too_deep from None
    level: list[ast.AST] = [tree]
    for _ in range(MOST_LEVELS):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
        if not level:
            return tree
    raise too_deep


@functools.lru_cache(maxsize=16384)
def source_of(node: ast.AST) -> str:
    """The canonical text of a tree."""
    text = ast.unparse(node)
    if "@" in text:
        text = re.sub(rf"({STRING})| @ ", lambda found: found[1] or ":", text)
    return decode(text, "`")


def operands(expression: str, operator: type[ast.operator]) -> list[str]:
    """The a, b and c of a + b + c, of a/b/c, or with `ast.MatMult` of a:b:c."""
    node, later = parse(expression), []
    while isinstance(node, ast.BinOp) and isinstance(node.op, operator):
        later.append(node.right)
        node = node.left
    return [source_of(operand) for operand in (node, *reversed(later))]


def label_of(expression: str) -> str:
    """How results name an expression: a plain column goes without its backticks."""
    tree = parse(expression)
    return decode(tree.id) if isinstance(tree, ast.Name) else expression


@functools.lru_cache(maxsize=16384)
def names_in(expression: str) -> tuple[str, ...]:
    """The names that stand for values, not for functions or their modules."""
    nodes = list(ast.walk(parse(expression)))
    skipped = {node.func for node in nodes if isinstance(node, ast.Call)}
    skipped |= {node.value for node in nodes if isinstance(node, ast.Attribute)}
    names = [
        decode(node.id) for node in nodes if isinstance(node, ast.Name) and node not in skipped
    ]
    return tuple(dict.fromkeys(names))


def only_in(expressions: Iterable[str], others: Iterable[str]) -> set[str]:
    """The names in `expressions` that none of the `others` has."""
    return set().union(*map(names_in, expressions)).difference(*map(names_in, others))


def functions_in(expression: str) -> set[str]:
    calls = (node for node in ast.walk(parse(expression)) if isinstance(node, ast.Call))
    return {source_of(call.func) for call in calls}


@dataclass(frozen=True)
class Call:
    """An expression of the form `function(arguments, options)`."""

    function: str
    arguments: tuple[str, ...]
    options: dict[str, str]


@functools.lru_cache(maxsize=16384)
def as_call(expression: str) -> Call | None:
    tree = parse(expression)
    if not isinstance(tree, ast.Call):
        return None
    options = {str(option.arg): source_of(option.value) for option in tree.keywords}
    return Call(source_of(tree.func), tuple(map(source_of, tree.args)), options)
