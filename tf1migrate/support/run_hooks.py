"""What a training loop does around its steps: it stops, logs, and writes checkpoints and summaries."""

from __future__ import annotations

import os
import time
from functools import cache
from typing import Any, Callable, NamedTuple

import numpy as np
import tensorflow as tf

from . import summary_files

__all__ = [
    "CheckpointSaverHook",
    "LoggingTensorHook",
    "NanLossDuringTrainingError",
    "NanTensorHook",
    "StepCounterHook",
    "StopAtStepHook",
    "SummarySaverHook",
]

_log = tf.get_logger()


class NanLossDuringTrainingError(RuntimeError):
    def __str__(self) -> str:
        return "NaN loss during training."


class Loop(NamedTuple):
    """What a hook is told about the loop that it joins."""

    global_step: tf.Variable | None
    saver: Any
    compute: Callable[[Any], Any]  # the values of some results, in a step that no hook sees

    @property
    def step(self) -> int:
        if self.global_step is None:
            raise RuntimeError("this hook needs a global step")
        return int(self.global_step)


class Hook:
    results: Any = None  # of the model, which it may want

    def begin(self, loop: Loop) -> None:
        self._loop = loop

    def wants_results(self) -> bool:
        """Asked before each step, which then computes them too."""
        return False

    def after_step(self, values: Any) -> bool | None:
        """True stops the loop."""

    def end(self) -> None:
        """Not called if the loop fails."""


class Interval:
    """Due at first, and then after so many seconds or steps."""

    def __init__(self, secs: float | None, steps: int | None) -> None:
        if (secs is None) == (steps is None):
            raise ValueError("give an interval in seconds or in steps, and not both")
        self._secs, self._steps = secs, steps
        self.last_step: int | None = None
        self._last_time = 0.0

    def is_due(self, step: int) -> bool:
        if self.last_step is None or self.last_step == step:
            return self.last_step is None
        if self._steps is not None:
            return step >= self.last_step + self._steps
        return time.time() >= self._last_time + (self._secs or 0)

    def restart(self, step: int) -> float | None:
        """The seconds since it last started."""
        now = time.time()
        elapsed = None if self.last_step is None else now - self._last_time
        self.last_step, self._last_time = step, now
        return elapsed


class StopAtStepHook(Hook):
    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        if (num_steps is None) == (last_step is None):
            raise ValueError("give num_steps or last_step, and not both")
        self._num_steps: Any = num_steps
        self._last_step: Any = last_step

    def begin(self, loop: Loop) -> None:
        super().begin(loop)
        if self._last_step is None:
            self._last_step = loop.step + self._num_steps

    def after_step(self, values: Any) -> bool:
        return bool(self._loop.step >= self._last_step)


class NanTensorHook(Hook):
    def __init__(self, loss_tensor: Any, fail_on_nan_loss: bool = True) -> None:
        self.results, self._fails = loss_tensor, fail_on_nan_loss

    def wants_results(self) -> bool:
        return True

    def after_step(self, values: Any) -> bool:
        if not np.isnan(values):
            return False
        (_log.error if self._fails else _log.warning)("Model diverged with loss = NaN.")
        if self._fails:
            raise NanLossDuringTrainingError
        return True


class LoggingTensorHook(Hook):
    def __init__(
        self,
        tensors: Any,
        every_n_iter: int | None = None,
        every_n_secs: float | None = None,
        at_end: bool = False,
        formatter: Callable[[dict[Any, Any]], str] | None = None,
    ) -> None:
        if every_n_iter is not None and every_n_iter <= 0:
            raise ValueError(f"every_n_iter must be positive, not {every_n_iter}")
        only_at_end = at_end and every_n_iter is None and every_n_secs is None
        self._interval = None if only_at_end else Interval(every_n_secs, every_n_iter)
        self.results = dict(sorted(tensors.items())) if isinstance(tensors, dict) else {n: n for n in tensors}
        self._at_end, self._formatter = at_end, formatter

    def begin(self, loop: Loop) -> None:
        super().begin(loop)
        self._count = 0
        if self._interval:
            self._interval.last_step = None

    def wants_results(self) -> bool:
        return self._interval is not None and self._interval.is_due(self._count)

    def after_step(self, values: Any) -> None:
        if values is not None:
            self._show(values)
        self._count += 1

    def end(self) -> None:
        if self._at_end:
            self._show(self._loop.compute(self.results))

    def _show(self, values: dict[Any, Any]) -> None:
        elapsed = self._interval and self._interval.restart(self._count)
        with np.printoptions(suppress=True):
            if self._formatter:
                _log.info(self._formatter(values))
            else:
                line = ", ".join(f"{tag} = {values[tag]!s}" for tag in self.results)
                _log.info("%s%s", line, "" if elapsed is None else f" ({elapsed:.3f} sec)")


