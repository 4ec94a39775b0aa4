# Written by tf1migrate. Once edited, this file is never overwritten. Digest: 84234e5783e1
"""Puts back what tf-slim 1.1.0 expects of TensorFlow: private names that have moved, and one gradient."""

from __future__ import annotations

from contextlib import suppress

import tensorflow as tf
import tf_slim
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
    with suppress(KeyError):  # already registered
        tf.RegisterGradient("GDNLowerBound")(tf_slim.GDN._lower_bound_grad)
