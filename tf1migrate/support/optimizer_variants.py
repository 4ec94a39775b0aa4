"""The common optimizers of `tf.contrib.opt`, with their slots in the store."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Callable

import tensorflow as tf

from . import optimizers, training

__all__ = ["AdamWOptimizer", "LazyAdamOptimizer", "MomentumWOptimizer", "NadamOptimizer"]


class _LazyAdam(optimizers.AdamOptimizer):
    def _update(self, gradient: Any, variable: tf.Variable, rate: Any) -> None:
        if not isinstance(gradient, tf.IndexedSlices):
            self._update_all(gradient, variable, rate)
            return
        rows, places = tf.unique(gradient.indices)
        values = tf.math.unsorted_segment_sum(gradient.values, places, tf.size(rows))
        given = (rate, self.beta1_power, self.beta2_power, *self._settings.values())
        rate, power1, power2, beta1, beta2, epsilon = (optimizers._setting(v, variable.dtype) for v in given)
        m, v = self.get_slot(variable, "m"), self.get_slot(variable, "v")
        mean = beta1 * tf.gather(m, rows) + (1 - beta1) * values
        square = beta2 * tf.gather(v, rows) + (1 - beta2) * tf.square(values)
        direction = self._direction(mean, values, {m: beta1, v: beta2}) / (tf.sqrt(square) + epsilon)
        m.scatter_update(tf.IndexedSlices(mean, rows))
        v.scatter_update(tf.IndexedSlices(square, rows))
        variable.scatter_sub(tf.IndexedSlices(rate * tf.sqrt(1 - power2) / (1 - power1) * direction, rows))

    def _update_all(self, gradient: tf.Tensor, variable: tf.Variable, rate: Any) -> None:
        super()._update(gradient, variable, rate)

    def _direction(self, mean: tf.Tensor, gradient: tf.Tensor, betas: dict[Any, tf.Tensor]) -> tf.Tensor:
        return mean


class _Nadam(_LazyAdam):
    def _update_all(self, gradient: tf.Tensor, variable: tf.Variable, rate: Any) -> None:
        state = {name: optimizers._Slot(name) for name in "mv"}
        powers = {"beta1_power": self.beta1_power, "beta2_power": self.beta2_power}
        self._run("Adam", gradient, variable, lr=rate, use_nesterov=True, **state, **powers, **self._settings)

    def _direction(self, mean: tf.Tensor, gradient: tf.Tensor, betas: dict[Any, tf.Tensor]) -> tf.Tensor:
        """The moments of the other rows decay too."""
        for slot, beta in betas.items():
            slot.assign(slot * beta)
        beta1 = next(iter(betas.values()))
        return beta1 * mean + (1 - beta1) * gradient


class LazyAdamOptimizer(training._OnKernels):
    """Adam, but a sparse gradient leaves all other rows and their moments alone."""

    _kind = _LazyAdam

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(self._kind, name, learning_rate, beta1, beta2, epsilon)


class NadamOptimizer(LazyAdamOptimizer):
    """Adam with Nesterov momentum."""

    _kind = _Nadam


class _Decaying(training._OnKernels):
    """Before each update, takes `weight_decay` times a variable off it."""

    def __init__(self, weight_decay: Any, kind: Any, name: str, *settings: Any, **named: Any) -> None:
        decay: Callable[[Any, tf.Variable], None] = self._decay

        class Kernels(kind):
            def _update(self, gradient: Any, variable: tf.Variable, rate: Any) -> None:
                decay(gradient, variable)
                super()._update(gradient, variable, rate)

        super().__init__(Kernels, name, *settings, **named)
        self._weight_decay = weight_decay
        self._decayed: list[tf.Variable] = []

    def minimize(self, *args: Any, decay_var_list: Any = None, **keywords: Any) -> Any:
        """As in TF1, this decays every variable: only `apply_gradients` heeds `decay_var_list`."""
        return super().minimize(*args, **keywords)

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, tf.Variable]],
        global_step: Any = None,
        name: str | None = None,
        decay_var_list: Any = None,
    ) -> Any:
        self._decayed = list(decay_var_list or ())
        return super().apply_gradients(grads_and_vars, global_step, name)

    def _decay(self, gradient: Any, variable: tf.Variable) -> None:
        if self._decayed and variable not in self._decayed:
            return
        rate = optimizers._setting(self._weight_decay, variable.dtype)
        if isinstance(gradient, tf.IndexedSlices):
            rows, _ = tf.unique(gradient.indices)
            variable.scatter_sub(tf.IndexedSlices(rate * tf.gather(variable, rows), rows))
        else:
            variable.assign_sub(rate * variable)


class AdamWOptimizer(_Decaying):
    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "AdamW",
    ) -> None:
        super().__init__(weight_decay, optimizers.AdamOptimizer, name, learning_rate, beta1, beta2, epsilon)


class MomentumWOptimizer(_Decaying):
    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "MomentumW",
        use_nesterov: bool = False,
    ) -> None:
        kind = optimizers.MomentumOptimizer
        super().__init__(weight_decay, kind, name, learning_rate, momentum, use_nesterov=use_nesterov)
