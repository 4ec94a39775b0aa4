"""Training that evaluates and exports at each checkpoint, as in `tf.estimator.train_and_evaluate`."""

from __future__ import annotations

import os
import time
from collections import namedtuple
from collections.abc import Callable, Iterable
from typing import Any

__all__ = ["EvalSpec", "TrainSpec", "train_and_evaluate"]


class TrainSpec(namedtuple("TrainSpec", "input_fn max_steps hooks")):
    def __new__(
        cls, input_fn: Callable[..., Any], max_steps: int | None = None, hooks: Iterable[Any] | None = None
    ) -> TrainSpec:
        return super().__new__(cls, input_fn, max_steps, tuple(hooks or ()))


class EvalSpec(namedtuple("EvalSpec", "input_fn steps name hooks exporters start_delay_secs throttle_secs")):
    def __new__(
        cls,
        input_fn: Callable[..., Any],
        steps: int | None = 100,
        name: str | None = None,
        hooks: Iterable[Any] | None = None,
        exporters: Any = None,
        start_delay_secs: float = 120,  # as in TF1, only a cluster's evaluator would wait for this
        throttle_secs: float = 600,
    ) -> EvalSpec:
        exporters = (exporters,) if hasattr(exporters, "export") else tuple(exporters or ())
        if len({exporter.name for exporter in exporters}) < len(exporters):
            raise ValueError("each exporter needs a name of its own")
        return super().__new__(
            cls, input_fn, steps, name, tuple(hooks or ()), exporters, start_delay_secs, throttle_secs
        )


def train_and_evaluate(estimator: Any, train_spec: TrainSpec, eval_spec: EvalSpec) -> tuple[Any, Any]:
    """Returns the metrics of the last evaluation, and what each exporter then returned."""
    evaluator = _Evaluator(estimator, eval_spec, train_spec.max_steps)
    estimator.train(
        input_fn=train_spec.input_fn,
        hooks=list(train_spec.hooks),
        max_steps=train_spec.max_steps,
        saving_listeners=[evaluator],
    )
    return evaluator.metrics, evaluator.exports


class _Evaluator:
    """Listens to the saving of checkpoints."""

    def __init__(self, estimator: Any, spec: EvalSpec, max_steps: int | None) -> None:
        self.metrics: Any = None
        self.exports: list[Any] | None = None
        self._estimator, self._spec, self._max_steps = estimator, spec, max_steps
        self._last_step: int | None = None
        self._not_before = 0.0

    def begin(self) -> None:
        self._has_saved = False

    def before_save(self, session: Any, step: int) -> None:
        pass

    def after_save(self, session: Any, step: int) -> None:
        # The first checkpoint is written before any training.
        if self._has_saved and time.time() >= self._not_before:
            self._evaluate(step)
        self._has_saved = True

    def end(self, session: Any, step: int) -> None:
        self._evaluate(step)

    def _evaluate(self, step: int) -> None:
        if step == self._last_step:
            return
        estimator, spec = self._estimator, self._spec
        self._last_step, self._not_before = step, time.time() + spec.throttle_secs
        checkpoint = estimator.latest_checkpoint()
        self.metrics = estimator.evaluate(
            input_fn=spec.input_fn,
            steps=spec.steps,
            hooks=spec.hooks,
            checkpoint_path=checkpoint,
            name=spec.name,
        )
        self.exports = [
            exporter.export(
                estimator=estimator,
                export_path=os.path.join(estimator.model_dir, "export", exporter.name),
                checkpoint_path=checkpoint,
                eval_result=self.metrics,
                is_the_final_export=bool(self._max_steps and self.metrics["global_step"] >= self._max_steps),
            )
            for exporter in spec.exporters
        ]
