"""Add and remove whole statements without disturbing the comments and blank lines around them."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import parent
from tf1migrate.core.splices import Span, Splice, replace
from tf1migrate.source.syntax import block_of, first_line


def before(module: Module, statement: ast.stmt) -> int:
    """Where a line goes to come before a statement, and before the comment that belongs to it."""
    line = top = first_line(statement)
    if _follows_the_header(module, statement):
        return module.span(statement).start
    while top > 1 and re.match(r"\s*#(?!tf1migrate-cell)", module.line(top - 1)):
        top -= 1
    is_licence = statement is module.tree.body[0] and (top == 1 or line - top > 1)
    is_header = is_licence or module.line(top - 1).rstrip().endswith(('"""', "'''"))
    return module.line_starts[(line if is_header else top) - 1]


def _follows_the_header(module: Module, statement: ast.stmt) -> bool:
    """Whether it shares its line with the docstring or an import from `__future__`, which must stay first."""
    body = module.tree.body
    if not statement.col_offset or statement not in body[1:]:
        return False
    neighbours = [other for other in body[: body.index(statement)] if other.end_lineno == statement.lineno]
    has_docstring = body[0] in neighbours and ast.get_docstring(module.tree, clean=False) is not None
    return has_docstring or any(getattr(other, "module", None) == "__future__" for other in neighbours)


def after(module: Module, statement: ast.stmt) -> int:
    """The start of the line after a statement."""
    return min(module.line_starts[statement.end_lineno or statement.lineno], len(module.text))


def comments_in(module: Module, statement: ast.stmt) -> list[str]:
    """For statements that hold no string: imports, aliases and plain calls."""
    return re.findall(r"#.*", module.text[module.span(statement).start : after(module, statement)])


def has_its_lines(module: Module, statement: ast.stmt) -> bool:
    start, end = module.span(statement)
    head = module.text[module.line_starts[statement.lineno - 1] : start]
    return not head.strip() and module.text[end : after(module, statement)].strip()[:1] in ("", "#")


def remove(module: Module, statements: Collection[ast.stmt]) -> list[Splice]:
    """Delete statements that hold no string. Their comments stay, and a block left empty gets `pass`."""
    edits = []
    whole: set[int] = set()
    for statement in statements:
        if span := _with_its_semicolon(module, statement, statements):
            edits.append(replace(span))
            continue
        if not has_its_lines(module, statement) or _is_last_of_emptied(statement, statements):
            edits.append(substitute(module, statement, "pass"))
            continue
        lines = range(statement.lineno, (statement.end_lineno or statement.lineno) + 1)
        if comments := comments_in(module, statement):
            span = Span(module.line_starts[lines[0] - 1], after(module, statement))
            edits.append(replace(span, "".join(f"{module.indent_of(statement)}{c}\n" for c in comments)))
        else:
            whole.update(lines)
    for line in sorted(whole):
        if line - 1 not in whole:
            last = next(n for n in range(line, len(module.line_starts)) if n + 1 not in whole)
            # Of the blank lines on both sides, the longer run stays.
            above, below = _blanks(module, line, -1), _blanks(module, last, 1)
            spare = below if line == 1 else min(above, below)
            end = min(module.line_starts[last + spare], len(module.text))
            edits.append(replace(Span(module.line_starts[line - 1], end)))
    return edits


def substitute(module: Module, statement: ast.stmt, code: str) -> Splice:
    """Put code, of one or more lines, in place of a statement that holds no string."""
    span = module.span(statement)
    inner = re.findall(r"#.*", module.text[span.start : span.end])
    separator = f"\n{module.indent_of(statement)}" if has_its_lines(module, statement) else "; "
    return replace(span, separator.join([*inner, *code.split("\n")]))


def _with_its_semicolon(module: Module, statement: ast.stmt, removed: Collection[ast.stmt]) -> Span | None:
    """What to delete, if it shares its one line with a statement that stays."""
    if has_its_lines(module, statement) or statement.end_lineno != statement.lineno:
        return None
    line = [other for other in block_of(statement) if statement.lineno in (other.lineno, other.end_lineno)]
    position, own = line.index(statement), module.span(statement)
    if any(other not in removed for other in line[position:]):
        return Span(own.start, module.span(line[position + 1]).start)
    if any(other not in removed for other in line) and not _follows_the_header(module, statement):
        return Span(module.span(line[position - 1]).end, own.end)
    return None


def _blanks(module: Module, line: int, step: int) -> int:
    count = 0
    while 0 < (line := line + step) < len(module.line_starts) - 1 and not module.line(line).strip():
        count += 1
    return count


def _is_last_of_emptied(statement: ast.stmt, removed: Collection[ast.stmt]) -> bool:
    if isinstance(parent(statement), ast.Module):
        return False
    block = block_of(statement)
    return block[-1] is statement and all(other in removed for other in block)
