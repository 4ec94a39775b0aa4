"""The settings and results of a `TPUEstimator`. As in TF1, those for a TPU have no effect off one."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import tensorflow as tf

from . import estimator_base, estimator_config, estimator_specs

__all__ = ["InputPipelineConfig", "RunConfig", "TPUConfig", "TPUEstimatorSpec"]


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
        """Less `host_call`, which only a Session can run."""
        return estimator_specs.EstimatorSpec(
            self.mode,
            self.predictions,
            self.loss,
            self.train_op,
            call(*self.eval_metrics) if self.eval_metrics else None,
            self.export_outputs,
            scaffold=self.scaffold_fn() if self.scaffold_fn else None,
            training_hooks=self.training_hooks,
            evaluation_hooks=self.evaluation_hooks,
            prediction_hooks=self.prediction_hooks,
        )


class OffTPU(estimator_base.Estimator):
    """Hands the batch size to `input_fn` and `model_fn`, and takes a `TPUEstimatorSpec`."""

    def _configure(self, use_tpu: bool, eval_on_tpu: bool, *batch_sizes: int | None) -> None:
        self._batch_sizes = dict(zip(("train", "eval", "infer"), batch_sizes))
        self._needs_tpu = {"train": use_tpu, "eval": use_tpu and eval_on_tpu, "infer": use_tpu}
        self._batch_size: int | None = None  # of the latest input; an export has none

    def _call_input_fn(self, input_fn: Callable[..., Any], mode: str) -> Any:
        if self._needs_tpu[mode]:
            raise NotImplementedError("this TPUEstimator cannot use a TPU; pass use_tpu=False")
        self._batch_size = self._batch_sizes[mode]
        params = _with(self.params, batch_size=self._batch_size)
        return estimator_specs.call_with_declared(input_fn, mode=mode, params=params, config=self.config)

    def _run_model_fn(self, **arguments: Any) -> Any:
        params = _with(self.params, batch_size=self._batch_size, use_tpu=False)
        spec = estimator_specs.call_with_declared(self._model_fn, params=params, **arguments)
        return self._converted(spec) if isinstance(spec, TPUEstimatorSpec) else spec

    def _converted(self, spec: TPUEstimatorSpec) -> estimator_specs.EstimatorSpec:
        return spec.as_estimator_spec()


def call(function: Callable[..., Any], tensors: Any) -> Any:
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
