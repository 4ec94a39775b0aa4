"""The wrappers of `tf.nn.rnn_cell`. They open no scope, so they leave the names of variables alone."""

from __future__ import annotations

import weakref
from typing import Any

import tensorflow as tf

from . import rnn_cell, store

__all__ = ["DeviceWrapper", "DropoutWrapper", "ResidualWrapper"]


class _Wrapper(rnn_cell.RNNCell):
    def __init__(self, cell: Any, dtype: Any = None) -> None:
        super().__init__(dtype=dtype)
        self.cell = self._cell = cell

    @property
    def state_size(self) -> Any:
        return self.cell.state_size

    @property
    def output_size(self) -> Any:
        return self.cell.output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        with tf.name_scope(f"{type(self).__name__}ZeroState"):
            return self.cell.zero_state(batch_size, dtype)


class DropoutWrapper(_Wrapper):
    """With `variational_recurrent`, one mask serves all the times and rows of a step."""

    def __init__(
        self,
        cell: Any,
        input_keep_prob: Any = 1.0,
        output_keep_prob: Any = 1.0,
        state_keep_prob: Any = 1.0,
        variational_recurrent: bool = False,
        input_size: Any = None,
        dtype: Any = None,
        *,
        dropout_state_filter_visitor: Any = None,
    ) -> None:
        super().__init__(cell, dtype)
        self._input_keep_prob, self._output_keep_prob = input_keep_prob, output_keep_prob
        self._state_keep_prob, self._variational_recurrent = state_keep_prob, variational_recurrent
        self._dropout_state_filter = dropout_state_filter_visitor or _all_but_memory
        self._input_size = input_size
        self._noises: weakref.WeakKeyDictionary[Any, dict[str, Any]] = weakref.WeakKeyDictionary()

    @property
    def wrapped_cell(self) -> Any:
        return self.cell

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        inputs = self._dropped("input", inputs, self._input_size, self._input_keep_prob)
        output, state = self.cell(inputs, state, scope=scope)
        state = self._dropped("state", state, self.state_size, self._state_keep_prob)
        return self._dropped("output", output, self.output_size, self._output_keep_prob), state

    def _dropped(self, part: str, values: Any, sizes: Any, keep: Any) -> Any:
        if not tf.is_tensor(keep) and keep == 1:
            return values
        rnn_cell.draw_apart()
        leaves = tf.nest.flatten(values)
        chosen = _chosen(self._dropout_state_filter, values) if part == "state" else [True] * len(leaves)
        noises = self._noise(part, sizes) if self._variational_recurrent else [None] * len(leaves)
        leaves = [
            _dropout(leaf, keep, noise) if is_chosen else leaf
            for leaf, is_chosen, noise in zip(leaves, chosen, noises)
        ]
        return tf.nest.pack_sequence_as(values, leaves)

    def _noise(self, part: str, sizes: Any) -> list[tf.Tensor]:
        if sizes is None or self.dtype is None:
            raise ValueError("variational_recurrent needs a dtype, and an input_size if inputs are dropped")
        current = store.current()
        drawn = self._noises.setdefault(current, {})
        if part not in drawn:
            shapes = [[1, *tf.TensorShape(size)] for size in tf.nest.flatten(sizes)]
            with current.outside_control_flow():
                drawn[part] = [tf.random.uniform(shape, dtype=self.dtype) for shape in shapes]
        return list(drawn[part])


class ResidualWrapper(_Wrapper):
    def __init__(self, cell: Any, residual_fn: Any = None) -> None:
        super().__init__(cell)
        self._residual_fn = residual_fn or _added

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        outputs, state = self.cell(inputs, state, scope=scope)
        return self._residual_fn(inputs, outputs), state


class DeviceWrapper(_Wrapper):
    def __init__(self, cell: Any, device: Any) -> None:
        super().__init__(cell)
        self._device = device

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        with tf.device(self._device):
            return super().zero_state(batch_size, dtype)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        with tf.device(self._device):
            return self.cell(inputs, state, scope=scope)


def _dropout(values: tf.Tensor, keep: Any, noise: tf.Tensor) -> tf.Tensor:
    if noise is None:
        return tf.nn.dropout(values, 1.0 - keep)
    return values / keep * tf.floor(keep + noise)


def _all_but_memory(state: Any) -> Any:
    if isinstance(state, rnn_cell.LSTMStateTuple):
        return rnn_cell.LSTMStateTuple(c=False, h=True)
    return not isinstance(state, tf.TensorArray)


def _chosen(visit: Any, state: Any) -> list[bool]:
    """Whether each leaf is dropped. `visit` gives a bool for a structure, or one for each of its parts."""
    verdict = visit(state)
    if verdict is False or not tf.nest.is_nested(state):
        return [verdict] * len(tf.nest.flatten(state))
    parts = _parts(state)
    verdicts = [True] * len(parts) if verdict is True else _parts(verdict)
    return [
        is_chosen
        for part, goes_on in zip(parts, verdicts)
        for is_chosen in (_chosen(visit, part) if goes_on else [False] * len(tf.nest.flatten(part)))
    ]


def _parts(structure: Any) -> list[Any]:
    return [structure[key] for key in sorted(structure)] if isinstance(structure, dict) else list(structure)


def _added(inputs: Any, outputs: Any) -> Any:
    return tf.nest.map_structure(
        lambda given, output: given + tf.ensure_shape(output, given.shape), inputs, outputs
    )
