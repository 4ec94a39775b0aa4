"""One file's edits by node, and which of them have been made."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tf1migrate.core.edits import (
    COMMENTS,
    HOLE,
    Address,
    Annotate,
    Append,
    Edit,
    Insert,
    InsertAfter,
    Remove,
    Replace,
    Unwrap,
    address,
    hole_address,
)
from tf1migrate.source.syntax import ancestors, children_from_last, first_line

_OF_LINES = (Replace, Remove, Unwrap, Insert, InsertAfter, Annotate)


class Conflict(Exception):
    """An edit is in code that another drops, or does not fit its node."""


class Ledger:
    def __init__(self, root: ast.AST, edits: Sequence[Edit]) -> None:
        self.copies = {name: copy for edit in edits for name, copy in edit.copies.items()}
        commented = [hole_address(found) for edit in edits for found in COMMENTS.finditer(edit.code)]
        wanted = {at for edit in edits for at in (edit.at, *edit.holes)}
        self._nodes = _by_address(root, {*wanted, *commented, *(copy.at for copy in self.copies.values())})
        self.commented = set(map(self.node, commented))  # their comments go where a template says
        self.placed_comments: Counter[str] = Counter()  # those of them that have been written so far
        self._edits: dict[ast.AST, list[Edit]] = defaultdict(list)
        for edit in edits:
            self._edits[self.node(edit.at)].append(edit)
        holes = [hole for edit in edits for hole in HOLE.finditer(edit.code)]
        moves = ((hole, edit) for edit in edits for hole in HOLE.finditer(edit.code) if hole[1] == "move")
        self.destinations = {self.node(hole_address(hole)): self.node(edit.at) for hole, edit in moves}
        self.moved = set(self.destinations)
        self.originals = {self.node(hole_address(hole)) for hole in holes if hole[1] == "original"}
        self.targets = [*self._edits, *self.moved]
        self.on_path = {above for node in self.targets for above in (node, *ancestors(node))}
        self.on_path |= {node.args for node in self.targets if isinstance(node, ast.FunctionDef)}
        # libcst nests each `for` of a comprehension in the one before it.
        self.on_path |= {clause for node in self.on_path for clause in getattr(node, "generators", ())}
        self._unmade = {id(edit): edit for edit in edits}
        self._open: set[int] = set()

    def node(self, at: Address) -> Any:
        if at not in self._nodes:
            raise Conflict(f"there is no {at.kind} on line {at.start[0]}")
        return self._nodes[at]

    def edits_of(self, node: ast.AST, *kinds: type[Edit]) -> list[Edit]:
        """Less those that are being made, so that a hole for their own node gives the old code."""
        edits = self._edits.get(node)
        return [e for e in edits if isinstance(e, kinds) and id(e) not in self._open] if edits else []

    def is_being_edited(self, node: ast.AST) -> bool:
        return any(id(edit) in self._open for edit in self._edits.get(node, ()))

    def changes_lines(self, node: ast.AST) -> bool:
        if isinstance(node, ast.If) and self.edits_of(node, Append):
            return True
        return isinstance(node, ast.stmt) and (node in self.moved or bool(self.edits_of(node, *_OF_LINES)))

    def mark_made(self, edit: Edit) -> None:
        self._unmade.pop(id(edit), None)

    @contextmanager
    def making(self, edit: Edit) -> Iterator[None]:
        """While its holes are filled."""
        self.mark_made(edit)
        self._open.add(id(edit))
        yield
        self._open.remove(id(edit))

    @contextmanager
    def without_replacing(self, node: ast.AST) -> Iterator[None]:
        set_aside = set(map(id, self.edits_of(node, Replace)))
        self._open |= set_aside
        yield
        self._open -= set_aside

    def check_all_made(self) -> None:
        for edit in self._unmade.values():
            raise Conflict(f"an edit of the {edit.at.kind} on line {edit.at.start[0]} was covered by another")


def _by_address(root: ast.AST, wanted: set[Address]) -> dict[Address, Any]:
    """Statements that hold none of them are passed over. Of nodes with one address, the innermost counts."""
    lines, kinds = sorted(at.start[0] for at in wanted), {at.kind for at in wanted}
    found, pending = {}, [root]
    while pending:
        node: Any = pending.pop()
        if isinstance(node, ast.stmt):
            following = bisect_left(lines, first_line(node))
            if following == len(lines) or lines[following] > (node.end_lineno or 0):
                continue
        if type(node).__name__ in kinds and (at := address(node)) in wanted:
            found[at] = node
        pending += children_from_last(node)
    return found
