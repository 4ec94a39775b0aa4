"""The inputs and outputs of an exported Estimator, as in `tf.estimator.export`."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import tensorflow as tf

__all__ = [
    "ClassificationOutput",
    "ExportOutput",
    "PredictOutput",
    "RegressionOutput",
    "ServingInputReceiver",
    "TensorServingInputReceiver",
    "build_parsing_serving_input_receiver_fn",
    "build_raw_serving_input_receiver_fn",
]

v1 = tf.compat.v1
_DEFAULT = tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY


class ExportOutput:
    def as_signature_def(self, receiver_tensors: dict[str, tf.Tensor]) -> Any:
        """Raises ValueError if this kind of signature cannot have these inputs."""
        raise NotImplementedError


class PredictOutput(ExportOutput):
    def __init__(self, outputs: Any) -> None:
        self.outputs = _named(outputs, "output")

    def as_signature_def(self, receiver_tensors: dict[str, tf.Tensor]) -> Any:
        return v1.saved_model.predict_signature_def(receiver_tensors, self.outputs)


class ClassificationOutput(ExportOutput):
    def __init__(self, scores: tf.Tensor = None, classes: tf.Tensor = None) -> None:
        self.scores, self.classes = scores, classes

    def as_signature_def(self, receiver_tensors: dict[str, tf.Tensor]) -> Any:
        return v1.saved_model.classification_signature_def(
            _examples(receiver_tensors), self.classes, self.scores
        )


class RegressionOutput(ExportOutput):
    def __init__(self, value: tf.Tensor) -> None:
        self.value = value

    def as_signature_def(self, receiver_tensors: dict[str, tf.Tensor]) -> Any:
        return v1.saved_model.regression_signature_def(_examples(receiver_tensors), self.value)


class TensorServingInputReceiver(
    namedtuple("TensorServingInputReceiver", "features receiver_tensors receiver_tensors_alternatives")
):
    """`model_fn` gets `features` as they are."""

    def __new__(cls, features: Any, receiver_tensors: Any, receiver_tensors_alternatives: Any = None) -> Any:
        alternatives = receiver_tensors_alternatives and {
            name: _named(tensors, "input") for name, tensors in receiver_tensors_alternatives.items()
        }
        return super().__new__(cls, features, _named(receiver_tensors, "input"), alternatives)

    def signature_defs(self, spec: Any) -> dict[str, Any]:
        """One for each pair of inputs and outputs that TensorFlow Serving can serve."""
        outputs = dict(spec.export_outputs or {_DEFAULT: PredictOutput(spec.predictions)})
        if _DEFAULT not in outputs and len(outputs) > 1:
            raise ValueError(f"one of several export_outputs must be named {_DEFAULT!r}")
        outputs.setdefault(_DEFAULT, next(iter(outputs.values())))
        inputs = {f"{name}:": tensors for name, tensors in (self.receiver_tensors_alternatives or {}).items()}
        signatures = {}
        for prefix, tensors in {"": self.receiver_tensors, **inputs}.items():
            for name, output in outputs.items():
                with suppress(ValueError):
                    signatures[prefix + name] = output.as_signature_def(tensors)
        signatures = {name: s for name, s in signatures.items() if v1.saved_model.is_valid_signature(s)}
        if _DEFAULT not in signatures:
            tf.get_logger().warning("The export has no default signature, only %s.", sorted(signatures))
        return signatures


class ServingInputReceiver(TensorServingInputReceiver):
    """`model_fn` gets a dictionary, in which a single tensor is named "feature"."""

    def __new__(cls, features: Any, receiver_tensors: Any, receiver_tensors_alternatives: Any = None) -> Any:
        features = _named(features, "feature")
        return super().__new__(cls, features, receiver_tensors, receiver_tensors_alternatives)


def build_parsing_serving_input_receiver_fn(
    feature_spec: dict[str, Any], default_batch_size: int | None = None
) -> Callable[[], ServingInputReceiver]:
    """The export takes serialized `tf.train.Example`s."""

    def receiver() -> ServingInputReceiver:
        serialized = v1.placeholder(tf.string, [default_batch_size], "input_example_tensor")
        return ServingInputReceiver(tf.io.parse_example(serialized, feature_spec), {"examples": serialized})

    return receiver


def build_raw_serving_input_receiver_fn(
    features: dict[str, tf.Tensor], default_batch_size: int | None = None
) -> Callable[[], ServingInputReceiver]:
    """The export takes tensors like these, with another batch size."""

    def like(tensor: tf.Tensor) -> tf.Tensor:
        shape = tf.TensorShape([default_batch_size]).concatenate(tensor.shape[1:])
        return v1.placeholder(tensor.dtype, shape, tensor.op.name if hasattr(tensor, "op") else None)

    def receiver() -> ServingInputReceiver:
        placeholders = {name: like(tensor) for name, tensor in features.items()}
        return ServingInputReceiver(placeholders, dict(placeholders))

    return receiver


def _named(tensors: Any, name: str) -> dict[str, Any]:
    return tensors if isinstance(tensors, dict) else {name: tensors}


def _examples(receiver_tensors: dict[str, tf.Tensor]) -> tf.Tensor:
    tensors = list(receiver_tensors.values())
    if len(tensors) != 1 or tensors[0].dtype != tf.string:
        raise ValueError("classification and regression signatures take one tensor of serialized examples")
    return tensors[0]
