"""Write new code as a plain string in which marks stand for pieces of the old code.

The pieces are copied with the edits inside them. The comments and line breaks between them carry over.
"""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import ancestors
from tf1migrate.codemods.operands import is_atom
from tf1migrate.core.imports import PREFIX, TF
from tf1migrate.core.splices import Part, Span, Splice

_LINE_LENGTH = 100
_MUCH_LONGER = 30
_NAME = re.compile(r"[\w.]+")
_MARK = re.compile("\0(\\d+):(\\d+)\0")
_STRING_OR_COMMENT = re.compile(
    r'"""(?:\\.|[^\\])*?"""|\'\'\'(?:\\.|[^\\])*?\'\'\'|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])*\'|(#[^\n]*)',
    re.DOTALL,
)
_STAND_IN = re.compile(rf"{PREFIX}(?:\w+__)?(\w+)")


def mark(span: Span) -> str:
    return f"\0{span.start}:{span.end}\0"


def copy(module: Module, node: ast.expr) -> str:
    """A node's code, to stand as an argument or an item."""
    text = mark(module.span(node))
    return f"({text})" if isinstance(node, ast.NamedExpr | ast.Yield | ast.YieldFrom) else text


def operand(module: Module, node: ast.expr) -> str:
    """A node's code, to stand beside an operator or before a dot."""
    text = mark(module.span(node))
    is_primary = is_atom(node) or isinstance(node, ast.Tuple)
    return text if is_primary and node.lineno == node.end_lineno else f"({text})"


def splice(module: Module, node: ast.AST, code: str, span: Span | None = None) -> Splice | None:
    """Put code in place of a node, or of a span of it. None where an f-string rules that out.

    Strings in the code are written with double quotes, and take on the file's own.
    """
    span = span or module.span(node)
    if _NAME.fullmatch(code) and _NAME.fullmatch(module.text, *span):
        return Splice(span, (code,))  # the commonest case has nothing to lay out
    pieces = _MARK.split(code)
    texts = [text.replace('"', module.quote) for text in pieces[::3]]
    copies = [Span(int(start), int(end)) for start, end in zip(pieces[1::3], pieces[2::3], strict=True)]
    in_f_string = any(isinstance(above, ast.JoinedStr) for above in ancestors(node))
    if in_f_string and re.search(r'["{]|lambda', code):
        return None
    parts = _Layout(module, node, span, copies).parts(texts)
    is_one_line = module.line_of(span.start) == module.line_of(span.end)
    return Splice(span, _wrapped(module, span, parts) if is_one_line and not in_f_string else parts)


def plain(module: Module, edit: Splice) -> str:
    """An edit's new text, with no other edit applied."""
    return "".join(p if isinstance(p, str) else module.text[p.start : p.end] for p in edit.parts)


def _wrapped(module: Module, span: Span, parts: tuple[Part, ...]) -> tuple[Part, ...]:
    """Break a line that the new code would make much too long."""
    line = module.line(module.line_of(span.start))
    pieces = [
        p for part in parts for p in (re.split(r"(, |[()])", part) if isinstance(part, str) else [part])
    ]
    growth = _length(pieces) - (span.end - span.start)
    if growth < _MUCH_LONGER or len(line) + growth <= _LINE_LENGTH:
        return parts
    return tuple(_hanging(pieces, line[: len(line) - len(line.lstrip())]))


def _hanging(pieces: list[Part], outer_indent: str) -> list[Part]:
    """The arguments of the first call in the pieces, moved to lines of their own."""
    if "(" not in pieces:
        return pieces
    opening = pieces.index("(") + 1
    arguments: list[list[Part]] = [[]]
    depth = 1
    for piece in pieces[opening:]:
        arguments[-1].append(piece)
        depth += (piece == "(") - (piece == ")")
        if piece == ", " and depth == 1:
            arguments.append([])
    indent = outer_indent + ("\t" if outer_indent.startswith("\t") else "    ")
    written, column = pieces[:opening], _LINE_LENGTH
    for argument in arguments:
        length = _length(argument)
        if column + length > _LINE_LENGTH:
            written[-1] = f"{str(written[-1]).rstrip()}\n{indent}"
            column = len(indent)
        column += length
        written += _hanging(argument, indent) if column > _LINE_LENGTH else argument
    return written


