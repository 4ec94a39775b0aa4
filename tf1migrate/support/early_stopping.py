"""Hooks that stop an Estimator's training on the strength of its evaluations."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from . import eval_events

__all__ = [
    "make_early_stopping_hook",
    "read_eval_metrics",
    "stop_if_higher_hook",
    "stop_if_lower_hook",
    "stop_if_no_decrease_hook",
    "stop_if_no_increase_hook",
]

_Comparison = Callable[[float, float], bool]


class StopWhen(NamedTuple):
    """Each kind of Estimator makes its own hook of this."""

    should_stop_fn: Callable[[], bool]
    run_every_secs: float | None
    run_every_steps: int | None


def make_early_stopping_hook(
    estimator: Any,
    should_stop_fn: Callable[[], bool],
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> StopWhen:
    return StopWhen(should_stop_fn, run_every_secs, run_every_steps)


def stop_if_higher_hook(
    estimator: Any,
    metric_name: str,
    threshold: float,
    eval_dir: str | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> StopWhen:
    def should_stop() -> bool:
        history = _history(eval_dir or estimator.eval_dir(), metric_name, min_steps)
        return any(value > threshold for value in history.values())

    return make_early_stopping_hook(estimator, should_stop, run_every_secs, run_every_steps)


def stop_if_lower_hook(
    estimator: Any,
    metric_name: str,
    threshold: float,
    eval_dir: str | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> StopWhen:
    def should_stop() -> bool:
        history = _history(eval_dir or estimator.eval_dir(), metric_name, min_steps)
        return any(value < threshold for value in history.values())

    return make_early_stopping_hook(estimator, should_stop, run_every_secs, run_every_steps)


def stop_if_no_increase_hook(
    estimator: Any,
    metric_name: str,
    max_steps_without_increase: int,
    eval_dir: str | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> StopWhen:
    def should_stop() -> bool:
        history = _history(eval_dir or estimator.eval_dir(), metric_name, min_steps)
        return _has_stalled(history, operator.gt, max_steps_without_increase)

    return make_early_stopping_hook(estimator, should_stop, run_every_secs, run_every_steps)


def stop_if_no_decrease_hook(
    estimator: Any,
    metric_name: str,
    max_steps_without_decrease: int,
    eval_dir: str | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> StopWhen:
    def should_stop() -> bool:
        history = _history(eval_dir or estimator.eval_dir(), metric_name, min_steps)
        return _has_stalled(history, operator.lt, max_steps_without_decrease)

    return make_early_stopping_hook(estimator, should_stop, run_every_secs, run_every_steps)


def read_eval_metrics(eval_dir: str) -> dict[int, dict[str, float]]:
    """The metrics of each evaluated step, in the order of the steps."""
    found: dict[int, dict[str, float]] = {}
    for step, metrics in eval_events.read_metrics(os.path.join(eval_dir, "events.out.tfevents.*")):
        found.setdefault(step, {}).update(metrics)
    return dict(sorted(found.items()))


def _history(eval_dir: str, name: str, min_steps: int) -> dict[int, float]:
    return {step: metrics[name] for step, metrics in read_eval_metrics(eval_dir).items() if step >= min_steps}


def _has_stalled(history: dict[int, float], is_better: _Comparison, patience: int) -> bool:
    best_step = None
    for step, value in history.items():
        if best_step is None or is_better(value, history[best_step]):
            best_step = step
        if step - best_step >= patience:
            return True
    return False
