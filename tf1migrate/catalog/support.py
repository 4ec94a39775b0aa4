"""The modules of `tf1_support`, and the TF1 symbols that they replace.

The sources are in `tf1migrate/support/`, and are read here, never imported. `replacements/NAME.toml` says
what the module NAME stands for; docs/development.md gives its keys.
"""

from __future__ import annotations

import ast
import re
import sys
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from tf1migrate.catalog import native_copies
from tf1migrate.catalog.symbols import canonical, parameter_kinds
from tf1migrate.core.imports import SUPPORT
from tf1migrate.source.syntax import walk

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

SOURCES = Path(__file__).parent.parent / "support"
_TABLES = Path(__file__).with_name("replacements")
_ALL = re.compile(r"^__all__ = (\[[^\]]*\])", re.MULTILINE)
_IN_KERAS_2 = re.compile(r"\bv1\.(layers|nn\.rnn_cell)\.")
_NOT_NATIVE = re.compile(r"\.v1\b|^(tf_slim|tf_keras|(tf|tensorflow)\.python)\b")


class SupportModule:
    def __init__(self, name: str) -> None:
        self.name = name
        table = _TABLES / f"{name}.toml"
        self.table: dict[str, Any] = tomllib.loads(table.read_text("utf-8")) if table.exists() else {}

    @cached_property
    def source(self) -> str:
        if self._original is not self:
            return native_copies.native_copy(self._original.source)
        return (SOURCES / f"{self.name}.py").read_text(encoding="utf-8")

    @property
    def _original(self) -> SupportModule:
        """The module that it is a native copy of, or else itself."""
        name = self.name.removeprefix(native_copies.PREFIX)
        return modules()[name] if name != self.name and name in native_copies.ORIGINALS else self

    @cached_property
    def tree(self) -> ast.Module:
        return ast.parse(self.source)

    @cached_property
    def _nodes(self) -> list[ast.AST]:
        return walk(self.tree)

    @cached_property
    def dotted_names(self) -> list[str]:
        return [ast.unparse(node) for node in self._nodes if isinstance(node, ast.Attribute)]

    @cached_property
    def closure(self) -> list[SupportModule]:
        """Itself, and all that must be written with it."""
        found = [self]
        for module in found:
            siblings = (name[1:].partition(".")[0] for name in module._imported if name.startswith("."))
            found += [m for m in map(modules().__getitem__, dict.fromkeys(siblings)) if m not in found]
        return found

    @cached_property
    def packages(self) -> set[str]:
        """The import names of what it needs installed."""
        tops = {name.partition(".")[0] for module in self.closure for name in module._imported}
        return tops - {""} - sys.stdlib_module_names

    @cached_property
    def is_native(self) -> bool:
        """Whether it rests on TF2's public API alone."""
        return not any(module._names_old_api for module in self.closure)

    @cached_property
    def _names_old_api(self) -> bool:
        return any(map(_NOT_NATIVE.search, [*self.dotted_names, *self._imported]))

    @property
    def is_estimator(self) -> bool:
        return bool(self.table.get("rule") == "estimator")

    @cached_property
    def imports_only_on_keras_2(self) -> bool:
        """Whether its top level, or a sibling's, names a class that Keras 3 hides."""
        headers = (
            ast.unparse(part)
            for module in self.closure
            for statement in module.tree.body
            if not isinstance(statement, ast.FunctionDef | ast.Expr)
            for part in (statement.bases if isinstance(statement, ast.ClassDef) else [statement])
        )
        return any(map(_IN_KERAS_2.search, headers))

    def needs(self, what: str, member: str) -> bool:
        """`what` is "graph" or "keras2", which the table gives for the whole module or as a list."""
        needy = self.table.get(what, False)
        return member in needy if isinstance(needy, list) else bool(needy)

    def parameters(self, member: str) -> tuple[str, ...] | None:
        """Those of a function or a class, written as the catalogue writes them. None if not known."""
        definition = next((s for s in self.tree.body if getattr(s, "name", "") == member), None)
        is_class = isinstance(definition, ast.ClassDef)
        if isinstance(definition, ast.ClassDef):
            definition = next((s for s in definition.body if getattr(s, "name", "") == "__init__"), None)
        if not isinstance(definition, ast.FunctionDef):
            return None
        given = definition.args
        return (
            *[a.arg for a in (*given.posonlyargs, *given.args)][is_class:],
            *([f"*{given.vararg.arg}"] if given.vararg else ["*"] * bool(given.kwonlyargs)),
            *(a.arg for a in given.kwonlyargs),
            *([f"**{given.kwarg.arg}"] if given.kwarg else []),
        )

    def refused_argument(self, member: str, call: ast.Call) -> str | None:
        """Words for the first argument of a call that the member does not take."""
        if (parameters := self.parameters(member)) is None:
            return None
        positional, rest, takes_any = parameter_kinds(parameters)
        if len(call.args) > len(positional) and not rest:
            return f"more than {len(positional)} positional arguments"
        unknown = (k.arg for k in call.keywords if k.arg and k.arg not in parameters and not takes_any)
        return next((f"`{name}`" for name in unknown), None)

    @cached_property
    def public_names(self) -> list[str]:
        """Read without parsing the module, since every run asks this of every one that has a table."""
        listed = _ALL.search(self._original.source)
        return list(ast.literal_eval(listed[1])) if listed else []

    @cached_property
    def _imported(self) -> list[str]:
        found = []
        for node in self._nodes:
            if isinstance(node, ast.Import):
                found += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                start = "." * node.level + (f"{node.module}." if node.module else "")
                found += [start + alias.name for alias in node.names]
        return found


@cache
def modules() -> dict[str, SupportModule]:
    names = [path.stem for path in sorted(SOURCES.glob("*.py"))]
    names += [native_copies.PREFIX + name for name in native_copies.ORIGINALS]
    return {name: SupportModule(name) for name in names}


@cache
def replacement(written: str) -> tuple[SupportModule, str, str] | None:
    """The module and its member for the longest start of a TF1 name that has them, and that start."""
    start = written
    while start:
        if found := _replacements().get(start) or _replacements().get(canonical(start)):
            module, member = found
            return (module, member, start) if member or start == written else None
        start = start.rpartition(".")[0]
    return None


@cache
def original(full_name: str) -> str:
    """The TF1 name that `tf1_support.module.member` stands for. Any other name stays as it is."""
    package, _, rest = full_name.partition(".")
    for name, (module, member) in _replacements().items() if package == SUPPORT else ():
        if member and f"{rest}.".startswith(start := f"{module.name}.{member}."):
            return f"tensorflow.{name}.{rest[len(start) :]}".rstrip(".")
    return full_name


@cache
def _replacements() -> dict[str, tuple[SupportModule, str]]:
    found: dict[str, tuple[SupportModule, str]] = {}
    for module in (module for module in modules().values() if module.table):
        names = {
            f"{s}.{name}": name for s in module.table.get("namespaces", ()) for name in module.public_names
        }
        names |= module.table.get("names", {})
        found |= {key: (module, member) for name, member in names.items() for key in (name, canonical(name))}
    return found
