"""Checkpoints that keep each variable under its name, as `tf.train.Saver` did.

TensorFlow 1 restores what is saved here, and the reverse. There is no graph, and so no `.meta` file.
"""

from __future__ import annotations

import contextlib
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import tensorflow as tf

__all__ = ["Saver", "Timer", "autosave", "checkpoint_exists", "save_if_due"]

Named = Mapping[str, Any]  # a `tf.Variable` or a Keras variable, by its name in the checkpoint


class Saver:
    """Saves and restores `variables`. Call its methods eagerly, not under `tf.function`.

    Where more variables are made as the program runs, pass a function that gives those made so far, and ask
    `restored_value` for the first value of each new one.
    """

    reshapes = False  # whether a restored value takes the shape of its variable
    is_one_file = False  # TF1's first format, which has no index

    def __init__(
        self,
        variables: Named | Callable[[], Named],
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
    ) -> None:
        self._variables = variables if callable(variables) else dict(variables)
        self._max_to_keep = max_to_keep
        self._step_format = "{}-{:08d}" if pad_step_number else "{}-{}"
        self._is_relative = save_relative_paths
        self._keeping_interval = keep_checkpoint_every_n_hours * 3600
        self._keep_after = time.time() + self._keeping_interval
        self._written: dict[str, float] = {}  # when each was saved. It deletes no others
        self._unclaimed: dict[str, Any] | None = None  # restored for variables that are not made yet

    @property
    def variables(self) -> Named:
        return self._variables() if callable(self._variables) else self._variables

    @property
    def last_checkpoints(self) -> list[str]:
        return list(self._written)

    def save(
        self,
        save_path: Any,
        global_step: Any = None,
        latest_filename: str | None = None,
        write_state: bool = True,
    ) -> str:
        """Returns the path to restore from."""
        if not tf.executing_eagerly():
            raise RuntimeError("A checkpoint cannot be saved under tf.function.")
        path, state_name = os.fspath(save_path), latest_filename or "checkpoint"
        folder = os.path.dirname(path)
        if os.path.dirname(state_name):
            raise ValueError(f"latest_filename must be a bare file name, not {state_name!r}.")
        if global_step is not None:
            path = self._step_format.format(path, int(global_step))
        elif os.path.basename(path) == state_name:
            raise ValueError(f"{path!r} is also the name of the file that lists the checkpoints.")
        _write_values(path, {**(self._unclaimed or {}), **self.variables}, self.is_one_file)
        if write_state:
            expired = self._record(path)
            _write_state(folder, state_name, self.last_checkpoints or [path], self._is_relative)
            for old in expired:
                _delete(old, self.is_one_file)
        return str(path)

    def restore(self, save_path: Any) -> None:
        """Changes nothing unless the checkpoint has every variable, with its shape and dtype."""
        if save_path is None:
            raise ValueError("There is no checkpoint to restore: save_path is None.")
        path, variables = os.fsdecode(save_path), self.variables
        if not (tf.io.gfile.exists(f"{path}.index") or tf.io.gfile.exists(path)):
            raise ValueError(f"There is no checkpoint at {path}.")
        values = _read_values(path, variables, self.reshapes)
        for variable, value in zip(variables.values(), values):
            variable.assign(value)
        if callable(self._variables):
            reader = tf.train.load_checkpoint(path)
            others = reader.get_variable_to_shape_map().keys() - variables.keys()
            self._unclaimed = {name: reader.get_tensor(name) for name in others}

    def restored_value(self, name: str) -> Any:
        """What the last `restore` found for a variable that is only made now; None if there was none."""
        if self._unclaimed is None:
            return None
        if name not in self._unclaimed:
            raise tf.errors.NotFoundError(None, None, f"Key {name} not found in checkpoint")
        return self._unclaimed.pop(name)

    def restore_latest(self, folder: Any) -> bool:
        """Go on from a folder's last checkpoint, if it has one, and count its checkpoints as this saver's."""
        state = tf.train.get_checkpoint_state(os.fspath(folder))
        if not (state and state.model_checkpoint_path):
            return False
        self.restore(state.model_checkpoint_path)
        self.recover_last_checkpoints(state.all_model_checkpoint_paths)
        return True

    def recover_last_checkpoints(self, checkpoint_paths: Iterable[str]) -> None:
        files = {path: path if self.is_one_file else f"{path}.index" for path in checkpoint_paths}
        found = (path for path, file in files.items() if tf.io.gfile.exists(file))
        self._written = {path: tf.io.gfile.stat(files[path]).mtime_nsec / 1e9 for path in found}

    def _record(self, path: str) -> list[str]:
        """Note a new checkpoint, and return the one that has to make way for it, if any."""
        if not self._max_to_keep:
            return []
        self._written.pop(path, None)
        self._written[path] = time.time()
        if len(self._written) <= self._max_to_keep:
            return []
        oldest = next(iter(self._written))
        if self._written.pop(oldest) > self._keep_after:
            self._keep_after += self._keeping_interval
            return []
        return [oldest]


