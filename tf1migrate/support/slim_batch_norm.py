"""Slim's batch normalization, with its variables in the store."""

from __future__ import annotations

from functools import partial
from typing import Any

import tensorflow as tf

from . import layer_ops, moving_averages, slim_utils, slim_variables, variables
from .arg_scopes import add_arg_scope
from .slim_utils import finished
from .variables import GraphKeys

_FIRST_VALUES = {"beta": tf.zeros, "gamma": tf.ones, "moving_mean": tf.zeros, "moving_variance": tf.ones}


@add_arg_scope
def batch_norm(
    inputs: tf.Tensor,
    decay: Any = 0.999,
    center: bool = True,
    scale: bool = False,
    epsilon: float = 0.001,
    activation_fn: Any = None,
    param_initializers: Any = None,
    param_regularizers: Any = None,
    updates_collections: Any = GraphKeys.UPDATE_OPS,
    is_training: Any = True,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    *,
    fused: bool | None = None,
    data_format: str = "NHWC",
    zero_debias_moving_mean: bool = False,
    scope: Any = None,
) -> tf.Tensor:
    """With no `updates_collections`, each run of the outputs moves the statistics."""
    inputs, is_training = tf.convert_to_tensor(inputs), layer_ops.switch(is_training)
    rank = inputs.shape.rank
    axis = 1 if data_format == "NCHW" else rank - 1
    is_fused = (fused is None or fused) and rank in (2, 4)
    # TF1 had three implementations. They differ in the order of their variables, and in regularizers.
    is_plain = updates_collections == GraphKeys.UPDATE_OPS and not zero_debias_moving_mean
    is_layer = is_plain and not (is_fused and rank == 2)
    regularizers = (param_regularizers or {}) if is_layer or is_fused else {}
    learned = (["beta"] * bool(center) + ["gamma"] * bool(scale))[:: -1 if is_layer else 1]
    getter = None if is_fused and not is_layer else slim_variables.model_getter()

    with variables.variable_scope(scope, "BatchNorm", reuse=reuse, custom_getter=getter):
        named, shape, dtype = {}, [inputs.shape[axis]], layer_ops.parameter_dtype(inputs)
        for name in (*learned, "moving_mean", "moving_variance"):
            first = (param_initializers or {}).get(name, _FIRST_VALUES[name])
            weight = layer_ops.Weight(name, first, regularizers.get(name), trainable and name in learned)
            if is_layer:
                named[name] = weight.get(shape, dtype)
            else:
                named[name] = slim_variables.model_variable(name, shape, dtype, *weight[1:4])
            slim_variables.collect_once(variables_collections, name, named[name])
        outputs, tracked = layer_ops.normalize_batch(inputs, axis, named, epsilon, is_training, is_fused)
        updates = [
            _debiased(moving, value, decay, is_training)
            if zero_debias_moving_mean and moving is named["moving_mean"]
            else layer_ops.track(moving, value, decay)
            for moving, value in tracked
        ]
        for update in updates:
            slim_utils.collect(updates_collections, update)
        if updates and updates_collections is None:
            with tf.control_dependencies(updates):
                outputs = tf.identity(outputs)
        return finished(outputs, activation_fn, outputs_collections)


def _debiased(moving: tf.Variable, value: tf.Tensor, decay: Any, is_training: Any) -> tf.Tensor:
    update = partial(moving_averages.assign_moving_average, moving, value, decay)
    return slim_utils.smart_cond(is_training, lambda: tf.identity(update()), moving.read_value)
