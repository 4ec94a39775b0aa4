"""The largest input that is read. Each limit is several times what real projects hold."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

MAX_SOURCE_BYTES = 1_000_000  # of a file, or of a notebook's code
MAX_NOTEBOOK_BYTES = 100_000_000
MAX_DEPTH = 500  # each `elif`, and each link in a chain of operators or calls, is a level


def deepest_line(tree: ast.Module, line_starts: Sequence[int]) -> int | None:
    """A line that is nested past the limit, if there is one."""
    pending: list[tuple[Any, int, int]] = [(statement, 1, 1) for statement in tree.body]
    while pending:
        node, depth, line = pending.pop()
        if node._attributes and not getattr(node, "decorator_list", None):
            line = node.lineno
            if depth + line_starts[node.end_lineno] - line_starts[line - 1] <= MAX_DEPTH:
                continue  # a level takes at least a character
        if depth > MAX_DEPTH:
            return line
        pending += [(child, depth + 1, line) for child in ast.iter_child_nodes(node)]
    return None
