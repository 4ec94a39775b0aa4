"""The optimizers of `tf.contrib.opt`, with TF1's slot names. They take reference and resource variables."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import tensorflow as tf

__all__ = [
    "AdaMaxOptimizer",
    "AdamWOptimizer",
    "DecoupledWeightDecayExtension",
    "LARSOptimizer",
    "LazyAdamOptimizer",
    "MomentumWOptimizer",
    "MovingAverageOptimizer",
    "NadamOptimizer",
    "extend_with_decoupled_weight_decay",
]

_train = tf.compat.v1.train


class _AdamVariant(_train.AdamOptimizer):  # type: ignore[name-defined]
    def _apply_rows(self, grad: tf.Tensor, var: Any, rows: tf.Tensor) -> tf.Operation:
        """The update for a gradient that has only these rows, each of them once."""
        raise NotImplementedError

    def _apply_sparse(self, grad: tf.IndexedSlices, var: Any) -> tf.Operation:
        return self._apply_rows(grad.values, var, grad.indices)

    def _resource_apply_sparse(self, grad: tf.Tensor, var: Any, indices: tf.Tensor) -> tf.Operation:
        return self._apply_rows(grad, var, indices)

    def _settings(self, var: Any) -> list[tf.Tensor]:
        """The rate, beta1, beta2 and epsilon."""
        return _like(var, self._lr_t, self._beta1_t, self._beta2_t, self._epsilon_t)

    def _moments(self, var: Any) -> tuple[Any, Any]:
        return self.get_slot(var, "m"), self.get_slot(var, "v")

    def _unbiased(self, rate: tf.Tensor) -> tf.Tensor:
        power1, power2 = _like(rate, *self._get_beta_accumulators())
        return rate * tf.sqrt(1 - power2) / (1 - power1)

    def _set_rows(self, rows: tf.Tensor, var: Any, step: tf.Tensor, *moments: tf.Tensor) -> tf.Operation:
        slots = zip(self._moments(var), moments)
        updates = [slot.scatter_update(tf.IndexedSlices(new, rows), self._use_locking) for slot, new in slots]
        return tf.group(var.scatter_sub(tf.IndexedSlices(step, rows), self._use_locking), *updates)


class LazyAdamOptimizer(_AdamVariant):
    """Adam, but a sparse gradient leaves all other rows and their moments alone."""

    def _apply_rows(self, grad: tf.Tensor, var: Any, rows: tf.Tensor) -> tf.Operation:
        rate, beta1, beta2, epsilon = self._settings(var)
        mean, square = (tf.gather(slot, rows) for slot in self._moments(var))
        mean = beta1 * mean + (1 - beta1) * grad
        square = beta2 * square + (1 - beta2) * tf.square(grad)
        return self._set_rows(
            rows, var, self._unbiased(rate) * mean / (tf.sqrt(square) + epsilon), mean, square
        )


class NadamOptimizer(_AdamVariant):
    """Adam with Nesterov momentum."""

    def _apply_dense(self, grad: tf.Tensor, var: Any) -> tf.Operation:
        power1, power2 = _like(var, *self._get_beta_accumulators())
        settings = dict(zip(("lr", "beta1", "beta2", "epsilon"), self._settings(var)))
        settings.update(beta1_power=power1, beta2_power=power2, use_nesterov=True)
        m, v = self._moments(var)
        return _kernel("ApplyAdam", {"var": var, "m": m, "v": v}, grad, self._use_locking, **settings)

    _resource_apply_dense = _apply_dense

    def _apply_rows(self, grad: tf.Tensor, var: Any, rows: tf.Tensor) -> tf.Operation:
        rate, beta1, beta2, epsilon = self._settings(var)
        m, v = self._moments(var)
        mean = beta1 * tf.gather(m, rows) + (1 - beta1) * grad
        square = beta2 * tf.gather(v, rows) + (1 - beta2) * tf.square(grad)
        step = self._unbiased(rate) * (beta1 * mean + (1 - beta1) * grad) / (tf.sqrt(square) + epsilon)
        with tf.control_dependencies([step]):  # the moments of the other rows decay too
            decayed = [m.assign(m * beta1, self._use_locking), v.assign(v * beta2, self._use_locking)]
        with tf.control_dependencies(decayed):
            return self._set_rows(rows, var, step, mean, square)


class AdaMaxOptimizer(_AdamVariant):
    """Adam with the infinity norm. It keeps no power of beta2."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "AdaMax",
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, use_locking, name)

    def _create_slots(self, var_list: list[Any]) -> None:
        self._create_non_slot_variable(self._beta1, "beta1_power", min(var_list, key=lambda var: var.name))
        for var in var_list:
            for slot in "mv":
                self._zeros_slot(var, slot, self._name)

    def _power(self) -> Any:
        return self._get_beta_accumulators()[0]

    def _apply_dense(self, grad: tf.Tensor, var: Any) -> tf.Operation:
        settings = dict(zip(("lr", "beta1", "beta2", "epsilon"), self._settings(var)))
        [settings["beta1_power"]] = _like(var, self._power())
        m, v = self._moments(var)
        return _kernel("ApplyAdaMax", {"var": var, "m": m, "v": v}, grad, self._use_locking, **settings)

    _resource_apply_dense = _apply_dense

    def _apply_rows(self, grad: tf.Tensor, var: Any, rows: tf.Tensor) -> tf.Operation:
        rate, beta1, beta2, epsilon, power = *self._settings(var), *_like(var, self._power())
        mean, peak = (tf.gather(slot, rows) for slot in self._moments(var))
        mean, peak = beta1 * mean + (1 - beta1) * grad, tf.maximum(beta2 * peak, tf.abs(grad))
        return self._set_rows(rows, var, rate / (1 - power) * mean / (peak + epsilon), mean, peak)

    def _finish(self, update_ops: list[tf.Operation], name_scope: str) -> tf.Operation:
        with tf.control_dependencies(update_ops):
            advanced = self._power().assign(self._power() * self._beta1_t, self._use_locking)
        return tf.group(advanced, *update_ops, name=name_scope)


