"""Look up TensorFlow 1 symbols.

`catalogue.tsv` is made by tools/catalogue/build.py. Its lines are sorted, so a look-up is a binary search
and nothing is parsed ahead. Its columns are the spelling, the canonical name, and what `_symbol` reads.
An alias leaves out the columns that it shares with its canonical name. A name that only TF2 has, has none.
"""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from enum import Enum
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

_COLUMNS = 11


class Kind(Enum):
    HOST = "host"  # plain Python that makes no tensor: files, flags, protos, dtypes, feature specs
    PURE = "pure"  # tensors from tensors, the same eagerly as in a graph
    RANDOM = "random"  # as PURE, but a new draw at each run
    EFFECT = "effect"  # works eagerly, but when it runs matters: assign, py_func, print, assertions
    STATE = "state"  # works eagerly, and makes something that lasts: variables, tables, datasets, optimizers
    GRAPH = "graph"  # raises or changes meaning under eager execution
    GONE = "gone"  # no form of it runs on current TF2


class Needs(Enum):
    """What a compat form needs besides TensorFlow."""

    NOTHING = ""
    KERAS_2 = "keras2"
    SLIM = "slim"
    TF_2_15 = "2.15"


class Symbol(NamedTuple):
    name: str  # one spelling for all aliases, without "tensorflow.": "random.normal"
    kind: Kind
    parameters: tuple[str, ...] | None  # TF1's, in order, without `self`; None if it is not callable
    native: str | None = None  # the TF2 name with the same results that is closest to this spelling
    compat: tuple[str, str] | None = None  # a module, and the path inside it, that keep the TF1 meaning
    needs: Needs = Needs.NOTHING
    is_module: bool = False
    survives: bool = False  # TF2 has something under this spelling, perhaps with another meaning
    surviving_parameters: tuple[str, ...] | None = None  # of that, if they differ from TF1's
    native_parameters: tuple[str, ...] | None = None
    required: frozenset[str] = frozenset()  # of the native parameters
    renamed: Mapping[str, str] = {}  # TF1 parameter to native; "" if it must go
    added: Mapping[str, str] = {}  # code for changed defaults; "" if there is none
    respelled: Mapping[str, str] = {}  # a pre-1.0 parameter to that of TF 1.15


def tf1_name(full_name: str) -> str | None:
    """`tensorflow.compat.v1.nn.relu` and `tensorflow.nn.relu` are both `nn.relu`."""
    for prefix in ("tensorflow.compat.v1.", "tensorflow."):
        if full_name.startswith(prefix):
            return full_name[len(prefix) :]
    return None


@cache
def lookup(name: str) -> Symbol | None:
    """The symbol with this TF1 name, under any of its aliases."""
    row = _row(name)
    if row is None or not row[1]:
        return None
    if row[1] == name:
        return _symbol(row)
    shared = lookup(row[1])
    assert shared is not None
    alias = shared._replace(**_per_spelling(row))
    return alias._replace(parameters=_names(row[7]), respelled=_pairs(row[9])) if row[7] else alias


@cache
def canonical(name: str) -> str:
    """The one spelling of all of a symbol's aliases. Any other name stays as it is."""
    row = _row(name)
    return row[1] if row and row[1] else name


@cache
def longest(name: str) -> tuple[str, Symbol] | None:
    """The longest start of a dotted name that is a symbol: `train.Saver` for `train.Saver.restore`."""
    while name:
        if symbol := lookup(name):
            return name, symbol
        name = name.rpartition(".")[0]
    return None


@cache
def is_new(name: str) -> bool:
    """Whether TF2 has this name and TF 1.15 did not."""
    row = _row(name)
    return row is not None and not row[1]


def spellings() -> list[str]:
    """Every name that `lookup` knows."""
    return [name for line in _lines() if lookup(name := line.partition("\t")[0])]


def bind(parameters: Sequence[str] | None, call: ast.Call) -> dict[str, ast.expr] | None:
    """A call's arguments by parameter, in the order written.

    None if `*` or `**` hides them, or they do not fit. What `*values` takes is named `values[0]` and so on.
    """
    if parameters is None or any(isinstance(argument, ast.Starred) for argument in call.args):
        return None
    names, rest, takes_any = parameter_kinds(tuple(parameters))
    if len(call.args) > len(names):
        if rest is None:
            return None
        names += tuple(f"{rest}[{i}]" for i in range(len(call.args)))
    bound = dict(zip(names, call.args, strict=False))
    for keyword in call.keywords:
        if keyword.arg is None or keyword.arg in bound or not (takes_any or keyword.arg in parameters):
            return None
        bound[keyword.arg] = keyword.value
    return bound


@cache
def parameter_kinds(parameters: tuple[str, ...]) -> tuple[tuple[str, ...], str | None, bool]:
    """The positional parameters, the name after `*`, and whether there is a `**`."""
    names = tuple(takewhile(lambda name: name[0] != "*", parameters))
    star = parameters[len(names)] if len(names) < len(parameters) else "**"
    return (
        names,
        None if star.startswith("**") else star[1:],
        bool(parameters) and parameters[-1].startswith("**"),
    )


@cache
def _lines() -> list[str]:
    return Path(__file__).with_name("catalogue.tsv").read_text(encoding="utf-8").split("\n")[1:-1]


def _row(name: str) -> list[str] | None:
    lines, key = _lines(), name + "\t"
    at = bisect_left(lines, key)
    if at == len(lines) or not lines[at].startswith(key):
        return None
    row = lines[at].split("\t")
    return row + [""] * (_COLUMNS - len(row))


def _per_spelling(row: list[str]) -> dict[str, Any]:
    native, compat, needs, surviving = row[2:6]
    module, _, path = compat.partition(":")
    return {
        "native": native or None,
        "compat": (module, path) if module else None,
        "needs": Needs(needs),
        "survives": bool(surviving),
        "surviving_parameters": _names(surviving),
    }


def _symbol(row: list[str]) -> Symbol:
    kind, parameters, native_parameters, renamed, added = row[6:]
    native_parameters = native_parameters or parameters
    return Symbol(
        name=row[1],
        kind=Kind(kind),
        parameters=_names(parameters),
        is_module=parameters == "module",
        native_parameters=_names(native_parameters),
        required=frozenset(p for p in native_parameters[1:-1].split() if p[0] != "*" and p[-1] != "?"),
        renamed=_pairs(renamed),
        added=_pairs(added),
        **_per_spelling(row),
    )


def _names(signature: str) -> tuple[str, ...] | None:
    return tuple(signature[1:-1].replace("?", "").split()) if signature.startswith("(") else None


def _pairs(text: str) -> dict[str, str]:
    return {key: value for key, _, value in (pair.partition(":") for pair in text.split())}
