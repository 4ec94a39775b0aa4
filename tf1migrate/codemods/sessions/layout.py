"""Take statements apart into lines and comments, so that they can be moved and indented anew."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.codemods.operands import is_atom
from tf1migrate.core.imports import PREFIX
from tf1migrate.source.document import CELL_MARK

Lines = list[str]  # relative to the indentation of the block that they will stand in
WIDTH = 100
CONDITIONAL = (ast.Lambda, ast.IfExp, ast.BoolOp, ast.ListComp, ast.GeneratorExp, ast.DictComp, ast.SetComp)
_STRING_BREAK = "\ue000"  # a line break inside a string, which must not be indented
_PINNED = "\ue001"  # starts a line that keeps its own indentation
_TOKENS = re.compile(
    r"""\#.*|'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\"|'(?:\\.|[^\\'\n])*'|"(?:\\.|[^\\"\n])*\"""".replace(
        r"\\.", r"\\[\s\S]"
    )
)


@dataclass
class Clause:
    """`if x:`, `else:` or `except E:`, with the block under it."""

    lead: Lines
    start: int
    end: int  # of the header, with its comment
    body: list[ast.stmt]
    step: str  # how much further the block is indented; empty for the `if` of an `elif`


class Layout:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.text = _TOKENS.sub(lambda token: token[0].replace("\n", _STRING_BREAK), module.text)

    def source(self, node: ast.AST) -> str:
        return self.between(*self.module.span(node), node)

    def between(self, start: int, end: int, within: ast.AST) -> str:
        """Text whose later lines are relative to the statement that holds it."""
        text = self.text[start:end]
        if "\n" not in text:
            return text
        statement = next(n for n in (within, *ancestors(within)) if isinstance(n, ast.stmt | ast.Module))
        first, *rest = text.split("\n")
        return "\n".join([first, *self._relative(rest, statement, last_is_cut=True)])

    def _relative(self, lines: Sequence[str], statement: ast.AST, last_is_cut: bool = False) -> Lines:
        indent = self.module.indent_of(statement) if isinstance(statement, ast.stmt) else ""
        found = []
        for number, line in enumerate(lines, 1):
            has_code = line.strip() or last_is_cut and number == len(lines)
            fits = has_code and line.startswith(indent) and not line.startswith(CELL_MARK)
            found.append(line[len(indent) :] if fits else _PINNED + line if line else "")
        return found

    def start_of(self, statement: ast.stmt) -> int:
        decorators = getattr(statement, "decorator_list", None)
        return (
            self.text.rindex("@", 0, self.module.span(decorators[0]).start)
            if decorators
            else self.module.span(statement).start
        )

    def lead(self, statement: ast.stmt) -> Lines:
        """The comments and blank lines above a statement."""
        return self._lead_at(self.start_of(statement), statement)

    def _lead_at(self, offset: int, statement: ast.stmt) -> Lines:
        end = self.text.rfind("\n", 0, offset)
        if self.text[end + 1 : offset].strip():
            return []
        found = []
        while end >= 0:
            start = self.text.rfind("\n", 0, end)
            line = self.text[start + 1 : end]
            if line.strip() and not line.lstrip().startswith("#"):
                break
            found.append(line)
            end = start
        return self._relative(found[::-1], statement)

    def trail(self, statement: ast.stmt) -> str:
        """The comment after a simple statement, with the space before it."""
        end = self.module.span(statement).end
        rest = self.text[end : self.text.index("\n", end)]
        return rest if re.match(r"[\s;]*(#|$)", rest) else ""

    def whole(self, statement: ast.stmt) -> Lines:
        end = self.module.span(statement).end
        return (self.between(self.start_of(statement), end, statement) + self.trail(statement)).split("\n")

    def clauses(self, statement: ast.stmt) -> list[Clause]:
        found: list[Clause] = []
        start, indent = self.start_of(statement), self.module.indent_of(statement)
        for body in blocks_of(statement):
            if found:
                after = self.text.index("\n", self.module.span(found[-1].body[-1]).end)
                keyword = re.compile(r"^[ \t\f]*(?=[^\s#])", re.M).search(self.text, after)
                start = keyword.end() if keyword else after
            first = self.start_of(body[0])
            if first == start:
                found.append(Clause([], start, start, body, ""))
                continue
            end = self.text.rfind("\n", 0, first)
            is_inline = bool(self.text[end + 1 : first].strip())
            for _ in self.lead(body[0]):
                end = self.text.rfind("\n", 0, end)
            end = len(self.text[:first].rstrip()) if is_inline else end
            step = self.module.indent_unit if is_inline else self.module.indent_of(body[0])[len(indent) :]
            found.append(Clause(self._lead_at(start, statement) if found else [], start, end, body, step))
        return found

    def tail(self) -> Lines:
        body = self.module.tree.body
        return self.text[self.text.index("\n", self.module.span(body[-1]).end) + 1 :].split("\n")


