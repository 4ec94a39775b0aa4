"""Find where a program relies on TF1 parsing its flags at the first read."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tf1migrate.analysis.modes import is_entry_point
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.origins import call_of, last_word
from tf1migrate.analysis.project import Project, of_own_text, per_module, users_of
from tf1migrate.analysis.scopes import ancestors, parent, statement_of
from tf1migrate.core.edits import address
from tf1migrate.source.syntax import start_of

_MAY_HOLD = re.compile("FLAGS")
_TF_FLAGS = re.compile(r"tensorflow\.(?:compat\.v[12]\.)*(?:app\.|python\.platform\.)?flags\.FLAGS\b")
_RUNNER = re.compile(r"(?:tensorflow|absl)\.(?:.*\.)?(?:app\.run|test\.main|absltest\.main)")
_METHODS_THAT_READ_NOTHING = {"is_parsed", "set_default", "mark_as_parsed", "remove_flag_values"}

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class _Lead(NamedTuple):
    """A top-level name of some module, which holds the flags object or else something that reads it."""

    name: str
    is_flags: bool


_Given = list[tuple[_Lead, bool]]  # and whether each is the module's own
_Found = tuple[list[_Lead], list[tuple[int, int]]]  # new leads, and the starts of statements that read


@dataclass
class FlagParsing:
    """Follows names, not values: whatever mentions something that reads a flag may read one too."""

    unparsed: dict[Module, tuple[int, int]]  # the start of the first statement that may read a flag too soon
    readers: set[Module]  # those that define something which reads a flag


def flag_parsing(project: Project) -> FlagParsing:
    return project.fact(FlagParsing, lambda: _follow_flags(project))


def _follow_flags(project: Project) -> FlagParsing:
    """From module to module, in rounds."""
    found = FlagParsing({}, set())
    followed: set[tuple[Module, _Lead]] = set()
    pending: dict[Module, _Given] = {
        m: [] for m in project.modules.values() if m.matches(_MAY_HOLD) and m.parses
    }
    while pending:
        given, pending = pending, defaultdict(list)
        for module in given:
            leads, starts = _uses(project, given, module)
            if starts:
                found.unparsed[module] = min(found.unparsed.get(module, starts[0]), *starts)
            for lead in (lead for lead in leads if (module, lead) not in followed):
                followed.add((module, lead))
                for user in users_of(project, module):
                    pending[user].append((lead, user is module))
    found.readers.update(module for module, lead in followed if not lead.is_flags)
    return found


def first_read(project: Project, module: Module) -> tuple[ast.stmt, bool] | None:
    """The statement before which a module must parse, and whether the module is a script."""
    line, column = flag_parsing(project).unparsed[module]
    first = next(n for n in module.nodes if isinstance(n, ast.stmt) and start_of(n) == (line, column))
    if not _is_defined_by(project, module, first):
        return None
    is_guarded = not isinstance(parent(first), ast.Module)
    return first, is_guarded or is_entry_point(project, module) and not project.importers(module)


def is_explicit(project: Project, module: Module) -> bool:
    """Whether some program reaches this module's flags, and each that does parses them first."""
    found, users = flag_parsing(project), users_of(project, module)
    if any(user in found.unparsed for user in users):
        return False
    if any(user.path.name.startswith("test") and not _parses_flags(project, user) for user in users):
        return False  # a test runner imports it, and parses nothing
    if any(_parses_flags(project, user) for user in users):
        return True
    return is_entry_point(project, module) and module not in found.readers


def _uses(project: Project, given: Mapping[Module, _Given], module: Module) -> _Found:
    leads = [(lead, is_own) for lead, is_own in given[module] if lead.name in module.text]
    if given[module] and not leads:
        return [], []
    return _Uses(project, module).of(leads)


