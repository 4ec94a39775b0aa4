"""`conv2d_transpose`, whose result has another static shape in TF2."""

from __future__ import annotations

import ast

from tf1migrate.codemods.calls.call import Call, rewrites_call
from tf1migrate.codemods.calls.constants import items, origin, tf_name
from tf1migrate.codemods.calls.use import File
from tf1migrate.core.imports import SUPPORT, support
from tf1migrate.core.rules import Rule

TRANSPOSE_SHAPE = Rule(
    "transpose-shape",
    "conv2d_transpose keeps the batch size that its output_shape gives.",
    "TF2 takes the static batch size from the input instead. Where that is unknown, code that reads the "
    "shape of the result fails. A batch size that comes from tf.shape needs no such care.",
    before="y = tf.nn.conv2d_transpose(x, w, [64, 8, 8, 3], 2)",
    after="from tf1_support import tf1_ops\n\ny = tf1_ops.conv2d_transpose(x, w, [64, 8, 8, 3], 2)",
)

_PARAMETERS = "input filters output_shape strides padding data_format name dilations"


@rewrites_call(TRANSPOSE_SHAPE, "nn.conv2d_transpose")
def conv2d_transpose(call: Call) -> str | None:
    shape = call.get("output_shape")
    if shape is None or _starts_with_run_time_size(call.file, shape):
        return None
    call.note = f"it comes from {SUPPORT}/tf1_ops.py"
    renamed = {"value": "input", "filter": "filters"}
    return call.to(f"{support('tf1_ops')}.conv2d_transpose", _PARAMETERS, renamed)


def _starts_with_run_time_size(file: File, node: ast.expr) -> bool:
    node = origin(file, node)
    if isinstance(node, ast.Subscript):
        return _starts_with_run_time_size(file, node.value) and not items(file, node.value)
    if isinstance(node, ast.Call) and node.args and tf_name(file, node.func) == "stack":
        node = node.args[0]
    if sizes := items(file, node):
        return _starts_with_run_time_size(file, sizes[0])
    return isinstance(node, ast.Call) and tf_name(file, node.func) == "shape"
