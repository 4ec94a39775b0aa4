"""TF1's linear, DNN and combined estimators. Unlike TF2's, they sum the loss over a batch."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow as tf

from . import canned_models, estimator_heads, estimators

__all__ = [
    "DNNClassifier",
    "DNNLinearCombinedClassifier",
    "DNNLinearCombinedRegressor",
    "DNNRegressor",
    "LinearClassifier",
    "LinearRegressor",
    "classifier_parse_example_spec",
    "regressor_parse_example_spec",
]

_SUM = tf.compat.v1.losses.Reduction.SUM


class LinearClassifier(estimators.Estimator):
    def __init__(
        self,
        feature_columns: Iterable[Any],
        model_dir: Any = None,
        n_classes: int = 2,
        weight_column: Any = None,
        label_vocabulary: Sequence[str] | None = None,
        optimizer: Any = "Ftrl",
        config: Any = None,
        partitioner: Any = None,
        warm_start_from: Any = None,
        loss_reduction: str = _SUM,
        sparse_combiner: str = "sum",
    ) -> None:
        head = _classification_head(n_classes, weight_column, label_vocabulary, loss_reduction)
        wide = canned_models.Wide(feature_columns, optimizer, partitioner, sparse_combiner)
        model_fn = canned_models.single_model_fn(head, wide)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class LinearRegressor(estimators.Estimator):
    def __init__(
        self,
        feature_columns: Iterable[Any],
        model_dir: Any = None,
        label_dimension: int = 1,
        weight_column: Any = None,
        optimizer: Any = "Ftrl",
        config: Any = None,
        partitioner: Any = None,
        warm_start_from: Any = None,
        loss_reduction: str = _SUM,
        sparse_combiner: str = "sum",
    ) -> None:
        head = estimator_heads.RegressionHead(weight_column, label_dimension, loss_reduction)
        wide = canned_models.Wide(feature_columns, optimizer, partitioner, sparse_combiner)
        model_fn = canned_models.single_model_fn(head, wide)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNClassifier(estimators.Estimator):
    def __init__(
        self,
        hidden_units: Sequence[int],
        feature_columns: Iterable[Any],
        model_dir: Any = None,
        n_classes: int = 2,
        weight_column: Any = None,
        label_vocabulary: Sequence[str] | None = None,
        optimizer: Any = "Adagrad",
        activation_fn: Any = tf.nn.relu,
        dropout: float | None = None,
        input_layer_partitioner: Any = None,
        config: Any = None,
        warm_start_from: Any = None,
        loss_reduction: str = _SUM,
        batch_norm: bool = False,
    ) -> None:
        head = _classification_head(n_classes, weight_column, label_vocabulary, loss_reduction)
        deep = canned_models.Deep(
            feature_columns,
            optimizer,
            input_layer_partitioner,
            hidden_units,
            activation_fn,
            dropout,
            batch_norm,
        )
        model_fn = canned_models.single_model_fn(head, deep)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNRegressor(estimators.Estimator):
    def __init__(
        self,
        hidden_units: Sequence[int],
        feature_columns: Iterable[Any],
        model_dir: Any = None,
        label_dimension: int = 1,
        weight_column: Any = None,
        optimizer: Any = "Adagrad",
        activation_fn: Any = tf.nn.relu,
        dropout: float | None = None,
        input_layer_partitioner: Any = None,
        config: Any = None,
        warm_start_from: Any = None,
        loss_reduction: str = _SUM,
        batch_norm: bool = False,
    ) -> None:
        head = estimator_heads.RegressionHead(weight_column, label_dimension, loss_reduction)
        deep = canned_models.Deep(
            feature_columns,
            optimizer,
            input_layer_partitioner,
            hidden_units,
            activation_fn,
            dropout,
            batch_norm,
        )
        model_fn = canned_models.single_model_fn(head, deep)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNLinearCombinedClassifier(estimators.Estimator):
    def __init__(
        self,
        model_dir: Any = None,
        linear_feature_columns: Iterable[Any] | None = None,
        linear_optimizer: Any = "Ftrl",
        dnn_feature_columns: Iterable[Any] | None = None,
        dnn_optimizer: Any = "Adagrad",
        dnn_hidden_units: Sequence[int] | None = None,
        dnn_activation_fn: Any = tf.nn.relu,
        dnn_dropout: float | None = None,
        n_classes: int = 2,
        weight_column: Any = None,
        label_vocabulary: Sequence[str] | None = None,
        input_layer_partitioner: Any = None,
        config: Any = None,
        warm_start_from: Any = None,
        loss_reduction: str = _SUM,
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        head = _classification_head(n_classes, weight_column, label_vocabulary, loss_reduction)
        deep = canned_models.Deep(
            dnn_feature_columns,
            dnn_optimizer,
            input_layer_partitioner,
            dnn_hidden_units,
            dnn_activation_fn,
            dnn_dropout,
            batch_norm,
        )
        wide = canned_models.Wide(
            linear_feature_columns, linear_optimizer, input_layer_partitioner, linear_sparse_combiner
        )
        model_fn = canned_models.combined_model_fn(head, deep, wide)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


class DNNLinearCombinedRegressor(estimators.Estimator):
    def __init__(
        self,
        model_dir: Any = None,
        linear_feature_columns: Iterable[Any] | None = None,
        linear_optimizer: Any = "Ftrl",
        dnn_feature_columns: Iterable[Any] | None = None,
        dnn_optimizer: Any = "Adagrad",
        dnn_hidden_units: Sequence[int] | None = None,
        dnn_activation_fn: Any = tf.nn.relu,
        dnn_dropout: float | None = None,
        label_dimension: int = 1,
        weight_column: Any = None,
        input_layer_partitioner: Any = None,
        config: Any = None,
        warm_start_from: Any = None,
        loss_reduction: str = _SUM,
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        head = estimator_heads.RegressionHead(weight_column, label_dimension, loss_reduction)
        deep = canned_models.Deep(
            dnn_feature_columns,
            dnn_optimizer,
            input_layer_partitioner,
            dnn_hidden_units,
            dnn_activation_fn,
            dnn_dropout,
            batch_norm,
        )
        wide = canned_models.Wide(
            linear_feature_columns, linear_optimizer, input_layer_partitioner, linear_sparse_combiner
        )
        model_fn = canned_models.combined_model_fn(head, deep, wide)
        super().__init__(model_fn, model_dir, config, warm_start_from=warm_start_from)


def classifier_parse_example_spec(
    feature_columns: Iterable[Any],
    label_key: str,
    label_dtype: tf.DType = tf.int64,
    label_default: Any = None,
    weight_column: Any = None,
) -> dict[str, Any]:
    return regressor_parse_example_spec(
        feature_columns, label_key, label_dtype, label_default, 1, weight_column
    )


def regressor_parse_example_spec(
    feature_columns: Iterable[Any],
    label_key: str,
    label_dtype: tf.DType = tf.float32,
    label_default: Any = None,
    label_dimension: int = 1,
    weight_column: Any = None,
) -> dict[str, Any]:
    columns = tf.compat.v1.feature_column
    if isinstance(weight_column, str):
        weight_column = columns.numeric_column(weight_column)
    spec = columns.make_parse_example_spec([*feature_columns, *([weight_column] if weight_column else [])])
    if label_key in spec:
        raise ValueError(f"{label_key!r} is both the label and a feature")
    return {**spec, label_key: tf.io.FixedLenFeature((label_dimension,), label_dtype, label_default)}


def _classification_head(
    n_classes: int, weight_column: Any, vocabulary: Sequence[str] | None, reduction: str
) -> estimator_heads.Head:
    if n_classes == 2:
        return estimator_heads.BinaryHead(
            weight_column, label_vocabulary=vocabulary, loss_reduction=reduction
        )
    return estimator_heads.MultiClassHead(n_classes, weight_column, vocabulary, reduction)
