"""Puts back the private names of TensorFlow that tf-slim 1.1.0 uses and TensorFlow has since moved."""

from __future__ import annotations

import tensorflow as tf
from tensorflow.python.framework import ops
from tensorflow.python.layers import normalization
from tensorflow.python.ops import array_ops, control_flow_ops, variable_scope

__all__ = ["apply"]


def apply() -> None:
    v1 = tf.compat.v1
    moved = {
        ops: {"Tensor": tf.Tensor, "IndexedSlices": tf.IndexedSlices},
        array_ops: {"stack": tf.stack, "unstack": tf.unstack},
        control_flow_ops: {
            "Assert": tf.Assert,
            "case": v1.case,
            "cond": v1.cond,
            "while_loop": v1.while_loop,
        },
        variable_scope: {"variable": v1.Variable},
    }
    for module, members in moved.items():
        for name, member in members.items():
            vars(module).setdefault(name, member)
    # This module looks for Keras 2's batch normalization in a place that no release has.
    normalization.normalization = v1.layers
