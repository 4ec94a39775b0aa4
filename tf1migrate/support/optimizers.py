"""The optimizers of `tf.train`, on the kernels that TensorFlow 1 used.

Keras' optimizers differ in their first state, in the rows that a sparse gradient moves, and in what a
checkpoint holds of them. These take `tf.Variable`s and Keras variables, eagerly or under `tf.function`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf

__all__ = [
    "AdadeltaOptimizer",
    "AdagradOptimizer",
    "AdamOptimizer",
    "FtrlOptimizer",
    "GradientDescentOptimizer",
    "MomentumOptimizer",
    "Optimizer",
    "RMSPropOptimizer",
]


class Optimizer:
    """A setting is a number, a tensor, a variable, or a function that gives one."""

    def __init__(self, learning_rate: Any, name: str, slots: Mapping[str, float]) -> None:
        self.learning_rate, self.name = learning_rate, name
        self._first_values = slots  # in the order that numbers their names in a checkpoint
        self._slots: dict[Any, dict[str, tf.Variable]] = {}

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, learning_rate: Any = None
    ) -> None:
        """`learning_rate` is for this step alone."""
        pairs = [(gradient, _backing(v)) for gradient, v in grads_and_vars if gradient is not None]
        if not pairs:
            raise ValueError("No variable has a gradient.")
        rate = self.learning_rate if learning_rate is None else learning_rate
        self._apply(pairs, rate() if callable(rate) else rate)
        if global_step is not None:
            global_step.assign_add(1)

    def get_slot(self, var: Any, name: str) -> tf.Variable:
        return self._slots_of(_backing(var))[name]

    def get_slot_names(self) -> list[str]:
        return sorted(self._first_values)

    def with_slots(self, variables: Mapping[str, Any]) -> dict[str, Any]:
        """These variables and their slots, by the names that they have in a checkpoint."""
        named = dict(variables)
        for name, variable in variables.items():
            for number, slot in enumerate(self._slots_of(_backing(variable)).values()):
                named[f"{name}/{self.name}_{number}" if number else f"{name}/{self.name}"] = slot
        return named

    def reset(self) -> None:
        """Forget all earlier steps."""
        for slots in self._slots.values():
            for name, slot in slots.items():
                slot.assign(_filled(slot, self._first_values[name]))

    def make_slot(self, variable: tf.Variable, first_value: float) -> tf.Variable:
        """Called once for each slot of each variable. Override it to keep the slots elsewhere."""
        with tf.init_scope(), tf.device(variable.device):
            return tf.Variable(_filled(variable, first_value), trainable=False, name=self.name)

    def _slots_of(self, variable: tf.Variable) -> dict[str, tf.Variable]:
        if variable.ref() not in self._slots:
            firsts = self._first_values.items()
            self._slots[variable.ref()] = {name: self.make_slot(variable, first) for name, first in firsts}
        return self._slots[variable.ref()]

    def _apply(self, pairs: list[tuple[Any, tf.Variable]], rate: Any) -> None:
        for gradient, variable in pairs:
            self._update(gradient, variable, rate)

    def _update(self, gradient: Any, variable: tf.Variable, rate: Any) -> None:
        raise NotImplementedError

    def _run(self, kernel: str, gradient: Any, variable: tf.Variable, **arguments: Any) -> None:
        """Run the dense or the sparse form of a kernel. The sparse one moves only the rows in use."""
        for name, value in arguments.items():
            if isinstance(value, _Slot):
                arguments[name] = self.get_slot(variable, value).handle
            elif name != "use_nesterov":
                arguments[name] = _setting(value, variable.dtype)
        if isinstance(gradient, tf.IndexedSlices):
            rows, places = tf.unique(gradient.indices)
            summed = tf.math.unsorted_segment_sum(gradient.values, places, tf.size(rows))
            sparse = getattr(tf.raw_ops, f"ResourceSparseApply{kernel}")
            sparse(var=variable.handle, grad=summed, indices=rows, **arguments)
        else:
            getattr(tf.raw_ops, f"ResourceApply{kernel}")(var=variable.handle, grad=gradient, **arguments)


class _Slot(str):
    """Stands for a variable's slot of this name, among the arguments of a kernel."""


class GradientDescentOptimizer(Optimizer):
    def __init__(self, learning_rate: Any = None, *, name: str = "GradientDescent") -> None:
        super().__init__(learning_rate, name, {})

    def _update(self, gradient: Any, variable: tf.Variable, rate: Any) -> None:
        rate = _setting(rate, variable.dtype)
        if isinstance(gradient, tf.IndexedSlices):
            variable.scatter_sub(tf.IndexedSlices(gradient.values * rate, gradient.indices))
        else:
            tf.raw_ops.ResourceApplyGradientDescent(var=variable.handle, alpha=rate, delta=gradient)


