"""Learn what data a pipeline expects, by watching the original build it."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Iterator

import tensorflow as tf
from tensorflow.python.data.experimental.ops import parsing_ops as dataset_parsing
from tensorflow.python.framework import func_graph
from tensorflow.python.ops import parsing_ops

from .patching import intercept

_PARSERS = [
    "parse_example",
    "parse_example_v2",
    "parse_single_example",
    "parse_single_example_v2",
    "parse_single_example_v2_unoptimized",
    "parse_sequence_example",
    "parse_single_sequence_example",
]
_CONTENTS = {
    "DecodeJpeg": "jpeg",
    "DecodeAndCropJpeg": "jpeg",
    "ExtractJpegShape": "jpeg",
    "DecodeImage": "png",
    "DecodePng": "png",
    "DecodeRaw": "raw",
    "DecodePaddedRaw": "raw",
    "ParseTensor": "tensor",
    "StringToNumber": "number",
    "DecodeCSV": "csv",
    "DecodeWav": "wav",
}
_KEEP_SIZE = {"Identity", "Cast", "Mul", "Sub", "Add", "AddV2", "RealDiv", "SparseToDense", "Merge"}
_MOVE = {"Identity", "Cast", "Pack", "Unpack", "StridedSlice", "Squeeze", "ConcatV2", "SparseToDense", "Mul"}
_CARRIERS = ("TensorArray", "TensorList")


@dataclass
class Field:
    """One feature of the records."""

    name: str
    dtype: Any
    shape: list[int] | None = None  # of one item; None where the length is free
    repeated: bool = False  # any number of such items
    in_sequence: bool = False
    optional: bool = False
    is_dimension: bool = False  # gives the shape of another feature
    content: str = "text"  # of a string: one of _CONTENTS
    is_path: bool = False  # names a file, which holds the content
    decoder: Any = None  # the operation that decodes it
    target: list[int] | None = None  # the shape that it is given once decoded; -1 for a free size
    size: int | None = None  # how many numbers to write, once an error has told
    tensors: list[Any] = field(default_factory=list)


class Watcher:
    def __init__(self) -> None:
        self.fields: dict[tuple[str, bool], Field] = {}
        self._functions: list[Any] = []
        self._links: dict[int, list[Any]] = defaultdict(list)

    def install(self) -> None:
        intercept(func_graph.FuncGraph, "__init__", self._function)
        intercept(dataset_parsing._ParseExampleDataset, "__init__", self._parse)
        for name in _PARSERS:
            intercept(parsing_ops, name, self._parse)

    def forget(self) -> None:
        self.fields.clear()
        self._functions.clear()

    def operations(self, *prefixes: str) -> list[Any]:
        graphs = [*self._functions, tf.compat.v1.get_default_graph()]
        return [op for graph in graphs for op in graph.get_operations() if op.type.startswith(prefixes)]

    def study(self) -> None:
        """Follow each feature to the operations that say what it must hold."""
        self._link_functions()
        for found in self.fields.values():
            if found.dtype == tf.string:
                self._study_string(found)
            else:
                found.target = self._target(found.tensors) if found.shape is None else None
                found.is_dimension = found.dtype == tf.int64 and any(
                    op.type == "Reshape" and op.inputs[1] is tensor
                    for tensor, op in self._uses(found.tensors, lambda op: op.type in _MOVE)
                )

    def _function(self, call: dict[str, Any], proceed: Any) -> Any:
        self._functions.append(call["self"])
        return proceed()

    def _parse(self, call: dict[str, Any], proceed: Any) -> Any:
        result = proceed()
        if "features" in call:
            self._note(call["features"], result or {}, in_sequence=False)
        else:
            self._note(call["context_features"] or {}, result[0], in_sequence=False)
            self._note(call["sequence_features"] or {}, result[1], in_sequence=True)
        return result

    def _note(self, features: dict[str, Any], parsed: dict[str, Any], in_sequence: bool) -> None:
        for name, feature in features.items():
            for found in _fields_of(tf.compat.as_str(name), feature, in_sequence):
                known = self.fields.setdefault((found.name, in_sequence), found)
                tensor = getattr(parsed.get(name), "values", parsed.get(name))
                if tensor is not None and not tf.executing_eagerly():
                    known.tensors.append(tensor)

    def _link_functions(self) -> None:
        """Join the tensors that carry a value into a branch, the next `map`, or out of an iterator."""
        receivers = []
        for graph in self._functions:
            for outer, inner in graph.captures:
                self._links[id(outer)].append(inner)
            receivers.append(graph.inputs[: len(graph.inputs) - len(graph.internal_captures)])
        receivers += [op.outputs for op in self.operations("IteratorGetNext")]
        for position, graph in enumerate(self._functions):
            dtypes = [tensor.dtype for tensor in graph.outputs]
            for tensors in receivers[position + 1 :]:
                if [tensor.dtype for tensor in tensors] == dtypes:
                    for sent, received in zip(graph.outputs, tensors):
                        self._links[id(sent)].append(received)
        for enqueue in self.operations("QueueEnqueue"):
            for user in enqueue.inputs[0].consumers():
                if user.type.startswith("QueueDequeue"):
                    for sent, received in zip(list(enqueue.inputs)[1:], user.outputs):
                        self._links[id(sent)].append(received)

    def _uses(self, start: list[Any], passes: Any) -> Iterator[tuple[Any, Any]]:
        """Each tensor that carries the value on, nearest first, with each operation that reads it."""
        tensors, seen = list(start), {id(tensor) for tensor in start}
        for tensor in tensors:
            following = list(self._links[id(tensor)])
            for op in tensor.consumers():
                yield tensor, op
                following += op.outputs if passes(op) else []
            tensors += [later for later in following if id(later) not in seen]
            seen.update(map(id, following))

    def _study_string(self, found: Field) -> None:
        def passes(op: Any) -> bool:
            keeps_text = all(tensor.dtype == tf.string for tensor in op.outputs) and op.type != "Substr"
            is_loop = op.type in ("Enter", "Switch", "Merge") or op.type.startswith(_CARRIERS)
            return op.type not in _CONTENTS and (keeps_text or is_loop or op.type.startswith("StringSplit"))

        users = [op for _, op in self._uses(found.tensors, passes)]
        found.is_path = any(op.type == "ReadFile" for op in users)
        decoders = [op for op in users if op.type in _CONTENTS]
        if not decoders:
            return
        # Where the code chooses between decoders, as slim's does, an image is the likely content.
        found.decoder = min(decoders, key=lambda op: list(_CONTENTS).index(op.type))
        found.content = _CONTENTS[found.decoder.type]
        found.optional = found.optional and found.shape is None  # A default is rarely fit to decode.
        found.target = self._target(list(found.decoder.outputs[:1]), found.decoder.inputs[0].shape.ndims or 0)

    def _target(self, tensors: list[Any], batch_axes: int = 0) -> list[int] | None:
        """The shape that the value is reshaped or declared to have."""
        shapes = [tensor.shape for tensor in tensors if tensor.shape.is_fully_defined()]
        for tensor, op in self._uses(tensors, lambda op: op.type in _KEEP_SIZE):
            reshapes = op.type == "Reshape" and op.inputs[0] is tensor
            if reshapes or (op.type in _KEEP_SIZE and op.outputs[0].shape.is_fully_defined()):
                shapes.append(op.outputs[0].shape)
        if not shapes or shapes[0].ndims is None:
            return None
        return [-1 if size is None else size for size in shapes[0].as_list()[batch_axes:]]


def _fields_of(name: str, feature: Any, in_sequence: bool) -> list[Field]:
    kind = type(feature).__name__
    if kind == "SparseFeature":
        keys = [feature.index_key] if isinstance(feature.index_key, str) else feature.index_key
        return [Field(feature.value_key, feature.dtype), *(Field(key, tf.int64) for key in keys)]
    if kind not in ("FixedLenFeature", "FixedLenSequenceFeature"):
        return [Field(name, feature.dtype, in_sequence=in_sequence, optional=True)]
    shape = tf.TensorShape(feature.shape).as_list()
    if kind == "FixedLenFeature":
        return [Field(name, feature.dtype, shape, optional=feature.default_value is not None)]
    return [Field(name, feature.dtype, shape, not in_sequence, in_sequence, bool(feature.allow_missing))]
