"""`tf.train.Saver` for the variables in the store."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Callable

import tensorflow as tf

from . import checkpoints, variables

__all__ = ["Saver", "loader"]


class Saver(checkpoints.Saver):
    def __init__(
        self,
        var_list: Any = None,
        reshape: bool = False,
        *,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        write_version: int = 2,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
    ) -> None:
        chosen: list[tf.Variable] = variables.global_variables() if var_list is None else var_list
        named = chosen if isinstance(chosen, Mapping) else {v.name.rpartition(":")[0]: v for v in chosen}
        if not named:
            raise ValueError("No variables to save")
        super().__init__(
            named, max_to_keep, keep_checkpoint_every_n_hours, pad_step_number, save_relative_paths
        )
        self.reshapes, self.is_one_file = reshape, write_version == 1


def loader(model_path: Any, var_list: Any, ignore_missing_vars: bool = False) -> Callable[[], None] | None:
    """A function that restores these variables. None if they may be missing, and all are."""
    if not var_list:
        raise ValueError("var_list cannot be empty")
    named = Saver(var_list).variables
    if ignore_missing_vars:
        reader = tf.train.load_checkpoint(model_path)
        for name in (name for name in named if not reader.has_tensor(name)):
            tf.get_logger().warning("Variable %s missing in checkpoint %s", name, model_path)
        named = {name: variable for name, variable in named.items() if reader.has_tensor(name)}
    return (lambda: Saver(named).restore(model_path)) if named else None
