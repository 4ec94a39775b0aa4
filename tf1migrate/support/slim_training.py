"""`create_train_op` and `optimize_loss`. Each gives the loss, and a run of that takes a training step."""

from __future__ import annotations

from functools import partial
from typing import Any

import tensorflow as tf

from . import store, training, variables
from . import summaries as summary
from .training import Pairs
from .variables import GraphKeys, get_collection, get_global_step, get_variable, variable_scope

__all__ = [
    "OPTIMIZER_SUMMARIES",
    "add_gradients_summaries",
    "clip_gradient_norms",
    "create_train_op",
    "multiply_gradients",
    "optimize_loss",
]

OPTIMIZER_SUMMARIES = ["learning_rate", "loss", "gradients", "gradient_norm", "global_gradient_norm"]

_GLOBAL_STEP = object()
_OPTIMIZERS = {
    "Adagrad": training.AdagradOptimizer,
    "Adam": training.AdamOptimizer,
    "Ftrl": training.FtrlOptimizer,
    "Momentum": partial(training.MomentumOptimizer, momentum=0.9),
    "RMSProp": training.RMSPropOptimizer,
    "SGD": training.GradientDescentOptimizer,
}


def create_train_op(
    total_loss: tf.Tensor,
    optimizer: training.Optimizer,
    global_step: Any = _GLOBAL_STEP,
    update_ops: Any = None,
    variables_to_train: Any = None,
    clip_gradient_norm: float = 0,
    summarize_gradients: bool = False,
    gate_gradients: int = training.Optimizer.GATE_OP,
    aggregation_method: Any = None,
    colocate_gradients_with_ops: bool = False,
    gradient_multipliers: Any = None,
    check_numerics: bool = True,
) -> tf.Tensor:
    def transform(pairs: Pairs) -> Pairs:
        pairs = multiply_gradients(pairs, gradient_multipliers) if gradient_multipliers else pairs
        return clip_gradient_norms(pairs, clip_gradient_norm) if clip_gradient_norm > 0 else pairs

    return create_transformed_train_op(
        total_loss, optimizer, global_step, update_ops, variables_to_train, transform, summarize_gradients,
        gate_gradients, aggregation_method, colocate_gradients_with_ops, check_numerics,
    )  # fmt: skip


def create_transformed_train_op(
    total_loss: tf.Tensor,
    optimizer: training.Optimizer,
    global_step: Any = _GLOBAL_STEP,
    update_ops: Any = None,
    variables_to_train: Any = None,
    transform_grads_fn: Any = None,
    summarize_gradients: bool = False,
    gate_gradients: int = training.Optimizer.GATE_OP,
    aggregation_method: Any = None,
    colocate_gradients_with_ops: bool = False,
    check_numerics: bool = True,
) -> tf.Tensor:
    """The `create_train_op` of `tf.contrib.training`."""
    step = variables.get_or_create_global_step() if global_step is _GLOBAL_STEP else global_step
    loss = _after_updates(total_loss, update_ops)
    pairs = optimizer.compute_gradients(
        loss, variables_to_train, gate_gradients=gate_gradients, aggregation_method=aggregation_method
    )
    pairs = transform_grads_fn(pairs) if transform_grads_fn else pairs
    if summarize_gradients:
        with tf.name_scope("summarize_grads"):
            add_gradients_summaries(pairs)
    update = optimizer.apply_gradients(pairs, global_step=step)
    with tf.name_scope("train_op"), tf.control_dependencies([update]):
        if check_numerics:
            # The op is stateful, so it would run in the steps that do not train too.
            check = partial(tf.debugging.check_numerics, loss, "LossTensor is inf or nan")
            loss = store.effect(check, partial(tf.identity, loss))
        loss = tf.identity(loss)
    variables.add_to_collection("train_op", loss)
    return loss


