"""What a rule asks for: edits keyed by syntax node, and the plans that group them.

New code is a template: Python source, indented by four spaces and quoted with `"`. `hole`, `block` and
`moved` give names that stand for old code of the same file, with the edits inside it. `cst/` fills them in,
and sees to brackets, indentation, quotes, long lines and comments.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tf1migrate.core.findings import Finding
from tf1migrate.core.imports import support_modules_in
from tf1migrate.core.splices import Splice

if TYPE_CHECKING:
    from tf1migrate.analysis.project import Project

HOLE = re.compile(r"_tf1hole_(copy|move|original)_([A-Za-z]+)_(\d+)_(\d+)_(\d+)_(\d+)_")
COMMENTS = re.compile(r"# _tf1hole_(comments)_([A-Za-z]+)_(\d+)_(\d+)_(\d+)_(\d+)_ (\d+)")
_COPY = re.compile(r"_tf1copy_\d+_\.code")


class Address(NamedTuple):
    """Names a node of one version of a file, and can be sent to another process."""

    kind: str
    start: tuple[int, int]
    end: tuple[int, int]

    @property
    def is_statement(self) -> bool:
        return issubclass(getattr(ast, self.kind), ast.stmt)

    def holds(self, other: Address) -> bool:
        return self.start <= other.start and other.end <= self.end


def address(node: ast.AST) -> Address:
    at: Any = node.context_expr if isinstance(node, ast.withitem) else node
    return Address(type(node).__name__, (at.lineno, at.col_offset), (at.end_lineno, at.end_col_offset))


def hole(node: ast.expr) -> str:
    """Stands for an expression. It gets brackets where it needs them."""
    return _hole("copy", node)


def original(node: ast.expr) -> str:
    """As `hole`, but without a `Replace` of the node itself: it goes here, and other code takes its place."""
    return _hole("original", node)


def block(statements: Iterable[ast.stmt]) -> str:
    """Stands for statements, on a line of its own. They are inside, or are, what the edit replaces."""
    return "; ".join(_hole("copy", statement) for statement in statements) or "pass"


def moved(statements: Iterable[ast.stmt]) -> str:
    """As `block`, for statements from anywhere in the file. They leave their place, with their comments."""
    return "; ".join(_hole("move", statement) for statement in statements) or "pass"


def comments_of(statement: ast.stmt, count: int) -> str:
    """A line of a template. The next `count` statements get the comments of the old one, which loses them."""
    return f"# {_hole('comments', statement)} {count}"


def copy_name(number: int) -> str:
    """Stands for the `Copy` that an edit's `copies` has under this name: a statement, or an expression."""
    return f"_tf1copy_{number}_.code"


def copies_in(code: str) -> list[str]:
    return _COPY.findall(code)


class Copy(NamedTuple):
    """Old code from anywhere in the file, with edits of its own and with none of the others."""

    at: Address
    edits: tuple[Edit, ...] = ()


def _hole(how: str, node: ast.AST) -> str:
    kind, start, end = address(node)
    return "_".join(map(str, ("_tf1hole", how, kind, *start, *end, "")))


def hole_address(found: re.Match[str]) -> Address:
    return Address(found[2], (int(found[3]), int(found[4])), (int(found[5]), int(found[6])))


@dataclass(unsafe_hash=True, init=False)
class Edit:
    """An item is an argument, an element of a tuple, list or set, a parameter, an imported name or what a
    `with` enters."""

    at: Address
    code: str

    def __init__(self, node: ast.AST, code: str) -> None:
        self.at, self.code = address(node), code

    @cached_property
    def copies(self) -> dict[str, Copy]:
        return {}

    def with_inner_edits(self) -> list[Edit]:
        inner = (edit for copy in self.copies.values() for edit in copy.edits)
        return [self, *(deeper for edit in inner for deeper in edit.with_inner_edits())]

    @property
    def holes(self) -> list[Address]:
        return [hole_address(found) for found in HOLE.finditer(self.code)]


class Replace(Edit):
    """An expression by an expression, or a statement by statements. At one node, the first is outer."""


class Insert(Edit):
    """Statements before a statement and its comments, or items before an item."""


class InsertAfter(Edit):
    """The same, after it."""


class Annotate(Edit):
    """A comment between a statement and the comments that it has."""


class Append(Edit):
    """Items at the end of a call, a tuple, a list, a set, an import, a `with` or a function's parameters.

    For an `if` that has no `else`, the statements of one.
    """


class Rename(Edit):
    """Of an attribute, a keyword, a parameter or a definition. `"axis="` names a positional argument."""


class InsertMethod(Edit):
    """At the attribute of `x.batch(n)`, `"map(f)"` gives `x.map(f).batch(n)`."""


class AsTuple(Edit):
    """A list gets the brackets of a tuple, and keeps its layout."""

    def __init__(self, node: ast.List) -> None:
        super().__init__(node, "")


class Remove(Edit):
    """A statement or an item. Its comments stay, and a block that is left empty gets `pass`."""

    def __init__(self, node: ast.AST) -> None:
        super().__init__(node, "")


class Unwrap(Edit):
    """A compound statement, such as a `with`, gives way to its first block."""

    def __init__(self, node: ast.stmt) -> None:
        super().__init__(node, "")


class Remark(Edit):
    """Words at the end of the comment on a line."""

    def __init__(self, line: int, words: str) -> None:
        self.at, self.code = Address("Module", (line, 0), (line, 0)), words


def drops(outer: Edit, inner: Edit) -> bool:
    """Whether `inner` is in code that `outer` leaves out, so that the two cannot both be made."""
    if not isinstance(outer, Replace | Remove) or not outer.at.holds(inner.at):
        return False
    is_outside = isinstance(inner, Insert | InsertAfter) or isinstance(inner, Rename) and "=" in inner.code
    is_beside = outer.at == inner.at and is_outside
    return not is_beside and not any(kept.holds(inner.at) for kept in outer.holes)


@dataclass
class Plan:
    """Edits that are applied together or not at all. Splices are for text that is not Python 3."""

    rule: str
    edits: Mapping[Path, Sequence[Edit | Splice]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)  # reported if it is applied
    if_skipped: list[Finding] = field(default_factory=list)  # reported if it is not
    prepares: bool = False  # it only makes way: the stage runs again on its result
    # Is shown the project with the plan applied. A finding takes the place of the plan.
    objection: Callable[[Project], Finding | None] | None = None
    withdraws: Collection[tuple[str, Path]] = ()  # the rule and the file of leftovers that it does away with

    @property
    def support_modules(self) -> list[str]:
        edits = (edit for edits in self.edits.values() for edit in edits)
        parts = (part for e in edits for part in (e.with_inner_edits() if isinstance(e, Edit) else [e]))
        return sorted({name for part in parts for name in support_modules_in(part.code)})
