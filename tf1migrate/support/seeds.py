"""Random numbers that relate to each other as they did in TF1."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

__all__ = ["own_stream", "set_random_seed", "unshared"]

_streams: dict[str, Any] = {}


def set_random_seed(seed: int | None) -> None:
    """Seed TensorFlow, and Python's `random`, from which Keras takes its seeds. NumPy is left alone."""
    if seed is None:
        tf.random.set_seed(None)
        return
    state = np.random.get_state()
    tf.keras.utils.set_random_seed(int(seed) % 2**32)
    np.random.set_state(state)


def own_stream(key: str, operation: Callable[..., Any]) -> Callable[..., Any]:
    """Eagerly, operations with one seed take turns on one stream. With a stream each, they agree."""
    if not tf.executing_eagerly():
        return operation
    function = _streams.setdefault(key, tf.function(operation))

    def draw(*args: Any, **kwargs: Any) -> Any:
        # A new trace would start the stream again, so one serves all sizes.
        specs, named_specs = tf.nest.map_structure(_of_any_size, (args, kwargs))
        return function.get_concrete_function(*specs, **named_specs)(*args, **kwargs)

    return draw


def _of_any_size(value: Any) -> Any:
    if not tf.is_tensor(value) and not isinstance(value, np.ndarray):
        return value
    return tf.TensorSpec([None] * len(value.shape), value.dtype)


def unshared(initializer: Any) -> Any:
    """An initializer that draws again for each variable, where Keras's own would repeat its values."""
    base = type(initializer)

    def draw(self: Any, *args: Any, **kwargs: Any) -> Any:
        return base.from_config(self.get_config())(*args, **kwargs)

    # Under the same name, so that a saved model loads without this module.
    members = {"__call__": draw, "__module__": "keras.initializers"}
    subclass: Any = type(base.__name__, (base,), members)
    return subclass.from_config(initializer.get_config())
