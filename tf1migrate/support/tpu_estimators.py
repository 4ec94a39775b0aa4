"""`TPUEstimator` with `use_tpu=False`. As in TF1, the settings for a TPU then have no effect."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from . import estimator_specs, estimators, tpu_specs

__all__ = ["TPUEstimator"]

v1 = tf.compat.v1


class TPUEstimator(tpu_specs.OffTPU, estimators.Estimator):
    def __init__(
        self,
        model_fn: Callable[..., Any],
        model_dir: Any = None,
        config: tpu_specs.RunConfig | None = None,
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
        self._configure(use_tpu, eval_on_tpu, train_batch_size, eval_batch_size, predict_batch_size)
        self._export_to_tpu = export_to_tpu

    def export_saved_model(self, *args: Any, **kwargs: Any) -> bytes:
        self._batch_size = None
        if self._export_to_tpu:
            tf.get_logger().warning("The export has a graph for CPUs and GPUs, and none for TPUs.")
        return super().export_saved_model(*args, **kwargs)

    def _create_global_step(self) -> None:
        # Models read the step and advance it with no order between the two. A resource variable
        # gives the reader the old value, where a reference variable would change under it.
        with v1.variable_scope(v1.get_variable_scope(), use_resource=True, auxiliary_name_scope=False):
            v1.train.create_global_step()

    def _converted(self, spec: tpu_specs.TPUEstimatorSpec) -> estimator_specs.EstimatorSpec:
        plain = spec.as_estimator_spec()
        on_host = [_RunEachStep(tpu_specs.call(*spec.host_call))] if spec.host_call else []
        hooks = ("training_hooks", "evaluation_hooks", "prediction_hooks")
        return plain._replace(**{name: (*getattr(plain, name), *on_host) for name in hooks})


class _RunEachStep(tf.compat.v1.train.SessionRunHook):
    def __init__(self, fetches: Any) -> None:
        self._fetches = fetches

    def after_create_session(self, session: Any, coord: Any) -> None:
        session.run(session.graph.get_collection("_SUMMARY_WRITER_V2"))  # the writers that it has made

    def before_run(self, run_context: Any) -> Any:
        return v1.train.SessionRunArgs(self._fetches)
