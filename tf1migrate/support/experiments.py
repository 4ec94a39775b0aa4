"""`tf.contrib.learn.Experiment` and its runner, for a core Estimator in one process."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

__all__ = ["Experiment", "replace_monitors_with_hooks", "run"]

v1 = tf.compat.v1


class Experiment:
    """The schedules that end with an evaluation return its metrics, and an empty list of exports."""

    def __init__(
        self,
        estimator: Any,
        train_input_fn: Callable[..., Any],
        eval_input_fn: Callable[..., Any],
        *,
        train_steps: int | None = None,
        eval_steps: int | None = 100,
        train_monitors: Iterable[Any] | None = None,
        eval_hooks: Iterable[Any] | None = None,
        eval_delay_secs: float = 120,
        min_eval_frequency: int | None = None,
        train_steps_per_iteration: int | None = None,
        saving_listeners: Iterable[Any] | None = None,
    ) -> None:
        self.estimator, self.train_steps, self.eval_steps = estimator, train_steps, eval_steps
        self._train_input_fn, self._eval_input_fn = train_input_fn, eval_input_fn
        self._train_hooks, self._eval_hooks = list(train_monitors or ()), list(eval_hooks or ())
        self._eval_delay_secs = eval_delay_secs
        self._min_eval_frequency = 1 if min_eval_frequency is None else min_eval_frequency
        self._steps_per_iteration = train_steps_per_iteration or (train_steps // 10 if train_steps else 1000)
        self._saving_listeners = saving_listeners

    def extend_train_hooks(self, additional_hooks: Iterable[Any]) -> None:
        self._train_hooks += additional_hooks

    def train(self, delay_secs: float | None = None) -> Any:
        time.sleep(delay_secs or 0)
        return self._train(max_steps=self.train_steps)

    def evaluate(self, delay_secs: float | None = None, name: str | None = None) -> Any:
        time.sleep(self._eval_delay_secs if delay_secs is None else delay_secs)
        return self._evaluate(name or "one_pass")

    def train_and_evaluate(self) -> tuple[Any, list[Any]]:
        validation = _Validation(self.estimator, self._evaluate, self._min_eval_frequency)
        self._train([validation] if self._min_eval_frequency else [], max_steps=self.train_steps)
        return self._evaluate(), []

    def continuous_train_and_eval(self) -> tuple[Any, list[Any]]:
        while True:
            self._train(steps=self._steps_per_iteration)
            metrics = self._evaluate("one_pass")
            if self.train_steps and metrics["global_step"] >= self.train_steps:
                return metrics, []

    def test(self) -> Any:
        self._train(steps=1)
        return self.estimator.evaluate(self._eval_input_fn, 1, name="one_pass")

    def _train(self, more_hooks: Iterable[Any] = (), **limit: int | None) -> Any:
        hooks = [*self._train_hooks, *more_hooks]
        listeners = self._saving_listeners
        return self.estimator.train(self._train_input_fn, hooks, saving_listeners=listeners, **limit)

    def _evaluate(self, name: str | None = None) -> Any:
        return self.estimator.evaluate(self._eval_input_fn, self.eval_steps, self._eval_hooks, name=name)


def run(
    experiment_fn: Callable[..., Experiment],
    output_dir: str | None = None,
    schedule: str | None = None,
    run_config: Any = None,
    hparams: Any = None,
) -> Any:
    """`schedule` names a method of the experiment."""
    if (output_dir is None) == (run_config is None):
        raise ValueError("give either output_dir or run_config")
    if run_config is None:
        experiment = experiment_fn(output_dir=output_dir)
    else:
        experiment = experiment_fn(run_config=run_config, hparams=hparams)
    return getattr(experiment, schedule or "train_and_evaluate")()


def replace_monitors_with_hooks(monitors_or_hooks: Iterable[Any] | None, estimator: Any) -> list[Any]:
    """TF2 has no monitors, so these are hooks already."""
    return list(monitors_or_hooks or ())


class _Validation(tf.compat.v1.train.SessionRunHook):
    """Looks for a new checkpoint every so many steps, and evaluates it."""

    def __init__(self, estimator: Any, evaluate: Callable[[], Any], every_steps: int) -> None:
        self._estimator, self._evaluate, self._every_steps = estimator, evaluate, every_steps
        self._next_step, self._evaluated = 0, None

    def before_run(self, run_context: Any) -> Any:
        return v1.train.SessionRunArgs(v1.train.get_global_step())

    def after_run(self, run_context: Any, run_values: Any) -> None:
        if run_values.results >= self._next_step:
            self._next_step = run_values.results + self._every_steps
            if (latest := self._estimator.latest_checkpoint()) not in (None, self._evaluated):
                self._evaluated = latest
                self._evaluate()
