"""An Estimator as a function from arrays to arrays, as in `tf.contrib.predictor`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from . import predictors

__all__ = ["from_estimator"]

v1 = tf.compat.v1


def from_estimator(
    estimator: Any,
    serving_input_receiver_fn: Callable[[], Any],
    output_key: str | None = None,
    graph: tf.Graph = None,
    config: Any = None,
) -> predictors.Predictor:
    graph = graph or tf.Graph()
    with graph.as_default():
        receiver = serving_input_receiver_fn()
        spec = estimator.model_fn(receiver.features, None, "infer", estimator.config)
        signature = predictors.chosen_signature(receiver.signature_defs(spec), output_key)
        creator = v1.train.ChiefSessionCreator(config=config, checkpoint_dir=estimator.model_dir)
        return predictors.Predictor(graph, v1.train.MonitoredSession(creator), signature)
