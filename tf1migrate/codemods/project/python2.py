"""The plan that converts a Python 2 file, and findings for what its syntax cannot settle."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import ancestors
from tf1migrate.codemods.file_rules import PYTHON2
from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Level, Location
from tf1migrate.core.imports import stand_in
from tf1migrate.core.splices import Span, Splice, replace
from tf1migrate.source.lines import equal_lines
from tf1migrate.source.places import PlaceMap
from tf1migrate.source.python2 import converted

_BUILTINS = {"xrange": "range", "raw_input": "input", "unichr": "chr", "basestring": "str"}
_MODULES = {"cPickle": "pickle", "cStringIO": "io", "urllib2": "urllib.request"}
_TRUE_DIVISION = re.compile(r"^from\s+__future__\s+import[\w\s,(\\]*\bdivision\b", re.MULTILINE)
_MAKES_FLOAT = re.compile(r"float\d*|sqrt|exp|log|mean|std|time|reduce_mean")


def conversion(module: Module, first_error: Location) -> Plan | None:
    text = converted(module.text)
    if text is None:
        return None
    new = Module(module.path, text)
    divisions = map(PlaceMap(text, module.text), map(new.location, _divisions(new)))
    return _plan(first_error, list(_line_edits(module, new)), divisions)


def has_python2_names(project: Project, module: Module) -> bool:
    return any(renames(project, module))


def renames(project: Project, module: Module) -> Iterator[Plan]:
    """Python 2 that Python 3 parses, and then fails on."""
    if "*" in module.index.top.bindings:
        return
    uses = [
        node
        for name in _BUILTINS
        for node, scope in module.index.reads.get(name, ())
        if not scope.owner(name) and not _is_guarded(module, node)
    ]
    if uses:
        yield _plan(
            module.location(min(uses, key=module.span)),
            [replace(module.span(node), _builtin(module, node)) for node in uses],
            map(module.location, _divisions(module)),
        )
    for statement in module.index.imports:
        for name in _MODULES.keys() & _imported(statement):
            if not _is_guarded(module, statement):
                message = f"`{name}` exists only in Python 2; use `{_MODULES[name]}` throughout this file"
                finding = PYTHON2.finding(Level.BLOCKED, module.location(statement), message, topic=name)
                yield Plan(PYTHON2.name, findings=[finding])


def _plan(place: Location, edits: list[Splice], divisions: Iterable[Location]) -> Plan:
    message = (
        "converted from Python 2, which mixed bytes with text and imported neighbours in a package by their "
        "bare names; check division, the modes of open(), pickles and imports"
    )
    findings = [PYTHON2.finding(Level.REVIEW, place, message, topic="bytes and text")]
    message = "Python 2 rounded this down if both sides were integers; if they are, write `//`"
    one_a_line = {division.line: division for division in divisions}.values()
    findings += [PYTHON2.finding(Level.REVIEW, at, message, topic="division") for at in one_a_line]
    skipped = PYTHON2.finding(Level.BLOCKED, place, "this is Python 2 and was left as it is; convert it")
    return Plan(PYTHON2.name, {place.path: edits}, findings, [skipped])


def _builtin(module: Module, node: ast.Name) -> str:
    name = _BUILTINS[node.id]
    return f"{stand_in('builtins')}.{name}" if module.index.scope_of(node).owner(name) else name


def _is_guarded(module: Module, node: ast.AST) -> bool:
    return any(_may_guard(module, above) for above in ancestors(node))


def _imported(node: ast.Import | ast.ImportFrom) -> list[str | None]:
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module]


def _may_guard(module: Module, node: ast.AST) -> bool:
    if isinstance(node, ast.If | ast.IfExp):
        return bool(re.search(r"version|py_?[23]|python", module.source(node.test), re.IGNORECASE))
    return isinstance(node, ast.Try) and any(
        handler.type is None or re.search("NameError|ImportError|NotFound", module.source(handler.type))
        for handler in node.handlers
    )


def _divisions(module: Module) -> Iterator[ast.AST]:
    for node in () if _TRUE_DIVISION.search(module.text) else ast.walk(module.tree):
        if isinstance(node, ast.BinOp | ast.AugAssign) and isinstance(node.op, ast.Div):
            sides = (node.left, node.right) if isinstance(node, ast.BinOp) else (node.value,)
            if not any(map(_is_float, sides)):
                yield node


def _is_float(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_float(node.left) or _is_float(node.right)
    if isinstance(node, ast.Call):
        return bool(_MAKES_FLOAT.fullmatch(getattr(node.func, "attr", getattr(node.func, "id", ""))))
    return isinstance(node, ast.Constant) and isinstance(node.value, float)


def _line_edits(old: Module, new: Module) -> Iterator[Splice]:
    """Only the lines that differ, so that a suppression comment on another line does not stop the plan."""
    i = j = 0
    for a, b in equal_lines(old.lines, new.lines):  # both end in an empty line
        if a > i or b > j:
            text = new.text[new.line_starts[j] : new.line_starts[b]]
            yield replace(Span(old.line_starts[i], old.line_starts[a]), text)
        i, j = a + 1, b + 1
