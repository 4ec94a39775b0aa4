"""Slim's layer, instance and group normalization, with their variables in the store."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from . import layer_ops, slim_utils, slim_variables, variables
from .arg_scopes import add_arg_scope
from .slim_utils import finished

_FIRST_VALUES = {"beta": tf.zeros, "gamma": tf.ones}


@add_arg_scope
def layer_norm(
    inputs: tf.Tensor,
    center: bool = True,
    scale: bool = True,
    activation_fn: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    begin_norm_axis: int = 1,
    begin_params_axis: int = -1,
    scope: Any = None,
) -> tf.Tensor:
    inputs = tf.convert_to_tensor(inputs)
    shape, axes = inputs.shape[begin_params_axis:], list(range(inputs.shape.rank))[begin_norm_axis:]
    with variables.variable_scope(scope, "LayerNorm", reuse=reuse):
        learned = _learned(inputs, shape, center, scale, None, variables_collections, trainable)
        outputs = _normalized(inputs, axes, learned, shape, 1e-3 if inputs.dtype == tf.float16 else 1e-12)
        return finished(outputs, activation_fn, outputs_collections)


@add_arg_scope
def instance_norm(
    inputs: tf.Tensor,
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Any = None,
    param_initializers: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> tf.Tensor:
    def compute(x: tf.Tensor) -> tf.Tensor:
        shape = x.shape[-1:]
        learned = _learned(x, shape, center, scale, param_initializers, variables_collections, trainable)
        return _normalized(x, list(range(1, x.shape.rank - 1)), learned, shape, epsilon)

    with variables.variable_scope(scope, "InstanceNorm", reuse=reuse):
        outputs = layer_ops.channels_last(data_format, compute, inputs)
        return finished(outputs, activation_fn, outputs_collections)


@add_arg_scope
def group_norm(
    inputs: tf.Tensor,
    groups: int = 32,
    channels_axis: int = -1,
    reduction_axes: Any = (-3, -2),
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Any = None,
    param_initializers: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> tf.Tensor:
    inputs = tf.convert_to_tensor(inputs)
    sizes, rank = layer_ops.sizes(inputs), inputs.shape.rank
    axis = channels_axis % rank
    split, after = [groups, sizes[axis] // groups], sizes[axis + 1 :]
    axes = [axis + 1, *(other % rank + (other % rank > axis) for other in reduction_axes)]
    with variables.variable_scope(scope, "GroupNorm", reuse=reuse):
        learned = _learned(
            inputs, [sizes[axis]], center, scale, param_initializers, variables_collections, trainable
        )
        grouped = tf.reshape(inputs, [*sizes[:axis], *split, *after])
        outputs = _normalized(grouped, axes, learned, [*split, *[1] * len(after)], epsilon)
        return finished(tf.reshape(outputs, sizes), activation_fn, outputs_collections)


def _learned(
    inputs: tf.Tensor, shape: Any, center: bool, scale: bool, firsts: Any, collections: Any, trainable: bool
) -> list[tf.Variable | None]:
    """Beta and gamma."""

    def get(name: str) -> tf.Variable:
        first = (firsts or {}).get(name, _FIRST_VALUES[name])
        keys = slim_utils.get_variable_collections(collections, name)
        return slim_variables.model_variable(
            name, shape=shape, dtype=inputs.dtype, initializer=first, trainable=trainable, collections=keys
        )

    return [get("beta") if center else None, get("gamma") if scale else None]


def _normalized(inputs: tf.Tensor, axes: list[int], learned: list[Any], shape: Any, epsilon: float) -> Any:
    mean, variance = tf.nn.moments(inputs, axes, keepdims=True)
    beta, gamma = (None if value is None else tf.reshape(value, shape) for value in learned)
    outputs = tf.nn.batch_normalization(inputs, mean, variance, beta, gamma, epsilon)
    outputs.set_shape(inputs.shape)
    return outputs
