"""`tf.layers.Layer` and `tf.layers.Dense`, with their variables in the store.

A layer keeps the scope of its first call. It is built again in each pass, and so finds the same variables
and puts them in that pass's collections. Subclasses written for TF1 use the names with leading underscores.
"""

from __future__ import annotations

import copy
import inspect
import re
import weakref
from typing import Any

import numpy as np
import tensorflow as tf

from . import layer_ops, store, variables

__all__ = ["Dense", "InputSpec", "Layer"]


class InputSpec:
    """What a layer expects of its input. Only the layer's own code looks at it."""

    def __init__(
        self,
        dtype: Any = None,
        shape: Any = None,
        ndim: int | None = None,
        max_ndim: int | None = None,
        min_ndim: int | None = None,
        axes: dict[int, Any] | None = None,
    ) -> None:
        self.dtype, self.shape, self.axes = dtype, shape, axes or {}
        self.ndim, self.max_ndim, self.min_ndim = ndim if shape is None else len(shape), max_ndim, min_ndim


class Layer:
    input_spec: Any = None
    _built_in: Any = None  # a weak reference to the pass

    def __init__(
        self,
        trainable: bool = True,
        name: Any = None,
        dtype: Any = None,
        *,
        activity_regularizer: Any = None,
        _reuse: Any = None,
        _scope: Any = None,
    ) -> None:
        self.trainable, self.activity_regularizer, self._reuse = trainable, activity_regularizer, _reuse
        self._dtype = None if dtype is None else tf.as_dtype(dtype).name
        default = _snake_case(type(self).__name__)
        self._base_name = getattr(name, "name", name) or default
        self._name = name if name and isinstance(name, str) else self._numbered(default)
        self._weights_by_name: dict[str, tf.Variable] = {}
        self._regularizers: dict[str, Any] = {}
        self._scope: Any = None
        if _scope:
            with variables.variable_scope(_scope) as self._scope:
                pass

    @property
    def name(self) -> str:
        return self._name

    @property
    def dtype(self) -> str | None:
        return self._dtype

    @property
    def scope_name(self) -> str:
        return str(self._scope.name)

    @property
    def built(self) -> bool:
        return self._built_in is not None and self._built_in() is store.current()

    @built.setter
    def built(self, is_built: bool) -> None:
        self._built_in = weakref.ref(store.current()) if is_built else None

    @property
    def trainable_weights(self) -> list[tf.Variable]:
        return [weight for weight in self._own_weights() if self.trainable and weight.trainable]

    @property
    def non_trainable_weights(self) -> list[tf.Variable]:
        return [weight for weight in self._own_weights() if not (self.trainable and weight.trainable)]

    @property
    def weights(self) -> list[tf.Variable]:
        return self.trainable_weights + self.non_trainable_weights

    trainable_variables, non_trainable_variables = trainable_weights, non_trainable_weights

    @property
    def losses(self) -> list[tf.Tensor]:
        penalties = (penalty(self._weights_by_name[name]) for name, penalty in self._regularizers.items())
        return [penalty for penalty in penalties if penalty is not None]

    def build(self, input_shape: Any) -> None:
        pass

    def call(self, *args: Any, **keywords: Any) -> Any:
        return args[0]

    def __call__(self, inputs: Any, *args: Any, **keywords: Any) -> Any:
        inputs = tf.nest.map_structure(_as_tensor, inputs)
        with self._opened(keywords.pop("scope", None)) as opened, tf.name_scope(opened.original_name_scope):
            if not self.built:
                self._build_for(inputs)
            if "scope" in inspect.signature(self.call).parameters:
                keywords["scope"] = opened
            outputs = self.call(inputs, *args, **keywords)
            for output in tf.nest.flatten(outputs):
                layer_ops.penalize_activity(output, self.activity_regularizer)
            return outputs

    def apply(self, inputs: Any, *args: Any, **keywords: Any) -> Any:
        return self(inputs, *args, **keywords)

    def add_weight(
        self,
        name: str,
        shape: Any,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: bool | None = None,
        constraint: Any = None,
        use_resource: bool | None = None,
    ) -> tf.Variable:
        """`regularizer` counts beside that of the scope."""
        with self._opened(None) as scope:
            is_new = f"{scope.name}/{name}".lstrip("/") not in store.current().seen
            is_trained = self.trainable and trainable is not False
            dtype = dtype or self.dtype or tf.float32
            first = layer_ops.initializer_of(initializer)
            weight = variables.get_variable(
                name, shape, dtype, first, None, is_trained, constraint=constraint
            )
        if is_new and regularizer is not None:
            variables.regularize(weight, regularizer)
            self._regularizers[weight.name] = regularizer
        return self._track(weight)

    def add_variable(self, *args: Any, **keywords: Any) -> tf.Variable:
        return self.add_weight(*args, **keywords)

    def add_loss(self, losses: Any, inputs: Any = None) -> None:
        for loss in tf.nest.flatten(losses):
            variables.add_to_collection(
                variables.GraphKeys.REGULARIZATION_LOSSES, loss() if callable(loss) else loss
            )

    def add_update(self, updates: Any, inputs: Any = None) -> None:
        for update in tf.nest.flatten(updates):
            variables.add_to_collection(
                variables.GraphKeys.UPDATE_OPS, update() if callable(update) else update
            )

    def __deepcopy__(self, memo: dict[int, Any]) -> Layer:
        """The copy shares tensors, such as a dropout rate."""
        other = memo[id(self)] = copy.copy(self)
        for name, value in vars(self).items():
            if not isinstance(value, variables.VariableScope):
                memo.update((id(leaf), leaf) for leaf in tf.nest.flatten(value) if tf.is_tensor(leaf))
                vars(other)[name] = copy.deepcopy(value, memo)
        return other

    def _numbered(self, kind: str) -> str:
        return f"{kind}_{layer_ops.count_layer(kind)}"

    def _opened(self, scope: Any) -> Any:
        """Only the first call chooses the scope. One that reuses shares with the first of its kind."""
        if self._scope is None:
            chosen = self._base_name if scope is None and self._reuse else scope
            with variables.variable_scope(chosen, self._base_name) as self._scope:
                pass
        reuse = self.built or self._reuse
        return variables.variable_scope(self._scope, reuse=reuse, auxiliary_name_scope=False)

    def _build_for(self, inputs: Any) -> None:
        leaves = tf.nest.flatten(inputs)
        if self._dtype is None and leaves and hasattr(leaves[0], "dtype"):
            self._dtype = leaves[0].dtype.base_dtype.name
        has_shapes = all(hasattr(leaf, "shape") for leaf in leaves)
        self.build(tf.nest.map_structure(lambda leaf: leaf.shape, inputs) if has_shapes else None)
        self.built = True

    def _track(self, weight: tf.Variable) -> tf.Variable:
        self._weights_by_name[weight.name] = weight
        return weight

    def _own_weights(self) -> list[tf.Variable]:
        return list(self._weights_by_name.values())


