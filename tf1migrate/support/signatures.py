"""The signatures of a SavedModel: which tensors a server feeds and fetches, and under which keys."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import tensorflow as tf
from google.protobuf import descriptor_pool, message_factory

__all__ = [
    "Signature",
    "classification_signature_def",
    "message",
    "predict_signature_def",
    "regression_signature_def",
]

_names = tf.saved_model


class Signature(NamedTuple):
    inputs: Mapping[str, Any] | None = None
    outputs: Mapping[str, Any] | None = None
    method_name: str | None = None

    def as_proto(self) -> Any:
        return message("SignatureDef")(
            inputs={key: _info(tensor) for key, tensor in (self.inputs or {}).items()},
            outputs={key: _info(tensor) for key, tensor in (self.outputs or {}).items()},
            method_name=self.method_name,
        )


def predict_signature_def(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> Signature:
    if not inputs or not outputs:
        raise ValueError("a prediction needs inputs and outputs")
    return Signature(dict(inputs), dict(outputs), _names.PREDICT_METHOD_NAME)


def classification_signature_def(examples: Any, classes: Any, scores: Any) -> Signature:
    named = {_names.CLASSIFY_OUTPUT_CLASSES: classes, _names.CLASSIFY_OUTPUT_SCORES: scores}
    outputs = {key: tensor for key, tensor in named.items() if tensor is not None}
    if not outputs:
        raise ValueError("a classification needs classes or scores")
    return Signature({_names.CLASSIFY_INPUTS: examples}, outputs, _names.CLASSIFY_METHOD_NAME)


def regression_signature_def(examples: Any, predictions: Any) -> Signature:
    outputs = {_names.REGRESS_OUTPUTS: predictions}
    return Signature({_names.REGRESS_INPUTS: examples}, outputs, _names.REGRESS_METHOD_NAME)


def message(name: str) -> Any:
    """The class of one of TensorFlow's protocol buffers."""
    return message_factory.GetMessageClass(
        descriptor_pool.Default().FindMessageTypeByName(f"tensorflow.{name}")
    )


def _info(tensor: Any) -> Any:
    if isinstance(tensor, tf.SparseTensor):
        parts = ("indices", "values", "dense_shape")
        place = {"coo_sparse": {f"{part}_tensor_name": getattr(tensor, part).name for part in parts}}
    else:
        place = {"name": tensor.name}
    return message("TensorInfo")(
        dtype=tensor.dtype.as_datatype_enum, tensor_shape=tensor.shape.as_proto(), **place
    )