class CheckpointSaverHook(Hook):
    def __init__(
        self,
        checkpoint_dir: Any,
        save_secs: float | None = None,
        save_steps: int | None = None,
        saver: Any = None,
        checkpoint_basename: str = "model.ckpt",
        scaffold: Any = None,
    ) -> None:
        self._folder, self._name = os.fspath(checkpoint_dir), checkpoint_basename
        self._interval, self._saver, self._scaffold = Interval(save_secs, save_steps), saver, scaffold

    def begin(self, loop: Loop) -> None:
        super().begin(loop)
        self._saver = self._saver or getattr(self._scaffold, "saver", None) or loop.saver
        tf.io.gfile.makedirs(self._folder)
        self._save()

    def after_step(self, values: Any) -> None:
        if self._interval.is_due(self._loop.step):
            self._save()

    def end(self) -> None:
        if self._loop.step != self._interval.last_step:
            self._save()

    def _save(self) -> None:
        step, path = self._loop.step, os.path.join(self._folder, self._name)
        self._interval.restart(step)
        _log.info("Saving checkpoints for %d into %s.", step, path)
        self._saver.save(path, step)


class StepCounterHook(Hook):
    def __init__(
        self,
        every_n_steps: int | None = 100,
        every_n_secs: float | None = None,
        output_dir: Any = None,
        summary_writer: Any = None,
    ) -> None:
        self._interval = Interval(every_n_secs, every_n_steps)
        self._folder, self._writer = output_dir, summary_writer

    def begin(self, loop: Loop) -> None:
        super().begin(loop)
        self._writer = self._writer or self._folder and _writer_for(self._folder)

    def after_step(self, values: Any) -> None:
        step, last = self._loop.step, self._interval.last_step
        if self._interval.is_due(step) and (elapsed := self._interval.restart(step)):
            report_speed(self._loop.global_step, (step - (last or 0)) / elapsed, self._writer)

    def end(self) -> None:
        if self._writer:
            self._writer.flush()


class SummarySaverHook(Hook):
    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: Any = None,
        summary_writer: Any = None,
        scaffold: Any = None,
        summary_op: Any = None,
    ) -> None:
        if (scaffold is None) == (summary_op is None):
            raise ValueError("give scaffold or summary_op, and not both")
        self._interval = Interval(save_secs, save_steps)
        self._folder, self._writer = output_dir, summary_writer
        self._scaffold, self.results = scaffold, summary_op

    def begin(self, loop: Loop) -> None:
        super().begin(loop)
        self._writer = self._writer or self._folder and _writer_for(self._folder)
        self._next_step: int | None = None
        if self._scaffold:
            self.results = self._scaffold.summary_op

    def wants_results(self) -> bool:
        self._step_before = self._loop.step
        is_due = self._next_step is None or self._interval.is_due(self._next_step)
        return is_due and self.results is not None

    def after_step(self, values: Any) -> None:
        if not self._writer:
            return
        step = self._step_before + 1 if values is None else self._loop.step
        if values is not None:
            self._interval.restart(step)
            for summary in tf.nest.flatten(values):
                self._writer.add_summary(summary, step)
        self._next_step = step + 1

    def end(self) -> None:
        if self._writer:
            self._writer.flush()


def report_speed(global_step: Any, steps_per_second: float, writer: Any) -> None:
    tag = f"{global_step.name.partition(':')[0]}/sec"
    _log.info("%s: %g", tag, steps_per_second)
    if writer:
        value = {"tag": tag, "simple_value": steps_per_second}
        writer.add_summary(summary_files.Summary(value=[value]), global_step)


@cache
def _writer_for(folder: Any) -> summary_files.FileWriter:
    return summary_files.FileWriter(folder)
