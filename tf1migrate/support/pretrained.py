"""First values from a checkpoint."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import tensorflow as tf

from . import store, variables

__all__ = ["init_from_checkpoint"]


def init_from_checkpoint(ckpt_dir_or_file: str, assignment_map: Mapping[str, Any]) -> None:
    """Maps a saved name to a variable or its name, or a saved scope that ends in `/` to a scope."""
    current = store.current()
    if current.graph is not None:
        raise RuntimeError("this works under Store.trace, and not in graph mode")
    reader = tf.train.load_checkpoint(ckpt_dir_or_file)
    shapes = reader.get_variable_to_shape_map()
    for saved, variable in _pairs(assignment_map, current.seen):
        _check(shapes, ckpt_dir_or_file, saved, variable)
        current.on_start.append(partial(_load, variable, reader, saved))


def warm_starter(
    source: Any, patterns: Any, vocabularies: Any, old_names: Mapping[str, str] | None
) -> Callable[[], None]:
    """Takes `WarmStartSettings`, and chooses now among the variables that the function will load."""
    if vocabularies:
        raise NotImplementedError("a warm start outside graph mode cannot change a vocabulary")
    if isinstance(patterns, str):
        chosen = variables.trainable_variables(patterns)
    else:
        chosen = [variable for pattern in patterns or () for variable in variables.global_variables(pattern)]
    named, renamed = {v.name.partition(":")[0]: v for v in chosen}, old_names or {}

    def start() -> None:
        if unused := renamed.keys() - named.keys():
            raise ValueError(f"these are not among the variables to warm-start: {sorted(unused)}")
        reader = tf.train.load_checkpoint(source)
        shapes = reader.get_variable_to_shape_map()
        for name, variable in named.items():
            _check(shapes, source, renamed.get(name, name), variable)
            _load(variable, reader, renamed.get(name, name))

    return start


def _check(shapes: Mapping[str, Any], source: Any, name: str, variable: tf.Variable) -> None:
    if name not in shapes or not variable.shape.is_compatible_with(shapes[name]):
        raise ValueError(f"{source} has no {name} of the shape {variable.shape}")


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
