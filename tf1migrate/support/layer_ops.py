"""What the layers of `tf.layers` and of slim compute. Each makes its variables in the current scope."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable, NamedTuple

import tensorflow as tf

from . import initializers, store, variables

_ACTIVATIONS = {
    "exponential": tf.exp,
    "hard_sigmoid": lambda x: tf.clip_by_value(0.2 * x + 0.5, 0, 1),
    "linear": tf.identity,
}
_LEAST_FUSED_EPSILON = 1.001e-5
_NAMES_KEY = ("tf1_support.layer_names",)
_names_outside_passes: list[str] = []


class Weight(NamedTuple):
    """A variable whose shape the layer's input will tell."""

    name: str
    initializer: Any = None
    regularizer: Any = None
    trainable: bool = True
    constraint: Any = None

    def get(self, shape: Sequence[Any], dtype: tf.DType) -> tf.Variable:
        """Its regularizer counts besides that of the scope."""
        first = initializer_of(self.initializer)
        known = variables.get_collection_ref(variables.GraphKeys.GLOBAL_VARIABLES)
        count = len(known)
        settings = {"trainable": self.trainable, "constraint": self.constraint}
        variable = variables.get_variable(
            self.name, list(map(int, shape)), dtype.base_dtype, first, **settings
        )
        if self.regularizer and len(known) > count:
            with store.current().outside_control_flow(), tf.name_scope(f"{self.name}/Regularizer"):
                penalize(self.regularizer(variable))
        return variable


def count_layer(kind: str) -> int:
    """How many layers of this kind have had no name, this one included. Keras shared the count."""
    names = _names_outside_passes if tf.executing_eagerly() else variables.get_collection_ref(_NAMES_KEY)
    names.append(kind)
    return names.count(kind)


def penalize(penalty: tf.Tensor | None) -> None:
    if penalty is not None:
        variables.add_to_collection(variables.GraphKeys.REGULARIZATION_LOSSES, penalty)


def penalize_activity(outputs: tf.Tensor, regularizer: Any) -> tf.Tensor:
    if regularizer:
        with tf.name_scope("ActivityRegularizer"):
            penalize(regularizer(outputs) / tf.cast(tf.shape(outputs)[0], outputs.dtype))
    return outputs


def activation_of(given: Any) -> Any:
    """A function, for one or for the name that it had in TF1."""
    if not isinstance(given, str):
        return given or tf.identity
    return _ACTIVATIONS.get(given) or getattr(tf.nn, given)


def initializer_of(given: Any) -> Any:
    return initializers.named(given) if isinstance(given, str) else given


def each(value: Any, count: int) -> list[int]:
    """One number for each spatial axis."""
    return [int(size) for size in value] if hasattr(value, "__len__") else [int(value)] * count


def channels_last(data_format: str | None, compute: Callable[[tf.Tensor], tf.Tensor], inputs: Any) -> Any:
    """Most CPU kernels take no other layout. On a GPU, TensorFlow picks the layout anyway."""
    inputs = tf.convert_to_tensor(inputs)
    if not (data_format or "").lower().startswith(("nc", "channels_first")):
        return compute(inputs)
    last = inputs.shape.rank - 1
    outputs = compute(tf.transpose(inputs, [0, *range(2, last + 1), 1]))
    return tf.transpose(outputs, [0, last, *range(1, last)])


def biased(outputs: tf.Tensor, bias: Weight | None) -> tf.Tensor:
    return outputs if bias is None else tf.nn.bias_add(outputs, bias.get(outputs.shape[-1:], outputs.dtype))


def project(inputs: tf.Tensor, units: int, kernel: Weight) -> tf.Tensor:
    return times_matrix(inputs, kernel.get([inputs.shape[-1], units], inputs.dtype))


def times_matrix(inputs: tf.Tensor, matrix: tf.Variable) -> tf.Tensor:
    last = inputs.shape.rank - 1
    return tf.matmul(inputs, matrix) if last == 1 else tf.tensordot(inputs, matrix, [[last], [0]])


def convolve(
    inputs: tf.Tensor, filters: int, size: Any, strides: Any, padding: str, rate: Any, kernel: Weight
) -> tf.Tensor:
    size, strides, rate = (each(value, inputs.shape.rank - 2) for value in (size, strides, rate))
    if padding.lower() == "causal":
        inputs, padding = tf.pad(inputs, [[0, 0], [rate[0] * (size[0] - 1), 0], [0, 0]]), "valid"
    weights = kernel.get([*size, inputs.shape[-1], filters], inputs.dtype)
    return tf.nn.convolution(inputs, weights, strides, padding.upper(), dilations=rate)


def convolve_transposed(
    inputs: tf.Tensor, filters: int, size: Any, strides: Any, padding: str, kernel: Weight
) -> tf.Tensor:
    size, strides = (each(value, inputs.shape.rank - 2) for value in (size, strides))
    weights = kernel.get([*size, filters, inputs.shape[-1]], inputs.dtype)
    batch, *lengths, _ = sizes(inputs)
    grown = [
        length * stride + (max(width - stride, 0) if padding.lower() == "valid" else 0)
        for length, width, stride in zip(lengths, size, strides)
    ]
    shape = [batch, *grown, int(filters)]
    outputs = tf.nn.conv_transpose(inputs, weights, tf.stack(shape), strides, padding.upper())
    outputs.set_shape([None if tf.is_tensor(length) else length for length in shape])
    return outputs


