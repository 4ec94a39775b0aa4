"""The metrics of `tf.contrib.eager`. Unlike those of Keras, they sum in float64 and write a summary."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

__all__ = ["Accuracy", "Mean"]


class Mean:
    def __init__(self, name: str | None = None, dtype: tf.DType = tf.float64) -> None:
        with tf.init_scope():
            if not tf.executing_eagerly():
                raise RuntimeError("in graph mode, use the functions of tf.compat.v1.metrics")
        self.name, self.dtype = name or type(self).__name__, dtype
        self.numer, self.denom = (tf.Variable(0, False, name=n, dtype=dtype) for n in ("numer", "denom"))
        self.variables = [self.numer, self.denom]

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self.call(*args, **keywords)

    def call(self, values: Any, weights: Any = None) -> Any:
        if weights is not None:
            weights = tf.cast(weights, self.dtype)
            values = tf.cast(values, self.dtype) * weights
        total = tf.reduce_sum(values)
        self.numer.assign_add(tf.cast(total, self.dtype))
        count = tf.size(values) if weights is None else tf.reduce_sum(weights)
        self.denom.assign_add(tf.cast(count, self.dtype))
        return total if weights is None else (values, weights)

    def result(self, write_summary: bool = True) -> tf.Tensor:
        mean = self.numer / self.denom
        if write_summary and tf.summary.should_record_summaries():
            tf.summary.scalar(self.name, mean, tf.compat.v1.train.get_or_create_global_step())
        return mean

    def init_variables(self) -> None:
        for variable in self.variables:
            variable.assign(0)


class Accuracy(Mean):
    def call(self, labels: Any, predictions: Any, weights: Any = None) -> Any:  # type: ignore[override]
        tf.debugging.assert_equal(tf.shape(labels), tf.shape(predictions), "these differ in shape")
        super().call(tf.cast(tf.equal(labels, predictions), self.dtype), weights)
        return (labels, predictions) if weights is None else (labels, predictions, weights)
