"""How a variable in the store differs from TF2's own."""

from __future__ import annotations

from functools import cache, partial
from typing import Any, Callable

import numpy as np
import tensorflow as tf

from . import store


@cache
def as_in_tf1(kind: Any) -> type:
    class StoredVariable(kind):
        """Equal only to itself, and changed only in the steps that depend on the change."""

        __eq__, __ne__, __hash__ = object.__eq__, object.__ne__, object.__hash__
        constraint: Any = None  # each pass sets its own

        def __repr__(self) -> str:
            return f"<tf.Variable {self.name!r} shape={self.shape} dtype={self.dtype.name}>"

        def load(self, value: Any, session: Any = None) -> None:
            if not tf.executing_eagerly():
                super().load(value, session)
                return
            self.assign(np.asarray(value, self.dtype.as_numpy_dtype))

        def __bool__(self) -> bool:
            return True

        def __getitem__(self, key: Any) -> Any:
            part = super().__getitem__(key)
            change = part.assign
            part.assign = partial(_as_effect(lambda _, *args, **named: change(*args, **named)), self)
            return part

        def value(self) -> Any:
            shared = store.shared_value(self)
            return super().value() if shared is None else shared

        def initialized_value(self) -> Any:
            return store.first_value(self)

    for name in (name for name in dir(kind) if name.startswith(("assign", "scatter_"))):
        setattr(StoredVariable, name, _as_effect(getattr(kind, name)))
    for name in ("add", "sub", "mul", "truediv", "pow"):  # `v += 1` gives a tensor, and leaves `v` alone
        setattr(StoredVariable, f"__i{name}__", getattr(kind, f"__{name}__"))
    return StoredVariable


def _as_effect(change: Callable[..., Any]) -> Callable[..., Any]:
    def method(variable: Any, *args: Any, **keywords: Any) -> Any:
        def make() -> Any:
            with store.after_reads([variable] * change.__name__.startswith("assign"), [variable]):
                changed = change(variable, *args, **keywords)
            # A tensor is named after the scope, by which collections are searched.
            return changed.read_value() if isinstance(changed, tf.Variable) else changed

        return store.effect(make, variable.read_value)

    return method


def _resize(variable: tf.Variable, value: Any) -> tf.Tensor:
    unshaped = tf.raw_ops.PlaceholderWithDefault(
        input=tf.convert_to_tensor(value, variable.dtype), shape=None
    )
    with tf.control_dependencies([tf.raw_ops.AssignVariableOp(resource=variable.handle, value=unshaped)]):
        return variable.read_value()


def assign_any_shape(variable: tf.Variable, value: Any) -> tf.Tensor:
    def make() -> tf.Tensor:
        with store.after_reads([variable], []):
            return _resize(variable, value)

    return store.effect(make, variable.read_value)
