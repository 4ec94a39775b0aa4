"""Heads turn a model's logits into its predictions, loss, metrics and training step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from . import estimator_specs, serving

__all__ = ["BinaryHead", "LossSpec", "MultiClassHead", "RegressionHead"]

v1 = tf.compat.v1
_Modes = estimator_specs.ModeKeys
_MEAN = v1.losses.Reduction.SUM_OVER_BATCH_SIZE
_Tensors = dict[str, tf.Tensor]


class LossSpec(NamedTuple):
    training_loss: tf.Tensor
    unreduced_loss: tf.Tensor
    weights: Any
    processed_labels: tf.Tensor


class Head:
    def __init__(self, logits_dimension: int, weight_column: Any, loss_reduction: str) -> None:
        self.logits_dimension = logits_dimension
        self._weight_column, self._loss_reduction = weight_column, loss_reduction

    def create_loss(self, features: Any, mode: str, logits: tf.Tensor, labels: tf.Tensor) -> LossSpec:
        if labels is None:
            raise ValueError("training and evaluation need labels, and input_fn gives none")
        labels, losses = self._losses(_with_rank_of(logits, labels), logits)
        weights = self._weights(features, logits)
        total = v1.losses.compute_weighted_loss(losses, weights, reduction=self._loss_reduction)
        return LossSpec(total, losses, weights, labels)

    def create_estimator_spec(
        self,
        features: Any,
        mode: str,
        logits: tf.Tensor,
        labels: tf.Tensor = None,
        optimizer: Any = None,
        train_op_fn: Callable[[tf.Tensor], Any] | None = None,
        regularization_losses: Sequence[tf.Tensor] | None = None,
    ) -> estimator_specs.EstimatorSpec:
        with v1.name_scope("head"):  # Adam's variables are named after this scope
            logits = _ending_in(self.logits_dimension, tf.cast(logits, tf.float32))
            predictions = self._predictions(logits)
            if mode == _Modes.PREDICT:
                outputs = {**self._outputs(predictions), "predict": serving.PredictOutput(predictions)}
                return estimator_specs.EstimatorSpec(mode, predictions, export_outputs=outputs)
            loss, losses, weights, labels = self.create_loss(features, mode, logits, labels)
            weights = weights * tf.ones_like(losses)
            scalars = {}
            if self._loss_reduction == v1.losses.Reduction.SUM:
                scalars["average_loss"] = loss / tf.reduce_sum(weights)
            if regularization_losses:
                scalars["regularization_loss"] = tf.add_n(regularization_losses)
                loss += scalars["regularization_loss"]
            if mode == _Modes.EVAL:
                metrics = self._metrics(labels, predictions, weights)
                metrics["average_loss"] = v1.metrics.mean(losses, weights)
                if regularization_losses:
                    metrics["regularization_loss"] = v1.metrics.mean(scalars["regularization_loss"])
                return estimator_specs.EstimatorSpec(mode, predictions, loss, eval_metric_ops=metrics)
            if (optimizer is None) == (train_op_fn is None):
                raise ValueError("training needs either optimizer or train_op_fn")
            step = train_op_fn(loss) if train_op_fn else optimizer.minimize(loss, v1.train.get_global_step())
            train_op = tf.group(step, *v1.get_collection(v1.GraphKeys.UPDATE_OPS))
        with v1.name_scope(""):
            for name, value in {"loss": loss, **scalars}.items():
                v1.summary.scalar(name, value)
        return estimator_specs.EstimatorSpec(mode, predictions, loss, train_op)

    def _weights(self, features: Any, logits: tf.Tensor) -> Any:
        column = self._weight_column
        if column is None:
            return 1.0
        weights = _with_rank_of(logits, features[getattr(column, "key", column)])
        if getattr(column, "normalizer_fn", None):
            weights = column.normalizer_fn(weights)
        return tf.cast(weights, tf.float32)

    def _losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the labels as numbers, and the loss of each."""
        raise NotImplementedError

    def _predictions(self, logits: tf.Tensor) -> _Tensors:
        raise NotImplementedError

    def _metrics(self, labels: tf.Tensor, predictions: _Tensors, weights: tf.Tensor) -> dict[str, Any]:
        raise NotImplementedError

    def _outputs(self, predictions: _Tensors) -> dict[str, serving.ExportOutput]:
        raise NotImplementedError


class RegressionHead(Head):
    def __init__(
        self, weight_column: Any = None, label_dimension: int = 1, loss_reduction: str = _MEAN
    ) -> None:
        super().__init__(label_dimension, weight_column, loss_reduction)

    def _losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        labels = _ending_in(self.logits_dimension, tf.cast(labels, tf.float32))
        return labels, tf.math.squared_difference(logits, labels)

    def _predictions(self, logits: tf.Tensor) -> _Tensors:
        return {"predictions": logits}

    def _metrics(self, labels: tf.Tensor, predictions: _Tensors, weights: tf.Tensor) -> dict[str, Any]:
        return {
            "label/mean": v1.metrics.mean(labels, weights),
            "prediction/mean": v1.metrics.mean(predictions["predictions"], weights),
        }

    def _outputs(self, predictions: _Tensors) -> dict[str, serving.ExportOutput]:
        output = serving.RegressionOutput(predictions["predictions"])
        return {"serving_default": output, "regression": output}


