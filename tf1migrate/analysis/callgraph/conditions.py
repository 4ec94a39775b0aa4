"""The conditions that code runs under: how to word one, and what flags' defaults say of it."""

from __future__ import annotations

import ast
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import call_of, called_word, last_word
from tf1migrate.analysis.scopes import ancestors, parent

_LONGEST = 60  # characters of code that a condition quotes
_FLAG_HOLDERS = re.compile(r"(?i)_?(flags|args|opts?|options)")
_SETTING_HOLDERS = re.compile(r"(?i)self|\w*(config|cfg|params|hp|settings)")
_OPPOSITES: dict[type, type] = {ast.Eq: ast.NotEq, ast.In: ast.NotIn, ast.Is: ast.IsNot}
_OPPOSITES |= {negative: positive for positive, negative in _OPPOSITES.items()}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
_UNKNOWN = object()
EVERY_PROGRAM = -1  # a set of programs is an int, with a bit for each
Values = list[tuple[object, int]]  # each with the programs in which it may be the value


class Condition(NamedTuple):
    """Words with a place for code; and, for a branch, the outcome that its test must have."""

    words: str
    code: ast.AST | None = None
    module: Module | None = None  # only for a branch
    outcome: bool = True

    def __str__(self) -> str:
        if self.code is None:
            return self.words
        text = ast.unparse(self.code if self.outcome else _negated(self.code))
        return self.words.format(text if len(text) <= _LONGEST else f"{text[: _LONGEST - 3]}...")


def holds(module: Module, test: ast.expr, outcome: bool) -> Condition:
    return Condition("`{}`", test, module, outcome)


def chosen(label: ast.AST) -> Condition:
    return Condition("`{}` is chosen", label)


def is_main_test(test: ast.AST | None) -> bool | None:
    """True for `__name__ == "__main__"`, False for its opposite, and None for any other test."""
    if isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Eq | ast.NotEq):
        sides = {last_word(side) or getattr(side, "value", None) for side in (test.left, *test.comparators)}
        if {"__name__", "__main__"} <= sides:
            return isinstance(test.ops[0], ast.Eq)
    return None


def is_periodic(test: ast.expr) -> bool:
    """Such as `step % 100 == 0` in a loop, which sooner or later goes each way."""
    left = test.left if isinstance(test, ast.Compare) else None
    is_remainder = isinstance(left, ast.BinOp) and isinstance(left.op, ast.Mod)
    return is_remainder and any(isinstance(above, ast.For | ast.While) for above in ancestors(test))


def _negated(test: Any) -> ast.AST:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return test.operand
    if isinstance(test, ast.Compare) and len(test.ops) == 1 and type(test.ops[0]) in _OPPOSITES:
        return ast.Compare(test.left, [_OPPOSITES[type(test.ops[0])]()], test.comparators)
    return ast.UnaryOp(ast.Not(), test)


class Defaults:
    """What a test comes to in a program started with no flags, and with the settings that its code holds."""

    def __init__(self, loaders: Mapping[Module, int]) -> None:
        """`loaders` gives the programs that load each module."""
        self._loaders = {module: programs for module, programs in loaders.items() if module.parses}
        self._flags: dict[str, Values] = defaultdict(list)
        self._settings: dict[str, Values] = {}
        for module, programs in self._loaders.items():
            for name, default in _flags(module):
                self._flags[name].append((default, programs))

    def rule_out(self, condition: Condition | None) -> int:
        """The programs in which it does not hold."""
        if condition is None or condition.module is None:
            return 0
        return self._programs(condition.module, condition.code, not condition.outcome)

    def _programs(self, module: Module, test: Any, outcome: bool) -> int:
        """Those in which a test is known to have this outcome."""
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            return self._programs(module, test.operand, not outcome)
        if isinstance(test, ast.BoolOp):
            one_decides = isinstance(test.op, ast.Or) == outcome
            programs = 0 if one_decides else EVERY_PROGRAM
            for part in (self._programs(module, value, outcome) for value in test.values):
                programs = programs | part if one_decides else programs & part
            return programs
        agreeing = others = 0
        subject = test.left if isinstance(test, ast.Compare) else test
        for value, programs in self._values(module, subject):
            if _outcome(test, value) is outcome:
                agreeing |= programs
            else:
                others |= programs
        return agreeing & ~others

    def _values(self, module: Module, node: ast.expr | None) -> Values:
        if isinstance(node, ast.Attribute) and _holds_flags(module, node.value):
            uses = module.index.attributes[node.attr]
            is_set = any(type(use.ctx) is ast.Store and _holds_flags(module, use.value) for use in uses)
            return [] if is_set else self._flags[node.attr]
        if isinstance(node, ast.Attribute) and _SETTING_HOLDERS.fullmatch(last_word(node.value)):
            return self._setting(node.attr)
        values = _assigned(module, node) if isinstance(node, ast.Name) else [node]
        return [(_literal(values[0]), EVERY_PROGRAM)] if len(values) == 1 else []

    def _setting(self, name: str) -> Values:
        """All that is ever stored in an attribute of this name."""
        if name not in self._settings:
            self._settings[name] = []  # one attribute may be set from another
            self._settings[name] = [
                (value, programs & loaders)
                for module, loaders in self._loaders.items()
                for stored in _stored(module, name)
                for value, programs in self._values(module, stored) or [(_UNKNOWN, EVERY_PROGRAM)]
            ]
        return self._settings[name]


