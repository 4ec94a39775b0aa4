"""Whether a number, an array or a tensor holds integers or floats, where the code shows it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from enum import Enum, auto

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import Origin, Origins, called_word, given, last_word, text_of

_LIBRARIES = ("math", "numpy", "random", "scipy", "tensorflow", "time", "timeit")
_MAKES_FLOATS = re.compile(
    r"r?sqrt|exp|log(2|10|1p)?|a?(sin|cos|tan)h?|ceil|floor|mean|average|std|var|norm|time|clock|linspace"
    r"|default_timer|randn?|random|uniform|(\w+_)?normal|sigmoid|softmax|softplus|l2_\w+|\w*cross_entropy\w*"
    r"|to_float|to_double|float\d*|conv\dd|moments"
)
_MAKES_INTEGERS = re.compile(r"arg(max|min)|shape|size|rank|randint|to_int\d+|u?int\d*|count_nonzero")
_KEEPS_TYPE = re.compile(
    r"abs|square|(reduce_)?(sum|prod|max|min)|reduce_mean|reshape|transpose|squeeze|expand_dims|identity"
    r"|a?s?array|constant|Variable|convert_to_tensor|flatten|ravel|copy|relu|matmul|dot|multiply|maximum|minimum"
)
_OF_TWO = ("dot", "matmul", "maximum", "minimum", "multiply")
_FLOATS_BY_DEFAULT = ("zeros", "ones", "empty", "eye", "get_variable", "random_uniform")
_DTYPE_POSITIONS = {"placeholder": 0, "astype": 0, "get_variable": 2, "random_uniform": 3, "eye": 3}
_TAKES_DTYPE = (
    "cast",
    "array",
    "asarray",
    "constant",
    "convert_to_tensor",
    *_FLOATS_BY_DEFAULT,
    *_DTYPE_POSITIONS,
)


class Number(Enum):
    INTEGER = auto()
    FLOAT = auto()
    UNKNOWN = auto()


class Numbers:
    def __init__(self, origins: Origins, flooring: set[Module]) -> None:
        """`flooring` are the modules in which `/` keeps integers."""
        self._origins, self._flooring = origins, flooring
        self._open: set[Origin] = set()
        self._known: dict[Origin, Number | None] = {}

    def of(self, node: ast.AST) -> Number:
        self._known.clear()  # what was found inside a cycle holds only for that search
        return self._of(node) or Number.UNKNOWN

    def _of(self, node: ast.AST) -> Number | None:
        """None for a value that depends only on itself, as `n` does in `n = n + 1`."""
        return self._joined(self._origins.held_by(node))

    def _joined(self, origins: Iterable[Origin]) -> Number | None:
        found: set[Number | None] = set()
        for origin in origins:
            if origin not in self._open and origin not in self._known:
                self._open.add(origin)
                self._known[origin] = self._made_by(origin)
                self._open.remove(origin)
            found.add(self._known.get(origin))
        found.discard(None)
        return Number.UNKNOWN if len(found) > 1 else next(iter(found), None)

    def _made_by(self, origin: Origin) -> Number | None:
        node, keys = origin
        match node:
            case ast.Constant(value=None):
                return None  # it cannot be what is divided
            case ast.Constant() if isinstance(node.value, int | float):
                return Number.FLOAT if isinstance(node.value, float) else Number.INTEGER
            case ast.UnaryOp():
                return self._of(node.operand)
            case ast.BinOp():
                return self._arithmetic(node, self._of(node.left), node.right)
            case ast.AugAssign():
                return self._arithmetic(node, self._of(node.target), node.value)
            case ast.Attribute():
                if (
                    node.attr in ("shape", "ndim")
                    or node.attr == "value"
                    and self._of(node.value) is Number.INTEGER
                ):
                    return Number.INTEGER
                return Number.FLOAT if self._origins.name(node) in ("math.pi", "numpy.pi") else Number.UNKNOWN
            case ast.Call():
                return self._called(node, keys)
        return Number.UNKNOWN

    def _arithmetic(
        self, node: ast.BinOp | ast.AugAssign, left: Number | None, right: ast.expr
    ) -> Number | None:
        found = _mixed([left, self._of(right)])
        if found is Number.FLOAT:
            return found
        if isinstance(node.op, ast.Div) and self._origins.module_of(node) not in self._flooring:
            return Number.UNKNOWN
        if isinstance(node.op, ast.Pow) and not isinstance(right, ast.Constant):
            return Number.UNKNOWN  # a negative power is a float
        return found

    def _called(self, call: ast.Call, keys: tuple[object, ...]) -> Number | None:
        name, word = self._origins.callee(call), called_word(call)
        if word.startswith("DEFINE_") or word == "add_argument":
            return self._option(call, word)
        if name in ("len", "int", "long", "ord", "range", "xrange", "six.moves.xrange", "six.moves.range"):
            return Number.INTEGER
        if name == "enumerate" and keys[1:] == (0,) or word in ("get_shape", "as_list"):
            return Number.INTEGER
        if name in ("float", "round") or word == "total_seconds":
            return Number.FLOAT
        if name in ("min", "max", "abs") and not call.keywords and (len(call.args) > 1 or name == "abs"):
            return self._joined(o for argument in call.args for o in self._origins.of(argument, surely=True))
        is_method = not name and isinstance(call.func, ast.Attribute) and not self._origins.defines(word)
        if not is_method and name.partition(".")[0] not in _LIBRARIES:
            return Number.UNKNOWN
        position = _DTYPE_POSITIONS.get(word, 1) if word in _TAKES_DTYPE else -1
        if dtype := given(call, position, "dtype"):
            return _of_dtype(dtype)
        if is_method:
            assert isinstance(call.func, ast.Attribute)
            if word == "run" and call.args and keys and isinstance(call.args[0], ast.List | ast.Tuple):
                fetches = call.args[0].elts
                return self._of(fetches[keys[0]]) if keys[0] in range(len(fetches)) else Number.UNKNOWN  # type: ignore[call-overload]
            if word == "run" and call.args or word == "eval" or _KEEPS_TYPE.fullmatch(word) and word != "dot":
                return self._of(call.args[0] if word == "run" else call.func.value)
            return Number.FLOAT if word in ("mean", "std") else Number.UNKNOWN
        if _MAKES_FLOATS.fullmatch(word) or word in _FLOATS_BY_DEFAULT:
            return Number.FLOAT
        if _MAKES_INTEGERS.fullmatch(word):
            return Number.INTEGER
        if _KEEPS_TYPE.fullmatch(word) and call.args:
            return _mixed([self._of(a) for a in call.args[: 1 + (word in _OF_TWO)]])
        return Number.UNKNOWN

    def _option(self, call: ast.Call, word: str) -> Number:
        kind = last_word(given(call, -1, "type")) or word.removeprefix("DEFINE_")
        default = given(call, -1, "default") if word == "add_argument" else None
        found = {"int": Number.INTEGER, "integer": Number.INTEGER, "float": Number.FLOAT}.get(
            kind, Number.UNKNOWN
        )
        # argparse does not convert a default.
        return found if default is None or self._of(default) in (found, None) else Number.UNKNOWN


def _mixed(operands: list[Number | None]) -> Number | None:
    return next((kind for kind in (Number.FLOAT, Number.UNKNOWN, Number.INTEGER) if kind in operands), None)


def _of_dtype(dtype: ast.expr) -> Number:
    word = text_of(dtype) or last_word(dtype)
    if re.fullmatch(r"float\d*|double", word):
        return Number.FLOAT
    return Number.INTEGER if re.fullmatch(r"u?int\d*", word) else Number.UNKNOWN
