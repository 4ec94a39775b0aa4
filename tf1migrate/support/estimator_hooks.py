"""Hooks around the traced steps of a native Estimator."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Callable

import tensorflow as tf

from . import estimator_specs, run_hooks, variables

__all__ = ["Hooks"]

_Modes = estimator_specs.ModeKeys


class Hooks:
    """Each trace makes the hooks of a spec anew. The first ones keep count, and the later give tensors."""

    def __init__(self, given: Iterable[Any] | None) -> None:
        self._given = list(given or ())
        self._hooks: list[Any] = []
        self.is_stopping = False

    def results(self, spec: Any, wanted: tuple[bool, ...]) -> list[Any]:
        """Call this in each trace."""
        hooks = [*self._given, *_declared(spec)]
        self._hooks = self._hooks or [
            _Stopper(hook) if hasattr(hook, "should_stop_fn") else hook for hook in hooks
        ]
        for hook in self._hooks:
            if not isinstance(hook, run_hooks.Hook):
                raise NotImplementedError(
                    f"{type(hook).__name__} needs a Session, and this Estimator has none"
                )
            if isinstance(hook, _Stopper):
                hook.declare()
        pairs = zip(hooks, wanted)
        return [tf.nest.map_structure(_tensor, hook.results) if wants else None for hook, wants in pairs]

    def begin(self, global_step: tf.Variable) -> None:
        for hook in self._hooks:
            hook.begin(run_hooks.Loop(global_step, None, _cannot_compute))

    def wanted(self) -> tuple[bool, ...]:
        """Whose results the next step has to compute; empty if nobody's."""
        wanted = tuple(hook.wants_results() for hook in self._hooks)
        return wanted if any(wanted) else ()

    def after_step(self, results: list[Any]) -> None:
        values = tf.nest.map_structure(lambda leaf: None if leaf is None else leaf.numpy(), results)
        for hook, value in zip(self._hooks, values or [None] * len(self._hooks)):
            self.is_stopping |= bool(hook.after_step(value))

    def end(self) -> None:
        for hook in self._hooks:
            hook.end()


class _Stopper(run_hooks.Hook):
    """For a hook of `early_stopping`."""

    def __init__(self, rule: Any) -> None:
        self._should_stop: Callable[[], bool] = rule.should_stop_fn
        self._interval = run_hooks.Interval(rule.run_every_secs, rule.run_every_steps)

    def declare(self) -> None:
        """TF1 signals other workers through this variable, and expects it in the checkpoints."""
        self._signal = variables.kept("signal_early_stopping/STOP", False, tf.bool, False, None)

    def after_step(self, values: Any) -> bool:
        if not self._interval.is_due(step := self._loop.step):
            return False
        self._interval.restart(step)
        if is_over := self._should_stop():
            tf.get_logger().info("Stopping early, at step %d.", step)
            self._signal.assign(True)
        return is_over


def _declared(spec: Any) -> tuple[Any, ...]:
    if spec.mode == _Modes.TRAIN:
        return (*spec.training_chief_hooks, *spec.training_hooks)
    return tuple(spec.evaluation_hooks if spec.mode == _Modes.EVAL else spec.prediction_hooks)


def _tensor(wanted: Any) -> tf.Tensor:
    """Of this trace, where it is given by name."""
    if not isinstance(wanted, str):
        return tf.convert_to_tensor(wanted)
    return tf.no_op().graph.get_tensor_by_name(wanted if ":" in wanted else f"{wanted}:0")


def _cannot_compute(_: Any) -> Any:
    raise NotImplementedError("a hook of this Estimator gets its values only with a step")
