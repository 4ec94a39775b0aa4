"""tf.losses, with its weights and reductions, in plain ops."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from tf1migrate.codemods.calls.call import Call, rewrites_call
from tf1migrate.codemods.calls.constants import UNKNOWN, constant, is_number, is_repeatable, origin, tf_name
from tf1migrate.codemods.calls.nn import fixed_labels
from tf1migrate.codemods.calls.tensors import dtype_of, has_other_floats, rank_of
from tf1migrate.codemods.calls.vocabulary import uses_name
from tf1migrate.core.edits import hole
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

LOSSES = Rule(
    "losses",
    "tf.losses functions become plain ops with the same weighting.",
    "Keras losses of the same names average differently, and count rows whose weight is zero. In graph "
    "mode a loss also joins a collection, so there it stays on tf.compat.v1.",
    before="tf.losses.softmax_cross_entropy(tf.one_hot(y, 3), logits)",
    after="tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels=tf.one_hot(y, 3), logits=logits))",
)

# After these a batch may be empty. TF1's mean of nothing is 0, and reduce_mean's is NaN.
_FILTERS = "boolean_mask|dynamic_partition|gather_nd"
_STEADY = re.compile(
    r"ones(_like)?|constant|cast|to_float|reshape|shape|squeeze|expand_dims|one_hot|sequence_mask"
    r"|(math\.|nn\.)?(not_equal|sigmoid|softmax)"
)
_SHORT = 40  # syntax nodes
_BY_NONZERO = ("SUM_BY_NONZERO_WEIGHTS", "SUM_OVER_NONZERO_WEIGHTS")


def _float(call: Call, name: str) -> str:
    node = call.take(name)
    is_float_tensor = dtype_of(call.file, node) == "float32" and constant(call.file, node) is UNKNOWN
    if is_float_tensor:
        return call[name]
    return f"{TF}.cast({call[name]}, {TF}.float32)"


def _squared(call: Call) -> str:
    return f"{TF}.math.squared_difference({_float(call, 'labels')}, {_float(call, 'predictions')})"


def _absolute(call: Call) -> str:
    return f"{TF}.abs({_float(call, 'labels')} - {_float(call, 'predictions')})"


def _hinge(call: Call) -> str:
    return f"{TF}.nn.relu(1 - (2 * {_float(call, 'labels')} - 1) * {_float(call, 'logits')})"


def _huber(call: Call) -> str:
    # Keras averages over the last axis, so each element gets an axis of its own.
    labels, predictions = (f"{_float(call, n)}[..., {TF}.newaxis]" for n in ("labels", "predictions"))
    return f"{TF}.keras.losses.huber({labels}, {predictions}{call.keywords('delta')})"


def _log(call: Call) -> str | None:
    if not all(_can_be_repeated(call, n) for n in ("labels", "predictions", "epsilon") if n in call):
        return None
    y, p = _float(call, "labels"), _float(call, "predictions")
    epsilon = call.optional("epsilon", "1e-7")
    return f"(-{y} * {TF}.math.log({p} + {epsilon}) - (1 - {y}) * {TF}.math.log(1 - {p} + {epsilon}))"


def _cosine(call: Call) -> str:
    product = f"{_float(call, 'labels')} * {_float(call, 'predictions')}"
    return f"(1 - {TF}.reduce_sum({product}, {call[call.first('axis', 'dim')]}, keepdims=True))"


def _softmax(call: Call) -> str | None:
    labels = fixed_labels(call, "onehot_labels")
    if smoothing := _smoothing(call):
        if not _can_be_repeated(call, "logits") or has_other_floats(call.module):
            return None
        classes = f"{TF}.cast({TF}.shape({call['logits']})[-1], {TF}.float32)"
        hard = f"{TF}.stop_gradient({_float(call, 'onehot_labels')})"
        labels = f"{hard} * (1 - {smoothing}) + {smoothing} / {classes}"
    return f"{TF}.nn.softmax_cross_entropy_with_logits(labels={labels}, logits={call['logits']})"


def _sigmoid(call: Call) -> str | None:
    labels = _like_logits(call, "multi_class_labels")
    if labels is None:
        return None
    if smoothing := _smoothing(call):
        labels = f"{labels} * (1 - {smoothing}) + 0.5 * {smoothing}"
    return f"{TF}.nn.sigmoid_cross_entropy_with_logits(labels={labels}, logits={call['logits']})"


def _sparse_softmax(call: Call) -> str | None:
    # TF1 squeezes a last axis of size 1 from the labels and from the weights.
    if "weights" in call and rank_of(call.file, call.get("weights")) not in (0, 1):
        return None
    labels = call["labels"]
    if rank_of(call.file, call.get("labels")) != 1:
        if not _can_be_repeated(call, "logits"):
            return None
        labels = f"{TF}.reshape({labels}, {TF}.shape({call['logits']})[:-1])"
    return f"{TF}.nn.sparse_softmax_cross_entropy_with_logits(labels={labels}, logits={call['logits']})"


def _given(call: Call) -> str | None:
    """TF1 gave the result the dtype of the losses."""
    return _float(call, "losses") if dtype_of(call.file, call.get("losses")) == "float32" else None


def _smoothing(call: Call) -> str:
    node = call.get("label_smoothing")
    if constant(call.file, node, 0) == 0:
        call.drop("label_smoothing")
        return ""
    return call["label_smoothing"] if is_repeatable(node) else ""


def _like_logits(call: Call, name: str) -> str | None:
    logits = call.get("logits")
    if dtype_of(call.file, logits) == "float32" or not has_other_floats(call.module):
        return _float(call, name)
    return f"{TF}.cast({call[name]}, {call['logits']}.dtype)" if is_repeatable(logits) else None


_ELEMENTS: dict[str, Callable[[Call], str | None]] = {
    "mean_squared_error": _squared,
    "absolute_difference": _absolute,
    "hinge_loss": _hinge,
    "huber_loss": _huber,
    "log_loss": _log,
    "cosine_distance": _cosine,
    "softmax_cross_entropy": _softmax,
    "sigmoid_cross_entropy": _sigmoid,
    "sparse_softmax_cross_entropy": _sparse_softmax,
    "compute_weighted_loss": _given,
}


@rewrites_call(LOSSES, *(f"losses.{name}" for name in _ELEMENTS))
def loss(call: Call) -> str | None:
    losses = None if call.file.graph_mode else _ELEMENTS[call.short_name](call)
    weight = constant(call.file, call.get("weights"), 1)
    if losses is None or (weight != 1 and has_other_floats(call.module)):
        return None
    reduction = _BY_NONZERO[0]
    if given := call.get("reduction"):
        reduction = tf_name(call.file, origin(call.file, given)).removeprefix("losses.Reduction.")
    call.drop("scope", "reduction", "loss_collection")
    is_uniform = is_number(weight) and weight != 0
    if "weights" in call:
        losses += f" * {call['weights'] if is_uniform else _float(call, 'weights')}"
    if reduction == "NONE":
        return f"({losses})" if "weights" in call else losses
    if reduction == "SUM":
        return f"{TF}.reduce_sum({losses})"
    if uses_name(call.module, _FILTERS) or all(uses_name(call.module, w) for w in ("gather", "where")):
        return None
    mean = f"{TF}.reduce_mean({losses})"
    is_plain_mean = is_uniform if reduction in _BY_NONZERO else weight == 1 and reduction == "MEAN"
    if is_plain_mean or reduction == "SUM_OVER_BATCH_SIZE":
        return mean
    if reduction not in ("MEAN", *_BY_NONZERO) or not _can_be_repeated(call, "weights"):
        return None
    # Means rather than sums, so that weights which are broadcast count in full.
    counted = call["weights"] if reduction == "MEAN" else f"{TF}.not_equal({_float(call, 'weights')}, 0)"
    return f"{TF}.math.divide_no_nan({mean}, {TF}.reduce_mean({TF}.cast({counted}, {TF}.float32)))"


def _can_be_repeated(call: Call, name: str) -> bool:
    """Whether an argument is short, and gives the same value when it is written twice."""
    given = call.get(name)
    parts = list(ast.walk(given)) if given else []
    functions = (part.func for part in parts if isinstance(part, ast.Call))
    is_steady = all(_STEADY.fullmatch(tf_name(call.file, function)) for function in functions)
    return is_repeatable(given) or is_steady and 0 < len(parts) < _SHORT


@rewrites_call(LOSSES, "contrib.seq2seq.sequence_loss")
def sequence_loss(call: Call) -> str | None:
    switches = ("average_across_batch", "average_across_timesteps")
    averaged = [constant(call.file, call.get(name), True) for name in switches]
    if not (all(isinstance(switch, bool) for switch in averaged) and _can_be_repeated(call, "weights")):
        return None
    call.drop("name", *switches)
    losses = _weighted_entropy(call["logits"], call["targets"], call["weights"])
    if not any(averaged):
        return f"({losses})"
    axis = "" if all(averaged) else f", {averaged.index(True)}"
    return (
        f"{TF}.math.divide_no_nan({TF}.reduce_sum({losses}{axis}), {TF}.reduce_sum({call['weights']}{axis}))"
    )


@rewrites_call(LOSSES, "contrib.legacy_seq2seq.sequence_loss_by_example")
def sequence_loss_by_example(call: Call) -> str | None:
    """Its usual form, in which all time steps are flattened into one."""
    lists = [call.take(name) for name in ("logits", "targets", "weights")]
    single = [given.elts[0] for given in lists if isinstance(given, ast.List) and len(given.elts) == 1]
    if len(single) < 3 or not _can_be_repeated(call, "weights"):
        return None
    call.drop("name")
    logits, targets, weights = (hole(element) for element in single)
    losses = _weighted_entropy(logits, f"{TF}.reshape({targets}, [-1])", weights)
    return f"({losses} / ({weights} + 1e-12))"


def _weighted_entropy(logits: str, targets: str, weights: str) -> str:
    return f"{TF}.nn.sparse_softmax_cross_entropy_with_logits(labels={targets}, logits={logits}) * {weights}"