class MultiClassHead(Head):
    def __init__(
        self,
        n_classes: int,
        weight_column: Any = None,
        label_vocabulary: Sequence[str] | None = None,
        loss_reduction: str = _MEAN,
    ) -> None:
        super().__init__(n_classes, weight_column, loss_reduction)
        self._n_classes, self._vocabulary = n_classes, label_vocabulary

    def _label_ids(self, labels: tf.Tensor) -> tf.Tensor:
        labels = _ending_in(1, labels)
        if self._vocabulary:
            ids = tf.range(len(self._vocabulary), dtype=tf.int64)
            entries = tf.lookup.KeyValueTensorInitializer(list(self._vocabulary), ids)
            labels = v1.lookup.StaticHashTable(entries, -1).lookup(labels)
        is_known = (labels >= 0) & (labels <= self._n_classes - 1)
        message = f"labels must be in label_vocabulary, or from 0 to {self._n_classes - 1}"
        with tf.control_dependencies([tf.Assert(tf.reduce_all(is_known), [message, labels])]):
            return tf.identity(labels)

    def _losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        ids = self._label_ids(labels)
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(tf.cast(ids[..., 0], tf.int64), logits)
        return ids, losses[..., None]

    def _predictions(self, logits: tf.Tensor) -> _Tensors:
        all_ids = tf.range(self._n_classes)
        names = tf.constant(self._vocabulary) if self._vocabulary else tf.as_string(all_ids)
        best = tf.argmax(logits, -1)[..., None]
        per_example = [tf.shape(logits)[0], 1]
        return {
            "logits": logits,
            "probabilities": tf.nn.softmax(logits),
            "class_ids": best,
            "classes": tf.gather(names, best),
            "all_class_ids": tf.tile(all_ids[None], per_example),
            "all_classes": tf.tile(names[None], per_example),
        }

    def _metrics(self, labels: tf.Tensor, predictions: _Tensors, weights: tf.Tensor) -> dict[str, Any]:
        return {"accuracy": v1.metrics.accuracy(labels, predictions["class_ids"], weights)}

    def _outputs(self, predictions: _Tensors) -> dict[str, serving.ExportOutput]:
        output = serving.ClassificationOutput(predictions["probabilities"], predictions["all_classes"])
        return {"serving_default": output, "classification": output}


class BinaryHead(MultiClassHead):
    """Two classes from one logit, which is that of class 1."""

    def __init__(
        self,
        weight_column: Any = None,
        *,
        label_vocabulary: Sequence[str] | None = None,
        loss_reduction: str = _MEAN,
    ) -> None:
        super().__init__(2, weight_column, label_vocabulary, loss_reduction)
        self.logits_dimension = 1

    def _losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        ids = self._label_ids(labels if self._vocabulary else tf.cast(labels, tf.float32))
        labels = tf.cast(ids, tf.float32)
        return labels, tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)

    def _predictions(self, logits: tf.Tensor) -> _Tensors:
        of_both = super()._predictions(tf.concat([tf.zeros_like(logits), logits], -1))
        return {**of_both, "logits": logits, "logistic": tf.sigmoid(logits)}

    def _metrics(self, labels: tf.Tensor, predictions: _Tensors, weights: tf.Tensor) -> dict[str, Any]:
        best, logistic = predictions["class_ids"], predictions["logistic"]
        positive = v1.metrics.mean(labels, weights)
        return {
            **super()._metrics(labels, predictions, weights),
            "precision": v1.metrics.precision(labels, best, weights),
            "recall": v1.metrics.recall(labels, best, weights),
            "prediction/mean": v1.metrics.mean(logistic, weights),
            "label/mean": positive,
            "accuracy_baseline": tuple(tf.maximum(share, 1 - share) for share in positive),
            "auc": v1.metrics.auc(labels, logistic, weights),
            "auc_precision_recall": v1.metrics.auc(labels, logistic, weights, curve="PR"),
        }

    def _outputs(self, predictions: _Tensors) -> dict[str, serving.ExportOutput]:
        regression = serving.RegressionOutput(predictions["logistic"])
        return {**super()._outputs(predictions), "regression": regression}


def _with_rank_of(logits: tf.Tensor, values: Any) -> tf.Tensor:
    """One value per example may come without its last axis."""
    values = tf.convert_to_tensor(values)
    if values.shape.rank is None or logits.shape.rank is None:
        return tf.reshape(values, tf.concat([tf.shape(logits)[:-1], [-1]], 0))
    return values[..., None] if values.shape.rank == logits.shape.rank - 1 else values


def _ending_in(size: int, values: tf.Tensor) -> tf.Tensor:
    """Refuses another size of the last axis, which would be broadcast."""
    return tf.ensure_shape(values, [None] * ((values.shape.rank or 2) - 1) + [size])
