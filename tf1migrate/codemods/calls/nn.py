"""Dropout, cross entropy, and the layer functions that hold no variables."""

from __future__ import annotations

import ast
from decimal import Decimal

from tf1migrate.analysis.origins import called_word, is_none, last_word
from tf1migrate.analysis.scopes import function_of
from tf1migrate.codemods.calls.call import Call, rewrites_call
from tf1migrate.codemods.calls.constants import (
    UNKNOWN,
    called,
    constant,
    is_number,
    origin,
    project_uses,
)
from tf1migrate.codemods.calls.tensors import has_other_floats
from tf1migrate.core.edits import hole
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

DROPOUT = Rule(
    "dropout",
    "Dropout's share to keep becomes the share to drop.",
    "The second argument of tf.nn.dropout has the opposite meaning in TF2, and no error says so.",
    before="tf.nn.dropout(x, keep_prob)",
    after="tf.nn.dropout(x, rate=1 - keep_prob)",
)
CROSS_ENTROPY = Rule(
    "cross-entropy",
    "Softmax cross entropy keeps its gradient away from the labels.",
    "The TF2 function of the same name also trains whatever computed the labels.",
    before="tf.nn.softmax_cross_entropy_with_logits(labels=y, logits=z)",
    after="tf.nn.softmax_cross_entropy_with_logits(labels=tf.stop_gradient(y), logits=z)",
)
LAYERS = Rule(
    "stateless-layers",
    "Layer functions without variables become the ops that they ran.",
    "tf.layers and tf.contrib.layers are gone, and these need no Keras 2 or tf-slim to replace them.",
    before="tf.layers.max_pooling2d(x, 2, 2)",
    after='tf.nn.max_pool2d(x, 2, 2, "VALID")',
)


def slim_symbols(*names: str) -> list[str]:
    return [f"contrib.{package}.{name}" for package in ("layers", "slim") for name in names]


@rewrites_call(DROPOUT, "nn.dropout")
def dropout(call: Call) -> str:
    parameters = "x * rate noise_shape seed name"
    if "keep_prob" not in call:
        return call.to(f"{TF}.nn.dropout", parameters)
    return call.to(f"{TF}.nn.dropout", parameters, {"keep_prob": "rate"}, rate=_drop_rate(call))


def _drop_rate(call: Call) -> str:
    keep = call.take("keep_prob")
    if isinstance(keep, ast.Constant) and is_number(keep.value):
        return str(float(1 - Decimal(str(keep.value))))
    if (
        isinstance(keep, ast.BinOp)
        and isinstance(keep.op, ast.Sub)
        and ast.unparse(keep.left) in ("1", "1.0")
    ):
        return hole(keep.right)
    return f"1 - {call['keep_prob']}"


@rewrites_call(CROSS_ENTROPY, "nn.softmax_cross_entropy_with_logits")
def cross_entropy(call: Call) -> str | None:
    if "labels" not in call or "logits" not in call:
        return None
    labels = fixed_labels(call, "labels")
    function = f"{TF}.nn.softmax_cross_entropy_with_logits"
    return call.to(function, "* labels logits axis name", {"dim": "axis"}, labels=labels)


def fixed_labels(call: Call, name: str) -> str:
    """The labels, with the gradient stopped unless they plainly have none."""
    source = called(call.file, origin(call.file, call.take(name)))
    has_no_gradient = source in ("stop_gradient", "one_hot", "placeholder", "constant")
    return call[name] if has_no_gradient else f"{TF}.stop_gradient({call[name]})"


@rewrites_call(LAYERS, "nn.xw_plus_b", "nn.relu_layer")
def affine(call: Call) -> str:
    total = f"{TF}.nn.bias_add({TF}.matmul({call['x']}, {call['weights']}), {call['biases']}"
    if call.short_name == "relu_layer":
        total = f"{TF}.nn.relu({total})"
    return f"{total}{call.keywords('name')})"


@rewrites_call(LAYERS, "layers.flatten", *slim_symbols("flatten"))
def flatten(call: Call) -> str | None:
    if call.file.graph_mode or _has_scoped_defaults(call):
        return None
    call.drop("name", "scope")
    # A Keras layer casts other floats to float32.
    options = call.keywords("data_format") + ", autocast=False" * has_other_floats(call.module)
    inputs = call["inputs"]
    if isinstance(origin(call.file, call.take("inputs")), ast.List | ast.Tuple | ast.ListComp):
        inputs = f"{TF}.stack({inputs})"  # Keras would take it for several inputs
    return f"{TF}.keras.layers.Flatten({options[2:]})({inputs})"


