"""Notice that a program trains or restores a model, and keep the loss of each step."""

from __future__ import annotations

from typing import Any

import tensorflow as tf
from tensorflow.python.ops import gradients_impl
from tensorflow.python.training import saver

from .patching import intercept

_VARIABLE_OPS = ("Variable", "VariableV2", "VarHandleOp")


class Steps:
    """A step is one evaluation of a gradient with respect to variables, whatever the optimizer."""

    def __init__(self, losses: str | None) -> None:
        """With a path, each step adds its loss to that file. Without, the program is left as it is."""
        self.differentiates = False
        self.restores = False
        self._losses = losses

    def install(self) -> None:
        for name in ("gradients", "gradients_v2"):
            intercept(gradients_impl, name, self._gradient("ys", "xs"))
        intercept(tf.GradientTape, "gradient", self._gradient("target", "sources"))
        intercept(saver.Saver, "restore", self._restore)

    def _restore(self, call: dict[str, Any], proceed: Any) -> Any:
        self.restores = True
        return proceed()

    def _gradient(self, target: str, sources: str) -> Any:
        def handler(call: dict[str, Any], proceed: Any) -> Any:
            if not any(map(_is_variable, tf.nest.flatten(call[sources]))):
                return proceed()
            self.differentiates = True
            terms = [term for term in tf.nest.flatten(call[target]) if term is not None]
            if self._losses is None or not terms:
                return proceed()
            with tf.name_scope("tf1migrate"):
                loss = tf.add_n([tf.reduce_sum(tf.cast(term, tf.float32)) for term in terms])
                noted = tf.print(loss, output_stream=f"file://{self._losses}")
            with tf.control_dependencies([] if noted is None else [noted]):
                return proceed()

        return handler


def _is_variable(value: Any) -> bool:
    """TF1's optimizers pass the tensor behind a variable."""
    return hasattr(value, "assign") or getattr(getattr(value, "op", None), "type", None) in _VARIABLE_OPS