class DecoupledWeightDecayExtension(_train.Optimizer):  # type: ignore[name-defined]
    """Before each update, takes `weight_decay` times a variable off it. List it as the first base."""

    def __init__(self, weight_decay: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._weight_decay = weight_decay
        self._decayed: set[int] = set()

    def minimize(self, *args: Any, decay_var_list: Any = None, **kwargs: Any) -> tf.Operation:
        """As in TF1, this decays every variable: only `apply_gradients` heeds `decay_var_list`."""
        return super().minimize(*args, **kwargs)

    def apply_gradients(
        self, grads_and_vars: Any, global_step: Any = None, name: Any = None, decay_var_list: Any = None
    ) -> tf.Operation:
        self._decayed = set(map(id, decay_var_list or ()))
        return super().apply_gradients(grads_and_vars, global_step=global_step, name=name)

    def _after_decay(self, var: Any, rows: tf.Tensor = None) -> Any:
        if self._decayed and id(var) not in self._decayed:
            return tf.control_dependencies([])
        rate = self._weight_decay() if callable(self._weight_decay) else self._weight_decay
        if rows is None:
            return tf.control_dependencies([var.assign_sub(rate * var, self._use_locking)])
        loss = tf.IndexedSlices(rate * tf.gather(var, rows), rows)
        return tf.control_dependencies([var.scatter_sub(loss, self._use_locking)])

    def _apply_dense(self, grad: tf.Tensor, var: Any) -> tf.Operation:
        with self._after_decay(var):
            return super()._apply_dense(grad, var)

    def _resource_apply_dense(self, grad: tf.Tensor, var: Any) -> tf.Operation:
        with self._after_decay(var):
            return super()._resource_apply_dense(grad, var)

    def _apply_sparse(self, grad: tf.IndexedSlices, var: Any) -> tf.Operation:
        with self._after_decay(var, grad.indices):
            return super()._apply_sparse(grad, var)

    def _resource_apply_sparse(self, grad: tf.Tensor, var: Any, indices: tf.Tensor) -> tf.Operation:
        with self._after_decay(var, indices):
            return super()._resource_apply_sparse(grad, var, indices)


def extend_with_decoupled_weight_decay(base_optimizer: type) -> type:
    """A subclass that takes `weight_decay` first, and the optimizer's own arguments by keyword."""
    return type("OptimizerWithDecoupledWeightDecay", (DecoupledWeightDecayExtension, base_optimizer), {})


class AdamWOptimizer(DecoupledWeightDecayExtension, _train.AdamOptimizer):  # type: ignore[name-defined]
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
        own = {"learning_rate": learning_rate, "beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        super().__init__(weight_decay, use_locking=use_locking, name=name, **own)


class MomentumWOptimizer(DecoupledWeightDecayExtension, _train.MomentumOptimizer):  # type: ignore[name-defined]
    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "MomentumW",
        use_nesterov: bool = False,
    ) -> None:
        own = {"learning_rate": learning_rate, "momentum": momentum, "use_nesterov": use_nesterov}
        super().__init__(weight_decay, use_locking=use_locking, name=name, **own)


class LARSOptimizer(_train.MomentumOptimizer):  # type: ignore[name-defined]
    """Momentum with a rate for each variable. Sparse gradients get plain momentum, as in TF1."""

    def __init__(
        self,
        learning_rate: Any,
        momentum: float = 0.9,
        weight_decay: float = 0.0001,
        eeta: float = 0.001,
        epsilon: float = 0.0,
        name: str = "LARSOptimizer",
        skip_list: Iterable[str] | None = None,
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(learning_rate, momentum, name=name, use_nesterov=use_nesterov)
        self._weight_decay, self._eeta, self._epsilon = weight_decay, eeta, epsilon
        self._skip_list = list(skip_list or ())

    def _apply_dense(self, grad: tf.Tensor, var: Any) -> tf.Operation:
        rate, momentum, one = _like(var, self._learning_rate_tensor, self._momentum_tensor, 1)
        if not any(part in var.name for part in self._skip_list):
            size, slope = tf.norm(var), tf.norm(grad)
            trust = self._eeta * size / (slope + self._weight_decay * size + self._epsilon)
            rate *= tf.where((size > 0) & (slope > 0), trust, one)
            grad += self._weight_decay * var
        state = {"var": var, "accum": self.get_slot(var, "momentum")}
        settings = {"lr": one, "momentum": momentum, "use_nesterov": self._use_nesterov}
        return _kernel("ApplyMomentum", state, rate * grad, False, **settings)

    _resource_apply_dense = _apply_dense


class MovingAverageOptimizer(_train.Optimizer):  # type: ignore[name-defined]
    """Another optimizer, with a moving average of each variable that it trains."""

    def __init__(
        self, opt: Any, average_decay: Any = 0.9999, num_updates: Any = None, sequential_update: bool = True
    ) -> None:
        super().__init__(False, "MovingAverage")
        self._optimizer, self._sequential_update = opt, sequential_update
        self._ema = tf.train.ExponentialMovingAverage(average_decay, num_updates)
        self._partners: dict[str, str] = {}

    def compute_gradients(self, *args: Any, **kwargs: Any) -> Any:
        return self._optimizer.compute_gradients(*args, **kwargs)

    def apply_gradients(self, grads_and_vars: Any, global_step: Any = None, name: Any = None) -> tf.Operation:
        pairs = list(grads_and_vars)
        step = self._optimizer.apply_gradients(pairs, global_step=global_step, name=name)
        trained = [var for grad, var in pairs if grad is not None]
        with tf.control_dependencies([step] if self._sequential_update else []):
            averaging = self._ema.apply(trained)
        averages = {var.op.name: self._ema.average(var).op.name for var in trained}
        self._partners = averages | {average: name for name, average in averages.items()}
        return tf.group(step, averaging, name="train_with_avg")

    def swapping_saver(self, var_list: Any = None, name: str = "swapping_saver", **kwargs: Any) -> Any:
        """Saves each average under its variable's name, and the variable under the average's."""
        if not self._partners:
            raise RuntimeError("there are no averages until minimize or apply_gradients has been called")
        variables = tf.compat.v1.global_variables() if var_list is None else var_list
        is_named = isinstance(variables, dict)
        named = variables if is_named else {var.op.name: var for var in variables}
        if lacking := {self._partners.get(key, key) for key in named} - named.keys():
            raise ValueError(f"var_list must also have {sorted(lacking)}")
        swapped = {key: named[self._partners.get(key, key)] for key in named}
        if not is_named and any(var._save_slice_info for var in swapped.values()):
            swapped = _gather_partitions(named, swapped)
        return _train.Saver(swapped, name=name, **kwargs)


def _gather_partitions(named: dict[str, Any], swapped: dict[str, Any]) -> dict[str, Any]:
    """The parts of a partitioned variable are saved as one list, under the name of the whole."""
    gathered: dict[str, Any] = {}
    for key, var in named.items():
        if var._save_slice_info:
            gathered.setdefault(var._save_slice_info.full_name, []).append(swapped[key])
        else:
            gathered[key] = swapped[key]
    return gathered


def _like(var: Any, *values: Any) -> list[tf.Tensor]:
    return [tf.cast(value, var.dtype.base_dtype) for value in values]


def _kernel(op: str, state: dict[str, Any], grad: tf.Tensor, use_locking: bool, **settings: Any) -> Any:
    if hasattr(state["var"], "handle"):
        op, state = f"Resource{op}", {name: var.handle for name, var in state.items()}
    return tf.group(getattr(tf.raw_ops, op)(grad=grad, use_locking=use_locking, **state, **settings))