def _length(pieces: list[Part]) -> int:
    return sum(len(_width(piece)) if isinstance(piece, str) else piece.end - piece.start for piece in pieces)


def _comments(gap: str) -> list[tuple[str, bool]]:
    """Each comment, and whether it had a line to itself."""
    return [
        (found[1], bool(re.search(r"\n[ \t]*\Z", gap[: found.start()])))
        for found in _STRING_OR_COMMENT.finditer(gap)
        if found[1]
    ]


def _width(text: str) -> str:
    """New code at about the length that it will have once the stand-ins are resolved."""
    return _STAND_IN.sub(r"\1", text.replace(TF, "tf"))


class _Layout:
    def __init__(self, module: Module, node: ast.AST, span: Span, copies: list[Span]) -> None:
        self.text = module.text
        self.copies = copies
        self.indent = module.indent_of(node) + module.indent_unit
        self.column = span.start - module.line_starts[module.line_of(span.start) - 1]
        self.old_bracket = self.column + self.text[span.start : span.end].find("(") + 1
        self.brackets: list[int] = []  # the column after each bracket that is open
        self.written: list[Part] = []
        self.gaps: dict[Span, str] = {}  # the old text that stood before each copy
        position = span.start
        for piece in sorted(set(copies)):
            if position <= piece.start and piece.end <= span.end:
                self.gaps[piece] = self.text[position : piece.start]
                position = piece.end
        self.tail = self.text[position : span.end]

    def parts(self, texts: list[str]) -> tuple[Part, ...]:
        unplaced = ""
        for text, piece in zip(texts, self.copies, strict=False):
            gap = self.gaps.pop(piece, "")
            at = text.rfind(", ") + 1
            if not at and (not self.written or _comments(gap)):
                at = max(text.rfind("("), text.rfind("[")) + 1
            self._write(text[:at])
            if "\n" in gap and at and self.brackets:
                self._break(gap, self._indent_after(gap))
                self._write(text[at:].lstrip(" "))
            else:
                unplaced += gap + "\n" * ("\n" in gap)
                self._write(text[at:])
            self.written.append(piece)
            _, newline, last_line = self.text[piece.start : piece.end].rpartition("\n")
            self.column = len(last_line) + (0 if newline else self.column)
        self._close(texts[-1], unplaced)
        return tuple(part for part in self.written if part != "")

    def _close(self, text: str, unplaced: str) -> None:
        own_line = re.search(r"\n([ \t]*)\)\Z", self.tail)
        is_broken = any(isinstance(part, str) and "\n" in part for part in self.written)
        if not _comments(unplaced + self.tail) and not (own_line and is_broken and text.endswith(")")):
            self._write(text)
            return
        if not text.endswith(")"):
            self.written.insert(0, "(")
            text += ")"
        self._write(text[:-1])
        self._break(unplaced + self.tail, own_line[1] if own_line else self.indent)
        self._write(")")

    def _indent_after(self, gap: str) -> str:
        last_line = gap.rpartition("\n")[2]
        indent = last_line[: len(last_line) - len(last_line.lstrip())]
        return " " * self.brackets[-1] if indent == " " * self.old_bracket else indent

    def _break(self, gap: str, indent: str) -> None:
        for number, (comment, alone) in enumerate(_comments(gap)):
            self.written.append(f"\n{indent}{comment}" if alone or number else f"  {comment}")
        self.written.append(f"\n{indent}")
        self.column = len(indent)

    def _write(self, text: str) -> None:
        self.written.append(text)
        for character in _width(text):
            self.column += 1
            if character in "([{":
                self.brackets.append(self.column)
            elif character in ")]}" and self.brackets:
                self.brackets.pop()