def _outcome(test: ast.expr, value: object) -> bool | None:
    if value is _UNKNOWN:
        return None
    if not isinstance(test, ast.Compare):
        return bool(value)
    if len(test.ops) == 1 and (other := _literal(test.comparators[0])) is not _UNKNOWN:
        with suppress(TypeError):
            return bool(_COMPARISONS[type(test.ops[0])](value, other))
    return None


def _literal(node: ast.AST | None) -> object:
    try:
        return ast.literal_eval(node) if node else _UNKNOWN
    except (ValueError, TypeError):
        return _UNKNOWN


def _assigned(module: Module, name: ast.Name) -> list[ast.expr | None]:
    owner = module.index.scope_of(name).owner(name.id)
    return list(map(_value_of, owner.bindings[name.id] if owner else ()))


def _stored(module: Module, name: str) -> Iterator[ast.expr | None]:
    yield from (_value_of(use) for use in module.index.attributes.get(name, ()) if type(use.ctx) is ast.Store)
    for scope in module.index.scopes.values():
        if isinstance(scope.node, ast.ClassDef):
            yield from map(_value_of, scope.bindings.get(name, ()))


def _value_of(target: ast.AST) -> ast.expr | None:
    """None if it is no plain assignment, or gives a container that may grow."""
    value = statement.value if isinstance(statement := parent(target), ast.Assign) else None
    return None if isinstance(value, ast.List | ast.Dict | ast.Set) else value


def _holds_flags(module: Module, node: ast.expr) -> bool:
    values = _assigned(module, node) if isinstance(node, ast.Name) else []
    return bool(_FLAG_HOLDERS.fullmatch(last_word(node))) or "parse_args" in map(called_word, values)


def _flags(module: Module) -> Iterator[tuple[str, object]]:
    """The name and default of each flag of absl or argparse that a module defines."""
    for word, attributes in module.index.attributes.items():
        is_absl = word.startswith("DEFINE_")
        for call in filter(None, map(call_of, attributes)) if is_absl or word == "add_argument" else ():
            given = list(map(_literal, call.args))
            keywords = {keyword.arg: _literal(keyword.value) for keyword in call.keywords}
            if is_absl:
                keywords |= zip(("name", "default"), given, strict=False)
                name, default = keywords.get("name"), keywords.get("default", _UNKNOWN)
            else:
                name, default = _argparse_flag([text for text in given if isinstance(text, str)], keywords)
            if isinstance(name, str):
                yield name, default


def _argparse_flag(names: list[str], keywords: Mapping[str | None, object]) -> tuple[object, object]:
    name = next((name for name in names if name.startswith("--")), names[0] if names else "")
    unset = {"store_true": False, "store_false": True}.get(str(keywords.get("action")))
    default = keywords.get("default", unset)
    is_converted = isinstance(default, str) and "type" in keywords and not default.isidentifier()
    is_given = keywords.get("required") or not name.startswith("-")
    destination = keywords.get("dest", name.lstrip("-").replace("-", "_"))
    return destination, _UNKNOWN if is_given or is_converted else default
