"""The `model_fn`s of the canned estimators, with TF1's variable names and default learning rates.

The scopes decide the names of the optimizers' variables too, and so whether a TF1 checkpoint restores.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from . import estimator_heads

__all__ = ["Deep", "Wide", "combined_model_fn", "single_model_fn"]

v1 = tf.compat.v1
_OPTIMIZERS = {
    "Adagrad": v1.train.AdagradOptimizer,
    "Adam": v1.train.AdamOptimizer,
    "Ftrl": v1.train.FtrlOptimizer,
    "RMSProp": v1.train.RMSPropOptimizer,
    "SGD": v1.train.GradientDescentOptimizer,
}
# TF1 partitions these variables even on one machine, and names their slots after the one part.
_ONE_PART = v1.min_max_variable_partitioner(max_partitions=1)


@dataclass
class Wide:
    """A linear model."""

    columns: Iterable[Any] | None
    optimizer: Any
    partitioner: Any
    sparse_combiner: str

    name = "linear"

    def scope(self) -> Any:
        return v1.variable_scope(self.name, partitioner=self.partitioner or _ONE_PART, use_resource=True)

    def learning_rate(self, is_combined: bool) -> float:
        by_width: float = len(list(self.columns or ())) ** -0.5
        if is_combined:
            return min(0.005, by_width)
        return 0.2 if self.optimizer else min(0.2, by_width)

    def make_optimizer(self, is_combined: bool) -> Any:
        return _optimizer(self.optimizer or "Ftrl", self.learning_rate(is_combined))

    def logits(self, features: Any, units: int, is_training: bool) -> tf.Tensor:
        variables: dict[Any, list[Any]] = {}
        logits = v1.feature_column.linear_model(
            features, self.columns, units, self.sparse_combiner, cols_to_vars=variables
        )
        bias = tf.concat(variables.pop("bias"), 0)
        if units > 1:
            v1.summary.histogram("bias", bias)
        else:
            v1.summary.scalar("bias", bias[0])
        weights = [tf.reshape(part, [-1]) for parts in variables.values() for part in parts]
        v1.summary.scalar("fraction_of_zero_weights", tf.math.zero_fraction(tf.concat(weights, 0)))
        return logits


@dataclass
class Deep:
    """A stack of dense layers."""

    columns: Iterable[Any] | None
    optimizer: Any
    partitioner: Any  # of the input layer
    hidden_units: Sequence[int] | None
    activation_fn: Callable[[tf.Tensor], tf.Tensor] | None
    dropout: float | None
    batch_norm: bool

    name = "dnn"

    def scope(self) -> Any:
        return v1.variable_scope(self.name, partitioner=_ONE_PART, use_resource=True)

    def make_optimizer(self, is_combined: bool) -> Any:
        return _optimizer(self.optimizer, 0.001 if is_combined else 0.05)

    def logits(self, features: Any, units: int, is_training: bool) -> tf.Tensor:
        if self.hidden_units is None:
            raise ValueError("the deep part of the model needs its hidden units")
        activation = self.activation_fn
        if isinstance(activation, str):
            activation = tf.keras.activations.get(activation)
        with v1.variable_scope("input_from_feature_columns", partitioner=self.partitioner):
            net = v1.feature_column.input_layer(features, self.columns)
        for index, width in enumerate(self.hidden_units):
            with v1.variable_scope(f"hiddenlayer_{index}") as layer:
                net = _dense(net, int(width))
                net = activation(net) if activation else net
                if self.dropout is not None and is_training:
                    net = tf.nn.dropout(net, rate=self.dropout)
                if self.batch_norm:
                    with v1.variable_scope(f"batchnorm_{index}"):
                        net = _batch_norm(net, is_training)
            _summarize(layer.name, net)
        with v1.variable_scope("logits") as layer:
            logits = _dense(net, units)
        _summarize(layer.name, logits)
        return logits


def single_model_fn(head: estimator_heads.Head, model: Wide | Deep) -> Callable[..., Any]:
    def model_fn(features: Any, labels: Any, mode: str) -> Any:
        with model.scope():
            logits = model.logits(features, head.logits_dimension, mode == "train")
            optimizer = model.make_optimizer(is_combined=False)
            return head.create_estimator_spec(features, mode, logits, labels, optimizer)

    return model_fn


def combined_model_fn(head: estimator_heads.Head, deep: Deep, wide: Wide) -> Callable[..., Any]:
    """The logits of the parts are added, and each part has its own optimizer."""
    both: list[Wide | Deep] = [deep, wide]
    parts = [part for part in both if part.columns]
    if not parts:
        raise ValueError("give linear_feature_columns, dnn_feature_columns, or both")

    def model_fn(features: Any, labels: Any, mode: str) -> Any:
        logits, optimizers = [], {}
        for part in parts:
            optimizer = part.make_optimizer(is_combined=True)
            with part.scope() as scope:
                logits.append(part.logits(features, head.logits_dimension, mode == "train"))
                if part is wide:
                    _summarize(scope.name, logits[-1])
            optimizers[scope.name] = optimizer

        def train(loss: tf.Tensor) -> tf.Operation:
            steps = [o.minimize(loss, var_list=v1.trainable_variables(s)) for s, o in optimizers.items()]
            with tf.control_dependencies(steps):
                return v1.assign_add(v1.train.get_global_step(), 1).op

        return head.create_estimator_spec(features, mode, tf.add_n(logits), labels, train_op_fn=train)

    return model_fn


def _optimizer(given: Any, learning_rate: float) -> Any:
    """`given` is an optimizer, a function that makes one, or a name."""
    if not isinstance(given, str):
        return given() if callable(given) else given
    if given not in _OPTIMIZERS:
        raise ValueError(f"the optimizer {given!r} is none of {', '.join(_OPTIMIZERS)}")
    return _OPTIMIZERS[given](learning_rate)


def _dense(inputs: tf.Tensor, units: int) -> tf.Tensor:
    kernel = v1.get_variable("kernel", [inputs.shape[-1], units], initializer=v1.glorot_uniform_initializer())
    bias = v1.get_variable("bias", [units], initializer=v1.zeros_initializer())
    return tf.nn.bias_add(tf.matmul(inputs, kernel), bias)


def _batch_norm(inputs: tf.Tensor, is_training: bool) -> tf.Tensor:
    shape, zeros, ones = inputs.shape[-1:], v1.zeros_initializer(), v1.ones_initializer()
    gamma = tf.convert_to_tensor(v1.get_variable("gamma", shape, initializer=ones))
    beta = tf.convert_to_tensor(v1.get_variable("beta", shape, initializer=zeros))
    v1.get_variable_scope().set_partitioner(None)
    mean = v1.get_variable("moving_mean", shape, initializer=zeros, trainable=False)
    variance = v1.get_variable("moving_variance", shape, initializer=ones, trainable=False)
    if is_training:
        moments = tf.nn.moments(inputs, [0])
        for average, moment in zip((mean, variance), moments):
            v1.add_to_collection(v1.GraphKeys.UPDATE_OPS, average.assign_sub((average - moment) * 0.001))
        mean, variance = moments
    return tf.nn.batch_normalization(inputs, mean, variance, beta, gamma, variance_epsilon=0.001)


def _summarize(layer: str, values: tf.Tensor) -> None:
    v1.summary.scalar(f"{layer}/fraction_of_zero_values", tf.math.zero_fraction(values))
    v1.summary.histogram(f"{layer}/activation", values)
