"""`TPUEstimator` with `use_tpu=False`. As in TF1, the settings for a TPU then have no effect."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import tensorflow as tf

from . import estimator_config, estimator_specs, estimators

__all__ = ["InputPipelineConfig", "RunConfig", "TPUConfig", "TPUEstimator", "TPUEstimatorSpec"]

v1 = tf.compat.v1


class InputPipelineConfig:
    PER_SHARD_V1 = 1
    PER_HOST_V1 = 2
    PER_HOST_V2 = 3
    BROADCAST = 4
    SLICED = 5


class TPUConfig(NamedTuple):
    iterations_per_loop: Any = 2
    num_shards: int | None = None
    num_cores_per_replica: int | None = None
    per_host_input_for_training: int = InputPipelineConfig.PER_HOST_V1
    tpu_job_name: str | None = None
    initial_infeed_sleep_secs: int | None = None
    input_partition_dims: Any = None
    eval_training_input_configuration: int = InputPipelineConfig.PER_HOST_V1
    experimental_host_call_every_n_steps: int = 1


class RunConfig(estimator_config.RunConfig):
    def __init__(
        self,
        tpu_config: TPUConfig | None = None,
        evaluation_master: str | None = None,
        master: str | None = None,
        cluster: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._tpu_config = tpu_config or TPUConfig()
        self._cluster = cluster
        self._master = master or (cluster.master() if cluster else "")
        self._evaluation_master = self._master if evaluation_master is None else evaluation_master


class TPUEstimatorSpec(NamedTuple):
    mode: str
    predictions: Any = None
    loss: tf.Tensor = None
    train_op: Any = None
    eval_metrics: Any = None
    export_outputs: dict[str, Any] | None = None
    scaffold_fn: Callable[[], Any] | None = None
    host_call: Any = None
    training_hooks: Iterable[Any] | None = ()
    evaluation_hooks: Iterable[Any] | None = ()
    prediction_hooks: Iterable[Any] | None = ()

    def as_estimator_spec(self) -> estimator_specs.EstimatorSpec:
        metrics = _call(*self.eval_metrics) if self.eval_metrics else None
        on_host = [_RunEachStep(_call(*self.host_call))] if self.host_call else []
        return estimator_specs.EstimatorSpec(
            self.mode,
            self.predictions,
            self.loss,
            self.train_op,
            metrics,
            self.export_outputs,
            scaffold=self.scaffold_fn() if self.scaffold_fn else None,
            training_hooks=[*(self.training_hooks or ()), *on_host],
            evaluation_hooks=[*(self.evaluation_hooks or ()), *on_host],
            prediction_hooks=[*(self.prediction_hooks or ()), *on_host],
        )


class TPUEstimator(estimators.Estimator):
    def __init__(
        self,
        model_fn: Callable[..., Any],
        model_dir: Any = None,
        config: RunConfig | None = None,
        params: Any = None,
        use_tpu: bool = True,
        train_batch_size: int | None = None,
        eval_batch_size: int | None = None,
        predict_batch_size: int | None = None,
        batch_axis: Any = None,
        eval_on_tpu: bool = True,
        export_to_tpu: bool = True,
        *,
        warm_start_from: Any = None,
        experimental_export_device_assignment: bool = False,
    ) -> None:
        super().__init__(model_fn, model_dir, config, params, warm_start_from)
        self._batch_sizes = {"train": train_batch_size, "eval": eval_batch_size, "infer": predict_batch_size}
        self._needs_tpu = {"train": use_tpu, "eval": use_tpu and eval_on_tpu, "infer": use_tpu}
        self._export_to_tpu = export_to_tpu
        self._batch_size: int | None = None  # from `input_fn` until `model_fn`; an export has none

    def export_saved_model(self, *args: Any, **kwargs: Any) -> bytes:
        if self._export_to_tpu:
            tf.get_logger().warning("The export has a graph for CPUs and GPUs, and none for TPUs.")
        return super().export_saved_model(*args, **kwargs)

    def _create_global_step(self) -> None:
        # Models read the step and advance it with no order between the two. A resource variable
        # gives the reader the old value, where a reference variable would change under it.
        with v1.variable_scope(v1.get_variable_scope(), use_resource=True, auxiliary_name_scope=False):
            v1.train.create_global_step()

    def _call_input_fn(self, input_fn: Callable[..., Any], mode: str) -> Any:
        if self._needs_tpu[mode]:
            raise NotImplementedError("this TPUEstimator cannot use a TPU; pass use_tpu=False")
        self._batch_size = self._batch_sizes[mode]
        params = _with(self.params, batch_size=self._batch_size)
        return estimator_specs.call_with_declared(input_fn, mode=mode, params=params, config=self.config)

    def _run_model_fn(self, **arguments: Any) -> Any:
        params = _with(self.params, batch_size=self._batch_size, use_tpu=False)
        self._batch_size = None
        spec = estimator_specs.call_with_declared(self._model_fn, params=params, **arguments)
        return spec.as_estimator_spec() if isinstance(spec, TPUEstimatorSpec) else spec


class _RunEachStep(tf.compat.v1.train.SessionRunHook):
    def __init__(self, fetches: Any) -> None:
        self._fetches = fetches

    def after_create_session(self, session: Any, coord: Any) -> None:
        session.run(session.graph.get_collection("_SUMMARY_WRITER_V2"))  # the writers that it has made

    def before_run(self, run_context: Any) -> Any:
        return v1.train.SessionRunArgs(self._fetches)


def _call(function: Callable[..., Any], tensors: Any) -> Any:
    return function(**tensors) if isinstance(tensors, dict) else function(*tensors)


def _with(params: Any, **settings: Any) -> Any:
    """`params` is a dictionary or an `HParams`."""
    for name, value in settings.items():
        if value is None:
            continue
        if not hasattr(params, "set_hparam"):
            params[name] = value
        elif name in params:
            params.set_hparam(name, value)
        else:
            params.add_hparam(name, value)
    return params
