"""TF1 took the static shape of a transposed convolution from `output_shape`.

TF2 takes the batch size from the input, where it is often unknown.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.dialect import is_tf1
from tf1migrate.analysis.modes import runs_in_graph_mode
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import Origin, Origins, call_of, called_word, given
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_programs import program_modules, program_origins
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.codemods.project.moved_names import change
from tf1migrate.core.edits import Plan, Replace, hole
from tf1migrate.core.imports import TF
from tf1migrate.core.options import Options
from tf1migrate.core.rules import Rule

STATIC_SHAPE = Rule(
    "transposed-shape",
    "A transposed convolution in a graph keeps the static batch size that output_shape gives it.",
    "TF2 takes that size from the input, so code that reads the result's shape may find None.",
    before="y = tf.nn.conv2d_transpose(x, w, shape, strides)\nsize = y.get_shape()[0]",
    after="y = tf.reshape(tf.nn.conv2d_transpose(x, w, shape, strides), shape)\nsize = y.get_shape()[0]",
)


def keep_shapes(project: Project, options: Options) -> list[Plan]:
    modules = program_modules(project)
    users = [m for m in modules if "conv2d_transpose" in m.index.attributes and m.path in project.writable]
    users = [module for module in users if is_tf1(project, module) and runs_in_graph_mode(project, module)]
    measured = _measured(program_origins(project), modules) if users else set()
    return plans_of_each(project, users, _plans, measured)


def _plans(project: Project, module: Module, measured: set[ast.AST]) -> Iterator[Plan]:
    origins = program_origins(project)
    for call in filter(None, map(call_of, module.index.attributes["conv2d_transpose"])):
        shape = given(call, 2, "output_shape")
        is_op = origins.callee(call).startswith("tensorflow") and ".nn." in origins.callee(call)
        if is_op and shape and call in measured and called_word(parent(call)) != "reshape":
            edit = Replace(call, f"{TF}.reshape({hole(call)}, {hole(shape)})")
            yield change(STATIC_SHAPE, module, call, "TF2 would forget the batch size of output_shape", edit)


def _measured(origins: Origins, modules: list[Module]) -> set[ast.AST]:
    """The ops that a tensor may have its batch size from, if the code reads that size or the whole shape."""
    pending: list[Origin] = []
    for module in modules:
        for shape in (
            found for word in ("shape", "get_shape") for found in module.index.attributes.get(word, ())
        ):
            pending += [Origin(shape.value)] if _includes_batch(shape) and not origins.name(shape) else []
    found: set[ast.AST] = set()
    for node, keys in origins.each(pending):
        if not keys:
            found.add(node)
            if isinstance(node, ast.BinOp):
                pending.append(Origin(node.left))
            elif isinstance(node, ast.Call) and called_word(node) not in ("reshape", "conv2d_transpose"):
                pending += map(Origin, node.args[:1])
    return found


def _includes_batch(shape: ast.AST) -> bool:
    while isinstance(above := parent(shape), ast.Attribute) or call_of(shape):
        shape = above or shape
    return not isinstance(above, ast.Subscript) or getattr(above.slice, "value", None) == 0
