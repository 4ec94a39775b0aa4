"""What a rule sees of one use of a symbol, and how it asks to be called."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from tf1migrate.analysis.modes import entry_points_of, runs_in_graph_mode
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import Names, names_of
from tf1migrate.core.edits import Plan
from tf1migrate.core.options import Options


@dataclass
class File:
    module: Module
    names: Names
    options: Options
    is_tf1: bool  # a bare `tf.where` here has its TF1 meaning
    graph_mode: bool  # graph mode may reach this file, so new code must work without eager execution

    def of(self, module: Module) -> File:
        """Another module of the project, to read its names."""
        return replace(self, module=module, names=names_of(self.names.project, module))

    @cached_property
    def stays_in_graph_mode(self) -> bool:
        """Whether every program that loads this file needs tf.compat.v1 anyway."""
        project = self.names.project
        entries = entry_points_of(project, self.module) if self.graph_mode else []
        return self.graph_mode and all(runs_in_graph_mode(project, entry) for entry in entries)


@dataclass
class Use:
    file: File
    symbol: str  # the TF1 name as written, without "tensorflow." or "compat.v1."
    node: ast.expr  # the dotted name, up to and including the symbol
    call: ast.Call | None
    arguments: dict[str, ast.expr] | None  # by TF1 parameter; None if not called, or `*`/`**` hide them


Handler = Callable[[Use], Plan | None]
FileRule = Callable[[File], list[Plan]]
HANDLERS: dict[str, Handler] = {}
FILE_RULES: list[FileRule] = []


def rewrites(*symbols: str) -> Callable[[Handler], Handler]:
    """Handle these symbols and their aliases; "gfile.*" takes a whole namespace.

    A handler that returns None leaves the use to the catalogue: a plain rename where that is
    exact, or else the compat form.
    """

    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(symbols, handler))
        return handler

    return register


def scans_file(rule: FileRule) -> FileRule:
    """For what no TensorFlow name leads to: methods such as `.output_shapes`, and NumPy calls."""
    FILE_RULES.append(rule)
    return rule