def blocks_of(statement: ast.AST) -> list[list[ast.stmt]]:
    if not isinstance(statement, ast.stmt | ast.Module):
        return []
    handlers = [handler.body for handler in getattr(statement, "handlers", ())]
    found = [
        getattr(statement, "body", []),
        *handlers,
        getattr(statement, "orelse", []),
        getattr(statement, "finalbody", []),
    ]
    return [block for block in found if block]


def owner_of(statement: ast.stmt) -> ast.AST:
    """The compound statement or module that a statement stands directly in."""
    above = parent(statement)
    found = parent(above) if isinstance(above, ast.ExceptHandler) else above
    assert found is not None
    return found


def own_expressions(statement: ast.stmt) -> Iterator[ast.AST]:
    """Every node of a simple statement, or of the header of a compound one."""
    for child in ast.iter_child_nodes(statement):
        if not isinstance(child, ast.stmt | ast.ExceptHandler):
            yield from ast.walk(child)


def contains(outer: ast.AST, inner: ast.AST) -> bool:
    return outer is inner or outer in ancestors(inner)


def indented(lines: Iterable[str], indent: str) -> Lines:
    return [line if not line or line[0] == _PINNED else indent + line for line in lines]


def is_code(line: str) -> bool:
    return line.lstrip(_PINNED).strip()[:1] not in ("", "#")


def is_blank(line: str) -> bool:
    return not line.lstrip(_PINNED).strip()


def comments_of(text: str) -> list[str]:
    return [token for token in _TOKENS.findall(text) if token.startswith("#")]


def lost_comments(old: str, lines: Lines) -> list[str]:
    """The comments of the old text that the lines lack. Equal comments count one by one."""
    rest, lost = "\n".join(lines), []
    for comment in comments_of(old):
        if comment in rest:
            rest = rest.replace(comment, "", 1)
        else:
            lost.append(comment)
    return lost


def split_lead(lead: Lines) -> tuple[Lines, Lines]:
    """What stays when a statement moves, and the comment right above it, which goes along."""
    cut = len(lead)
    while cut and not is_blank(lead[cut - 1]) and not lead[cut - 1].startswith(_PINNED):
        cut -= 1
    return lead[:cut], lead[cut:]


def joined(first: Lines, second: Lines) -> Lines:
    """Of the blank lines where two parts meet, the longer run stays."""
    before = next((n for n, line in enumerate(reversed(first)) if not is_blank(line)), len(first))
    after = next((n for n, line in enumerate(second) if not is_blank(line)), len(second))
    return first + second[min(before, after) :]


def trimmed(lines: Lines) -> Lines:
    filled = [n for n, line in enumerate(lines) if not is_blank(line)]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def finished(lines: Lines) -> str:
    return "\n".join(lines).replace(_PINNED, "").replace(_STRING_BREAK, "\n")


def width(text: str) -> int:
    return len(re.sub(PREFIX + r"\w+", "tf", text))


def call(function: str, arguments: Sequence[str], unit: str = "    ", room: int = WIDTH - 16) -> str:
    """A call, on several lines if it is too long for one."""
    flat = f"{function}({', '.join(arguments)})"
    if width(flat) <= room or len(arguments) < 2 and "\n" not in flat and width(flat) < room + 20:
        return flat
    rows = [""]
    for argument in arguments:
        if rows[-1] and ("\n" in argument + rows[-1] or width(f"{rows[-1]} {argument}") > room):
            rows.append("")
        rows[-1] += f"{' ' if rows[-1] else ''}{argument},"
    return "\n".join([f"{function}(", *indented("\n".join(rows)[:-1].split("\n"), unit)]) + ")"


def operand(text: str) -> str:
    """Code that can stand before a dot or beside an operator."""
    node = ast.parse(f"({finished([text])}\n)", mode="eval").body
    is_broken_chain = not isinstance(node, ast.Constant) and re.search(r"\n\s*\.", text)
    return text if is_atom(node) and not is_broken_chain else f"({text})"


def names_in(code: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(finished([code]))) if isinstance(node, ast.Name)}


def stored_in(statement: ast.stmt) -> set[str]:
    return {n.id for n in ast.walk(statement) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