def convolve_depthwise(
    inputs: tf.Tensor, multiplier: int, size: Any, strides: Any, padding: str, rate: Any, kernel: Weight
) -> tf.Tensor:
    size, strides, rate = (each(value, inputs.shape.rank - 2) for value in (size, strides, rate))
    weights = kernel.get([*size, inputs.shape[-1], multiplier], inputs.dtype)
    if len(size) == 2:
        return tf.nn.depthwise_conv2d(inputs, weights, [1, *strides, 1], padding.upper(), dilations=rate)
    row, steps = tf.expand_dims(inputs, 1), [1, *strides * 2, 1]
    return tf.squeeze(
        tf.nn.depthwise_conv2d(row, tf.expand_dims(weights, 0), steps, padding.upper(), dilations=[1, *rate]),
        1,
    )


def pool(op: Any, inputs: Any, size: Any, strides: Any, padding: str, data_format: str | None) -> tf.Tensor:
    """`op` is `tf.nn.max_pool` or `tf.nn.avg_pool`."""

    def compute(x: tf.Tensor) -> tf.Tensor:
        window, steps = (each(v, x.shape.rank - 2) for v in (size, strides))
        return op(x, window, steps, padding.upper())

    return channels_last(data_format, compute, inputs)


def flatten(inputs: Any) -> tf.Tensor:
    inputs = tf.convert_to_tensor(inputs)
    size = inputs.shape[1:].num_elements()
    return tf.reshape(inputs, [sizes(inputs)[0], -1 if size is None else size])


def sizes(tensor: tf.Tensor) -> list[Any]:
    """Its shape, with a tensor for each size that is not known yet."""
    return [tf.shape(tensor)[axis] if n is None else n for axis, n in enumerate(tensor.shape.as_list())]


def switch(flag: Any) -> bool | tf.Tensor:
    """A Python bool, if the flag's value is known already."""
    known = tf.get_static_value(flag) if tf.is_tensor(flag) else bool(flag)
    return tf.cast(flag, tf.bool) if known is None else bool(known)


def drop(inputs: Any, rate: Any, noise_shape: Any, seed: int | None, training: Any) -> tf.Tensor:
    inputs, training = tf.convert_to_tensor(inputs), switch(training)
    if isinstance(noise_shape, (list, tuple)):
        noise_shape = [tf.shape(inputs)[axis] if n is None else n for axis, n in enumerate(noise_shape)]
    if tf.is_tensor(training):  # with a global seed, the draws in all branches of `tf.cond` would be alike
        rate = tf.cast(rate, inputs.dtype) * tf.cast(training, inputs.dtype)
    return tf.identity(inputs) if training is False else tf.nn.dropout(inputs, rate, noise_shape, seed)


def parameter_dtype(inputs: tf.Tensor) -> tf.DType:
    """Batch normalization keeps float32 statistics of 16-bit inputs."""
    return tf.float32 if inputs.dtype.size == 2 else inputs.dtype.base_dtype


def normalize_batch(
    inputs: tf.Tensor,
    axis: int,
    named: dict[str, tf.Variable],
    epsilon: float,
    training: Any,
    is_fused: bool,
) -> tuple[tf.Tensor, list[tuple[tf.Variable, tf.Tensor]]]:
    """The outputs, and each moving statistic with the value to move it towards.

    TF1's fused kernel shows in the numbers: it tracks the unbiased variance, and has a least epsilon.
    """
    training, rank, dtype = switch(training), inputs.shape.rank, parameter_dtype(inputs)
    moving = named["moving_mean"], named["moving_variance"]
    gamma = named.get("gamma", tf.ones(moving[0].shape, dtype))
    beta = named.get("beta", tf.zeros(moving[0].shape, dtype))
    epsilon = max(epsilon, _LEAST_FUSED_EPSILON) if is_fused else epsilon
    if is_fused and (rank, axis, dtype) == (4, 3, tf.float32) and not tf.is_tensor(training):
        mean, variance = ([], []) if training else moving
        outputs, *tracked = tf.raw_ops.FusedBatchNormV3(
            x=inputs,
            scale=gamma,
            offset=beta,
            mean=mean,
            variance=variance,
            epsilon=epsilon,
            is_training=training,
        )
        return outputs, list(zip(moving, tracked)) if training else []
    values, used, tracked = tf.cast(inputs, dtype), list(moving), []
    if training is not False:
        mean, variance = tf.nn.moments(values, [other for other in range(rank) if other != axis])
        count = tf.cast(tf.size(values) // tf.size(mean), dtype)
        used = [mean, variance]
        tracked = [mean, variance * count / tf.maximum(count - 1, 1) if is_fused else variance]
    if tf.is_tensor(training):
        used, tracked = ([tf.where(training, *pair) for pair in zip(new, moving)] for new in (used, tracked))
    along = [-1 if other == axis else 1 for other in range(rank)]
    shaped = [tf.reshape(value, along) for value in (*used, beta, gamma)]
    outputs = tf.cast(tf.nn.batch_normalization(values, *shaped, epsilon), inputs.dtype)
    outputs.set_shape(inputs.shape)
    return outputs, list(zip(moving, tracked))


def normalize_and_track(
    inputs: tf.Tensor,
    axis: int,
    named: dict[str, tf.Variable],
    momentum: Any,
    epsilon: float,
    training: Any,
    fused: bool | None,
) -> tf.Tensor:
    """Batch normalization as in `tf.layers`, which leaves its updates in their collection."""
    rank = inputs.shape.rank
    is_fused = (fused is None or fused) and rank == 4 and axis % rank in (1, 3)
    outputs, tracked = normalize_batch(inputs, axis % rank, named, epsilon, training, is_fused)
    for moving, value in tracked:
        variables.add_to_collection(variables.GraphKeys.UPDATE_OPS, track(moving, value, momentum))
    return outputs


def track(moving: tf.Variable, value: tf.Tensor, decay: Any) -> tf.Tensor:
    return moving.assign_sub((moving - value) * tf.cast(1.0 - decay, moving.dtype), name="AssignMovingAvg")