@rewrites_call(LAYERS, *(f"layers.{kind}_pooling{n}d" for kind in ("max", "average") for n in (1, 2, 3)))
def pooling(call: Call) -> str | None:
    layout = constant(call.file, call.get("data_format"), "channels_last")
    if layout != "channels_last":
        return None  # TF1 transposed around the op on a CPU
    call.drop("data_format")
    return _pool(call, call["pool_size"], call["strides"], "name")


@rewrites_call(LAYERS, *slim_symbols("max_pool2d", "avg_pool2d"))
def slim_pooling(call: Call) -> str | None:
    if _has_scoped_defaults(call) or constant(call.file, call.get("data_format"), "NHWC") != "NHWC":
        return None
    call.drop("data_format")
    return _pool(call, call["kernel_size"], call.optional("stride", "2"), "scope")


def _pool(call: Call, size: str, strides: str, name: str) -> str | None:
    padding = constant(call.file, call.get("padding"), "valid")
    if isinstance(padding, str) and padding.upper() in ("SAME", "VALID"):
        call.drop("padding")
        padding = f'"{padding.upper()}"'
    else:
        padding = f"{call['padding']}.upper()"
    if call.file.graph_mode and name in call:
        return None  # code may fetch the op by the name that the layer gave it
    call.drop(name)
    function = f"{'max' if 'max' in call.symbol else 'avg'}_pool{call.symbol[-2:]}"
    return f"{TF}.nn.{function}({call['inputs']}, {size}, {strides}, {padding})"


@rewrites_call(LAYERS, "layers.dropout", *slim_symbols("dropout"))
def dropout_layer(call: Call) -> str | None:
    is_slim = call.symbol.startswith("contrib.")
    switch = "is_training" if is_slim else "training"
    given = call.arguments.get(switch)
    training = constant(call.file, given, is_slim)
    if _has_scoped_defaults(call) or (call.file.graph_mode and ("name" in call or "scope" in call)):
        return None
    call.drop("name", "scope")
    if training is False and not isinstance(given, ast.Name | ast.Attribute):
        call.drop(switch, "rate", "keep_prob", "noise_shape", "seed")
        call.note = "it was never in training mode, so it drops nothing"
        return f"{TF}.identity({call['inputs']})"
    rate = _drop_rate(call) if "keep_prob" in call else call.optional("rate", "0.5")
    if given is None or (training is True and isinstance(given, ast.Constant)):
        call.drop(switch)
    elif training not in (True, False, UNKNOWN) or _may_be_none(given) or has_other_floats(call.module):
        return None
    elif training is UNKNOWN and called_word(given) in ("convert_to_tensor", "constant"):
        return None  # TF1 took the truth of a constant, which may be text
    else:
        rate = f"({rate})" if rate.startswith("1 - ") else rate
        rate += f" * {TF}.cast({call[switch]}, {TF}.float32)"
    return f"{TF}.nn.dropout({call['inputs']}, rate={rate}{call.keywords('noise_shape', 'seed')})"


@rewrites_call(LAYERS, *slim_symbols("one_hot_encoding"))
def one_hot(call: Call) -> str | None:
    if _has_scoped_defaults(call):
        return None
    call.drop("scope")
    values = ""
    if "on_value" in call or "off_value" in call:
        values = f", {call.optional('on_value', '1.0')}, {call.optional('off_value', '0.0')}"
    return f"{TF}.one_hot({call['labels']}, {call['num_classes']}{values})"


def _has_scoped_defaults(call: Call) -> bool:
    return call.symbol.startswith("contrib.") and project_uses(call.file, r"\w*arg_scope\w*")


def _may_be_none(node: ast.expr) -> bool:
    """Whether it is a parameter whose default is None."""
    function = function_of(node)
    if function is None:
        return False
    parameters = function.args
    defaults = zip(
        reversed([*parameters.args, *parameters.kwonlyargs]),
        reversed([*parameters.defaults, *parameters.kw_defaults]),
        strict=False,
    )
    return any(name.arg == last_word(node) and default and is_none(default) for name, default in defaults)
