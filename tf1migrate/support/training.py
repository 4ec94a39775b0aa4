"""The optimizers of `tf.train` for model code, with `minimize`, and with their slots in the store."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import tensorflow as tf

from . import optimizers, store, variables

__all__ = [
    "AdadeltaOptimizer",
    "AdagradOptimizer",
    "AdamOptimizer",
    "CrossShardOptimizer",
    "GradientDescentOptimizer",
    "MomentumOptimizer",
    "Optimizer",
    "RMSPropOptimizer",
    "gradients",
]

Pairs = list[tuple[Any, tf.Variable]]


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    colocate_gradients_with_ops: bool = False,
    *,
    stop_gradients: Any = None,
) -> list[Any]:
    return tf.gradients(ys, xs, grad_ys, name, stop_gradients=stop_gradients)


class Optimizer:
    """A subclass defines `apply_gradients`."""

    def __init__(self, use_locking: bool, name: str) -> None:
        self._use_locking, self._name = use_locking, name

    def get_name(self) -> str:
        return self._name

    def minimize(
        self,
        loss: tf.Tensor,
        global_step: Any = None,
        var_list: Any = None,
        *,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
    ) -> Any:
        return self.apply_gradients(
            self.compute_gradients(loss, var_list), global_step=global_step, name=name
        )

    def compute_gradients(
        self, loss: tf.Tensor, var_list: Any = None, *, colocate_gradients_with_ops: bool = False
    ) -> Pairs:
        sources = variables.trainable_variables() if var_list is None else tf.nest.flatten(var_list)
        return list(zip(tf.gradients(loss, sources), sources))

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, tf.Variable]],
        global_step: Any = None,
        name: str | None = None,
    ) -> Any:
        raise NotImplementedError


class _OnKernels(Optimizer):
    def __init__(self, kind: Any, name: str, *settings: Any, **named: Any) -> None:
        super().__init__(False, name)
        self._new = partial(kind, *settings, name=name, **named)
        self._pass: store.Pass | None = None

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, tf.Variable]],
        global_step: Any = None,
        name: str | None = None,
    ) -> Any:
        pairs = [(gradient, variable) for gradient, variable in grads_and_vars if gradient is not None]
        if self._pass is not store.current():  # the object may outlive a trace, and even its store
            self._pass, self._kernels = store.current(), self._new()
            self._kernels.make_slot, self._kernels.make_power = self._slot, self._power
        if isinstance(self._kernels, optimizers.AdamOptimizer):
            _ = self._kernels.beta1_power, self._kernels.beta2_power
        self._kernels.with_slots({variable.name: variable for _, variable in pairs})

        @tf.function(autograph=False)
        def update() -> bool:
            """A function keeps the order of its writes in graph mode too."""
            self._kernels.apply_gradients(pairs, global_step)
            return True

        return store.effect(lambda: tf.group(update(), name=name or self._name))

    def _slot(self, variable: tf.Variable, first_value: float) -> tf.Variable:
        with variables.variable_scope(None, f"{variable.name.rpartition(':')[0]}/{self._name}") as scope:
            first = partial(tf.constant, first_value, variable.dtype, variable.shape)
            return variables.kept(scope.name, first, variable.dtype, False, None)

    def _power(self, name: str, first_value: Any) -> tf.Variable:
        return variables.Variable(first_value, False, name=name)


class GradientDescentOptimizer(_OnKernels):
    def __init__(self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent") -> None:
        super().__init__(optimizers.GradientDescentOptimizer, name, learning_rate)


class MomentumOptimizer(_OnKernels):
    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(
            optimizers.MomentumOptimizer, name, learning_rate, momentum, use_nesterov=use_nesterov
        )


class AdagradOptimizer(_OnKernels):
    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        super().__init__(optimizers.AdagradOptimizer, name, learning_rate, initial_accumulator_value)


class AdadeltaOptimizer(_OnKernels):
    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        super().__init__(optimizers.AdadeltaOptimizer, name, learning_rate, rho, epsilon)


class RMSPropOptimizer(_OnKernels):
    def __init__(
        self,
        learning_rate: Any,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        super().__init__(
            optimizers.RMSPropOptimizer, name, learning_rate, decay, momentum, epsilon, centered=centered
        )


class AdamOptimizer(_OnKernels):
    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(optimizers.AdamOptimizer, name, learning_rate, beta1, beta2, epsilon)


def CrossShardOptimizer(opt: Optimizer) -> Optimizer:
    raise NotImplementedError("CrossShardOptimizer needs a TPU, and this program runs on one CPU or GPU")
