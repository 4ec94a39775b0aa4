"""The optimizers of `tf.train` for model code, with `minimize`, and with their slots in the store."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import tensorflow as tf

from . import optimizers, store, variables

__all__ = [
    "AdadeltaOptimizer",
    "AdagradOptimizer",
    "AdamOptimizer",
    "CrossShardOptimizer",
    "FtrlOptimizer",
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
    gate_gradients: bool = False,
    aggregation_method: Any = None,
    stop_gradients: Any = None,
    unconnected_gradients: Any = tf.UnconnectedGradients.NONE,
) -> list[Any]:
    for given, computed in reversed(store.stand_ins()):  # gradients pass on to what it stands for
        ys = tf.nest.flatten(ys)
        grad_ys = [None] * len(ys) if grad_ys is None else tf.nest.flatten(grad_ys)
        [passed] = tf.gradients(ys, given, grad_ys, name, stop_gradients=stop_gradients)
        if passed is not None:
            ys, grad_ys = [*ys, computed], [*grad_ys, passed]
    settings = grad_ys, name, gate_gradients, aggregation_method, stop_gradients, unconnected_gradients
    sources = list(xs) if isinstance(xs, (list, tuple)) else [xs]
    found = tf.gradients(ys, sources, *settings)
    places = [place for place, source in enumerate(sources) if isinstance(source, tf.Variable)]
    # In a branch or a loop's body, `tf.gradients` misses what the code around it read from a variable.
    for graph in _graphs_around() if places else ():
        with graph.as_default():
            handles = [tf.convert_to_tensor(sources[place].handle) for place in places]
        for place, more in zip(places, tf.gradients(ys, handles, *settings)):
            found[place] = _sum(found[place], more)
    return found


def _graphs_around() -> Iterator[tf.Graph]:
    graph = tf.no_op().graph
    with store.current().outside_control_flow():
        root = tf.no_op().graph
    while graph is not root and hasattr(graph, "outer_graph"):
        graph = graph.outer_graph
        yield graph


def _sum(one: Any, other: Any) -> Any:
    if one is None or other is None:
        return other if one is None else one
    if isinstance(one, tf.IndexedSlices) and isinstance(other, tf.IndexedSlices):
        values, indices = tf.concat([one.values, other.values], 0), tf.concat([one.indices, other.indices], 0)
        return tf.IndexedSlices(values, indices, one.dense_shape)
    return tf.add_n([one, other])


class Optimizer:
    """A subclass defines `apply_gradients`. The updates wait for all gradients, whatever the gate."""

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)

    def __init__(self, use_locking: bool, name: str) -> None:
        self._use_locking, self._name = use_locking, name

    def get_name(self) -> str:
        return self._name

    def get_slot(self, var: tf.Variable, name: str) -> tf.Variable | None:
        return None

    def get_slot_names(self) -> list[str]:
        return []

    def variables(self) -> list[tf.Variable]:
        """Its own state, in the order of the names."""
        return []

    def minimize(
        self,
        loss: tf.Tensor,
        global_step: Any = None,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: Any = None,
    ) -> Any:
        pairs = self.compute_gradients(
            loss,
            var_list=var_list,
            gate_gradients=gate_gradients,
            aggregation_method=aggregation_method,
            grad_loss=grad_loss,
        )
        return self.apply_gradients(pairs, global_step=global_step, name=name)

    def compute_gradients(
        self,
        loss: tf.Tensor,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: Any = None,
    ) -> Pairs:
        sources = variables.trainable_variables() if var_list is None else tf.nest.flatten(var_list)
        return list(zip(gradients(loss, sources, grad_loss, aggregation_method=aggregation_method), sources))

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
        self._kernels: Any = None
        self._trained: set[tf.Variable] = set()
        self._state: list[tf.Variable] = []

    def get_slot(self, var: tf.Variable, name: str) -> tf.Variable | None:
        is_made = var in self._trained and name in self.get_slot_names()
        return self._kernels.get_slot(var, name) if is_made else None

    def get_slot_names(self) -> list[str]:
        return self._kernels.get_slot_names() if self._trained else []

    def variables(self) -> list[tf.Variable]:
        return sorted(self._state, key=lambda variable: variable.name)

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, tf.Variable]],
        global_step: Any = None,
        name: str | None = None,
    ) -> Any:
        pairs = [(gradient, variable) for gradient, variable in grads_and_vars if gradient is not None]
        if self._pass is not store.current():  # the object may outlive a trace, and even its store
            self._pass, self._kernels = store.current(), self._new()
            self._trained, self._state = set(), []
            self._kernels.make_slot, self._kernels.make_power = self._slot, self._power
        if isinstance(self._kernels, optimizers.AdamOptimizer):
            _ = self._kernels.beta1_power, self._kernels.beta2_power
        self._trained.update(variable for _, variable in pairs)
        self._kernels.with_slots({variable.name: variable for _, variable in pairs})

        @tf.function(autograph=False)
        def update() -> bool:
            """A function keeps the order of its writes in graph mode too."""
            self._kernels.apply_gradients(pairs)
            for _, variable in pairs:
                if variable.constraint is not None:
                    variable.assign(variable.constraint(variable))
            return True

        def in_order() -> tf.Operation:
            """A step that meets the end of its data changes nothing, and a rate sees the old count."""
            whole = [variable for gradient, variable in pairs if not isinstance(gradient, tf.IndexedSlices)]
            with store.after_reads(whole, [variable for _, variable in pairs]):
                ready = tf.group(*store.operations([gradient for gradient, _ in pairs]))
            with tf.control_dependencies([ready]):
                done = update()
            with tf.control_dependencies([done]):
                counted = [] if global_step is None else [global_step.assign_add(1)]
                return tf.group(done, *counted, name=name or self._name)

        return store.effect(in_order)

    def _slot(self, variable: tf.Variable, first_value: float) -> tf.Variable:
        with variables.variable_scope(None, f"{variable.name.rpartition(':')[0]}/{self._name}") as scope:
            first = partial(tf.constant, first_value, variable.dtype, variable.shape)
            self._state.append(variables.kept(scope.name, first, variable.dtype, False, None))
        return self._state[-1]

    def _power(self, name: str, first_value: Any) -> tf.Variable:
        self._state.append(variables.Variable(first_value, False, name=name))
        return self._state[-1]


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


class FtrlOptimizer(_OnKernels):
    def __init__(
        self,
        learning_rate: Any,
        learning_rate_power: Any = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
        *,
        l2_shrinkage_regularization_strength: float = 0.0,
    ) -> None:
        super().__init__(
            optimizers.FtrlOptimizer,
            name,
            learning_rate,
            learning_rate_power,
            initial_accumulator_value,
            l1_regularization_strength,
            l2_regularization_strength,
            l2_shrinkage_regularization_strength=l2_shrinkage_regularization_strength,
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