class Timer:
    """Saves `model.ckpt-STEP` in a folder, each time that enough seconds or steps have passed."""

    def __init__(
        self,
        saver: Saver,
        folder: Any,
        global_step: Any,
        every_secs: float | None = None,
        every_steps: int | None = None,
    ) -> None:
        self._saver, self._path = saver, os.path.join(folder, "model.ckpt")
        self._global_step, self._every_secs, self._every_steps = global_step, every_secs, every_steps
        self._saved_at = time.time()
        self._saved_step: int | None = None
        tf.io.gfile.makedirs(os.fspath(folder))

    def save(self) -> str:
        self._saved_at = time.time()
        self._saved_step = None if self._global_step is None else int(self._global_step)
        return self._saver.save(self._path, self._saved_step)

    def save_if_new(self) -> str | None:
        """Save, unless the last save was at this step."""
        is_saved = self._saved_step is not None and self._saved_step == int(self._global_step)
        return None if is_saved else self.save()

    def save_if_due(self) -> str | None:
        if self._every_secs and time.time() >= self._saved_at + self._every_secs:
            return self.save_if_new()
        if self._every_steps and int(self._global_step) >= (self._saved_step or 0) + self._every_steps:
            return self.save_if_new()
        return None


_timers: list[Timer] = []


@contextlib.contextmanager
def autosave(
    variables: Named,
    folder: Any,
    global_step: Any = None,
    every_secs: float | None = 600,
    every_steps: int | None = None,
    at_exit: bool = True,
) -> Iterator[None]:
    """Restore from a folder, and save there: now, whenever `save_if_due` finds it due, and at a clean exit.

    With no interval it only restores, and with no folder it does nothing. The end of the data ends the block
    without an error, as it did in a monitored Session.
    """
    saver, timer = Saver(variables), None
    if folder:
        saver.restore_latest(folder)
    if folder and (every_secs or every_steps):
        timer = Timer(saver, folder, global_step, every_secs, every_steps)
        timer.save()
        _timers.append(timer)
    try:
        with contextlib.suppress(tf.errors.OutOfRangeError, StopIteration):
            yield
    finally:
        if timer:
            _timers.remove(timer)
    if timer and at_exit:
        timer.save_if_new()


def save_if_due() -> None:
    """Call this after each step inside `autosave`."""
    for timer in _timers:
        timer.save_if_due()


def _write_values(path: str, values: Named, is_one_file: bool) -> None:
    tensors = [tf.convert_to_tensor(value) for value in values.values()]
    try:
        with tf.device("CPU:0"):
            names, whole = list(values), [""] * len(values)
            if is_one_file:
                tf.raw_ops.SaveSlices(
                    filename=path, tensor_names=names, shapes_and_slices=whole, data=tensors
                )
            else:
                tf.raw_ops.SaveV2(prefix=path, tensor_names=names, shape_and_slices=whole, tensors=tensors)
    except (tf.errors.FailedPreconditionError, tf.errors.NotFoundError) as error:
        if tf.io.gfile.isdir(os.path.dirname(path)):
            raise
        raise ValueError(f"Cannot save {path}: its folder does not exist.") from error


def _read_values(path: str, variables: Named, reshapes: bool) -> list[tf.Tensor]:
    if not variables:
        return []
    dtypes = [tf.as_dtype(variable.dtype) for variable in variables.values()]
    with tf.device("CPU:0"):
        values: list[tf.Tensor] = tf.raw_ops.RestoreV2(
            prefix=path, tensor_names=list(variables), shape_and_slices=[""] * len(dtypes), dtypes=dtypes
        )
    if reshapes:
        return [tf.reshape(value, variable.shape) for value, variable in zip(values, variables.values())]
    for name, value in zip(variables, values):
        if not value.shape.is_compatible_with(variables[name].shape):
            message = f"{name} has the shape {variables[name].shape}, but {value.shape} in {path}."
            raise tf.errors.InvalidArgumentError(None, None, message)
    return values


def _write_state(folder: str, name: str, paths: list[str], is_relative: bool) -> None:
    """The file that `tf.train.latest_checkpoint` reads. The last path is the latest."""

    def entry(key: str, path: str) -> str:
        if is_relative if os.path.isabs(path) else not os.path.isabs(folder):
            path = os.path.relpath(path, folder or os.curdir)
        plain = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:03o}" for b in path.encode())
        return f'{key}: "{"".join(plain)}"\n'

    target = os.path.join(folder, name)
    unfinished = f"{target}.tmp{uuid.uuid4().hex}"
    with tf.io.gfile.GFile(unfinished, "w") as file:
        file.write(entry("model_checkpoint_path", paths[-1]))
        file.write("".join(entry("all_model_checkpoint_paths", path) for path in paths))
    tf.io.gfile.rename(unfinished, target, overwrite=True)


def _delete(path: str, is_one_file: bool) -> None:
    with contextlib.suppress(tf.errors.OpError):  # someone else may have removed it
        for suffix in (".meta", "") if is_one_file else (".meta", ".index", ".data-?????-of-?????"):
            for file in tf.io.gfile.glob(path + suffix):
                tf.io.gfile.remove(file)


def checkpoint_exists(checkpoint_prefix: str) -> bool:
    return any(tf.io.gfile.glob(pattern) for pattern in (f"{checkpoint_prefix}.index", checkpoint_prefix))
