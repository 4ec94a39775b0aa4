"""The dtype, shape and encoding of the values in a finished trace. What is not certain is unknown."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.values import Node, Value
from tf1migrate.analysis.shapes import arithmetic, elements, inputs, layers, reshaping  # noqa: F401  (rules)
from tf1migrate.analysis.shapes.infer import spec_of
from tf1migrate.analysis.shapes.spec import Encoding, NestedSpec, Spec, Varying

__all__ = [
    "Encoding",
    "Spec",
    "NestedSpec",
    "Varying",
    "dtype_of",
    "is_dense_tensor",
    "is_sparse",
    "spec_of",
]


def is_dense_tensor(node: Node) -> bool:
    """Whether it is surely one ordinary tensor."""
    spec = spec_of(node)
    return isinstance(spec, Spec) and spec.encoding is Encoding.DENSE


def is_sparse(node: Node) -> bool | None:
    """Whether it is one SparseTensor; None if that is not known."""
    spec = spec_of(node)
    if not isinstance(spec, Spec):
        return None
    return spec.encoding == Encoding.SPARSE or (None if spec.encoding & Encoding.SPARSE else False)


def dtype_of(value: Value) -> str | None:
    """The dtype's name in TensorFlow, such as "int64" or "string"."""
    spec = spec_of(value)
    return spec.dtype if isinstance(spec, Spec) else None
