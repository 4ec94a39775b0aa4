"""The plan that converts a Python 2 file, and findings for what its syntax cannot settle."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import ancestors
from tf1migrate.codemods.file_rules import PYTHON2
from tf1migrate.core.edits import Edit, Plan, Span, replace
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.engine.places import PlaceMap
from tf1migrate.source.lines import equal_lines
from tf1migrate.source.python2 import converted

_SUCCESSORS = {
    **{"xrange": "range", "raw_input": "input", "unichr": "chr", "basestring": "str"},
    **{"cPickle": "pickle", "cStringIO": "io", "urllib2": "urllib.request"},
}
_TRUE_DIVISION = re.compile(r"^from\s+__future__\s+import[\w\s,(\\]*\bdivision\b", re.MULTILINE)
_MAKES_FLOAT = re.compile(r"float\d*|sqrt|exp|log|mean|std|time|reduce_mean")


def conversion(module: Module, first_error: Location) -> Plan | None:
    text = converted(module.text)
    if text is None:
        return None
    new = Module(module.path, text)
    back = PlaceMap(text, module.text)
    message = (
        "converted from Python 2, which mixed bytes with text and imported neighbours in a package by their "
        "bare names; check division, the modes of open(), pickles and imports"
    )
    findings = [PYTHON2.finding(Level.REVIEW, first_error, message, topic="bytes and text")]
    message = "Python 2 rounded this down if both sides were integers; if they are, write `//`"
    lines = {place.line: place for place in map(back, map(new.location, _divisions(new)))}
    findings += [PYTHON2.finding(Level.REVIEW, place, message, topic="division") for place in lines.values()]
    skipped = PYTHON2.finding(Level.BLOCKED, first_error, "this is Python 2, so it was not migrated; convert it")
    return Plan(PYTHON2.name, {module.path: list(_line_edits(module, new))}, findings, [skipped])


def python2_names(module: Module) -> list[Finding]:
    """Python 2 that Python 3 parses, and then fails on. A use under `if` or `try` may be guarded."""
    names = [name for name in _SUCCESSORS if name in module.text]
    if not names or "*" in module.index.top.bindings:
        return []
    findings = []
    for name in names:
        uses: list[ast.AST] = [n for n, scope in module.index.reads.get(name, ()) if not scope.owner(name)]
        uses += [n for n in module.index.imports if name in _imported(n)]
        uses = [n for n in uses if not any(_may_guard(module, above) for above in ancestors(n))]
        if uses:
            message = f"`{name}` exists only in Python 2; use `{_SUCCESSORS[name]}` throughout this file"
            findings.append(PYTHON2.finding(Level.BLOCKED, module.location(uses[0]), message, topic=name))
    return findings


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


def _line_edits(old: Module, new: Module) -> Iterator[Edit]:
    """Only the lines that differ, so that a suppression comment on another line does not stop the plan."""
    i = j = 0
    for a, b in equal_lines(old.lines, new.lines):  # both end in an empty line
        if a > i or b > j:
            text = new.text[new.line_starts[j] : new.line_starts[b]]
            yield replace(Span(old.line_starts[i], old.line_starts[a]), text)
        i, j = a + 1, b + 1
