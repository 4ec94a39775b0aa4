"""What the rules for Python 2 see of one file."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import Origins, call_of
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.file_rules import PYTHON2
from tf1migrate.codemods.project.moved_names import change, has_fallback, report
from tf1migrate.core.edits import Edit, Plan
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import support

HELPERS = support("python2")
_BACKPORTS = ("six", "builtins", "past", "future")
_IN_DATA = re.compile(r"^(os\.environ|sys\.modules)\.|\.(FLAGS|__dict__)\.")


@dataclass
class Code:
    module: Module
    origins: Origins
    is_sure: bool = False  # that it ran on Python 2. If not, a change must also suit code for Python 3

    def change(self, node: ast.AST, message: str, *edits: Edit) -> Plan:
        plan = change(PYTHON2, self.module, node, message, *edits)
        if plan.support_modules:
            plan.if_skipped = self.review(node, f"{message}; change this by hand").findings
        return plan

    def review(self, node: ast.AST, message: str, topic: str = "") -> Plan:
        return report(PYTHON2, Level.REVIEW, self.module, node, message, topic)

    def has_future(self, feature: str) -> bool:
        futures = (s for s in self.module.index.imports if getattr(s, "module", "") == "__future__")
        return any(alias.name == feature for statement in futures for alias in statement.names)

    def builtins(self, *names: str) -> Iterator[ast.Name]:
        """The reads of these built-in names, where the code does not provide for Python 3 itself."""
        stars = (
            getattr(parent(star), "module", "") or "" for star in self.module.index.top.bindings.get("*", ())
        )
        if not any(source.partition(".")[0] in _BACKPORTS for source in stars):
            for read, _ in (found for name in names for found in self.module.index.reads.get(name, ())):
                if not self.origins.bindings(read) and not has_fallback(read):
                    yield read

    def builtin_calls(self, *names: str) -> Iterator[ast.Call]:
        return filter(None, map(call_of, self.builtins(*names)))

    def method_calls(self, *names: str) -> Iterator[tuple[ast.Call, ast.Attribute]]:
        """Not the functions of a module, such as `six.iteritems`."""
        for method in (found for name in names for found in self.module.index.attributes.get(name, ())):
            call, name = call_of(method), self.origins.name(method)
            is_function = call and call.args and name and not _IN_DATA.search(name)
            if call and not is_function and not has_fallback(method):
                yield call, method

    def uses_of(self, value: ast.expr) -> list[ast.expr]:
        """An expression itself or, if it is all that a variable is ever given, the reads of that."""
        above = parent(value)
        target = above.targets[0] if isinstance(above, ast.Assign) else None
        if isinstance(target, ast.Name) and len(self.origins.bindings(target)) == 1:
            return list(self.origins.reads(target))
        return [value]
