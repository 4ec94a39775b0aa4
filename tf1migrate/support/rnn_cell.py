"""The cells of `tf.nn.rnn_cell`, with their variables in the store.

Subclasses written for TF1 use the names with leading underscores, so those are kept.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from . import layer_objects, layer_ops, variables

__all__ = [
    "BasicLSTMCell",
    "BasicRNNCell",
    "GRUCell",
    "LSTMCell",
    "LSTMStateTuple",
    "LayerRNNCell",
    "MultiRNNCell",
    "RNNCell",
]


class LSTMStateTuple(NamedTuple):
    c: Any
    h: Any

    @property
    def dtype(self) -> tf.DType:
        return self.c.dtype


class RNNCell(layer_objects.Layer):
    """A subclass has `call`, which runs in the cell's own scope, or else `__call__`."""

    _first_scope: Any = None

    @property
    def state_size(self) -> Any:
        raise NotImplementedError

    @property
    def output_size(self) -> Any:
        raise NotImplementedError

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        """Two cells of one class that are called in one scope get the same names."""
        if scope is None and self._first_scope is None:
            self._first_scope = variables.get_variable_scope()
        around = self._first_scope if scope is None else scope
        with variables.variable_scope(around, custom_getter=self._get_and_track) as opened:
            return super().__call__(inputs, state, scope=None if scope is None else opened)

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        with tf.name_scope(f"{type(self).__name__}ZeroState"):
            return tf.nest.map_structure(lambda size: zeros(batch_size, size, dtype), self.state_size)

    def get_initial_state(self, inputs: Any = None, batch_size: Any = None, dtype: Any = None) -> Any:
        if inputs is not None:
            batch_size, dtype = inputs.shape[0] or tf.shape(inputs)[0], inputs.dtype
        return self.zero_state(batch_size, dtype)

    def _get_and_track(self, getter: Any, *args: Any, **keywords: Any) -> Any:
        found = getter(*args, **keywords)
        return self._track(found) if isinstance(found, tf.Variable) else found


class LayerRNNCell(RNNCell):
    """A cell that makes its variables in `build`. A second one in a scope is numbered."""

    def __call__(self, inputs: Any, state: Any, scope: Any = None, *args: Any, **keywords: Any) -> Any:
        return layer_objects.Layer.__call__(self, inputs, state, *args, scope=scope, **keywords)


class BasicRNNCell(LayerRNNCell):
    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        *,
        trainable: bool = True,
    ) -> None:
        super().__init__(trainable, name, dtype, _reuse=reuse)
        self._num_units, self._activation = num_units, layer_ops.activation_of(activation or tf.tanh)

    @property
    def state_size(self) -> Any:
        return self._num_units

    @property
    def output_size(self) -> Any:
        return self._num_units

    def build(self, inputs_shape: Any) -> None:
        units = self._num_units
        self._kernel = self.add_weight("kernel", [_depth(inputs_shape) + units, units])
        self._bias = self.add_weight("bias", [units], initializer=tf.zeros)
        self.built = True

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> Any:
        state = self._activation(_affine(inputs, state, self._kernel, self._bias))
        return state, state


class GRUCell(LayerRNNCell):
    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: Any = None,
        dtype: Any = None,
        *,
        trainable: bool = True,
    ) -> None:
        super().__init__(trainable, name, dtype, _reuse=reuse)
        self._num_units, self._activation = num_units, layer_ops.activation_of(activation or tf.tanh)
        self._kernel_initializer, self._bias_initializer = kernel_initializer, bias_initializer

    @property
    def state_size(self) -> Any:
        return self._num_units

    @property
    def output_size(self) -> Any:
        return self._num_units

    def build(self, inputs_shape: Any) -> None:
        def weights(name: str, columns: int, start: Any) -> tuple[tf.Variable, tf.Variable]:
            shape = [_depth(inputs_shape) + self._num_units, columns]
            return (
                self.add_weight(f"{name}/kernel", shape, initializer=self._kernel_initializer),
                self.add_weight(f"{name}/bias", [columns], initializer=self._bias_initializer or start),
            )

        self._gate_kernel, self._gate_bias = weights("gates", 2 * self._num_units, tf.ones)
        self._candidate_kernel, self._candidate_bias = weights("candidate", self._num_units, tf.zeros)
        self.built = True

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> Any:
        reset, keep = tf.split(tf.sigmoid(_affine(inputs, state, self._gate_kernel, self._gate_bias)), 2, 1)
        candidate = _affine(inputs, reset * state, self._candidate_kernel, self._candidate_bias)
        state = keep * state + (1 - keep) * self._activation(candidate)
        return state, state


