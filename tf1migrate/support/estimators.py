"""`tf.estimator.Estimator` on one device. Each call builds a graph of its own from `model_fn`."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import tensorflow as tf

from . import estimator_base, estimator_config, estimator_files, estimator_specs

__all__ = ["Estimator"]

v1 = tf.compat.v1
_Modes = estimator_specs.ModeKeys
_Spec = estimator_specs.EstimatorSpec
_log = tf.get_logger()


class Estimator(estimator_base.Estimator):
    def __init__(
        self,
        model_fn: Callable[..., Any],
        model_dir: Any = None,
        config: estimator_config.RunConfig | None = None,
        params: Any = None,
        warm_start_from: Any = None,
    ) -> None:
        super().__init__(model_fn, model_dir, config, params, warm_start_from)
        self._config = _with_session_config(self._config)
        self._session_config = self._config.session_config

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
        stop = [v1.train.StopAtStepHook(steps, max_steps)] if steps or max_steps else []
        config = self._config
        with self._new_graph() as graph, graph.device(config.device_fn):
            spec, input_hooks = self._build(input_fn, _Modes.TRAIN)
            self._warm_start()
            hooks = [*input_hooks, *(hooks or ()), *stop, *self._watch_loss(spec.loss), *spec.training_hooks]
            hooks = [_Stopper(hook) if hasattr(hook, "should_stop_fn") else hook for hook in hooks]
            saving = self._saving_hooks(spec, hooks, list(saving_listeners or ()))
            loss = None
            with v1.train.MonitoredTrainingSession(
                master=config.master,
                checkpoint_dir=self._model_dir,
                scaffold=spec.scaffold,
                hooks=hooks,
                chief_only_hooks=[*saving, *spec.training_chief_hooks],
                save_checkpoint_secs=0,
                save_summaries_steps=config.save_summary_steps,
                config=self._session_config,
                max_wait_secs=config.session_creation_timeout_secs,
                log_step_count_steps=config.log_step_count_steps,
            ) as session:
                while not session.should_stop():
                    _, loss = session.run([spec.train_op, spec.loss])
        if loss is None:
            _log.warning("No step was trained: the input is empty.")
        _log.info("Loss for final step: %s.", loss)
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
        checkpoint = checkpoint_path or self.latest_checkpoint()
        with self._new_graph():
            spec, input_hooks = self._build(input_fn, _Modes.EVAL)
            values, update = _metrics(spec)
            if spec.scaffold.local_init_op is not None:  # the metrics need their own initializers too
                both = tf.group(spec.scaffold.local_init_op, v1.train.Scaffold.default_local_init_op())
                scaffold = v1.train.Scaffold(local_init_op=both, copy_from_scaffold=spec.scaffold)
                spec = spec._replace(scaffold=scaffold)
            final = v1.train.FinalOpsHook(values)
            hooks = [*input_hooks, *(hooks or ()), *spec.evaluation_hooks, final]
            with self._restored(spec, checkpoint, self._config.evaluation_master, hooks) as session:
                for done in itertools.count():
                    if session.should_stop() or steps and done >= steps:
                        break
                    session.run(update)
            results: dict[str, Any] = final.final_ops_values
            estimator_files.write_metrics(self.eval_dir(name), results, checkpoint)
        return results

    def predict(
        self,
        input_fn: Callable[..., Any],
        predict_keys: Collection[str] | None = None,
        hooks: Iterable[Any] | None = None,
        checkpoint_path: str | None = None,
        yield_single_examples: bool = True,
    ) -> Iterator[Any]:
        checkpoint = checkpoint_path or self.latest_checkpoint()
        with self._new_graph() as graph:
            spec, input_hooks = self._build(input_fn, _Modes.PREDICT)
            wanted = estimator_base.selected(spec.predictions, predict_keys)
            hooks = [*input_hooks, *(hooks or ()), *spec.prediction_hooks]
            session = self._restored(spec, checkpoint, self._config.master, hooks)
        with session:  # it ends quietly where the input does
            while not session.should_stop():
                with graph.as_default():  # not across a yield, which would leave it the caller's default
                    batch = session.run(wanted)
                yield from estimator_base.examples(batch) if yield_single_examples else [batch]

    def export_saved_model(
        self,
        export_dir_base: Any,
        serving_input_receiver_fn: Callable[[], Any],
        assets_extra: dict[str, str] | None = None,
        as_text: bool = False,
        checkpoint_path: str | None = None,
        *,
        strip_default_attrs: bool = True,
    ) -> bytes:
        """Returns the new folder, which is named after the time."""
        checkpoint = self._to_export(checkpoint_path)
        with self._new_graph():
            receiver = serving_input_receiver_fn()
            spec = self._call_model_fn(receiver.features, None, _Modes.PREDICT, self.config)
            saver = spec.scaffold.saver or v1.train.Saver(sharded=True)
            with v1.Session(config=self._session_config) as session:
                saver.restore(session, checkpoint)
                with estimator_base.new_export(export_dir_base, assets_extra) as (draft, folder):
                    builder = v1.saved_model.Builder(draft)
                    builder.add_meta_graph_and_variables(
                        session,
                        [tf.saved_model.SERVING],
                        receiver.signature_defs(spec),
                        v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
                        main_op=spec.scaffold.local_init_op or v1.train.Scaffold.default_local_init_op(),
                        strip_default_attrs=strip_default_attrs,
                        saver=saver,
                    )
                    builder.save(as_text)
        return folder.encode()

    def export_savedmodel(self, *args: Any, strip_default_attrs: bool = False, **kwargs: Any) -> bytes:
        return self.export_saved_model(*args, strip_default_attrs=strip_default_attrs, **kwargs)

    @contextmanager
    def _new_graph(self) -> Iterator[tf.Graph]:
        with tf.Graph().as_default() as graph:
            v1.set_random_seed(self._config.tf_random_seed)
            self._create_global_step()
            yield graph

    def _create_global_step(self) -> None:
        v1.train.create_global_step()

    def _build(self, input_fn: Callable[..., Any], mode: str) -> tuple[_Spec, list[Any]]:
        """Returns the model, and the hooks that start its input."""
        with tf.device("/cpu:0"):
            batch = self._call_input_fn(input_fn, mode)
        hooks = []
        if isinstance(batch, tf.data.Dataset):
            iterator = v1.data.make_initializable_iterator(batch)
            batch = iterator.get_next()
            hooks.append(_RunAtStart(iterator.initializer))
        return self._model_of(batch, mode), hooks

    def _call_model_fn(self, features: Any, labels: Any, mode: str, config: Any) -> _Spec:
        spec = super()._call_model_fn(features, labels, mode, config)
        return spec._replace(scaffold=spec.scaffold or v1.train.Scaffold())

    def _warm_start(self) -> None:
        """This changes only initializers, so a checkpoint in `model_dir` takes precedence."""
        if self._warm_start_settings:
            v1.train.warm_start(*self._warm_start_settings)

    def _watch_loss(self, loss: tf.Tensor) -> list[Any]:
        if all(summary.op.name != "loss" for summary in v1.get_collection(v1.GraphKeys.SUMMARIES)):
            v1.summary.scalar("loss", loss)
        v1.add_to_collection(v1.GraphKeys.LOSSES, loss)
        hooks = [v1.train.NanTensorHook(loss)]
        if self._config.log_step_count_steps is not None:
            logged = {"loss": loss, "step": v1.train.get_global_step()}
            hooks.append(v1.train.LoggingTensorHook(logged, every_n_iter=self._config.log_step_count_steps))
        return hooks

    def _saving_hooks(self, spec: _Spec, hooks: list[Any], listeners: list[Any]) -> list[Any]:
        """The hook that saves checkpoints, unless the program brings its own."""
        config = self._config
        if not spec.scaffold.saver and not v1.get_collection(v1.GraphKeys.SAVERS):
            saver = v1.train.Saver(
                sharded=True,
                max_to_keep=config.keep_checkpoint_max,
                keep_checkpoint_every_n_hours=config.keep_checkpoint_every_n_hours,
                defer_build=True,  # hooks may still make variables
                save_relative_paths=True,
            )
            v1.add_to_collection(v1.GraphKeys.SAVERS, saver)
        for hook in (*hooks, *spec.training_chief_hooks):
            if isinstance(hook, v1.train.CheckpointSaverHook):
                hook._listeners += [listener for listener in listeners if listener not in hook._listeners]
                return []
        seconds, steps = config.save_checkpoints_secs, config.save_checkpoints_steps
        if seconds or steps:
            hook = v1.train.CheckpointSaverHook(
                self._model_dir, seconds, steps, scaffold=spec.scaffold, listeners=listeners
            )
            return [hook]
        if listeners:
            raise ValueError("saving_listeners need checkpoints, which the RunConfig turns off")
        return []

    def _restored(self, spec: _Spec, checkpoint: str | None, master: str, hooks: list[Any]) -> Any:
        if not checkpoint:
            _log.info("There is no checkpoint in %s, so the variables are initialized.", self._model_dir)
            self._warm_start()
        creator = v1.train.ChiefSessionCreator(
            spec.scaffold, master, self._session_config, checkpoint_filename_with_path=checkpoint
        )
        return v1.train.MonitoredSession(creator, hooks)


class _RunAtStart(tf.compat.v1.train.SessionRunHook):
    def __init__(self, operation: tf.Operation) -> None:
        self._operation = operation

    def after_create_session(self, session: Any, coord: Any) -> None:
        session.run(self._operation)


def _with_session_config(config: estimator_config.RunConfig) -> Any:
    session_config = config.session_config
    if session_config is None:
        session_config = v1.ConfigProto(allow_soft_placement=True)
        rewriting = session_config.graph_options.rewrite_options
        rewriting.meta_optimizer_iterations = rewriting.ONE
    return config.replace(session_config=session_config)


def _metrics(spec: _Spec) -> tuple[dict[str, Any], tf.Operation]:
    """Returns the values to read at the end, and the operation that takes in one batch."""
    estimator_base.check_metric_names(spec)
    values, updates = {}, []
    for name, metric in sorted({**spec.eval_metric_ops, "loss": v1.metrics.mean(spec.loss)}.items()):
        if hasattr(metric, "update_state"):  # a Keras metric
            for variable in metric.variables:
                v1.add_to_collection(v1.GraphKeys.LOCAL_VARIABLES, variable)
            metric = metric.result(), metric.updates
        values[name], update = metric
        updates.append(update)
    return {**values, "global_step": v1.train.get_global_step()}, tf.group(updates)


class _Stopper(tf.compat.v1.train.SessionRunHook):
    """For a hook of `early_stopping`."""

    def __init__(self, rule: Any) -> None:
        self._should_stop = rule.should_stop_fn
        self._timer = v1.train.SecondOrStepTimer(rule.run_every_secs, rule.run_every_steps)

    def begin(self) -> None:
        self._step = v1.train.get_global_step()
        # TF1 signals other workers through this variable, and expects it in the checkpoints.
        with v1.variable_scope("signal_early_stopping", reuse=v1.AUTO_REUSE):
            signal = v1.get_variable("STOP", [], tf.bool, v1.constant_initializer(False), trainable=False)
        self._signal = signal.assign(True)

    def before_run(self, run_context: Any) -> Any:
        return v1.train.SessionRunArgs(self._step)

    def after_run(self, run_context: Any, run_values: Any) -> None:
        step = run_values.results
        if self._timer.should_trigger_for_step(step):
            self._timer.update_last_triggered_step(step)
            if self._should_stop():
                _log.info("Stopping early, at step %d.", step)
                run_context.session.run(self._signal)
                run_context.request_stop()