def optimize_loss(
    loss: tf.Tensor,
    global_step: Any,
    learning_rate: Any,
    optimizer: Any,
    gradient_noise_scale: Any = None,
    gradient_multipliers: Any = None,
    clip_gradients: Any = None,
    learning_rate_decay_fn: Any = None,
    update_ops: Any = None,
    variables: Any = None,
    name: str | None = None,
    summaries: Any = None,
    colocate_gradients_with_ops: bool = False,
    increment_global_step: bool = True,
) -> tf.Tensor:
    step = get_global_step() if global_step is None else global_step
    wanted = ["loss", "learning_rate", "global_gradient_norm"] if summaries is None else summaries
    shows_norm = "global_gradient_norm" in wanted or "gradient_norm" in wanted
    with variable_scope(name, "OptimizeLoss"):
        loss, rate = _after_updates(loss, update_ops), learning_rate
        if isinstance(rate, float):
            rate = get_variable(
                "learning_rate", [], initializer=tf.constant_initializer(rate), trainable=False
            )
        if rate is not None and learning_rate_decay_fn is not None:
            rate = learning_rate_decay_fn(rate, step)
            if "learning_rate" in wanted:
                summary.scalar("learning_rate", rate)
        optimizer = _OPTIMIZERS[optimizer] if isinstance(optimizer, str) else optimizer
        if not isinstance(optimizer, training.Optimizer):
            optimizer = optimizer() if rate is None else optimizer(rate)

        pairs = optimizer.compute_gradients(loss, variables)
        if gradient_noise_scale is not None:
            pairs = [(g if g is None else _noisy(g, gradient_noise_scale), v) for g, v in pairs]
        if gradient_multipliers is not None:
            pairs = _multiplied(pairs, gradient_multipliers, ":0")
        if shows_norm:
            summary.scalar("global_norm/gradient_norm", tf.linalg.global_norm([g for g, _ in pairs]))
        if callable(clip_gradients):
            pairs = list(clip_gradients(pairs))
        elif clip_gradients is not None:
            clipped, _ = tf.clip_by_global_norm([g for g, _ in pairs], clip_gradients)
            pairs = [(gradient, variable) for gradient, (_, variable) in zip(clipped, pairs)]

        if "loss" in wanted:
            summary.scalar("loss", loss)
        for label, values in _named_values(pairs):
            if "gradients" in wanted:
                summary.histogram(f"gradients/{label}_0", values)
            if "gradient_norm" in wanted:
                summary.scalar(f"gradient_norm/{label}_0", tf.linalg.global_norm([values]))
        if clip_gradients is not None and shows_norm:
            summary.scalar("global_norm/clipped_gradient_norm", tf.linalg.global_norm([g for g, _ in pairs]))
        update = optimizer.apply_gradients(
            pairs, global_step=step if increment_global_step else None, name="train"
        )
        with tf.control_dependencies([update]):
            return tf.identity(loss)


def clip_gradient_norms(gradients_to_variables: Pairs, max_norm: Any) -> Pairs:
    """Each gradient by itself."""
    return [(_mapped(g, partial(tf.clip_by_norm, clip_norm=max_norm)), v) for g, v in gradients_to_variables]


def multiply_gradients(grads_and_vars: Pairs, gradient_multipliers: dict[Any, Any]) -> Pairs:
    """The keys are variables, or their names."""
    return _multiplied(grads_and_vars, gradient_multipliers, "")


def add_gradients_summaries(grads_and_vars: Pairs) -> list[tf.Tensor]:
    made = []
    for label, values in _named_values(grads_and_vars):
        made.append(summary.histogram(f"{label}_gradient", values))
        made.append(summary.scalar(f"{label}_gradient_norm", tf.linalg.global_norm([values])))
    return made


def _after_updates(loss: tf.Tensor, update_ops: Any) -> tf.Tensor:
    with tf.control_dependencies(get_collection(GraphKeys.UPDATE_OPS) if update_ops is None else update_ops):
        return tf.identity(loss)


def _multiplied(pairs: Pairs, factors: dict[Any, Any], ending: str) -> Pairs:
    def scaled(gradient: Any, variable: tf.Variable) -> Any:
        factor = factors.get(variable, factors.get(variable.name.removesuffix(":0") + ending))
        return gradient if factor is None else _mapped(gradient, lambda g: g * tf.cast(factor, g.dtype))

    return [(scaled(gradient, variable), variable) for gradient, variable in pairs]


def _noisy(gradient: Any, scale: Any) -> tf.Tensor:
    dense = tf.convert_to_tensor(gradient)
    return dense + tf.random.truncated_normal(tf.shape(dense)) * scale


def _mapped(gradient: Any, function: Any) -> Any:
    if isinstance(gradient, tf.IndexedSlices):
        return tf.IndexedSlices(function(gradient.values), gradient.indices, gradient.dense_shape)
    return None if gradient is None else function(gradient)


def _named_values(pairs: Pairs) -> list[tuple[str, tf.Tensor]]:
    return [(v.name.removesuffix(":0"), getattr(g, "values", g)) for g, v in pairs if g is not None]