class _LSTM(LayerRNNCell):
    """What the two LSTM cells share. Neither is an instance of the other."""

    _num_units: int
    _forget_bias: float
    _state_is_tuple: bool
    _activation: Any
    _use_peepholes = False
    _initializer: Any = None
    _cell_clip: Any = None
    _num_proj: Any = None
    _proj_clip: Any = None

    @property
    def state_size(self) -> Any:
        sizes = LSTMStateTuple(self._num_units, self._num_proj or self._num_units)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> Any:
        return self._num_proj or self._num_units

    def build(self, inputs_shape: Any) -> None:
        def weight(name: str, *shape: int) -> tf.Variable:
            return self.add_weight(name, shape, initializer=self._initializer)

        units = self._num_units
        self._kernel = weight("kernel", _depth(inputs_shape) + (self._num_proj or units), 4 * units)
        self._bias = self.add_weight("bias", [4 * units], initializer=tf.zeros)
        if self._use_peepholes:
            self._w_f_diag, self._w_i_diag, self._w_o_diag = (weight(f"w_{g}_diag", units) for g in "fio")
        if self._num_proj:
            self._proj_kernel = weight("projection/kernel", units, self._num_proj)
        self.built = True

    def call(self, inputs: tf.Tensor, state: Any) -> Any:
        memory, output = state if self._state_is_tuple else tf.split(state, [self._num_units, -1], 1)
        write, candidate, keep, read = tf.split(_affine(inputs, output, self._kernel, self._bias), 4, 1)
        keep += self._forget_bias
        if self._use_peepholes:
            keep, write = keep + self._w_f_diag * memory, write + self._w_i_diag * memory
        memory = tf.sigmoid(keep) * memory + tf.sigmoid(write) * self._activation(candidate)
        memory = _clipped(memory, self._cell_clip)
        if self._use_peepholes:
            read += self._w_o_diag * memory
        output = tf.sigmoid(read) * self._activation(memory)
        if self._num_proj:
            output = _clipped(tf.matmul(output, self._proj_kernel), self._proj_clip)
        state = LSTMStateTuple(memory, output)
        return output, state if self._state_is_tuple else tf.concat(state, 1)


class BasicLSTMCell(_LSTM):
    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        *,
        trainable: bool = True,
    ) -> None:
        super().__init__(trainable, name, dtype, _reuse=reuse)
        self._num_units, self._activation = num_units, layer_ops.activation_of(activation or tf.tanh)
        self._forget_bias, self._state_is_tuple = forget_bias, state_is_tuple


class LSTMCell(_LSTM):
    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: Any = None,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: Any = None,
        *,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        trainable: bool = True,
    ) -> None:
        super().__init__(trainable, name, dtype, _reuse=reuse)
        self._num_units, self._activation = num_units, layer_ops.activation_of(activation or tf.tanh)
        self._forget_bias, self._state_is_tuple = forget_bias, state_is_tuple
        self._use_peepholes, self._cell_clip, self._initializer = use_peepholes, cell_clip, initializer
        self._num_proj, self._proj_clip = num_proj, proj_clip


class MultiRNNCell(RNNCell):
    def __init__(self, cells: Sequence[Any], state_is_tuple: bool = True) -> None:
        super().__init__()
        if not cells or not tf.nest.is_nested(cells):
            raise ValueError(f"MultiRNNCell needs a list of at least one cell, but got {cells!r}")
        if not state_is_tuple and any(tf.nest.is_nested(cell.state_size) for cell in cells):
            raise ValueError("the state of a cell is a tuple, so state_is_tuple must be True")
        self._cells, self._state_is_tuple = cells, state_is_tuple

    @property
    def state_size(self) -> Any:
        sizes = tuple(cell.state_size for cell in self._cells)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> Any:
        return self._cells[-1].output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        with tf.name_scope(f"{type(self).__name__}ZeroState"):
            if self._state_is_tuple:
                return tuple(cell.zero_state(batch_size, dtype) for cell in self._cells)
            return super().zero_state(batch_size, dtype)

    def call(self, inputs: Any, state: Any) -> Any:
        if not self._state_is_tuple:
            state = tf.split(state, [cell.state_size for cell in self._cells], 1)
        states = []
        for number, cell in enumerate(self._cells):
            with variables.variable_scope(f"cell_{number}"):
                inputs, next_state = cell(inputs, state[number])
            states.append(next_state)
        return inputs, tuple(states) if self._state_is_tuple else tf.concat(states, 1)

    def _own_weights(self) -> list[tf.Variable]:
        layers = (cell for cell in self._cells if isinstance(cell, layer_objects.Layer))
        return [weight for layer in layers for weight in layer.weights]


def zeros(batch_size: Any, size: Any, dtype: Any) -> tf.Tensor:
    """Each of the two sizes is a number, a shape or a tensor."""
    parts = [
        tf.reshape(tf.cast(part, tf.int32), [-1]) if tf.is_tensor(part) else tf.TensorShape(part).as_list()
        for part in (batch_size, size)
    ]
    result = tf.zeros(tf.concat([tf.convert_to_tensor(part, tf.int32) for part in parts], 0), dtype)
    if not tf.is_tensor(size):
        result.set_shape([None, *parts[1]])
    return result


def draw_apart() -> None:
    """Under a global seed, the bodies of all loops would draw the same numbers. This one gets its own."""
    body = tf.no_op().graph
    outer = getattr(body, "outer_graph", None)
    if outer is not None and body.seed is not None and body.seed == outer.seed:
        body.seed = zlib.crc32(f"{outer.seed} {outer.version}".encode())


def _depth(inputs_shape: Any) -> int:
    if inputs_shape[-1] is None:
        raise ValueError(
            f"the last dimension of a cell's inputs must be known, but the shape is {inputs_shape}"
        )
    return int(inputs_shape[-1])


def _affine(inputs: tf.Tensor, state: tf.Tensor, kernel: tf.Variable, bias: tf.Variable) -> tf.Tensor:
    return tf.nn.bias_add(tf.matmul(tf.concat([inputs, state], 1), kernel), bias)


def _clipped(values: tf.Tensor, limit: Any) -> tf.Tensor:
    return values if limit is None else tf.clip_by_value(values, -limit, limit)
