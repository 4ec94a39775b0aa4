"""What a handler works with: one call, bound to its TF1 parameters, and the ways to make it a plan."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Mapping
from typing import Any

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import is_none
from tf1migrate.analysis.scopes import ancestors
from tf1migrate.codemods.calls.constants import bindings, is_pure
from tf1migrate.codemods.calls.use import File, Use, rewrites
from tf1migrate.core.edits import HOLE, Edit, Plan, Rename, Replace, hole
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import SUPPORT, TF, module_of, support
from tf1migrate.core.rules import Rule


class Call:
    """Keeps count of the arguments that a handler has dealt with, so that none is lost by oversight."""

    def __init__(self, file: File, symbol: str, node: ast.Call, arguments: Mapping[str, ast.expr]) -> None:
        self.file = file
        self.module: Module = file.module
        self.symbol = symbol
        self.node = node
        self.arguments = dict(arguments)
        self.replaces: ast.expr = node  # a handler may widen this
        self.note = ""
        self.is_native = True
        self._handled: set[str] = set()
        self._refused = False

    @property
    def short_name(self) -> str:
        return self.symbol.rpartition(".")[2]

    @property
    def is_complete(self) -> bool:
        left = (node for name, node in self.arguments.items() if name not in self._handled)
        return not self._refused and all(map(is_none, left))

    def __contains__(self, name: str) -> bool:
        return name in self.arguments and not is_none(self.arguments[name])

    def get(self, name: str) -> ast.expr | None:
        return self.arguments[name] if name in self else None

    def first(self, *names: str) -> str:
        """Of several spellings of a parameter, the one that was given."""
        return next((name for name in names if name in self), names[0])

    def __getitem__(self, name: str) -> str:
        """An argument's code. Without that argument, the call is not rewritten."""
        return hole(self.take(name))

    def take(self, name: str) -> ast.expr:
        self._handled.add(name)
        self._refused |= name not in self.arguments
        return self.arguments.get(name, self.node.func)

    def optional(self, name: str, default: str) -> str:
        return default if self.get(name) is None else self[name]

    def keywords(self, *names: str, **renamed: str) -> str:
        """`, name=value` for each that was given. `new="old"` renames one."""
        pairs = {**{name: name for name in names}, **renamed}
        return "".join(f", {new}={self[old]}" for new, old in pairs.items() if old in self)

    def drop(self, *names: str) -> None:
        """Leave these arguments out. If one of them may have an effect, the call is not rewritten."""
        self._handled.update(names)
        self._refused |= not all(is_pure(self.file, self.arguments[n]) for n in names if n in self)

    def to(self, function: str, parameters: str, renamed: Mapping[str, str] = {}, **values: str) -> str:
        """A call with the arguments not yet dealt with, as they were written, and then any other `values`.

        An argument that was positional stays so while it is in its place in `parameters`, before any `*`.
        """
        order = parameters.split()
        written: list[str] = []
        by_position = True
        for old, node in self.arguments.items():
            name = renamed.get(old, old)
            if name not in order or (old in self._handled and name not in values):
                continue
            if is_none(node) and any(renamed.get(o, o) == name for o in self.arguments if o in self):
                continue  # another spelling of the parameter has the value
            code = self[old]
            by_position &= node in self.node.args and order[len(written)] == name
            written.append(("" if by_position else f"{name}=") + values.pop(name, code))
        written += [f"{name}={value}" for name, value in values.items()]
        return f"{function}({', '.join(written)})"


def from_support(call: Call, module: str, name: str, parameters: str, **values: str) -> str | None:
    """A call of tf1_support. A program that needs tf.compat.v1 anyway keeps the call that it has."""
    if call.file.stays_in_graph_mode:
        return None
    call.note = f"it comes from {SUPPORT}/{module}.py"
    return call.to(f"{support(module)}.{name}", parameters, {}, **values)


