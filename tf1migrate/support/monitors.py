"""A training loop's surroundings: it starts from a checkpoint or afresh, and hooks see each of its steps.

    with monitors.training(checkpoint_dir="train", hooks=[run_hooks.StopAtStepHook(last_step=1000)]):
        while not monitors.should_stop():
            train_op()

The end of the data ends the block without an error.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Callable

import tensorflow as tf

from . import initialization, run_hooks, savers, steps, store, summaries, variables

__all__ = ["Monitor", "Scaffold", "Start", "restored", "should_stop", "stop", "training"]

DEFAULT: Any = object()


class Scaffold:
    """What replaces the default way to initialize, save and summarize."""

    def __init__(
        self,
        *,
        init_op: Any = None,
        init_fn: Callable[[Scaffold], Any] | None = None,
        local_init_op: Any = None,
        summary_op: Any = None,
        saver: Any = None,
    ) -> None:
        self.init_op, self.init_fn, self.local_init_op = init_op, init_fn, local_init_op
        self.summary_op, self.saver = summary_op, saver


class Start:
    """Where the variables get their values."""

    def __init__(
        self,
        scaffold: Scaffold | None = None,
        *,
        checkpoint_dir: Any = None,
        checkpoint_filename_with_path: Any = None,
    ) -> None:
        if checkpoint_dir and checkpoint_filename_with_path:
            raise ValueError("give checkpoint_dir or checkpoint_filename_with_path, and not both")
        self.scaffold = scaffold or Scaffold()
        self._folder, self._path = checkpoint_dir, checkpoint_filename_with_path

    def __call__(self) -> None:
        scaffold = self.scaffold
        steps.restart()
        if scaffold.saver and self._path:
            scaffold.saver.restore(self._path)
        elif not (scaffold.saver and self._folder and scaffold.saver.restore_latest(self._folder)):
            if scaffold.init_op is None:
                steps.initialize()
            else:
                steps.together(scaffold.init_op)()
            if scaffold.init_fn:
                scaffold.init_fn(scaffold)
        if scaffold.local_init_op is None:
            steps.initialize(variables.local_variables())
            initialization.tables_initializer()
        else:
            steps.together(scaffold.local_init_op)()


class Monitor:
    current: Monitor | None = None

    def __init__(self, start: Start | None = None, hooks: Iterable[run_hooks.Hook] | None = None) -> None:
        start, self._hooks = start or Start(), list(hooks or ())
        scaffold = start.scaffold
        scaffold.saver = scaffold.saver or default_saver()
        is_summarized = any(isinstance(hook, run_hooks.SummarySaverHook) for hook in self._hooks)
        if is_summarized and scaffold.summary_op is None:
            scaffold.summary_op = all_summaries()
        start()
        loop = run_hooks.Loop(variables.get_global_step(), scaffold.saver, steps.unwatched)
        for hook in self._hooks:
            hook.begin(loop)
        self.is_stopping = False
        self._model = store.default().model
        self._model.around_step, Monitor.current = self._step, self

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type | None, *_: object) -> bool:
        is_clean = kind in (None, tf.errors.OutOfRangeError, StopIteration)
        self.stop(is_clean)
        return is_clean

    def stop(self, is_clean: bool = True) -> None:
        self._model.around_step = Monitor.current = None
        for hook in self._hooks if is_clean else ():
            hook.end()

    def _step(self, wanted: Any, compute: Callable[[Any], Any]) -> Any:
        if self.is_stopping:
            raise RuntimeError("a step was called after a hook had asked to stop")
        extra = [hook.results if hook.wants_results() else None for hook in self._hooks]
        results, *values = compute([wanted, *extra])
        for hook, value in zip(self._hooks, values):
            self.is_stopping |= bool(hook.after_step(value))
        return results


def training(
    *,
    checkpoint_dir: Any = None,
    scaffold: Scaffold | None = None,
    hooks: Iterable[run_hooks.Hook] | None = None,
    chief_only_hooks: Iterable[run_hooks.Hook] | None = None,
    save_checkpoint_secs: float | None = DEFAULT,
    save_checkpoint_steps: int | None = DEFAULT,
    save_summaries_secs: float | None = DEFAULT,
    save_summaries_steps: int | None = DEFAULT,
    log_step_count_steps: int | None = 100,
    summary_dir: Any = None,
) -> Monitor:
    """Goes on from `checkpoint_dir`. By default it saves each ten minutes, and summarizes each 100 steps."""
    start = Start(scaffold, checkpoint_dir=checkpoint_dir)
    own: list[run_hooks.Hook] = []
    if folder := summary_dir or checkpoint_dir:
        if (log_step_count_steps or 0) > 0:
            own.append(run_hooks.StepCounterHook(log_step_count_steps, output_dir=folder))
        if every := _interval(save_summaries_secs, save_summaries_steps, (None, 100)):
            own.append(run_hooks.SummarySaverHook(every[1], every[0], folder, scaffold=start.scaffold))
    if checkpoint_dir and (every := _interval(save_checkpoint_secs, save_checkpoint_steps, (600, None))):
        own.append(run_hooks.CheckpointSaverHook(checkpoint_dir, *every))
    return Monitor(start, [*(chief_only_hooks or ()), *own, *(hooks or ())])


def restored(
    hooks: Iterable[run_hooks.Hook] | None = None,
    scaffold: Scaffold | None = None,
    *,
    checkpoint_dir: Any = None,
    checkpoint_filename_with_path: Any = None,
) -> Monitor:
    """Starts from a checkpoint if there is one, and saves none."""
    path = checkpoint_filename_with_path
    return Monitor(Start(scaffold, checkpoint_dir=checkpoint_dir, checkpoint_filename_with_path=path), hooks)


def should_stop() -> bool:
    return Monitor.current is None or Monitor.current.is_stopping


def stop() -> None:
    """For a monitor that no `with` block ends."""
    if Monitor.current is None:
        raise RuntimeError("the monitor has already stopped")
    Monitor.current.stop()


def default_saver() -> savers.Saver | None:
    return savers.Saver() if variables.global_variables() else None


def all_summaries() -> Any:
    """A step for them, if the model has any."""
    has_any = variables.get_collection(variables.GraphKeys.SUMMARIES)
    return steps.define(summaries.merge_all) if has_any else None


def _interval(secs: Any, count: Any, default: tuple[Any, Any]) -> tuple[Any, Any] | None:
    if secs is DEFAULT and count is DEFAULT:
        return default
    secs, count = (None if given is DEFAULT else given for given in (secs, count))
    return (secs, count) if (secs or 0) > 0 or (count or 0) > 0 else None
