"""Minimizes a graph's loss with `scipy.optimize.minimize`, as in `tf.contrib.opt`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

__all__ = ["ScipyOptimizerInterface"]


class ScipyOptimizerInterface:
    """Equalities are held at 0, and inequalities at 0 or above. Other keywords go to SciPy."""

    def __init__(
        self,
        loss: tf.Tensor,
        var_list: Sequence[Any] | None = None,
        equalities: Sequence[tf.Tensor] | None = None,
        inequalities: Sequence[tf.Tensor] | None = None,
        var_to_bounds: Mapping[Any, tuple[Any, Any]] | None = None,
        **optimizer_kwargs: Any,
    ) -> None:
        self.optimizer_kwargs = optimizer_kwargs
        self._vars = list(tf.compat.v1.trainable_variables() if var_list is None else var_list)
        self._loss, self._loss_gradient = loss, self._gradient(loss)
        kinds = {"eq": equalities or (), "ineq": inequalities or ()}
        self._constraints = [(kind, value, self._gradient(value)) for kind in kinds for value in kinds[kind]]
        self._bounds = None if var_to_bounds is None else self._flat_bounds(var_to_bounds)
        self._results = [tf.compat.v1.placeholder(var.dtype.base_dtype, var.shape) for var in self._vars]
        self._store = [var.assign(result) for var, result in zip(self._vars, self._results)]

    def minimize(
        self,
        session: Any = None,
        feed_dict: Mapping[Any, Any] | None = None,
        fetches: Sequence[Any] | None = None,
        step_callback: Callable[[Any], Any] | None = None,
        loss_callback: Callable[..., Any] | None = None,
        **run_kwargs: Any,
    ) -> None:
        """`loss_callback` gets the fetches at each point tried, and `step_callback` each point taken."""
        import scipy.optimize

        session = session or tf.compat.v1.get_default_session()

        def at(point: Any, *wanted: Any) -> Any:
            return session.run([*wanted, *(fetches or ())], {**_feed(self._vars, point), **(feed_dict or {})})

        def objective(point: Any) -> tuple[Any, Any]:
            loss, gradient, *fetched = at(point, self._loss, self._loss_gradient)
            if loss_callback:
                loss_callback(*fetched)
            return loss, gradient.astype(np.float64)

        def function_of(tensor: tf.Tensor) -> Callable[[Any], Any]:
            return lambda point: np.asarray(at(point, tensor)[0], np.float64)

        constraints = [
            {"type": kind, "fun": function_of(value), "jac": function_of(gradient)}
            for kind, value, gradient in self._constraints
        ]
        point = np.concatenate([np.ravel(value) for value in session.run(self._vars)]).astype(np.float64)
        given = {"jac": True, "bounds": self._bounds, "constraints": constraints, "callback": step_callback}
        chosen = {"method": "L-BFGS-B", **self.optimizer_kwargs}
        best = scipy.optimize.minimize(objective, point, **given, **chosen).x
        session.run(self._store, _feed(self._results, best), **run_kwargs)

    def _gradient(self, value: tf.Tensor) -> tf.Tensor:
        gradients = zip(tf.gradients(value, self._vars), self._vars)
        dense = (tf.zeros_like(var) if gradient is None else gradient for gradient, var in gradients)
        return tf.concat([tf.reshape(gradient, [-1]) for gradient in dense], 0)

    def _flat_bounds(self, var_to_bounds: Mapping[Any, tuple[Any, Any]]) -> list[tuple[Any, ...]]:
        bounds: list[tuple[Any, ...]] = []
        for var in self._vars:
            limits = var_to_bounds.get(var, (-np.inf, np.inf))
            bounds += zip(*(np.broadcast_to(limit, var.shape.as_list()).flat for limit in limits))
        return bounds


def _feed(targets: list[Any], point: Any) -> dict[Any, Any]:
    ends = np.cumsum([target.shape.num_elements() for target in targets])
    parts = zip(targets, np.split(point, ends[:-1]))
    return {target: part.reshape(target.shape.as_list()) for target, part in parts}
