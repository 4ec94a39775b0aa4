"""Initializers that draw afresh for each variable, and first values from a checkpoint."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import tensorflow as tf

from . import store, variables

__all__ = ["glorot_uniform_initializer", "init_from_checkpoint", "truncated_normal_initializer"]


def truncated_normal_initializer(
    mean: float = 0.0, stddev: float = 1.0, *, dtype: tf.DType = tf.float32
) -> Any:
    return partial(tf.random.truncated_normal, mean=mean, stddev=stddev, dtype=dtype)


def glorot_uniform_initializer(*, dtype: tf.DType = tf.float32) -> Any:
    return partial(variables.glorot_uniform, dtype=dtype)


def init_from_checkpoint(ckpt_dir_or_file: str, assignment_map: Mapping[str, Any]) -> None:
    """Maps a saved name to a variable or its name, or a saved scope that ends in `/` to a scope."""
    current = store.current()
    if current.graph is not None:
        raise RuntimeError("this works under Store.trace, and not in graph mode")
    reader = tf.train.load_checkpoint(ckpt_dir_or_file)
    shapes = reader.get_variable_to_shape_map()
    for saved, variable in _pairs(
        assignment_map,
        {name: current.store.variables[name] for name in current.seen if name in current.store.variables},
    ):
        if saved not in shapes or not variable.shape.is_compatible_with(shapes[saved]):
            raise ValueError(f"{ckpt_dir_or_file} has no {saved} of the shape {variable.shape}")
        current.on_start.append(partial(_load, variable, reader, saved))


def _pairs(
    assignment_map: Mapping[str, Any], named: Mapping[str, tf.Variable]
) -> Iterator[tuple[str, tf.Variable]]:
    for saved, target in sorted(assignment_map.items()):
        if not isinstance(target, str) or target in named:
            yield saved, named[target] if isinstance(target, str) else target
        elif not saved.endswith("/"):
            raise ValueError(f"there is no variable {target}; to map a scope, end {saved!r} with a slash")
        else:
            scope = target.rpartition("/")[0]
            start = f"{scope}/" if scope else ""
            yield from (
                (saved.lstrip("/") + name[len(start) :], v)
                for name, v in named.items()
                if name.startswith(start)
            )


def _load(variable: tf.Variable, reader: Any, name: str) -> None:
    variable.assign(reader.get_tensor(name))
