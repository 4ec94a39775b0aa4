"""Exponential moving averages, with their shadow variables in the store under TF1's names."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import tensorflow as tf

from . import store, variables
from .variables import GraphKeys

__all__ = ["ExponentialMovingAverage", "assign_moving_average", "moving_average_variables"]


def moving_average_variables(scope: str | None = None) -> list[tf.Variable]:
    return variables.get_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, scope)


def assign_moving_average(
    variable: tf.Variable, value: Any, decay: Any, zero_debias: bool = True, name: str | None = None
) -> tf.Tensor:
    """With `zero_debias`, the variable gets the average without the pull of the zeros that it began with."""
    with tf.name_scope(name or "AssignMovingAvg"):
        rate = tf.cast(1.0 - decay, variable.dtype)
        if not zero_debias:
            return variable.assign_sub((variable - value) * rate)
        with variables.variable_scope(_name(variable)):
            biased = _unused("biased", variable.shape, variable.dtype)
            steps = _unused("local_step", [], variable.dtype)
        average = biased.assign_sub((biased - value) * rate)
        return variable.assign(average / (1 - (1 - rate) ** steps.assign_add(1)))


class ExponentialMovingAverage:
    def __init__(
        self,
        decay: Any,
        num_updates: Any = None,
        zero_debias: bool = False,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        self.name = name
        self._decay, self._num_updates, self._zero_debias = decay, num_updates, zero_debias
        self._pass: store.Pass | None = None
        self._shadows: dict[Any, tf.Variable] = {}

    def apply(self, var_list: Iterable[Any] | None = None) -> Any:
        """A variable's average starts at its first value, and a tensor's at zero."""
        values = variables.trainable_variables() if var_list is None else list(var_list)
        for value in values:
            if self.average(value) is None:
                self._shadows[value.ref()] = self._new_shadow(value)
        with tf.name_scope(self.name):
            decay = tf.convert_to_tensor(self._decay)
            if self._num_updates is not None:
                count = tf.cast(self._num_updates, tf.float32)
                decay = tf.minimum(decay, (1 + count) / (10 + count))
            updates = [
                assign_moving_average(
                    self.average(value),
                    value,
                    decay,
                    self._zero_debias and not isinstance(value, tf.Variable),
                )
                for value in values
            ]
            return tf.group(*updates)

    def average(self, var: Any) -> tf.Variable | None:
        if tf.executing_eagerly() and hasattr(var, "stored_in") and var.stored_in.model:
            # A driver asks. The last trace of the model had its own such object.
            return var.stored_in.latest.own(self)._shadows.get(var.ref())
        if self._pass is not store.current():  # the object may outlive a trace
            self._pass, self._shadows = store.current(), {}
        return self._shadows.get(var.ref())

    def average_name(self, var: Any) -> str:
        shadow = self.average(var)
        return f"{_name(var)}/{self.name}" if shadow is None else _name(shadow)

    def variables_to_restore(self, moving_avg_variables: Any = None) -> dict[str, tf.Variable]:
        """For a Saver that loads each variable from its average, if it has one."""
        averaged = moving_avg_variables
        if averaged is None:
            averaged = variables.trainable_variables() + moving_average_variables()
        named = {self.average_name(variable): variable for variable in averaged}
        taken = {variable.name for variable in named.values()}
        return {_name(v): v for v in variables.global_variables() if v.name not in taken} | named

    def _new_shadow(self, value: Any) -> tf.Variable:
        first: Any = partial(tf.zeros, value.shape, value.dtype)
        if isinstance(value, tf.Variable):
            first = value
            variables.add_to_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, value)
        stem = f"{_name(value)}/{self.name}"
        with variables.variable_scope(None, stem, auxiliary_name_scope=False) as scope:
            return variables.kept(scope.name, first, value.dtype, False, None)


def _name(value: Any) -> str:
    return str(value.name.rpartition(":")[0])


def _unused(stem: str, shape: Any, dtype: tf.DType) -> tf.Variable:
    """A variable of zeros, under the first free name unless the scope reuses."""
    scope = variables.get_variable_scope()
    taken = set() if scope.reuse else {_name(variable) for variable in scope.global_variables()}
    name, number = stem, 0
    while f"{scope.name}/{name}" in taken:
        number += 1
        name = f"{stem}_{number}"
    return variables.get_variable(name, shape, dtype, tf.zeros, trainable=False)
