"""`Estimator`, and `TPUEstimator` off a TPU, without a Session: `model_fn` is traced by `tf.function`."""

from __future__ import annotations

import contextlib
import io
import itertools
import logging
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from . import checkpoints, estimator_base, estimator_specs, metrics, store, tpu_specs, variables

__all__ = ["Estimator", "Scaffold", "TPUEstimator"]

_Modes = estimator_specs.ModeKeys
_Spec = estimator_specs.EstimatorSpec
_log = tf.get_logger()


def Scaffold() -> None:
    """One with no arguments asks for the defaults, as `None` does."""


class Estimator(estimator_base.Estimator):
    def __init__(
        self, model_fn: Callable[..., Any], model_dir: Any = None, config: Any = None, params: Any = None
    ) -> None:
        super().__init__(model_fn, model_dir, config, params)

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
        plain = model.trace(lambda spec: (spec.loss, spec.train_op))
        summarized = (
            model.trace(lambda spec: (spec.loss, spec.train_op, _summaries()))
            if model.has_summaries
            else plain
        )
        saving = _Saving(model, config, list(saving_listeners or ()))
        step = int(model.global_step)
        last = step + steps if steps else max_steps
        writer, loss = tf.summary.create_file_writer(self._model_dir), None
        for done, batch in enumerate(model.batches):
            is_written = config.save_summary_steps and done % config.save_summary_steps == 0
            loss, _, *declared = (summarized if is_written else plain)(batch)
            if np.isnan(loss):
                raise RuntimeError("NaN loss during training.")
            if config.log_step_count_steps and done % config.log_step_count_steps == 0:
                _log.info("loss = %s, step = %d", loss.numpy(), step)
            step = int(model.global_step)
            if is_written:
                _write(writer, step, {"loss": loss}, *declared)
            saving.save_if_due()
            if last and step >= last:
                break
        saving.end()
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
        update = model.trace(lambda spec: [update for _, update in _metrics(spec).values()])
        read = model.trace(lambda spec: {name: value for name, (value, _) in _metrics(spec).items()})
        model.restore(checkpoint_path or self.latest_checkpoint())
        batch = None
        for batch in itertools.islice(model.batches, steps):
            update(batch)
        values = read(model.empty_batch() if batch is None else batch)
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
        forward = model.trace(lambda spec: estimator_base.selected(spec.predictions, predict_keys))
        model.restore(checkpoint_path or self.latest_checkpoint())
        for batch in model.batches:
            results = tf.nest.map_structure(
                lambda tensor: tensor.numpy(), forward(batch), expand_composites=True
            )
            yield from estimator_base.examples(results) if yield_single_examples else [results]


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
    ) -> None:
        super().__init__(model_fn, model_dir, config, params)
        self._configure(use_tpu, eval_on_tpu, train_batch_size, eval_batch_size, predict_batch_size)


class _Model:
    """The variables and the input of one call of `train`, `evaluate` or `predict`."""

    def __init__(self, estimator: Estimator, input_fn: Callable[..., Any], mode: str, hooks: Any) -> None:
        if list(hooks or ()):
            raise NotImplementedError("hooks need a Session, and this Estimator has none")
        if estimator.config.tf_random_seed is not None:
            tf.random.set_seed(estimator.config.tf_random_seed)
        self._estimator, self._input_fn, self._mode = estimator, input_fn, mode
        self.store = store.Store()
        self.has_summaries = self._has_run = False
        source = estimator._call_input_fn(input_fn, mode)
        self._is_dataset = isinstance(source, tf.data.Dataset)
        # An input of plain tensors is worked out anew in each step.
        self.batches = source if self._is_dataset else tf.data.Dataset.from_tensors(0).repeat()

    @property
    def global_step(self) -> tf.Variable:
        return self.store.variables["global_step"]

    def trace(self, results_of: Callable[[_Spec], Any]) -> Any:
        def step(batch: Any) -> Any:
            variables.get_or_create_global_step()
            with _silence() if self._has_run else contextlib.nullcontext():
                batch = (
                    batch if self._is_dataset else self._estimator._call_input_fn(self._input_fn, self._mode)
                )
                spec = self._estimator._model_of(batch, self._mode)
            self._has_run, self.has_summaries = True, bool(_summaries())
            return results_of(spec)

        return self.store.trace(step, self.batches.element_spec)

    def empty_batch(self) -> Any:
        return tf.nest.map_structure(
            lambda spec: tf.zeros([n or 0 for n in spec.shape], spec.dtype), self.batches.element_spec
        )

    def restore(self, checkpoint: str | None) -> None:
        if checkpoint:
            checkpoints.Saver(self.store.variables).restore(checkpoint)
        else:
            _log.info(
                "There is no checkpoint in %s, so the variables are initialized.", self._estimator.model_dir
            )


class _Saving:
    """Resumes from the folder, and saves there at the start, at each interval and at the end."""

    def __init__(self, model: _Model, config: Any, listeners: list[Any]) -> None:
        saver = checkpoints.Saver(
            model.store.variables,
            config.keep_checkpoint_max,
            config.keep_checkpoint_every_n_hours,
            save_relative_paths=True,
        )
        saver.restore_latest(config.model_dir)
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


@contextlib.contextmanager
def _silence() -> Iterator[None]:
    """`model_fn` is traced more than once, and has said what it had to say."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(level)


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
