"""The plan that converts a file that only Python 2 can parse."""

from __future__ import annotations

from collections.abc import Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.codemods.file_rules import PYTHON2
from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Level, Location
from tf1migrate.core.splices import Span, Splice, replace
from tf1migrate.source.lines import equal_lines
from tf1migrate.source.python2 import converted


def conversion(module: Module, first_error: Location) -> Plan | None:
    text = converted(module.text)
    if text is None:
        return None
    edits = list(_line_edits(module, Module(module.path, text)))
    done = PYTHON2.finding(Level.MIGRATED, first_error, "converted from the syntax of Python 2")
    skipped = PYTHON2.finding(
        Level.BLOCKED, first_error, "this is Python 2 and was left as it is; convert it"
    )
    return Plan(PYTHON2.name, {module.path: edits}, [done], [skipped])


def _line_edits(old: Module, new: Module) -> Iterator[Splice]:
    """Only the lines that differ, so that a suppression comment on another line does not stop the plan."""
    i = j = 0
    for a, b in equal_lines(old.lines, new.lines):  # both end in an empty line
        if a > i or b > j:
            text = new.text[new.line_starts[j] : new.line_starts[b]]
            yield replace(Span(old.line_starts[i], old.line_starts[a]), text)
        i, j = a + 1, b + 1
