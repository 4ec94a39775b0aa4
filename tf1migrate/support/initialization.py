"""TF1's initializing operations. In model code each gives an operation; outside it, each acts at once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from . import passes, steps, variables

__all__ = [
    "global_variables_initializer",
    "local_variables_initializer",
    "tables_initializer",
    "variables_initializer",
]


def variables_initializer(var_list: Iterable[tf.Variable], name: str = "init") -> Any:
    chosen = list(var_list)
    if tf.executing_eagerly():
        return steps.initialize(chosen)
    current = passes.current()
    return current.action(lambda: current.store.model.initialize(chosen))


def global_variables_initializer() -> Any:
    return variables_initializer(variables.global_variables())


def local_variables_initializer() -> Any:
    return variables_initializer(variables.local_variables())


def tables_initializer(name: str = "init_all_tables") -> Any:
    """A table is filled as it is made. This runs what a program has added to their collection."""
    added = variables.get_collection(variables.GraphKeys.TABLE_INITIALIZERS)
    if not tf.executing_eagerly():
        return tf.group(*added)
    return steps.define(tables_initializer)() if added else None
