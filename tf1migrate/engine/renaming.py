"""Put one dotted name in the place of another without parsing: three edits in four do no more than that."""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from keyword import iskeyword
from typing import Any, NamedTuple

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.nodes import Nodes, unlink
from tf1migrate.analysis.scopes import ATTRIBUTE
from tf1migrate.core.edits import Edit, Part, Span

_DOTTED_NAME = re.compile(r"[^\W\d]\w*(?:\.[^\W\d]\w*)*", re.ASCII)
_LOAD = ast.Load()


class _Rename(NamedTuple):
    span: Span
    name: str
    node: Any  # the whole of the old name


def renamed(old: Module, edits: Sequence[Edit]) -> tuple[Module, list[Span]]:
    """The module with only its renames made, and the lines of it that the other edits touch.

    It takes over the old tree. It compiles if the old one did.
    """
    renames, lines = _sorted_out(old, edits)
    pieces, done = [], 0
    for (start, end), name, _ in renames:
        pieces += [old.text[done:start], name]
        done = end
    module = Module(old.path, "".join([*pieces, old.text[done:]])) if renames else old
    if renames:
        module.nodes = vars(old).pop("nodes")
        _change_tree(module.nodes, renames)
    return module, [
        Span(module.line_starts[first - 1], module.line_starts[last] - 1) for first, last in lines
    ]


def _sorted_out(old: Module, edits: Sequence[Edit]) -> tuple[list[_Rename], list[tuple[int, int]]]:
    """The renames, in order; and the first and last line of each other edit."""
    declared = {name for scope in old.index.scopes.values() for name in scope.declared_outside}

    roots: dict[str, dict[int, ast.Name]] = {}  # by name and offset
    renames, lines = [], []
    for span, parts in edits:
        words, new_words = (
            _words(old.text[span.start : span.end]),
            _words(parts[0] if len(parts) == 1 else ""),
        )
        # A name and an attribute are different nodes, and a read may not come before its `global`.
        if words and new_words and (len(words) > 1) == (len(new_words) > 1) and new_words[0] not in declared:
            if words[0] not in roots:
                reads = old.index.reads.get(words[0], ())
                roots[words[0]] = {old.offset(read.lineno, read.col_offset): read for read, _ in reads}
            if node := _read_at(roots[words[0]].get(span.start), words):
                renames.append(_Rename(span, str(parts[0]), node))
                continue
        lines.append((old.line_of(span.start), old.line_of(span.end)))
    return sorted(renames, key=lambda rename: rename.span), lines


@lru_cache(maxsize=1024)
def _words(code: Part) -> list[str]:
    words = code.split(".") if isinstance(code, str) and _DOTTED_NAME.fullmatch(code) else []
    return [] if any(map(iskeyword, words)) else words


def _read_at(root: Any, words: list[str]) -> Any:
    """The node of a dotted name, if it is plainly read."""
    if (node := root) is None:
        return None
    for word in words[1:]:
        if type(node := node.parent) is not ATTRIBUTE or node.attr != word:
            return None
    above = node.parent
    while not isinstance(above, ast.stmt):
        if isinstance(above, ast.JoinedStr | ast.pattern):
            return None
        above = above.parent
    return node if isinstance(node.ctx, ast.Load) else None


def _change_tree(nodes: Nodes, renames: list[_Rename]) -> None:
    ends: dict[int, list[int]] = defaultdict(list)  # by line: the column at which each old name ends
    growth: dict[int, list[int]] = defaultdict(lambda: [0])  # and how far all after it moves
    for (start, end), name, node in renames:
        ends[node.lineno].append(node.end_col_offset)
        growth[node.lineno].append(growth[node.lineno][-1] + len(name) - (end - start))
    names, places = {node: name for _, name, node in renames}, []
    for at, node in enumerate(nodes):
        if node._attributes:
            if (line := node.lineno) in ends:
                node.col_offset += growth[line][bisect_right(ends[line], node.col_offset)]
                if node in names:
                    places.append(at)
            if (line := node.end_lineno) in ends:
                node.end_col_offset += growth[line][bisect_right(ends[line], node.end_col_offset)]
    for at in reversed(places):
        _respell(nodes, at, names[nodes[at]].split("."))


def _respell(nodes: Nodes, at: int, words: list[str]) -> None:
    """The outermost node and the root stay, and the attributes between them are made anew."""
    last = at
    while type(nodes[last]) is ATTRIBUTE:
        last += 1
    whole, inner = nodes[at], nodes[last]
    inner.id, inner.end_col_offset = words[0], whole.col_offset + len(words[0])
    between: Nodes = []
    for number, word in enumerate(words[1:], 2):
        node = whole if number == len(words) else ATTRIBUTE()
        node.value, node.attr, node.ctx, inner.parent = inner, word, _LOAD, node
        node.lineno = node.end_lineno = inner.lineno
        node.col_offset, node.end_col_offset = inner.col_offset, inner.end_col_offset + 1 + len(word)
        between.insert(0, inner := node)
    unlink(nodes[at + 1 : last])
    nodes[at:last] = between
