"""The functions of `tf.contrib.eager` that turn a function into one for its gradients."""

from __future__ import annotations

import inspect
from typing import Any, Callable

import tensorflow as tf

__all__ = [
    "gradients_function",
    "implicit_gradients",
    "implicit_value_and_gradients",
    "value_and_gradients_function",
]


def implicit_value_and_gradients(f: Callable[..., Any]) -> Callable[..., Any]:
    """Each gradient comes paired with its variable, for all the trainable ones that `f` reads."""

    def run(*args: Any, **keywords: Any) -> tuple[Any, list[tuple[Any, Any]]]:
        with tf.GradientTape() as tape:
            value = f(*args, **keywords)
        read = list(tape.watched_variables())
        if not read:
            raise ValueError("the function reads no trainable variable")
        return value, list(zip(tape.gradient(value, read), read))

    return run


def value_and_gradients_function(f: Callable[..., Any], params: Any = None) -> Callable[..., Any]:
    """`params` has the names or the positions of the arguments to differentiate by. `dy` weighs the value."""

    def run(*args: Any, dy: Any = None) -> tuple[Any, list[Any]]:
        wanted = range(len(args)) if params is None else params
        places = [inspect.getfullargspec(f).args.index(p) if isinstance(p, str) else p for p in wanted]
        given = list(args)
        for place in places:  # a tensor that is given twice has a gradient for each place
            given[place] = tf.identity(given[place])
        with tf.GradientTape() as tape:
            tape.watch([given[place] for place in places])
            value = f(*given)
        weights = None if dy is None else tf.convert_to_tensor(dy)
        return value, tape.gradient(value, [given[place] for place in places], weights)

    return run


def implicit_gradients(f: Callable[..., Any]) -> Callable[..., Any]:
    return _without_value(implicit_value_and_gradients(f))


def gradients_function(f: Callable[..., Any], params: Any = None) -> Callable[..., Any]:
    return _without_value(value_and_gradients_function(f, params))


def _without_value(both: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **keywords: both(*args, **keywords)[1]
