"""Find where a program relies on TF1 parsing its flags at the first read."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from tf1migrate.analysis.modes import is_entry_point
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import ancestors, parent, statement_of
from tf1migrate.codemods.calls.evidence import call_of, last_word

_MAY_HOLD = re.compile(r"flags\.FLAGS\b|flags import\b")
_TF_FLAGS = re.compile(r"tensorflow\.(?:compat\.v[12]\.)*(?:app\.)?flags\.FLAGS\b")
_RUNNER = re.compile(r"(?:tensorflow|absl)\.(?:.*\.)?(?:app\.run|test\.main|absltest\.main)")
_METHODS_THAT_READ_NOTHING = {"is_parsed", "set_default", "mark_as_parsed", "remove_flag_values"}

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def flag_parsing(project: Project) -> FlagParsing:
    return project.fact(FlagParsing, lambda: FlagParsing(project))


class FlagParsing:
    """Follows names, not values: whatever mentions something that reads a flag may read one too."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.unparsed: dict[Module, list[ast.stmt]] = {}  # top-level statements that may read a flag too soon
        self._holders: set[tuple[Module, str]] = set()
        self._readers: set[tuple[Module, str]] = set()
        self._users: dict[Module, list[Module]] = {}
        self._parses: dict[Module, list[ast.Call]] = {}
        self._pending: list[tuple[Module, ast.AST, bool]] = []
        for module in project.mentioning(_MAY_HOLD):
            names = names_of(project, module)
            for node in _mentions(module, "FLAGS"):
                if _TF_FLAGS.match(names.resolve(node) or ""):
                    self._pending.append((module, node, True))
        while self._pending:
            self._visit(*self._pending.pop())

    @cached_property
    def first_reads(self) -> dict[Module, tuple[ast.stmt, bool]]:
        """The statement before which a module must parse, and whether the module is a script."""
        found = {}
        for module, statements in self.unparsed.items():
            first = min(statements, key=lambda statement: statement.lineno)
            starts_line = not module.lines[first.lineno - 1][: first.col_offset].strip()
            if module.path in self.project.writable and starts_line and self._is_defined_by(module, first):
                is_guarded = not isinstance(parent(first), ast.Module)
                is_script = is_entry_point(self.project, module) and not self.project.importers(module)
                found[module] = (first, is_guarded or is_script)
        return found

    def is_explicit(self, module: Module) -> bool:
        """Whether some program reaches this module's flags, and each that does parses them first."""
        users = self._users_of(module)
        if any(user in self.unparsed for user in users):
            return False
        if any(user.path.name.startswith("test") and not self._parses_in(user) for user in users):
            return False  # a test runner imports it, and parses nothing
        if any(self._parses_in(user) for user in users):
            return True
        return is_entry_point(self.project, module) and not any(m is module for m, _ in self._readers)

    def _visit(self, module: Module, node: ast.AST, is_flags: bool) -> None:
        """Take in one mention of the flags object, or of something that reads it."""
        above = parent(node)
        if is_flags and isinstance(above, ast.Assign) and all(map(last_word, above.targets)):
            for target in above.targets:
                self._follow(module, last_word(target), True)
            return
        if is_flags and (call_of(node) or _reads_nothing(above)):
            return
        if self._is_after_parsing(module, node):
            return
        statement = _top_statement(node)
        if isinstance(statement, _DEFINITIONS):
            self._follow(module, statement.name, False)
        for function in ancestors(node):
            if isinstance(function, ast.FunctionDef) and isinstance(parent(function), ast.If | ast.Try):
                self._follow(module, function.name, False)
        is_base = isinstance(above, ast.ClassDef)
        if (
            _runs_on_import(node)
            and not is_base
            and (is_flags or call_of(node) or is_entry_point(self.project, module))
        ):
            self.unparsed.setdefault(module, []).append(statement)

    def _follow(self, module: Module, name: str, is_flags: bool) -> None:
        seen = self._holders if is_flags else self._readers
        if (module, name) in seen:
            return
        seen.add((module, name))
        for user in self._users_of(module):
            if user is module or (name in user.text and user.parses):
                bound = user.index.top.bindings.get(name, ())
                has_its_own = user is not module and any(not isinstance(b, ast.alias) for b in bound)
                nodes = (n for n in _mentions(user, name) if not (has_its_own and isinstance(n, ast.Name)))
                self._pending += ((user, node, is_flags) for node in nodes)
                for statement in user.index.imports:
                    for alias in statement.names:
                        if alias.name == name and alias.asname:
                            self._follow(user, alias.asname, is_flags)

    def _users_of(self, module: Module) -> list[Module]:
        if module not in self._users:
            self._users[module] = self.project.closure([module], self.project.importers)
        return self._users[module]

    def _parses_in(self, module: Module) -> list[ast.Call]:
        if module not in self._parses:
            names = names_of(self.project, module)
            nodes = (node for word in ("run", "main", "FLAGS") for node in _mentions(module, word))
            self._parses[module] = [
                call
                for node in nodes
                if (call := call_of(node))
                and (last_word(node) == "FLAGS" or _RUNNER.fullmatch(names.resolve(node) or ""))
            ]
        return self._parses[module]

    def _is_after_parsing(self, module: Module, node: ast.AST) -> bool:
        around = list(ancestors(node))
        for call in self._parses_in(module):
            statement: ast.AST = statement_of(call)
            if call in around:
                return last_word(call.func) != "FLAGS" and parent(node) in (call, *call.keywords)
            block = parent(statement)
            if isinstance(block, ast.If) and "is_parsed" in module.source(block.test):
                statement, block = block, parent(block)
            is_deferred = isinstance(block, ast.Module) and not _runs_on_import(node)
            if block in around and not is_deferred and module.span(statement).end < module.span(node).start:
                return True
        return False

    def _is_defined_by(self, module: Module, statement: ast.stmt) -> bool:
        """Whether every flag exists by then, or app.run parses again later."""
        if any(last_word(call.func) != "FLAGS" for call in self._parses_in(module)):
            return True
        for other in self.project.closure([module], self.project.imports):
            if "DEFINE_" in other.text:
                words = [word for word in (*other.index.attributes, *other.index.reads) if "DEFINE_" in word]
                for node in (node for word in words for node in _mentions(other, word)):
                    if not _runs_on_import(node) or (other is module and node.lineno >= statement.lineno):
                        return False
        later = (i for i in module.index.imports if i.lineno > statement.lineno)
        users = (user for user in self._users_of(module)[1:] if "DEFINE_" in user.text)
        return not any(later) and all(self._parses_in(user) or user in self.unparsed for user in users)


def _mentions(module: Module, word: str) -> Iterator[ast.expr]:
    yield from (read for read, _ in module.index.reads.get(word, ()))
    yield from (node for node in module.index.attributes.get(word, ()) if isinstance(node.ctx, ast.Load))


def _reads_nothing(above: ast.AST | None) -> bool:
    if not isinstance(above, ast.Attribute):
        return False
    return above.attr in _METHODS_THAT_READ_NOTHING or not isinstance(above.ctx, ast.Load)


def _runs_on_import(node: ast.AST) -> bool:
    for above in ancestors(node):
        if isinstance(above, ast.FunctionDef | ast.AsyncFunctionDef) and node in above.body:
            return False
        node = above
    return True


def _top_statement(node: ast.AST) -> ast.stmt:
    """The statement around a node at the top of the file, or at the top of `if __name__ == "__main__":`."""
    outer, *inner = [n for n in reversed(list(ancestors(node))) if isinstance(n, ast.stmt)]
    is_guard = isinstance(outer, ast.If) and "__name__" in ast.dump(outer.test)
    return inner[0] if is_guard and inner and inner[0] in getattr(outer, "body", ()) else outer
