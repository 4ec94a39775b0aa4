"""The largest input that is read. Each limit is several times what real projects hold."""

from __future__ import annotations

import ast
from typing import Any

MAX_SOURCE_BYTES = 1_000_000  # of a file, or of a notebook's code
MAX_NOTEBOOK_BYTES = 100_000_000
MAX_DEPTH = 500  # each `elif`, and each link in a chain of operators or calls, is a level


def deepest_line(tree: ast.Module) -> int | None:
    """A line that is nested past the limit, if there is one."""
    pending: list[tuple[Any, int, int]] = [(statement, 1, 1) for statement in tree.body]
    while pending:
        node, depth, line = pending.pop()
        line = getattr(node, "lineno", line)
        if depth > MAX_DEPTH:
            return line
        pending += [(child, depth + 1, line) for child in ast.iter_child_nodes(node)]
    return None
