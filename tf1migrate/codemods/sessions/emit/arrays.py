"""Give a run's caller what `Session.run` gave it: NumPy values, in the form of the fetches."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Seq, Value, leaves
from tf1migrate.analysis.scopes import statement_of
from tf1migrate.codemods.sessions.plan.fetches import is_operation, is_plain, may_be_sparse
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.templates import operand
from tf1migrate.core.imports import TF, stand_in

_TO_NUMPY = """\
SparseValue = {collections}.namedtuple("SparseTensorValue", "indices values dense_shape")


def {name}(value):
    if isinstance(value, {tf}.SparseTensor):
        return SparseValue(value.indices.numpy(), value.values.numpy(), value.dense_shape.numpy())
    return value if value is None else value.numpy()"""


def to_numpy(
    program: TracedProgram, code: str, value: Value, near: ast.AST, is_unpacked: bool = False
) -> str:
    """Code that turns `code`, whose value has the form of `value`, into NumPy."""
    if is_operation(value):
        return code
    if is_plain(value):
        return f"{operand(code)}.numpy()"
    item = next(
        name
        for name in ("t", "tensor", "fetched")
        if not program.module_of(near).index.is_taken(name) or name == "fetched"
    )
    if isinstance(value, Seq) and not value.fields and all(map(is_plain, value.items)):
        each = f"{item}.numpy() for {item} in {code}"
        return f"[{each}]" if value.kind == "list" or is_unpacked else f"tuple({each})"
    if may_be_sparse(program, value):
        convert = _sparse_converter(program, near)
    elif any(is_operation(leaf) or getattr(leaf, "op", "") == Op.GRADIENT for leaf in leaves(value)):
        convert = f"lambda {item}: {item} if {item} is None else {item}.numpy()"
    else:
        convert = f"lambda {item}: {item}.numpy()"
    return f"{TF}.nest.map_structure({convert}, {code})"


def _sparse_converter(program: TracedProgram, near: ast.AST) -> str:
    module = program.module_of(statement_of(near))
    name = program.names.fresh((module, "to_numpy"), "to_numpy", near)
    text = _TO_NUMPY.format(name=name, tf=TF, collections=stand_in("collections"))
    program.define(module, name, text)
    return name
