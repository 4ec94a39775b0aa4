"""Leave a searchable comment above each leftover."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from tf1migrate.analysis.module import Module
from tf1migrate.core.edits import Annotate
from tf1migrate.core.findings import Finding
from tf1migrate.engine.editing import Edited, edited
from tf1migrate.source.document import CELL_MARK
from tf1migrate.source.syntax import ancestors, first_line, is_elif

_TAG = "# TODO(tf1migrate): "


def with_todos(module: Module, findings: Iterable[Finding]) -> Edited | Exception:
    statements, edits = _statements_by_line(module), []
    for finding in (finding for finding in findings if finding.level.is_leftover):
        statement = statements.get(finding.location.line)
        if statement and not _has_note(module, statement, finding.rule):
            edits.append(Annotate(statement, _note(finding)))
    return edited(module, edits, is_python=True)


def _statements_by_line(module: Module) -> dict[int, ast.stmt]:
    """A comment, a blank line or a clause such as `elif` belongs to the statement after it."""
    found: dict[int, ast.stmt] = {}
    for node in (node for node in module.nodes if isinstance(node, ast.stmt) and not is_elif(node)):
        block = getattr(node.cases[0] if isinstance(node, ast.Match) else node, "body", None)
        last = max(node.lineno, first_line(block[0]) - 1 if block else node.end_lineno or 0)
        around = (s for s in (node, *ancestors(node)) if isinstance(s, ast.stmt) and not is_elif(s))
        owner = found.get(node.lineno) or next((s for s in around if _starts_line(module, s)), node)
        found |= dict.fromkeys(range(len(found) + 1, last + 1), owner)
    return found


def _starts_line(module: Module, statement: ast.stmt) -> bool:
    return not module.line(statement.lineno).encode()[: statement.col_offset].strip()


def _note(finding: Finding) -> str:
    """Messages hold places and quote code, so the comment points to the rule instead."""
    topic = " ".join(finding.topic.encode("ascii", "replace").decode().split())
    topic = topic and f" ({topic.replace('coding', 'Coding')})"  # never an encoding declaration
    return f"{_TAG}{finding.level.label}{topic}; see `tf1migrate explain {finding.rule}`"


def _has_note(module: Module, statement: ast.stmt, rule: str) -> bool:
    number = first_line(statement)
    while (line := module.line(number := number - 1).strip()).startswith("#") and CELL_MARK not in line:
        if line.startswith(_TAG) and line.endswith(f" {rule}`"):
            return True
    return False
