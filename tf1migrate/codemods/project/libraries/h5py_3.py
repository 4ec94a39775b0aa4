"""What h5py 3 has changed.

https://docs.h5py.org/en/stable/whatsnew/3.0.html
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import Origins, given, is_spread, last_word
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.project.libraries.others import LIBRARIES
from tf1migrate.codemods.project.moved_names import change, has_fallback
from tf1migrate.core.edits import Append, Plan, Replace, hole

_WRITERS = ("create_dataset", "create_group", "require_dataset", "require_group")


def changes(origins: Origins, module: Module, files: list[ast.Call]) -> Iterator[Plan]:
    """`files` are the module's calls of `h5py.File`."""
    modeless = [call for call in files if not given(call, 1, "mode") and not is_spread(call)]
    written = {node for file in _written(module) for node, _ in origins.of(file)} if modeless else set()
    for call in filter(written.__contains__, modeless):
        message = "h5py now opens a file for reading only, unless told"
        yield change(LIBRARIES, module, call, message, Append(call, 'mode="a"'))
    for value in module.index.attributes.get("value", ()):
        is_read = isinstance(value.ctx, ast.Load) and not has_fallback(value) and not origins.name(value)
        if is_read and origins.comes_from(value.value, "h5py"):
            edit = Replace(value, f"{hole(value.value)}[()]")
            yield change(LIBRARIES, module, value, "a dataset no longer has `value`", edit)


def _written(module: Module) -> Iterator[ast.expr]:
    """What would have to be open for writing, if it were an HDF5 file."""
    for node in module.nodes_of(ast.Subscript, ast.Attribute):
        if isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
            yield node.value
        elif isinstance(node, ast.Attribute):
            is_stored = isinstance(getattr(parent(node), "ctx", None), ast.Store)
            if node.attr in _WRITERS or last_word(node) == "attrs" and is_stored:
                yield node.value
