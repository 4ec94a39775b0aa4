"""What Keras did in the years of TF1."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

__all__ = ["batch_dot", "pop_layer", "predict_classes", "tuples", "updater"]


def predict_classes(model: Any, x: Any, batch_size: int = 32, verbose: int = 0) -> Any:
    scores = model.predict(x, batch_size=batch_size, verbose=verbose)
    return scores.argmax(axis=-1) if scores.shape[-1] > 1 else (scores > 0.5).astype("int32")


def batch_dot(x: Any, y: Any, axes: Any = None) -> Any:
    """A product of matrices, which are the last two axes. All axes before them are batch axes."""
    x_rank, y_rank = len(x.shape), len(y.shape)
    rank = max(x_rank, y_rank)
    if axes is None:
        axes = x_rank - 1, y_rank - 2
    x_axis, y_axis = (axes, axes) if isinstance(axes, int) else axes
    x, y = x[(..., *[None] * (rank - x_rank))], y[(..., *[None] * (rank - y_rank))]
    if rank == 2:
        product = tf.reduce_sum((x if x_axis == y_axis else tf.transpose(x)) * y, y_axis)
    else:
        product = tf.matmul(x, y, adjoint_a=x_axis != rank - 1, adjoint_b=y_axis == rank - 1)
    if x_rank != y_rank:
        first = x_rank + y_rank - 3 if x_rank > y_rank else x_rank - 1
        product = tf.squeeze(product, list(range(first, first + abs(x_rank - y_rank))))
    return product[:, None] if len(product.shape) == 1 else product


def tuples(shape: Any) -> Any:
    """The shape of a layer's input as a tuple of integers and None; for several inputs, a list of those."""
    if isinstance(shape, tf.TensorShape):
        return None if shape.rank is None else tuple(shape.as_list())
    if isinstance(shape, (list, tuple)) and any(isinstance(item, tf.TensorShape) for item in shape):
        return [tuples(item) for item in shape]
    return shape


def pop_layer(model: Any, index: int = -1) -> Any:
    """Take a layer off `model.layers`. As ever, the model still computes what it did."""
    layer = model.layers[index]
    if not isinstance(model, tf.keras.Sequential):  # its list was a copy already
        model._self_tracked_trackables.remove(layer)
    return layer


def updater(inputs: Any, outputs: Any, updates: Any = None, **options: Any) -> Any:
    """`K.function` with an empty list of outputs, which only runs its updates."""
    run = tf.keras.backend.function(inputs, [*outputs, tf.constant(0)], updates=updates, **options)
    return lambda values: run(values)[:-1]