def as_lambda(call: Call, parameters: str, body: str) -> str | None:
    """A lambda in place of a call that made a function. It reads the arguments later, so none may change."""
    in_loop = any(
        isinstance(above, ast.For | ast.While | ast.comprehension) for above in ancestors(call.node)
    )
    for node in call.arguments.values():
        for name in () if isinstance(node, ast.Lambda) else _names_in(node):
            found = bindings(call.file, name)
            is_set_in_loop = in_loop and any(isinstance(target, ast.Name) for target in found)
            if len(found) > 1 or is_set_in_loop:
                return None
        if not isinstance(node, ast.Lambda) and not is_pure(call.file, node):
            return None
    if any(re.search(rf"\b{n.id}\b", parameters) for a in call.arguments.values() for n in _names_in(a)):
        return None
    return f"lambda {parameters}: {body}"


def _names_in(node: ast.expr) -> list[ast.Name]:
    return [part for part in ast.walk(node) if isinstance(part, ast.Name)]


Writer = Callable[[Call], str | None]


def rewrites_call(rule: Rule, *symbols: str) -> Callable[[Writer], Writer]:
    """Register a function that gives the code to replace a call of these symbols, or None."""

    def register(write: Writer) -> Writer:
        @rewrites(*symbols)
        def handle(use: Use) -> Plan | None:
            if use.call is None or use.arguments is None:
                return None
            return plan_call(rule, Call(use.file, use.symbol, use.call, use.arguments), write)

        return write

    return register


def plan_call(rule: Rule, call: Call, write: Writer) -> Plan | None:
    code = write(call)
    if code is None or not call.is_complete:
        return None
    outcome = "now has its TF2 form" if call.is_native else "now uses tf.compat.v1"
    message = f"{call.symbol} {outcome}" + (f": {call.note}" if call.note else "")
    return plan(rule, call.file, call.replaces, code, message)


def plan(rule: Rule, file: File, node: ast.expr, code: str, message: str) -> Plan:
    """Replace a node by code, unless that is how it already reads."""
    if _reads_the_same(file, ast.parse(code, mode="eval").body, node):
        return Plan(rule.name)
    return plan_edits(rule, file, node, [Replace(node, code)], message)


def plan_edits(rule: Rule, file: File, node: ast.AST, edits: list[Edit], message: str) -> Plan:
    finding = rule.finding(Level.MIGRATED, file.module.location(node), message)
    return Plan(rule.name, {file.module.path: edits}, [finding])


def plan_name(rule: Rule, use: Use, code: str) -> Plan:
    """Replace only the dotted name of a use."""
    root, dot, rest = code.partition(".")
    # In full, or `flags.FLAGS` would read unchanged.
    package = root if root == TF else module_of(root) or root
    old = use.file.names.resolve(use.node) or f"tf.{use.symbol}"
    message = f"{re.sub('^tensorflow', 'tf', old)} is now {package}{dot}{rest}"
    return plan(rule, use.file, use.node, code, message)


def plan_attribute(rule: Rule, file: File, node: ast.Attribute, name: str) -> Plan:
    """Replace only the name after a dot."""
    return plan_edits(rule, file, node, [Rename(node, name)], f".{node.attr} is now .{name}")


def _reads_the_same(file: File, new: Any, old: Any) -> bool:
    if isinstance(new, ast.Name) and HOLE.fullmatch(new.id):
        return isinstance(old, ast.expr) and new.id == hole(old)
    if isinstance(new, ast.Attribute) and (written := file.names.resolve(old)):
        path = ast.unparse(new).removeprefix(TF)
        return written in (f"tensorflow{path}", f"tensorflow.compat.v2{path}")
    if type(new) is not type(old):
        return False
    if isinstance(new, list):
        return len(new) == len(old) and all(_reads_the_same(file, *p) for p in zip(new, old, strict=True))
    if isinstance(new, ast.AST):
        return all(_reads_the_same(file, part, getattr(old, name)) for name, part in ast.iter_fields(new))
    return bool(new == old)
