"""The inputs and outputs of an exported Estimator, as in `tf.estimator.export`."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import tensorflow as tf

from . import signatures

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

_DEFAULT = tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY


class ExportOutput:
    def as_signature_def(self, receiver_tensors: dict[str, tf.Tensor]) -> Any:
        """Raises ValueError if this kind of signature cannot have these inputs."""
        raise NotImplementedError


class PredictOutput(ExportOutput):
    def __init__(self, outputs: Any) -> None:
        self.outputs = _named(outputs, "output")

    def as_signature_def(self, receiver_tensors: dict[str, tf.Tensor]) -> Any:
        return signatures.predict_signature_def(receiver_tensors, self.outputs).as_proto()


class ClassificationOutput(ExportOutput):
    def __init__(self, scores: tf.Tensor = None, classes: tf.Tensor = None) -> None:
        self.scores, self.classes = scores, classes

    def as_signature_def(self, receiver_tensors: dict[str, tf.Tensor]) -> Any:
        examples = _examples(receiver_tensors)
        _check(self.classes, tf.string)
        _check(self.scores, tf.float32)
        return signatures.classification_signature_def(examples, self.classes, self.scores).as_proto()


class RegressionOutput(ExportOutput):
    def __init__(self, value: tf.Tensor) -> None:
        self.value = value

    def as_signature_def(self, receiver_tensors: dict[str, tf.Tensor]) -> Any:
        _check(self.value, tf.float32)
        return signatures.regression_signature_def(_examples(receiver_tensors), self.value).as_proto()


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
        found = {}
        for prefix, tensors in {"": self.receiver_tensors, **inputs}.items():
            for name, output in outputs.items():
                with suppress(ValueError):
                    found[prefix + name] = output.as_signature_def(tensors)
        if _DEFAULT not in found:
            tf.get_logger().warning("The export has no default signature, only %s.", sorted(found))
        return found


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
        serialized = receiver_tensor(tf.string, [default_batch_size], "input_example_tensor")
        return ServingInputReceiver(tf.io.parse_example(serialized, feature_spec), {"examples": serialized})

    return receiver


def build_raw_serving_input_receiver_fn(
    features: dict[str, tf.Tensor], default_batch_size: int | None = None
) -> Callable[[], ServingInputReceiver]:
    """The export takes tensors like these, with another batch size."""

    def like(tensor: tf.Tensor) -> tf.Tensor:
        shape = tf.TensorShape([default_batch_size]).concatenate(tensor.shape[1:])
        return receiver_tensor(tensor.dtype, shape, (getattr(tensor, "name", None) or "").partition(":")[0])

    def receiver() -> ServingInputReceiver:
        placeholders = {name: like(tensor) for name, tensor in features.items()}
        return ServingInputReceiver(placeholders, dict(placeholders))

    return receiver


def receiver_tensor(dtype: tf.DType, shape: Any = None, name: str | None = None) -> Any:
    """An input of the export. Outside a trace it is only a description of one."""
    if tf.executing_eagerly():
        return tf.TensorSpec(shape, dtype, name)
    return tf.raw_ops.Placeholder(dtype=dtype, shape=shape, name=name or "Placeholder")


def receiver_tensor_or(input: Any, shape: Any, name: str | None = None) -> Any:
    """`input` stands in if a request leaves it out."""
    default = tf.convert_to_tensor(input)
    if tf.executing_eagerly():
        return tf.TensorSpec(shape, default.dtype, name)
    return tf.raw_ops.PlaceholderWithDefault(input=default, shape=shape, name=name)


def _named(tensors: Any, name: str) -> dict[str, Any]:
    return tensors if isinstance(tensors, dict) else {name: tensors}


def _check(output: Any, dtype: tf.DType) -> None:
    if output is not None and output.dtype.base_dtype != dtype:
        raise ValueError(f"a server needs {dtype.name} for this output")


def _examples(receiver_tensors: dict[str, tf.Tensor]) -> tf.Tensor:
    tensors = list(receiver_tensors.values())
    if len(tensors) != 1 or tensors[0].dtype != tf.string:
        raise ValueError("classification and regression signatures take one tensor of serialized examples")
    return tensors[0]
