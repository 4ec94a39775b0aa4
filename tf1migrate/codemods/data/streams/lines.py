"""Give statements that share a line one each, so that they can be moved and removed."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import parent
from tf1migrate.core.splices import Span, Splice, replace
from tf1migrate.source.syntax import block_of

_SEMICOLON = re.compile(r"(?:[ \t]|\\\n)*;(?:[ \t]*\\\n)*")


def separated(module: Module, statements: Iterable[ast.stmt]) -> list[Splice]:
    """Edits that break the lines of these statements at each semicolon, and after a header's colon."""
    return sorted({edit for statement in statements for edit in _breaks(module, statement)})


def _breaks(module: Module, statement: ast.stmt) -> list[Splice]:
    block = block_of(statement)
    first = last = block.index(statement)
    while first and _is_continued(module, block[first - 1], block[first]):
        first -= 1
    while last + 1 < len(block) and _is_continued(module, block[last], block[last + 1]):
        last += 1
    spans = [module.span(one) for one in block[first : last + 1]]
    edits, indent = [], module.indent_of(block[first])
    head = module.text[module.line_starts[block[first].lineno - 1] : spans[0].start]
    if head.strip():
        indent = module.indent_of(parent(statement) or statement) + module.indent_unit
        colon = spans[0].start - (len(head) - len(head.rstrip()))
        edits.append(replace(Span(colon, spans[0].start), f"\n{indent}"))
    edits += [replace(Span(a.end, b.start), f"\n{indent}") for a, b in zip(spans, spans[1:], strict=False)]
    if closing := _SEMICOLON.match(module.text, spans[-1].end):
        edits.append(replace(Span(*closing.span())))
    return edits


def _is_continued(module: Module, statement: ast.stmt, following: ast.stmt) -> bool:
    gap = module.text[module.span(statement).end : module.span(following).start]
    return bool(_SEMICOLON.fullmatch(gap.rstrip(" \t")))