class MomentumOptimizer(Optimizer):
    def __init__(
        self,
        learning_rate: Any = None,
        momentum: Any = 0.0,
        *,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(learning_rate, name, {"momentum": 0.0})
        self._settings = {"momentum": momentum, "use_nesterov": bool(use_nesterov)}

    def _update(self, gradient: Any, variable: tf.Variable, rate: Any) -> None:
        self._run("Momentum", gradient, variable, accum=_Slot("momentum"), lr=rate, **self._settings)


class AdagradOptimizer(Optimizer):
    def __init__(
        self, learning_rate: Any = None, initial_accumulator_value: float = 0.1, *, name: str = "Adagrad"
    ) -> None:
        super().__init__(learning_rate, name, {"accumulator": initial_accumulator_value})

    def _update(self, gradient: Any, variable: tf.Variable, rate: Any) -> None:
        self._run("Adagrad", gradient, variable, accum=_Slot("accumulator"), lr=rate)


class AdadeltaOptimizer(Optimizer):
    def __init__(
        self, learning_rate: Any = 0.001, rho: Any = 0.95, epsilon: Any = 1e-8, *, name: str = "Adadelta"
    ) -> None:
        super().__init__(learning_rate, name, {"accum": 0.0, "accum_update": 0.0})
        self._settings = {"rho": rho, "epsilon": epsilon}

    def _update(self, gradient: Any, variable: tf.Variable, rate: Any) -> None:
        slots = {"accum": _Slot("accum"), "accum_update": _Slot("accum_update")}
        self._run("Adadelta", gradient, variable, lr=rate, **slots, **self._settings)


class RMSPropOptimizer(Optimizer):
    def __init__(
        self,
        learning_rate: Any = None,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        *,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        slots = {"rms": 1.0, "mg": 0.0, "momentum": 0.0} if centered else {"rms": 1.0, "momentum": 0.0}
        super().__init__(learning_rate, name, slots)
        self._kernel = "CenteredRMSProp" if centered else "RMSProp"
        self._settings = {"rho": decay, "momentum": momentum, "epsilon": epsilon}
        if centered:
            self._settings["mg"] = _Slot("mg")

    def _update(self, gradient: Any, variable: tf.Variable, rate: Any) -> None:
        slots = {"ms": _Slot("rms"), "mom": _Slot("momentum")}
        self._run(self._kernel, gradient, variable, lr=rate, **slots, **self._settings)


class FtrlOptimizer(Optimizer):
    def __init__(
        self,
        learning_rate: Any = None,
        learning_rate_power: Any = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        *,
        name: str = "Ftrl",
        l2_shrinkage_regularization_strength: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, name, {"accum": initial_accumulator_value, "linear": 0.0})
        self._kernel = "FtrlV2" if l2_shrinkage_regularization_strength > 0 else "Ftrl"
        self._settings = {
            "lr_power": learning_rate_power,
            "l1": l1_regularization_strength,
            "l2": l2_regularization_strength,
        }
        if l2_shrinkage_regularization_strength > 0:
            self._settings["l2_shrinkage"] = l2_shrinkage_regularization_strength

    def _update(self, gradient: Any, variable: tf.Variable, rate: Any) -> None:
        slots = {"accum": _Slot("accum"), "linear": _Slot("linear")}
        self._run(self._kernel, gradient, variable, lr=rate, **slots, **self._settings)


class AdamOptimizer(Optimizer):
    """A checkpoint holds `beta1_power` and `beta2_power` besides the slots."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        *,
        name: str = "Adam",
    ) -> None:
        super().__init__(learning_rate, name, {"m": 0.0, "v": 0.0})
        self._settings = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        self._powers: dict[str, tf.Variable] = {}

    @property
    def beta1_power(self) -> tf.Variable:
        return self._power("beta1")

    @property
    def beta2_power(self) -> tf.Variable:
        return self._power("beta2")

    def reset(self) -> None:
        super().reset()
        for beta, power in self._powers.items():
            power.assign(_setting(self._settings[beta], power.dtype))

    def make_power(self, name: str, first_value: Any) -> tf.Variable:
        """As `make_slot`, for the two powers."""
        with tf.init_scope():
            return tf.Variable(first_value, trainable=False, name=name)

    def _power(self, beta: str) -> tf.Variable:
        if beta not in self._powers:
            first = self._settings[beta]
            first = first() if callable(first) else first
            self._powers[beta] = self.make_power(
                f"{beta}_power", float(first) if type(first) is int else first
            )
        return self._powers[beta]

    def _apply(self, pairs: list[tuple[Any, tf.Variable]], rate: Any) -> None:
        super()._apply(pairs, rate)
        for beta, power in self._powers.items():
            power.assign(power * _setting(self._settings[beta], power.dtype))

    def _update(self, gradient: Any, variable: tf.Variable, rate: Any) -> None:
        state = {"m": _Slot("m"), "v": _Slot("v")}
        powers = {"beta1_power": self.beta1_power, "beta2_power": self.beta2_power}
        dense = tf.convert_to_tensor(gradient)  # Adam moves every row, whatever the gradient
        self._run("Adam", dense, variable, lr=rate, **state, **powers, **self._settings)


def _backing(variable: Any) -> tf.Variable:
    """The `tf.Variable` inside a Keras variable."""
    return variable if isinstance(variable, tf.Variable) else variable.value


def _setting(value: Any, dtype: tf.DType) -> tf.Tensor:
    return tf.cast(tf.convert_to_tensor(value() if callable(value) else value), dtype)


def _filled(variable: tf.Variable, value: float) -> tf.Tensor:
    shape = variable.shape if variable.shape.is_fully_defined() else tf.shape(variable)
    return tf.fill(shape, tf.constant(value, variable.dtype))
