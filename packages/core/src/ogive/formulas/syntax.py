"""Expressions such as log(`body mass`), as text and as Python syntax trees.

An expression is passed around as its canonical text, in which names that Python would misread are
backticked. In the tree they are encoded as identifiers.
"""

import ast
import functools
import keyword
import re
from collections.abc import Container, Iterable
from dataclasses import dataclass

from ogive.errors import FormulaError

MOST_LEVELS = 100
STRING = r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
TOKEN = re.compile(
    rf"{STRING}|`(?P<quoted>[^`]+)`|(?P<operator>\^|&&?|\|\|?|!(?!=)|%in%)|(?<![\w.])(?P<name>[^\W\d][\w.]*+)"
    r"(?!\s*(?:\(|=(?!=)))"
)
OPERATORS = {"^": "**", "&": " and ", "|": " or ", "!": " not ", "%": " in "}
"""Python's own & and | would bind before a comparison, and misread `a > 1 & b > 2`."""
ENCODED = re.compile(r"\b_ogive_([0-9a-f]+)\b")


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

    return TOKEN.sub(replace, text)


@functools.lru_cache(maxsize=16384)
def parse(expression: str) -> ast.expr:
    too_deep = FormulaError(f"An expression is nested more than {MOST_LEVELS} levels deep.")
    try:
        tree = ast.parse(encode(expression).strip(), mode="eval").body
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


def source_of(node: ast.AST) -> str:
    """The canonical text of a tree."""
    return decode(ast.unparse(node), "`")


def operands(expression: str, operator: type[ast.operator]) -> list[str]:
    """The a, b and c of a + b + c, or of a/b/c."""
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
