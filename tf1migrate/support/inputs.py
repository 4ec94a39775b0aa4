"""Turns the parameters of model code into tensors of a declared dtype and shape."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from . import store

__all__ = ["sparse", "tensor", "tensor_or", "tensors_or"]


class Declaration(NamedTuple):
    like: Any  # the tensor that model code got, or a structure of them
    leaves: list[str]  # the keyword of each

    def values(self, given: Any) -> list[Any]:
        """A value for each leaf."""
        if not tf.nest.is_nested(self.like):
            return [given]
        return _up_to(self.like, given)


class Arguments:
    """What one trace of a step was given, and what its model code declared."""

    def __init__(self, given: dict[str, Any]) -> None:
        self.given = given
        self.declared: dict[str, Declaration] = {}
        self.stand_ins: list[
            tuple[tf.Tensor, tf.Tensor]
        ] = []  # given, and the default that gradients go on to
        self.replaced: list[tf.Tensor] = []  # the defaults that nothing may read any more

    def free_keyword(self, name: str) -> str:
        """A parameter that is declared again, as by a second instance of a class, is numbered."""
        numbered = (f"{name}/{number}" for number in itertools.count(1))
        return next(keyword for keyword in itertools.chain([name], numbered) if keyword not in self.declared)


class Argument(NamedTuple):
    """What a parameter of model code holds until its dtype and shape are known."""

    name: str
    of: Arguments


def tensor(argument: Argument | None, dtype: tf.DType, shape: Any = None, name: str | None = None) -> Any:
    """A step that is not given it raises if its results depend on it."""
    return _declared(argument, lambda given: _dense(given, dtype, shape, name))


def tensor_or(argument: Argument | None, input: Any, shape: Any, name: str | None = None) -> Any:
    """`input` stands in if the step is not given it."""
    default = tf.convert_to_tensor(input)

    def make(given: Any) -> tf.Tensor:
        result = _dense(default if given is None else given, None, shape, name)
        if argument and given is not None and _may_have_gradients(default):
            argument.of.stand_ins.append((result, default))
        return result

    return _declared(argument, make)


def sparse(argument: Argument | None, dtype: tf.DType, shape: Any = None, name: str | None = None) -> Any:
    """It is given as indices, values and a dense shape."""
    known = tf.get_static_value(shape) if tf.is_tensor(shape) else shape
    sizes = tf.TensorShape(None if known is None else [None if n in (None, -1) else n for n in known])

    def make(given: Any) -> tf.SparseTensor:
        indices, values, dense_shape = given or (None, None, None)
        result = tf.SparseTensor(
            _dense(indices, tf.int64, [None, sizes.rank], name and f"{name}/indices"),
            _dense(values, dtype, [None], name and f"{name}/values"),
            _dense(dense_shape, tf.int64, [sizes.rank], name and f"{name}/shape"),
        )
        result.set_shape(sizes)
        return result

    return _declared(argument, make)


def tensors_or(argument: Argument | None, default: Any) -> Any:
    """A computed tensor, or a structure such as a cell's state. A step may be given all leaves, or some."""
    if argument is None:
        return default
    if not tf.nest.is_nested(default):
        return _leaf_or(argument, default)
    keyword = argument.of.free_keyword(argument.name)
    parts = [Argument(f"{keyword}[{n}]", argument.of) for n in range(len(tf.nest.flatten(default)))]
    leaves = [_leaf_or(part, leaf) for part, leaf in zip(parts, tf.nest.flatten(default))]
    result = tf.nest.pack_sequence_as(default, leaves)
    argument.of.declared[keyword] = Declaration(result, [part.name for part in parts])
    return result


class VariableKeyword(str):
    """The keyword that gives a variable another value for one step."""

    variable: tf.Variable

    def __new__(cls, variable: tf.Variable) -> VariableKeyword:
        keyword = super().__new__(cls, variable.name)
        keyword.variable = variable
        return keyword


@contextmanager
def variables_set(given: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """In this block, the variables among a step's keywords have the given values. It gives the others."""
    keywords = [keyword for keyword in given if isinstance(keyword, VariableKeyword)]
    kept = [keyword.variable.read_value() for keyword in keywords]
    try:
        for keyword in keywords:
            keyword.variable.assign(converted(given[keyword], spec_of(keyword.variable), keyword))
        yield {keyword: value for keyword, value in given.items() if keyword not in keywords}
    finally:
        for keyword, value in zip(keywords, kept):
            keyword.variable.assign(value)


def spec_of(like: Any) -> Any:
    if isinstance(like, tf.SparseTensor):
        return tuple(map(spec_of, (like.indices, like.values, like.dense_shape)))
    return tf.TensorSpec(like.shape, like.dtype)


def converted(value: Any, spec: Any, keyword: str) -> Any:
    """Cast as NumPy casts."""
    if isinstance(spec, tuple):
        return tuple(converted(part, inner, keyword) for part, inner in zip(value, spec))
    array = np.asarray(value, spec.dtype.as_numpy_dtype)
    if not spec.shape.is_compatible_with(array.shape):
        raise ValueError(f"{keyword} must have the shape {spec.shape}, but has {array.shape}")
    return tf.convert_to_tensor(array, spec.dtype)


def _leaf_or(argument: Argument, default: Any) -> Any:
    if isinstance(default, tf.SparseTensor):
        parts = default.indices, default.values, default.dense_shape
        return _declared(argument, lambda given: tf.SparseTensor(*map(_copy, given or parts, parts)))
    if not isinstance(default, tf.Tensor):
        return default
    if argument.of.free_keyword(argument.name) in argument.of.given:
        argument.of.replaced.append(default)
    return tensor_or(argument, default, default.shape)


def _declared(argument: Argument | None, make: Any) -> Any:
    if argument is None:  # a script in graph mode shares this model, and feeds the result
        return make(None)
    keyword = argument.of.free_keyword(argument.name)
    result = make(argument.of.given.get(keyword))
    argument.of.declared[keyword] = Declaration(result, [keyword])
    return result


def _dense(given: Any, dtype: Any, shape: Any, name: str | None) -> tf.Tensor:
    """Either way it is one operation under one name, so that later names do not depend on it."""
    if given is None:
        return tf.raw_ops.Placeholder(dtype=dtype, shape=shape, name=name or "Placeholder")
    return tf.raw_ops.PlaceholderWithDefault(input=given, shape=shape, name=name or "Placeholder")


def _may_have_gradients(tensor: tf.Tensor) -> bool:
    """Whether its value comes from a variable or an input, and not only from their shapes."""
    found = store.ancestors(tensor, past=lambda o: any(t.dtype.is_floating for t in o.outputs))
    sources = (o.outputs[0].dtype for o in found if o.type.startswith("Placeholder"))
    return any(dtype.is_floating or dtype == tf.resource for dtype in sources)


def _copy(given: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    return _dense(given, None, like.shape, None)


def _up_to(like: Any, given: Any) -> list[Any]:
    if not tf.nest.is_nested(like):
        return [given]
    pairs = [(like[key], given[key]) for key in sorted(like)] if isinstance(like, dict) else zip(like, given)
    return [leaf for inner, value in pairs for leaf in _up_to(inner, value)]
