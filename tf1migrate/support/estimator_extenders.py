"""Additions to an existing Estimator or optimizer, as in `tf.contrib.estimator`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from . import estimator_specs, estimators

__all__ = ["add_metrics", "clip_gradients_by_norm", "forward_features"]

v1 = tf.compat.v1


def add_metrics(estimator: estimators.Estimator, metric_fn: Callable[..., Any]) -> estimators.Estimator:
    def model_fn(features: Any, labels: Any, mode: str, config: Any) -> Any:
        spec = estimator.model_fn(features, labels, mode, config)
        if mode != estimator_specs.ModeKeys.EVAL:
            return spec
        added = estimator_specs.call_with_declared(
            metric_fn, features=features, labels=labels, predictions=spec.predictions, config=config
        )
        return spec._replace(eval_metric_ops={**spec.eval_metric_ops, **added})

    start = estimator._warm_start_settings
    return estimators.Estimator(model_fn, config=estimator.config, warm_start_from=start)


def forward_features(
    estimator: estimators.Estimator, keys: str | Iterable[str] | None = None
) -> estimators.Estimator:
    """The predictions also hold these features, or all of them."""

    def model_fn(features: Any, labels: Any, mode: str, config: Any) -> Any:
        spec = estimator.model_fn(features, labels, mode, config)
        names = [keys] if isinstance(keys, str) else features if keys is None else keys
        forwarded = {name: tf.convert_to_tensor(features[name]) for name in names}
        if taken := forwarded.keys() & spec.predictions.keys():
            raise ValueError(f"the predictions already have {sorted(taken)}")
        predictions = {**spec.predictions, **forwarded}
        outputs = dict(spec.export_outputs or {})
        for name in ("predict", "serving_default"):
            if hasattr(outputs.get(name), "outputs"):  # a PredictOutput
                outputs[name] = type(outputs[name])(predictions)
        return spec._replace(predictions=predictions, export_outputs=outputs)

    return estimators.Estimator(model_fn, config=estimator.config)


def clip_gradients_by_norm(optimizer: Any, clip_norm: float) -> _Clipped:
    """The optimizer, with gradients whose global norm is at most `clip_norm`."""
    return _Clipped(optimizer, clip_norm)


class _Clipped(tf.compat.v1.train.Optimizer):
    def __init__(self, optimizer: Any, clip_norm: float) -> None:
        super().__init__(use_locking=False, name=f"ClipByNorm{optimizer.get_name()}")
        self._optimizer, self._clip_norm = optimizer, clip_norm
        self.compute_gradients = optimizer.compute_gradients
        self.get_slot, self.get_slot_names = optimizer.get_slot, optimizer.get_slot_names

    def apply_gradients(self, grads_and_vars: Any, global_step: Any = None, name: str | None = None) -> Any:
        gradients, variables = zip(*grads_and_vars)
        clipped, _ = tf.clip_by_global_norm(gradients, self._clip_norm)
        return self._optimizer.apply_gradients(list(zip(clipped, variables)), global_step, name)
