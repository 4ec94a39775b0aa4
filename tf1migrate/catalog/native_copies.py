"""The copy of a graph-mode support module that keeps its variables in the store.

These modules need `tf.compat.v1` only for scopes, variables and cells. So one source serves both modes, and
`native_NAME` is NAME with the store's modules in those places.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

PREFIX = "native_"
ORIGINALS = (
    *("crf", "cudnn_rnn", "legacy_seq2seq", "legacy_seq2seq_models"),
    *("rnn", "rnn_base", "rnn_block", "rnn_cells", "rnn_lstms", "rnn_wrappers"),
    *("seq2seq", "seq2seq_attention", "seq2seq_helpers", "seq2seq_monotonic"),
    *("seq2seq_search", "seq2seq_wrapper"),
)
_SUCCESSORS = {
    "tf.compat.v1": "variables",
    "tf.compat.v1.layers": "layer_objects",
    "tf.compat.v1.nn": "recurrent",
    "tf.compat.v1.nn.rnn_cell": "rnn_cell",
}


def native_copy(source: str) -> str:
    tree, lines = ast.parse(source), source.splitlines(keepends=True)
    namespaces = list(_namespaces(tree))
    for node in sorted(namespaces, key=lambda node: -node.col_offset):
        line = lines[node.lineno - 1].encode()
        successor = _SUCCESSORS[ast.unparse(node)].encode()
        lines[node.lineno - 1] = (line[: node.col_offset] + successor + line[node.end_col_offset :]).decode()

    imports = [s for s in tree.body if isinstance(s, ast.Import | ast.ImportFrom)]
    last = imports[-1]
    siblings = {alias.name for alias in last.names} if getattr(last, "level", 0) else set()
    plain = sorted(siblings.difference(ORIGINALS) | {_SUCCESSORS[ast.unparse(node)] for node in namespaces})
    written = [f"from . import {', '.join(plain)}\n"] if plain else []
    written += [f"from . import {PREFIX}{name} as {name}\n" for name in ORIGINALS if name in siblings]
    lines[last.lineno - 1] = "".join(written if siblings else [lines[last.lineno - 1], "\n", *written])
    return "".join(lines)


def _namespaces(node: ast.AST) -> Iterator[ast.Attribute]:
    if isinstance(node, ast.Attribute) and ast.unparse(node) in _SUCCESSORS:
        yield node
    else:
        for child in ast.iter_child_nodes(node):
            yield from _namespaces(child)