class Dense(Layer):
    def __init__(
        self,
        units: int,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = None,
        bias_initializer: Any = tf.zeros,
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        dtype: Any = None,
        _reuse: Any = None,
        _scope: Any = None,
    ) -> None:
        super().__init__(
            trainable, name, dtype, activity_regularizer=activity_regularizer, _reuse=_reuse, _scope=_scope
        )
        self.units, self.activation, self.use_bias = int(units), layer_ops.activation_of(activation), use_bias
        self.kernel_initializer, self.kernel_regularizer = kernel_initializer, kernel_regularizer
        self.bias_initializer, self.bias_regularizer = bias_initializer, bias_regularizer
        self.kernel_constraint, self.bias_constraint = kernel_constraint, bias_constraint

    def build(self, input_shape: Any) -> None:
        self.kernel = add_as_set(self, "kernel", [input_shape[-1], self.units])
        self.bias = add_as_set(self, "bias", [self.units]) if self.use_bias else None
        self.built = True

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        outputs = layer_ops.times_matrix(inputs, self.kernel)
        return self.activation(tf.nn.bias_add(outputs, self.bias) if self.use_bias else outputs)

    def compute_output_shape(self, input_shape: Any) -> tf.TensorShape:
        return tf.TensorShape(input_shape)[:-1].concatenate(self.units)


def add_as_set(layer: Layer, name: str, shape: Any) -> tf.Variable:
    """A weight with the settings that the layer has under its name, such as `kernel_initializer`."""
    settings = {
        word: getattr(layer, f"{name}_{word}") for word in ("initializer", "regularizer", "constraint")
    }
    return layer.add_weight(name, shape, **settings)


def _as_tensor(value: Any) -> Any:
    return tf.convert_to_tensor(value) if isinstance(value, (np.ndarray, float, int)) else value


def _snake_case(name: str) -> str:
    for before, after in ((".", "[A-Z][a-z0-9]+"), ("[a-z]", "[A-Z]")):
        name = re.sub(f"({before})({after})", r"\1_\2", name)
    return f"private{name.lower()}" if name.startswith("_") else name.lower()
