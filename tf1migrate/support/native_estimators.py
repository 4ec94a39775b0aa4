"""`Estimator`, and `TPUEstimator` off a TPU, without a Session: `model_fn` is traced by `tf.function`."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from . import (
    checkpoints,
    estimator_base,
    estimator_hooks,
    estimator_specs,
    input_iterators,
    metrics,
    pretrained,
    replays,
    store,
    tpu_specs,
    variables,
)

__all__ = ["Estimator", "Scaffold", "TPUEstimator"]

_Modes = estimator_specs.ModeKeys
_Spec = estimator_specs.EstimatorSpec
_log = tf.get_logger()


class Scaffold:
    """`init_fn` is given this object, if there is no checkpoint to start from."""

    def __init__(self, *, init_fn: Callable[[Scaffold], Any] | None = None, saver: Any = None) -> None:
        self.init_fn, self.saver = init_fn, saver


class Estimator(estimator_base.Estimator):
    def __init__(
        self,
        model_fn: Callable[..., Any],
        model_dir: Any = None,
        config: Any = None,
        params: Any = None,
        warm_start_from: Any = None,
    ) -> None:
        super().__init__(model_fn, model_dir, config, params, warm_start_from)

    def train(
        self,
        input_fn: Callable[..., Any],
        hooks: Iterable[Any] | None = None,
        steps: int | None = None,
        max_steps: int | None = None,
        saving_listeners: Iterable[Any] | None = None,
    ) -> Estimator:
        if self._has_reached(steps, max_steps):
            return self
        config, model = self._config, _Model(self, input_fn, _Modes.TRAIN, hooks)
        plain = model.step(lambda spec: (spec.loss, spec.train_op))
        summarized = (
            model.step(lambda spec: (spec.loss, spec.train_op, _summaries()))
            if model.has_summaries
            else plain
        )
        saving = _Saving(model, config, list(saving_listeners or ()))
        model.hooks.begin(model.global_step)
        step = int(model.global_step)
        last = step + steps if steps else max_steps
        writer, loss = tf.summary.create_file_writer(self._model_dir), None
        for done, batch in enumerate(model.batches):
            is_written = config.save_summary_steps and done % config.save_summary_steps == 0
            (loss, _, *declared), for_hooks = (summarized if is_written else plain)(batch)
            if np.isnan(loss):
                raise RuntimeError("NaN loss during training.")
            if config.log_step_count_steps and done % config.log_step_count_steps == 0:
                _log.info("loss = %s, step = %d", loss.numpy(), step)
            step = int(model.global_step)
            if is_written:
                _write(writer, step, {"loss": loss}, *declared)
            saving.save_if_due()
            model.hooks.after_step(for_hooks)
            if model.hooks.is_stopping or last and step >= last:
                break
        saving.end()
        model.hooks.end()
        writer.close()
        _log.info("Loss for final step: %s.", None if loss is None else loss.numpy())
        return self

    def evaluate(
        self,
        input_fn: Callable[..., Any],
        steps: int | None = None,
        hooks: Iterable[Any] | None = None,
        checkpoint_path: str | None = None,
        name: str | None = None,
    ) -> dict[str, Any]:
        estimator_base.check_positive(steps=steps)
        model = _Model(self, input_fn, _Modes.EVAL, hooks)
        update = model.step(lambda spec: [update for _, update in _metrics(spec).values()])
        read = model.trace(lambda spec: {name: value for name, (value, _) in _metrics(spec).items()}, ())
        model.restore(checkpoint_path or self.latest_checkpoint())
        batch = None
        for batch in itertools.islice(model.batches, steps):
            model.hooks.after_step(update(batch)[1])
            if model.hooks.is_stopping:
                break
        model.hooks.end()
        values, _ = read(input_iterators.empty(model.batches.element_spec) if batch is None else batch)
        results = {
            name: value.numpy() for name, value in {**values, "global_step": model.global_step}.items()
        }
        step = int(model.global_step)
        _log.info(
            "Saving dict for global step %d: %s",
            step,
            ", ".join(f"{n} = {v!s}" for n, v in sorted(results.items())),
        )
        writer = tf.summary.create_file_writer(self.eval_dir(name))
        _write(
            writer,
            step,
            {n: v for n, v in results.items() if isinstance(v, np.number) and n != "global_step"},
        )
        writer.close()
        return results

    def predict(
        self,
        input_fn: Callable[..., Any],
        predict_keys: Collection[str] | None = None,
        hooks: Iterable[Any] | None = None,
        checkpoint_path: str | None = None,
        yield_single_examples: bool = True,
    ) -> Iterator[Any]:
        model = _Model(self, input_fn, _Modes.PREDICT, hooks)
        forward = model.step(lambda spec: estimator_base.selected(spec.predictions, predict_keys))
        model.restore(checkpoint_path or self.latest_checkpoint())
        for batch in model.batches:
            tensors, for_hooks = forward(batch)
            model.hooks.after_step(for_hooks)
            results = tf.nest.map_structure(lambda tensor: tensor.numpy(), tensors, expand_composites=True)
            yield from estimator_base.examples(results) if yield_single_examples else [results]
            if model.hooks.is_stopping:
                break
        model.hooks.end()


class TPUEstimator(tpu_specs.OffTPU, Estimator):
    def __init__(
        self,
        model_fn: Callable[..., Any],
        model_dir: Any = None,
        config: Any = None,
        params: Any = None,
        use_tpu: bool = True,
        train_batch_size: int | None = None,
        eval_batch_size: int | None = None,
        predict_batch_size: int | None = None,
        *,
        eval_on_tpu: bool = True,
        export_to_tpu: bool = True,
        warm_start_from: Any = None,
    ) -> None:
        super().__init__(model_fn, model_dir, config, params, warm_start_from)
        self._configure(use_tpu, eval_on_tpu, train_batch_size, eval_batch_size, predict_batch_size)


class _Model:
    """The variables and the input of one call of `train`, `evaluate` or `predict`."""

    def __init__(self, estimator: Estimator, input_fn: Callable[..., Any], mode: str, hooks: Any) -> None:
        set_seed(estimator)
        self._estimator, self._mode = estimator, mode
        self.store, self.hooks, self.scaffold = store.Store(), estimator_hooks.Hooks(hooks), Scaffold()
        self.has_summaries = self._has_run = self._is_started = False
        self.batches = input_iterators.Batches(lambda: estimator._call_input_fn(input_fn, mode))
        self._warm_start: Callable[[], None] = lambda: None

    @property
    def global_step(self) -> tf.Variable:
        return self.store.variables["global_step"]

    def step(self, results_of: Callable[[_Spec], Any]) -> Callable[[Any], Any]:
        """A function of a batch. It gives these results, and those that the hooks want this time."""
        traced = functools.cache(functools.partial(self.trace, results_of))
        traced(())
        return lambda batch: traced(self.hooks.wanted())(batch)

    def trace(self, results_of: Callable[[_Spec], Any], for_hooks: tuple[bool, ...]) -> Any:
        def step(batch: Any) -> Any:
            variables.get_or_create_global_step()
            with quiet(self._has_run):
                spec = self._estimator._model_of(self.batches.features_and_labels(batch), self._mode)
            if settings := self._estimator._warm_start_settings:
                self._warm_start = pretrained.warm_starter(*settings)
            self._has_run, self.has_summaries = True, bool(_summaries())
            self.scaffold = spec.scaffold or self.scaffold
            if self._is_started:  # the variables must not get their first values again
                store.current().on_start.clear()
            return results_of(spec), self.hooks.results(spec, for_hooks)

        function = self.store.trace(step, self.batches.element_spec)
        self._is_started = True
        return function

    def restore(self, checkpoint: str | None) -> None:
        if checkpoint:
            saver_of(self.scaffold, self.store).restore(checkpoint)
        else:
            _log.info(
                "There is no checkpoint in %s, so the variables are initialized.", self._estimator.model_dir
            )
            self.initialize()
        self.hooks.begin(self.global_step)

    def initialize(self) -> None:
        self._warm_start()
        if self.scaffold.init_fn:
            self.scaffold.init_fn(self.scaffold)


class _Saving:
    """Resumes from the folder, and saves there at the start, at each interval and at the end."""

    def __init__(self, model: _Model, config: Any, listeners: list[Any]) -> None:
        saver = model.scaffold.saver or checkpoints.Saver(
            model.store.variables,
            config.keep_checkpoint_max,
            config.keep_checkpoint_every_n_hours,
            save_relative_paths=True,
        )
        if not saver.restore_latest(config.model_dir):
            model.initialize()
        intervals = config.save_checkpoints_secs, config.save_checkpoints_steps
        if listeners and not any(intervals):
            raise ValueError("saving_listeners need checkpoints, which the RunConfig turns off")
        self._step, self._listeners = model.global_step, listeners
        self._timer = (
            checkpoints.Timer(saver, os.fspath(config.model_dir), self._step, *intervals)
            if any(intervals)
            else None
        )
        for listener in listeners:
            listener.begin()
        if self._timer:
            self._tell(self._timer.save())

    def save_if_due(self) -> None:
        if self._timer:
            self._tell(self._timer.save_if_due())

    def end(self) -> None:
        if self._timer:
            self._tell(self._timer.save_if_new())
        for listener in self._listeners:
            listener.end(None, int(self._step))

    def _tell(self, saved: str | None) -> None:
        for listener in self._listeners if saved else ():
            listener.after_save(None, int(self._step))


def set_seed(estimator: Estimator) -> None:
    if estimator.config.tf_random_seed is not None:
        tf.random.set_seed(estimator.config.tf_random_seed)


def saver_of(scaffold: Scaffold | None, kept: store.Store) -> Any:
    return scaffold and scaffold.saver or checkpoints.Saver(kept.variables)


def quiet(has_run: bool) -> Any:
    """Model code prints and logs only in its first trace."""
    return replays.silence() if has_run else contextlib.nullcontext()


def _metrics(spec: _Spec) -> dict[str, Any]:
    estimator_base.check_metric_names(spec)
    return {**spec.eval_metric_ops, "loss": metrics.mean(spec.loss)}


def _summaries() -> list[tf.Tensor]:
    return variables.get_collection(variables.GraphKeys.SUMMARIES)


def _write(writer: Any, step: int, scalars: dict[str, Any], declared: Iterable[tf.Tensor] = ()) -> None:
    own = [
        tf.raw_ops.ScalarSummary(tags=tag, values=tf.cast(value, tf.float32))
        for tag, value in scalars.items()
    ]
    with writer.as_default():
        for summary in (*own, *declared):
            tf.summary.experimental.write_raw_pb(summary, step)
