"""Keras's `multi_gpu_model`, on one device."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

__all__ = ["multi_gpu_model"]


def multi_gpu_model(
    model: Any, gpus: Any = None, cpu_merge: bool = True, cpu_relocation: bool = False
) -> Any:
    """The model is still one layer of the result, so weights that were saved from either one load."""
    outputs = tf.nest.flatten(model(model.inputs))
    named = [tf.keras.layers.Activation("linear", name=name) for name in _distinct(model.output_names)]
    return tf.keras.Model(model.inputs, [layer(output) for layer, output in zip(named, outputs)])


def _distinct(names: list[str]) -> list[str]:
    return [
        name if names.count(name) == 1 else f"{name}_{names[: at + 1].count(name)}"
        for at, name in enumerate(names)
    ]