class _Uses:
    """What one module does with the flags, and with things that read them."""

    def __init__(self, project: Project, module: Module) -> None:
        self.project, self.module = project, module
        self.leads: list[_Lead] = []
        self.starts: list[tuple[int, int]] = []

    def of(self, leads: _Given) -> _Found:
        """With no leads, start from TensorFlow's FLAGS."""
        names = names_of(self.project, self.module)
        for node in () if leads else _mentions(self.module, "FLAGS"):
            if _TF_FLAGS.match(names.resolve(node) or ""):
                self._visit(node, True)
        for lead, is_own in dict.fromkeys(leads) if self.module.parses else ():
            self._follow(lead, is_own)
        return list(dict.fromkeys(self.leads)), self.starts

    def _follow(self, lead: _Lead, is_own: bool) -> None:
        index = self.module.index
        bound = index.top.bindings.get(lead.name, ())
        has_another = not is_own and any(not isinstance(binding, ast.alias) for binding in bound)
        for node in _mentions(self.module, lead.name):
            if not (has_another and isinstance(node, ast.Name)):
                self._visit(node, lead.is_flags)
        aliases = (alias for statement in index.imports for alias in statement.names)
        self.leads += [_Lead(a.asname, lead.is_flags) for a in aliases if a.name == lead.name and a.asname]

    def _visit(self, node: ast.AST, is_flags: bool) -> None:
        """Take in one mention of the flags object, or of something that reads it."""
        above = parent(node)
        if is_flags and isinstance(above, ast.Assign) and all(map(last_word, above.targets)):
            self.leads += [_Lead(last_word(target), True) for target in above.targets]
            return
        if is_flags and (call_of(node) or _reads_nothing(above)) or self._is_after_parsing(node):
            return
        statement = _top_statement(node)
        if isinstance(statement, _DEFINITIONS):
            self.leads.append(_Lead(statement.name, False))
        for function in ancestors(node):
            if isinstance(function, ast.FunctionDef) and isinstance(parent(function), ast.If | ast.Try):
                self.leads.append(_Lead(function.name, False))
        is_run = _runs_on_import(node) and not isinstance(above, ast.ClassDef)
        if is_run and (is_flags or call_of(node) or is_entry_point(self.project, self.module)):
            self.starts.append(start_of(statement))

    def _is_after_parsing(self, node: ast.AST) -> bool:
        module, around = self.module, list(ancestors(node))
        for call in _parsing_calls(self.project, module):
            statement: ast.AST = statement_of(call)
            if call in around:
                lambdas = (above for above in around if isinstance(above, ast.Lambda))
                is_main = any(parent(main) in (call, *call.keywords) for main in (node, *lambdas))
                if is_main and last_word(call.func) != "FLAGS":
                    return True
                continue
            block = parent(statement)
            if isinstance(block, ast.If) and "is_parsed" in ast.unparse(block.test):
                statement, block = block, parent(block)
            is_deferred = isinstance(block, ast.Module) and not _runs_on_import(node)
            if block in around and not is_deferred and address(statement).end < start_of(node):
                return True
        return False


@per_module
def _parses_flags(project: Project, module: Module) -> bool:
    return bool(_parsing_calls(project, module))


def _parsing_calls(project: Project, module: Module) -> list[ast.Call]:
    def find() -> list[ast.Call]:
        names = names_of(project, module)
        nodes = (node for word in ("run", "main", "FLAGS") for node in _mentions(module, word))
        parsers = (n for n in nodes if last_word(n) == "FLAGS" or _RUNNER.fullmatch(names.resolve(n) or ""))
        return list(filter(None, map(call_of, parsers)))

    return project.fact((_parsing_calls, module), find)


def _is_defined_by(project: Project, module: Module, statement: ast.stmt) -> bool:
    """Whether every flag exists by then, or app.run parses again later."""
    if any(last_word(call.func) != "FLAGS" for call in _parsing_calls(project, module)):
        return True
    if any(_defines_after_import(project, other) for other in project.closure([module], project.imports)):
        return False
    if any(node.lineno >= statement.lineno for node in _definitions(module)):
        return False
    later = (i for i in module.index.imports if i.lineno > statement.lineno)
    users = (user for user in users_of(project, module)[1:] if any(_definitions(user)))
    unparsed = flag_parsing(project).unparsed
    return not any(later) and all(_parses_flags(project, user) or user in unparsed for user in users)


@of_own_text
def _defines_after_import(project: Project, module: Module) -> bool:
    return not all(map(_runs_on_import, _definitions(module)))


def _definitions(module: Module) -> Iterator[ast.expr]:
    if "DEFINE_" in module.text and module.parses:
        for word in (*module.index.attributes, *module.index.reads):
            yield from _mentions(module, word) if "DEFINE_" in word else ()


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
